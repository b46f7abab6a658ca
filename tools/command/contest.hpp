// One problem on every candidate: first each result is checked, and then those that are right are
// timed in turns, so that a change in the machine's speed falls on all alike.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "command/commands.hpp"
#include "command/workload.hpp"

namespace plugdnn::command {

struct Contestant {
    std::string implementation;
    std::string plugin;
    std::string engine;
    std::string fault; // Why its result is not accepted, or empty.
    double error = 0;
    double seconds = 0; // The median sample.
    double spread = 0;  // The range of the samples, over their median.
    int samples = 0;
    double estimate = 0;

    bool agrees() const { return fault.empty(); }
};

struct Contest {
    Workload::Entry entry;
    std::string reference;               // The implementation that results were checked against.
    std::string skipped;                 // Why nothing ran, or empty.
    std::vector<Contestant> contestants; // In rank order.

    // Among those that agree, optionally on one kind of engine. Null if there is none.
    const Contestant* fastest(std::string_view engine = {}) const;
    // What selecting this plugin alone would run. Null if it declines.
    const Contestant* first_of(std::string_view plugin) const;
    // Zero unless both ran the problem, and got it right.
    double speedup(std::string_view plugin, std::string_view baseline) const;
};

// A plugin's sum over a workload, each problem weighted by its calls.
struct Total {
    std::string plugin;
    size_t calls = 0; // Those that it runs, and gets right.
    size_t wrong_problems = 0;
    double seconds = 0;
    // How much faster it is than the first plugin, on the problems that both get right:
    double speedup = 0;       // in total,
    double mean_speedup = 0;  // in the geometric mean over the problems,
    double worst_speedup = 0; // and at the least.
};

struct Comparison {
    std::vector<Contest> contests;
    std::vector<Workload::Rejection> rejections;

    std::vector<Total> totals() const;
    Total total_of(const std::string& plugin, const std::string& baseline) const;
    size_t calls() const;
    size_t replayed_calls() const;
    bool all_agree() const;
};

// Calls `finished` after each problem. Throws if none can run.
Comparison run_contests(const Workload& workload, const Options& options,
                        const std::function<void(const Contest&)>& finished);

} // namespace plugdnn::command
