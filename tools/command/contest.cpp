#include "command/contest.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "command/backends.hpp"
#include "command/output.hpp"
#include "harness/quiet.hpp"
#include "harness/trial.hpp"

namespace plugdnn::command {
namespace {

constexpr const char* oracle_plugin = "cpu_ref";
constexpr double sample_seconds = 1e-3;
// A run of this length is timed well enough by one sample.
constexpr double long_run_seconds = 0.2;
// More samples would not change the place of one this far behind.
constexpr double hopeless_ratio = 20;

class Runner {
public:
    explicit Runner(const harness::Descriptor& descriptor)
        : record_{descriptor.impl_info_str(), plugin_name_of(descriptor.impl_info_str()),
                  descriptor.get_engine().get_kind() == dnnl::engine::kind::cpu ? "cpu" : "gpu"} {
        dnnl_primitive_desc_query(descriptor.get(), dnnl_query_time_estimate_f64, 0, &record_.estimate);
        try {
            trial_.emplace(descriptor);
            trial_->reset();
            harness::wait_until_quiet();
            first_seconds_ = trial_->time(1);
            result_ = trial_->result();
            // A device may compile its kernel during the first run.
            if (record_.engine != "cpu") first_seconds_ = trial_->time(1);
        } catch (const dnnl::error& error) {
            record_.fault = error.what();
        }
    }

    const Contestant& record() const { return record_; }
    const harness::Result& result() const { return result_; }
    double first_seconds() const { return first_seconds_; }

    void check(const harness::Result& expected) {
        if (!record_.agrees()) return;
        const harness::Difference difference = harness::compare(expected, result_);
        record_.error = difference.error;
        if (!difference.agrees) record_.fault = difference.explanation;
    }

    void keep_first_sample() { samples_.push_back(first_seconds_); }

    void take_sample() {
        harness::wait_until_quiet();
        // The turn before this one has left other data in the caches, and the threads are asleep.
        double latest = 0;
        double spent = 0;
        while (spent < sample_seconds) {
            latest = trial_->time(1);
            spent += latest;
        }
        samples_.push_back(trial_->time(int(std::clamp(sample_seconds / latest, 1.0, 1e5))));
    }

    Contestant finish() {
        if (samples_.empty()) return record_;
        std::sort(samples_.begin(), samples_.end());
        record_.samples = int(samples_.size());
        record_.seconds = samples_[(samples_.size() - 1) / 2];
        record_.spread = (samples_.back() - samples_.front()) / record_.seconds;
        return record_;
    }

private:
    Contestant record_;
    std::optional<harness::Trial> trial_;
    harness::Result result_;
    double first_seconds_ = 0;
    std::vector<double> samples_;
};

std::string why_unrunnable(const std::vector<harness::Descriptor>& candidates) {
    if (candidates.empty()) return "no selected implementation accepts it; `plugdnn explain` says why";
    const bool has_size = harness::problem_of(candidates.front()).all_tensors([](const Tensor& tensor) {
        return std::count(tensor.dims, tensor.dims + tensor.rank, DNNL_RUNTIME_DIM_VAL) == 0;
    });
    if (!has_size) return "it has run-time dimensions, and so no size to run at";
    // The reference needs room too, for its own arguments and its working copies in double.
    double needed = 2.0 * double(harness::memory_needed(candidates.front()));
    for (const harness::Descriptor& candidate : candidates)
        needed += double(harness::memory_needed(candidate));
    const double memory = double(sysconf(_SC_PHYS_PAGES)) * double(sysconf(_SC_PAGESIZE));
    if (needed < 0.8 * memory) return {};
    return formatted("it needs about %.1f GB of memory, and the machine has %.1f", needed / 1e9,
                     memory / 1e9);
}

// Against the oracle, even if that is not a candidate. Without one, against the first candidate.
std::string check_results(const std::string& problem, std::vector<Runner>& runners) {
    const auto listed = std::find_if(runners.begin(), runners.end(), [](const Runner& runner) {
        return runner.record().plugin == oracle_plugin;
    });
    std::optional<Runner> extra;
    if (listed == runners.end() && find_plugin(oracle_plugin)) {
        const auto oracle = harness::ranked_list({dnnl::engine::kind::cpu, 0}, problem, oracle_plugin);
        if (!oracle.empty()) extra.emplace(oracle.front());
    }
    const Runner& reference = extra ? *extra : listed != runners.end() ? *listed : runners.front();
    if (!reference.record().agrees())
        throw std::runtime_error(reference.record().implementation + " failed: " + reference.record().fault);
    for (Runner& runner : runners) runner.check(reference.result());
    return reference.record().implementation;
}

void time_in_turns(std::vector<Runner>& runners, int rounds) {
    double quickest = long_run_seconds;
    for (const Runner& runner : runners)
        if (runner.record().agrees()) quickest = std::min(quickest, runner.first_seconds());
    const double slow = std::clamp(hopeless_ratio * quickest, 5 * sample_seconds, long_run_seconds);
    for (int round = 0; round < rounds; ++round) {
        for (Runner& runner : runners) {
            if (!runner.record().agrees()) continue;
            if (runner.first_seconds() <= slow) {
                runner.take_sample();
            } else if (round == 0) {
                runner.keep_first_sample();
            }
        }
    }
}

void keep_first_of_each_plugin(std::vector<harness::Descriptor>& candidates) {
    std::set<std::string> seen;
    std::erase_if(candidates, [&](const harness::Descriptor& candidate) {
        return !seen.insert(plugin_name_of(candidate.impl_info_str())).second;
    });
}

Contest hold_contest(const Workload::Entry& entry, const Backends& backends, const Options& options) {
    Contest contest{entry};
    try {
        std::vector<harness::Descriptor> candidates = backends.candidates(entry.problem);
        if (options.first_only) keep_first_of_each_plugin(candidates);
        contest.skipped = why_unrunnable(candidates);
        if (!contest.skipped.empty()) return contest;
        std::vector<Runner> runners(candidates.begin(), candidates.end());
        contest.reference = check_results(entry.problem, runners);
        time_in_turns(runners, options.rounds);
        for (Runner& runner : runners) contest.contestants.push_back(runner.finish());
    } catch (const std::exception& error) {
        contest.skipped = error.what();
    }
    return contest;
}

} // namespace

const Contestant* Contest::fastest(std::string_view engine) const {
    const Contestant* best = nullptr;
    for (const Contestant& contestant : contestants)
        if (contestant.agrees() && (engine.empty() || contestant.engine == engine) &&
            (!best || contestant.seconds < best->seconds))
            best = &contestant;
    return best;
}

const Contestant* Contest::first_of(std::string_view plugin) const {
    for (const Contestant& contestant : contestants)
        if (contestant.plugin == plugin) return &contestant;
    return nullptr;
}

double Contest::speedup(std::string_view plugin, std::string_view baseline) const {
    const Contestant* one = first_of(plugin);
    const Contestant* base = first_of(baseline);
    return one && base && one->agrees() && base->agrees() ? base->seconds / one->seconds : 0;
}

Total Comparison::total_of(const std::string& plugin, const std::string& baseline) const {
    Total total{plugin};
    double shared_seconds = 0;
    double baseline_seconds = 0;
    std::vector<double> ratios;
    for (const Contest& contest : contests) {
        total.wrong_problems +=
            std::any_of(contest.contestants.begin(), contest.contestants.end(),
                        [&](const Contestant& one) { return one.plugin == plugin && !one.agrees(); });
        const Contestant* first = contest.first_of(plugin);
        if (!first || !first->agrees()) continue;
        const double seconds = first->seconds * double(contest.entry.calls);
        total.calls += contest.entry.calls;
        total.seconds += seconds;
        if (const double ratio = contest.speedup(plugin, baseline); ratio > 0) {
            ratios.push_back(ratio);
            shared_seconds += seconds;
            baseline_seconds += seconds * ratio;
        }
    }
    if (ratios.empty()) return total;
    double logarithms = 0;
    for (const double ratio : ratios) logarithms += std::log(ratio);
    total.speedup = baseline_seconds / shared_seconds;
    total.mean_speedup = std::exp(logarithms / double(ratios.size()));
    total.worst_speedup = *std::min_element(ratios.begin(), ratios.end());
    return total;
}

std::vector<Total> Comparison::totals() const {
    std::vector<Total> totals;
    for (const Contest& contest : contests)
        for (const Contestant& one : contest.contestants)
            if (std::none_of(totals.begin(), totals.end(),
                             [&](const Total& total) { return total.plugin == one.plugin; }))
                totals.push_back(total_of(one.plugin, totals.empty() ? one.plugin : totals.front().plugin));
    return totals;
}

size_t Comparison::calls() const {
    size_t count = 0;
    for (const Contest& contest : contests) count += contest.entry.calls;
    for (const Workload::Rejection& rejection : rejections) count += rejection.lines;
    return count;
}

size_t Comparison::replayed_calls() const {
    size_t count = 0;
    for (const Contest& contest : contests) count += contest.skipped.empty() ? contest.entry.calls : 0;
    return count;
}

bool Comparison::all_agree() const {
    return std::all_of(contests.begin(), contests.end(), [](const Contest& contest) {
        return std::all_of(contest.contestants.begin(), contest.contestants.end(),
                           std::mem_fn(&Contestant::agrees));
    });
}

Comparison run_contests(const Workload& workload, const Options& options,
                        const std::function<void(const Contest&)>& finished) {
    const Backends backends(options.backends);
    Comparison comparison{.rejections = workload.rejections()};
    for (const Workload::Entry& entry : workload.entries()) {
        {
            const ProgressBar bar(comparison.contests.size(), workload.entries().size());
            comparison.contests.push_back(hold_contest(entry, backends, options));
        }
        const Contest& contest = comparison.contests.back();
        if (!contest.skipped.empty())
            warn((entry.origin.empty() ? entry.problem : entry.origin) +
                 ": not replayed: " + contest.skipped);
        finished(contest);
    }
    if (comparison.replayed_calls() == 0) throw std::runtime_error("no problem could be run");
    return comparison;
}

} // namespace plugdnn::command
