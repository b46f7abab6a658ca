// What `compare` and `tune` find: each problem's results, and each plugin's totals.
#pragma once

#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "command/speedup.hpp"
#include "command/workload.hpp"

namespace plugdnn::command {

struct Contestant {
    std::string implementation;
    std::string engine;
    std::string kernel;    // What runs beneath a wrapper, or empty.
    std::string fault;     // Why its result is not accepted, or empty.
    bool is_wrong = false; // It gave a result, unlike one that crashed or failed.
    double error = 0;
    double seconds = 0;      // The median sample, with the weights as cold as the trace implies.
    double warm_seconds = 0; // The median of calls in a row.
    double spread = 0;       // The range of the samples, over their median.
    int samples = 0;
    double estimate = 0;

    std::string plugin() const;
    bool agrees() const { return fault.empty(); }
    std::string verdict() const { return (is_wrong ? "WRONG: " : "FAILED: ") + fault; }
    auto fields() {
        return std::tie(implementation, engine, kernel, fault, is_wrong, error, seconds, warm_seconds, spread,
                        samples, estimate);
    }
};

struct Contest {
    Workload::Entry entry;
    std::string reference;               // The implementation that results were checked against.
    std::string skipped;                 // Why nothing ran, or empty.
    bool failed = false;                 // Whether that was a fault, and no limit.
    std::vector<Contestant> contestants; // In rank order.

    // Among those that agree, optionally on one kind of engine. Null if there is none.
    const Contestant* fastest(std::string_view engine = {}) const;
    // What selecting this plugin alone would run. Null if it declines.
    const Contestant* first_of(std::string_view plugin) const;
    // Of one call on a plugin, or as `recorded`. Zero unless it ran the problem, and got it right.
    double seconds_of(std::string_view plugin, bool warm = false) const;
    // Zero unless both have a time.
    double speedup(std::string_view plugin, std::string_view baseline) const;
    auto fields() { return std::tie(reference, skipped, failed); }
};

// Stands in a plugin's place for the times that a trace gives itself.
inline constexpr const char* recorded = "(recorded)";

// A plugin's sum over a workload, each problem weighted by its calls.
struct Total {
    std::string plugin;
    size_t calls = 0; // Those that it runs, and gets right.
    size_t wrong_problems = 0;
    size_t failed_problems = 0;
    double seconds = 0;
    double warm_seconds = 0;
    Speedup speedup; // Over the first plugin, on the problems that both get right.

    bool agrees() const { return wrong_problems + failed_problems == 0; }
    std::string verdict() const;
};

// What the times were taken on.
struct Setting {
    struct Plugin {
        std::string name;
        std::string version;
        std::string device; // Empty for the CPU.

        auto fields() { return std::tie(name, version, device); }
    };

    std::string processor;
    std::string isa;
    int threads = 0;
    size_t working_set = 0;    // The bytes of the weights that one pass of the trace reads.
    bool lacks_plugin = false; // The selection names one that cannot run.
    std::vector<Plugin> plugins;

    const Plugin& plugin(std::string_view name) const;
    auto fields() { return std::tie(processor, isa, threads, working_set, lacks_plugin); }
};

struct Comparison {
    Setting setting;
    std::vector<Contest> contests;
    std::vector<Workload::Rejection> rejections;
    bool met_faults = false; // Something crashed or hung.

    // One for each plugin that took a problem. The first is the baseline.
    std::vector<Total> totals() const;
    Total total_of(const std::string& plugin, const std::string& baseline) const;
    // Null unless the trace has times.
    std::optional<Total> recorded_total() const;
    // Whether any time differs from its warm one.
    bool has_cold_times() const;
    size_t calls() const;
    size_t replayed_calls() const;
    bool all_agree() const;

    // The sentences above the totals, and those below.
    std::vector<std::string> method() const;
    std::vector<std::string> caveats() const;
};

} // namespace plugdnn::command
