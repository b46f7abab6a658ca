#include "command/comparison.hpp"

#include <plugdnn/plugdnn.h>

#include <algorithm>
#include <ranges>

#include "base/error.hpp"
#include "command/backends.hpp"
#include "command/output.hpp"

namespace plugdnn::command {

std::string Contestant::plugin() const { return plugin_name_of(implementation); }

const Contestant* Contest::fastest(std::string_view engine) const {
    const Contestant* best = nullptr;
    for (const Contestant& contestant : contestants)
        if (contestant.agrees() && (engine.empty() || contestant.engine == engine) &&
            (!best || contestant.seconds < best->seconds))
            best = &contestant;
    return best;
}

const Contestant* Contest::first_of(std::string_view plugin) const {
    const auto found = std::ranges::find(contestants, plugin, &Contestant::plugin);
    return found == contestants.end() ? nullptr : &*found;
}

double Contest::seconds_of(std::string_view plugin, bool warm) const {
    if (plugin == recorded) return skipped.empty() && !warm ? entry.recorded_seconds() : 0;
    const Contestant* first = first_of(plugin);
    if (!first || !first->agrees()) return 0;
    return warm ? first->warm_seconds : first->seconds;
}

double Contest::speedup(std::string_view plugin, std::string_view baseline) const {
    const double own = seconds_of(plugin);
    return own > 0 ? seconds_of(baseline) / own : 0;
}

std::string Total::verdict() const {
    if (plugin == recorded) return "as the trace gives them";
    if (agrees()) return "all agree";
    std::string wrong = wrong_problems ? "WRONG on " + count_text(wrong_problems, "problem") : "";
    if (failed_problems == 0) return wrong;
    return (wrong.empty() ? "" : wrong + ", ") + "FAILED on " + count_text(failed_problems, "problem");
}

const Setting::Plugin& Setting::plugin(std::string_view name) const {
    static const Plugin unknown;
    const auto found = std::ranges::find(plugins, name, &Plugin::name);
    return found == plugins.end() ? unknown : *found;
}

Total Comparison::total_of(const std::string& plugin, const std::string& baseline) const {
    Total total{plugin};
    std::vector<Speedup::Times> shared;
    for (const Contest& contest : contests) {
        const auto has_fault = [&](bool is_wrong) {
            return std::ranges::any_of(contest.contestants, [&](const Contestant& one) {
                return one.plugin() == plugin && !one.agrees() && one.is_wrong == is_wrong;
            });
        };
        total.wrong_problems += has_fault(true);
        total.failed_problems += has_fault(false);
        const auto calls = double(contest.entry.calls);
        const double seconds = contest.seconds_of(plugin) * calls;
        if (seconds == 0) continue;
        total.calls += contest.entry.calls;
        total.seconds += seconds;
        total.warm_seconds += contest.seconds_of(plugin, true) * calls;
        if (const double theirs = contest.seconds_of(baseline) * calls; theirs > 0)
            shared.push_back({theirs, seconds});
    }
    total.speedup = Speedup(std::move(shared));
    return total;
}

std::vector<Total> Comparison::totals() const {
    // In rank order. No one problem need have them all, so each goes before those that it was seen to
    // precede.
    std::vector<std::string> plugins;
    for (const Contest& contest : contests) {
        auto next = plugins.end();
        for (const Contestant& one : std::views::reverse(contest.contestants)) {
            const auto known = std::ranges::find(plugins, one.plugin());
            next = known != plugins.end() ? known : plugins.insert(next, one.plugin());
        }
    }
    std::vector<Total> totals;
    totals.reserve(plugins.size());
    for (const std::string& plugin : plugins) totals.push_back(total_of(plugin, plugins.front()));
    return totals;
}

std::optional<Total> Comparison::recorded_total() const {
    const Total total = total_of(recorded, totals().front().plugin);
    return total.calls > 0 ? std::optional(total) : std::nullopt;
}

bool Comparison::has_cold_times() const {
    return std::ranges::any_of(totals(),
                               [](const Total& total) { return total.seconds != total.warm_seconds; });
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
    return std::ranges::all_of(contests, [](const Contest& contest) {
        return !contest.failed && std::ranges::all_of(contest.contestants, &Contestant::agrees);
    });
}

std::vector<std::string> Comparison::method() const {
    std::string versions = core::join("plugdnn ", plugdnn_version(), "; plugins");
    for (const Total& total : totals()) {
        const Setting::Plugin& plugin = setting.plugin(total.plugin);
        versions += core::join(versions.ends_with("; plugins") ? " " : ", ", plugin.name, " ", plugin.version,
                               plugin.device.empty() ? "" : " on ", plugin.device);
    }
    std::vector<std::string> sentences{
        core::join("Replayed ", replayed_calls(), " of ", count_text(calls(), "call"), ", in ",
                   count_text(contests.size(), "distinct problem"), ". Totals are weighted by calls."),
        core::join(setting.processor, ", ", setting.isa, ", ", count_text(setting.threads, "thread"), "; ",
                   versions, ".")};
    if (has_cold_times())
        sentences.push_back(formatted("Weights are as cold as in a pass over %.1f MB of them. ",
                                      double(setting.working_set) / 1e6) +
                            "Warm times are of calls in a row.");
    return sentences;
}

std::vector<std::string> Comparison::caveats() const {
    std::vector<Total> all = totals();
    if (const auto total = recorded_total()) all.push_back(*total);
    std::vector<std::string> sentences;
    for (const Total& total : all)
        if (total.speedup.carriers > 0) sentences.push_back(total.plugin + ": " + total.speedup.caveat());
    return sentences;
}

} // namespace plugdnn::command
