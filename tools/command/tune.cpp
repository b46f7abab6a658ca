// `plugdnn tune`: records each problem's fastest correct implementation.
#include <algorithm>
#include <cstdlib>
#include <map>

#include "base/printable.hpp"
#include "command/commands.hpp"
#include "command/json_reports.hpp"
#include "command/output.hpp"
#include "command/output_file.hpp"
#include "command/replay.hpp"
#include "tuning/tuning_file.hpp"

namespace plugdnn::command {
namespace {

using core::TuningEntry;

// One kernel under two names differs from itself by a few percent, and by more on a busy machine.
bool clearly_beats(const Contestant& challenger, const Contestant& holder) {
    constexpr double least_lead = 0.05;
    constexpr double decisive_lead = 0.5;
    const double noise =
        std::min(challenger.samples, holder.samples) > 1 ? (challenger.spread + holder.spread) / 2 : 0.2;
    return holder.seconds > challenger.seconds * (1 + std::clamp(noise, least_lead, decisive_lead));
}

// What a comparison changes in a tuning file.
class Tuning {
public:
    Tuning(const Comparison& comparison, const std::string& old_file) : setting_(comparison.setting) {
        if (!old_file.empty())
            for (TuningEntry& entry : core::parse_tuning(old_file)) old_.emplace(entry.problem, entry);
        for (const Contest& contest : comparison.contests) {
            const size_t earlier = entries_.size();
            for (const char* engine : {"cpu", "gpu"})
                if (contest.fastest(engine)) decide(contest, engine, entries_.size() == earlier);
        }
    }

    const std::vector<TuningEntry>& entries() const { return entries_; }

    std::string summary() const {
        const std::string start = "Tuned " + count_text(tuned_, "problem") + "; ";
        if (changed_ == 0) return start + "nothing was clearly faster than what ranked first already.\n";
        return start +
               formatted("%zu now %s another implementation first.\n", changed_,
                         changed_ == 1 ? "ranks" : "rank") +
               "The workload takes " + duration_text(after_) + " instead of " + duration_text(before_) +
               ".\n";
    }

private:
    TuningEntry entry_for(const Contest& contest, const Contestant& one) const {
        const Setting::Plugin& plugin = setting_.plugin(one.plugin());
        return {contest.entry.problem, setting_.processor, one.engine,   setting_.threads, one.implementation,
                plugin.version,        one.seconds,        setting_.isa, plugin.device};
    }

    bool is_in_old_file(const TuningEntry& entry) const {
        const auto [first, last] = old_.equal_range(entry.problem);
        return std::any_of(first, last, [&](const auto& pair) {
            const TuningEntry& old = pair.second;
            const auto key = [](const TuningEntry& one) {
                return std::tie(one.processor, one.engine, one.threads, one.implementation,
                                one.plugin_version);
            };
            return key(old) == key(entry) && (old.isa.empty() || old.isa == entry.isa) &&
                   (old.device.empty() || old.device == entry.device);
        });
    }

    // What ranks first with the file as it was.
    const Contestant& holder_of(const Contest& contest, std::string_view engine) const {
        for (const Contestant& one : contest.contestants)
            if (one.engine == engine && is_in_old_file(entry_for(contest, one))) return one;
        return *std::ranges::find(contest.contestants, engine, &Contestant::engine);
    }

    // The summary counts a problem once, on the first engine that runs it.
    void decide(const Contest& contest, std::string_view engine, bool counts) {
        const Contestant& fastest = *contest.fastest(engine);
        const Contestant& holder = holder_of(contest, engine);
        const Contestant& winner = holder.agrees() && !clearly_beats(fastest, holder) ? holder : fastest;
        entries_.push_back(entry_for(contest, winner));
        if (!counts) return;
        ++tuned_;
        changed_ += &winner != &holder;
        before_ += (holder.agrees() ? holder : winner).seconds * double(contest.entry.calls);
        after_ += winner.seconds * double(contest.entry.calls);
    }

    const Setting& setting_;
    std::multimap<std::string, TuningEntry> old_; // By problem.
    std::vector<TuningEntry> entries_;
    size_t tuned_ = 0;
    size_t changed_ = 0;
    double before_ = 0;
    double after_ = 0;
};

void warn_of_faults(const Contest& contest) {
    for (const Contestant& one : contest.contestants)
        if (!one.agrees())
            warn(one.implementation + (one.is_wrong ? " is wrong on " : " failed on ") +
                 contest.entry.problem + ": " + one.fault);
}

// A winner ranks first only where the selection has it.
std::string advice(const Options& options) {
    return core::printable(
               "To use it, set PLUGDNN_TUNING to " + options.tuning_file +
               (options.backends.empty() ? "" : ", and PLUGDNN_BACKENDS to " + options.backends)) +
           "\n";
}

} // namespace

int tune(const Options& options) {
    unsetenv("PLUGDNN_TUNING"); // Only the file that is being written says what ranked first before.
    const OutputFile file(options.tuning_file,
                          [](const std::string& old) { return core::merge_tuning(old, {}); });
    const Comparison comparison = replay(Workload::from_arguments(options.inputs), options, warn_of_faults);
    std::string summary;
    file.write([&](const std::string& old) {
        const Tuning tuning(comparison, old);
        summary = tuning.summary();
        return core::merge_tuning(old, tuning.entries());
    });
    if (!file.is_standard_output()) print(options.json ? json_of(comparison) : summary + advice(options));
    return exit_status_of(comparison);
}

} // namespace plugdnn::command
