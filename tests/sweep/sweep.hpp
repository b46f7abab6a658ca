// The sweep: large, long, thin and model-like problems at many thread counts, with no reference.
//
// Cost models choose other plans for such problems than for the small ones that `plugdnn check` can afford
// to compare with cpu_ref. Every plan must run between guard pages, write all of its outputs and keep the
// limit on scratch memory.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace plugdnn::sweep {

struct Options {
    std::string backends = "cpu_jit"; // Each implementation among them that accepts a problem is run.
    std::vector<std::string> primitives;
    std::vector<std::string> problems; // These in place of generated ones.
    std::vector<int> threads{1, 2, 3, 8, 16, 56, 192};
    uint64_t seed = 0;
    int cases = 200;
    double scale = 1;       // Of the generated problems' sizes.
    double share_run = 0.8; // The others are only planned.
    bool compare = false;   // Runs on seeded data too, and holds every result against the first.
    bool verbose = false;
    double timeout = 60; // The seconds after which a call counts as hung.
};

// Prints each failure and a summary. Returns whether something was accepted and nothing failed.
bool run_sweep(const Options& options);

} // namespace plugdnn::sweep
