#include "command/contest.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <set>

#include "command/output.hpp"
#include "harness/quiet.hpp"

namespace plugdnn::command {
namespace {

using harness::Descriptor;
using harness::Faults;

constexpr double sample_seconds = 1e-3;
// A run of this length is timed well enough by one sample.
constexpr double long_run_seconds = 0.2;
// More samples would not change the place of one this far behind.
constexpr double hopeless_ratio = 20;

double median_of(std::vector<double> samples) {
    std::ranges::sort(samples);
    return samples[(samples.size() - 1) / 2];
}

class Runner {
public:
    Runner(Descriptor descriptor, const Faults& faults)
        : descriptor_(std::move(descriptor)),
          record_{descriptor_.impl_info_str(),
                  descriptor_.get_engine().get_kind() == dnnl::engine::kind::cpu ? "cpu" : "gpu",
                  kernel_of(descriptor_)} {
        dnnl_primitive_desc_query(descriptor_.get(), dnnl_query_time_estimate_f64, 0, &record_.estimate);
        if (const harness::Fault* fault = find_fault(faults, record_.implementation))
            record_.fault = fault->text();
    }

    const Contestant& record() const { return record_; }
    double first_seconds() const { return first_seconds_; }
    // Including the making of its inputs.
    double first_run_in_all() const { return first_run_in_all_; }

    // It may take `patience` seconds more than the time-out, now and later.
    harness::Result run_first(double patience) {
        patience_ = patience;
        harness::Result result;
        const auto start = std::chrono::steady_clock::now();
        attempt("in its first call", [&] {
            trial_.emplace(descriptor_);
            trial_->reset();
            harness::wait_until_quiet();
            first_seconds_ = trial_->time(1);
            result = trial_->result();
            // A device may compile its kernel during the first run.
            if (record_.engine != "cpu") first_seconds_ = trial_->time(1);
        });
        first_run_in_all_ = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
        return result;
    }

    void check(const harness::Result& expected, double patience) {
        const harness::Result result = run_first(patience);
        if (!record_.agrees()) return;
        const harness::Difference difference = harness::compare(expected, result);
        record_.error = difference.error;
        record_.is_wrong = !difference.agrees;
        record_.fault = difference.explanation;
    }

    // A first call may have met cold pages, sleeping threads or another process, so it is not condemned on
    // that.
    void retry_if_slower_than(double slow) {
        for (int tries = 0; tries < 2 && first_seconds_ > slow && first_seconds_ < long_run_seconds;
             ++tries) {
            attempt("while being timed", [&] {
                harness::wait_until_quiet();
                first_seconds_ = std::min(first_seconds_, trial_->time(1));
            });
        }
    }

    void keep_first_sample() { warm_samples_.push_back(first_seconds_); }

    // `cold` may be null.
    void take_sample(harness::ColdWeights* cold) {
        attempt("while being timed", [&] {
            constexpr int most_cold_calls = 16;
            std::vector<harness::Trial::Substitutes> copies;
            if (cold && cold->apply_to(descriptor_))
                copies = cold->prepare(*trial_, std::min(calls_in_sample_, most_cold_calls));
            harness::wait_until_quiet();
            // The turn before this one has left other data in the caches, and the threads are asleep.
            double latest = 0;
            double spent = 0;
            while (spent < sample_seconds) {
                latest = trial_->time(1);
                spent += latest;
            }
            calls_in_sample_ = int(std::clamp(sample_seconds / latest, 1.0, 1e5));
            warm_samples_.push_back(trial_->time(calls_in_sample_));
            if (!copies.empty()) cold_samples_.push_back(trial_->time(copies));
        });
    }

    Contestant finish() {
        attempt("while being destroyed", [&] { trial_.reset(); });
        if (!record_.agrees()) return record_;
        const std::vector<double>& samples = cold_samples_.empty() ? warm_samples_ : cold_samples_;
        const auto [least, most] = std::ranges::minmax(samples);
        record_.samples = int(samples.size());
        record_.seconds = median_of(samples);
        record_.warm_seconds = median_of(warm_samples_);
        record_.spread = (most - least) / record_.seconds;
        return record_;
    }

private:
    void attempt(const char* stage, const std::function<void()>& step) {
        if (!record_.agrees()) return;
        const harness::Suspect suspect(record_.implementation, stage, patience_);
        try {
            step();
        } catch (const dnnl::error& error) {
            if (harness::caught_lack_of_memory()) throw;
            record_.fault = error.what();
        }
    }

    Descriptor descriptor_;
    Contestant record_;
    std::optional<harness::Trial> trial_;
    double patience_ = 0;
    double first_seconds_ = 0;
    double first_run_in_all_ = 0;
    int calls_in_sample_ = 1;
    std::vector<double> warm_samples_;
    std::vector<double> cold_samples_;
};

double usable_memory() {
    double bytes = 0.8 * double(sysconf(_SC_PHYS_PAGES)) * double(sysconf(_SC_PAGESIZE));
    for (const auto resource : {RLIMIT_AS, RLIMIT_DATA})
        if (rlimit limit{}; getrlimit(resource, &limit) == 0) bytes = std::min(bytes, double(limit.rlim_cur));
    return bytes;
}

std::string why_unrunnable(const std::vector<Descriptor>& candidates) {
    if (!harness::has_sizes(harness::problem_of(candidates.front())))
        return "it has run-time dimensions, and so no size to run at";
    // The reference needs room too, for its own arguments and its working copies in double.
    double needed = 2.0 * double(harness::memory_needed(candidates.front()));
    for (const Descriptor& candidate : candidates) needed += double(harness::memory_needed(candidate));
    if (needed < usable_memory()) return {};
    return formatted("it does not fit in memory: it needs about %.1f GB of memory, and may use %.1f",
                     needed / 1e9, usable_memory() / 1e9);
}

// Against the oracle, even if that is not a candidate. Without one, against the first that has no fault.
void check_results(Contest& contest, std::vector<Runner>& runners, const Faults& faults) {
    const auto listed =
        std::ranges::find(runners, oracle_plugin, [](const Runner& one) { return one.record().plugin(); });
    std::optional<Runner> extra;
    if (listed == runners.end() && find_plugin(oracle_plugin)) {
        const auto oracle =
            harness::ranked_list({dnnl::engine::kind::cpu, 0}, contest.entry.problem, oracle_plugin);
        if (!oracle.empty()) extra.emplace(oracle.front(), faults);
    }
    const bool has_oracle = extra || listed != runners.end();
    const auto sound = std::ranges::find_if(runners, [](const Runner& one) { return one.record().agrees(); });
    if (!has_oracle && sound == runners.end()) return;
    Runner& reference = extra ? *extra : has_oracle ? *listed : *sound;
    contest.reference = reference.record().implementation;
    // The oracle takes what it takes, and that sets the scale for the others.
    const harness::Result expected = reference.run_first(has_oracle ? HUGE_VAL : 0);
    if (!reference.record().agrees())
        throw std::runtime_error(contest.reference + ", the reference, failed: " + reference.record().fault);
    for (Runner& runner : runners)
        if (&runner != &reference) runner.check(expected, 10 * reference.first_run_in_all());
}

void time_in_turns(std::vector<Runner>& runners, int rounds, harness::ColdWeights* cold) {
    double quickest = long_run_seconds;
    for (const Runner& runner : runners)
        if (runner.record().agrees()) quickest = std::min(quickest, runner.first_seconds());
    const double slow = std::clamp(hopeless_ratio * quickest, 5 * sample_seconds, long_run_seconds);
    for (Runner& runner : runners)
        if (runner.record().plugin() != oracle_plugin) runner.retry_if_slower_than(slow);
    for (int round = 0; round < rounds; ++round) {
        for (Runner& runner : runners) {
            if (runner.first_seconds() <= slow) {
                runner.take_sample(cold);
            } else if (round == 0) {
                runner.keep_first_sample();
            }
        }
    }
}

void keep_first_of_each_plugin(std::vector<Descriptor>& candidates) {
    std::set<std::string> seen;
    std::erase_if(candidates, [&](const Descriptor& candidate) {
        return !seen.insert(plugin_name_of(candidate.impl_info_str())).second;
    });
}

// Those that are in no ranked list. A program that selects such a plugin would get no further, so each
// goes before the rest of its plugin.
void list_faults(const Faults& faults, std::vector<Contestant>& contestants) {
    for (const harness::Fault& fault : faults) {
        if (std::ranges::count(contestants, fault.culprit, &Contestant::implementation) > 0) continue;
        const std::string plugin = plugin_name_of(fault.culprit);
        contestants.insert(std::ranges::find(contestants, plugin, &Contestant::plugin),
                           {.implementation = fault.culprit,
                            .engine = find_plugin(plugin)->engine_kind == dnnl_cpu ? "cpu" : "gpu",
                            .fault = fault.text()});
    }
}

} // namespace

Contest hold_contest(const Workload::Entry& entry, const Backends& backends, const Options& options,
                     const Faults& faults, harness::ColdWeights& cold) {
    Contest contest{entry};
    try {
        std::vector<Descriptor> candidates = backends.candidates(entry.problem);
        if (options.first_only) keep_first_of_each_plugin(candidates);
        if (!candidates.empty()) contest.skipped = why_unrunnable(candidates);
        if (!contest.skipped.empty()) return contest;
        std::vector<Runner> runners;
        runners.reserve(candidates.size());
        for (const Descriptor& candidate : candidates) runners.emplace_back(candidate, faults);
        if (!runners.empty()) check_results(contest, runners, faults);
        time_in_turns(runners, options.rounds, entry.is_traced ? &cold : nullptr);
        for (Runner& runner : runners) contest.contestants.push_back(runner.finish());
        list_faults(faults, contest.contestants);
        if (contest.contestants.empty())
            contest.skipped = "no selected implementation accepts it; `plugdnn explain` says why";
    } catch (const std::exception& error) {
        if (harness::caught_lack_of_memory()) throw;
        contest.skipped = error.what();
        contest.failed = true;
    }
    return contest;
}

} // namespace plugdnn::command
