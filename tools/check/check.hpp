// `plugdnn check`: runs a plugin's implementations on seeded problems, against cpu_ref.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace plugdnn::check {

struct CheckOptions {
    std::string plugin;                  // Its name, or a glob over its implementations such as "acme:gemm*".
    std::vector<std::string> primitives; // Empty: all that the plugin implements.
    std::vector<std::string> problems;   // These in place of generated ones.
    uint64_t seed = 0;
    int cases = 0; // For each primitive. Zero: the mode's own number.
    bool is_long = false;
    bool json = false;
    double timeout = 60; // The seconds after which a case counts as hung.
};

// Prints a report and returns the exit status: 0, or 1 after a failure. Throws on bad options.
//
// The plugin runs in child processes, so call it before anything has used the library.
int run_check(const CheckOptions& options);

} // namespace plugdnn::check
