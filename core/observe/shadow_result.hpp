// What a shadow run found. For `plugdnn run` it is a line of tab-separated fields in the report's file,
// after the word "shadow". Without that file, it is a sentence on stderr.
#pragma once

#include <string>
#include <tuple>

namespace plugdnn::core {

struct ShadowResult {
    size_t row = 0; // Where the ledger counts the problem's calls.
    std::string problem;
    std::string implementation;
    std::string kernel; // What runs beneath a wrapper, or empty.
    double seconds = 0;
    std::string other;
    std::string other_kernel;
    double other_seconds = 0;
    double difference = 0; // The largest distance between two results, over the largest result.
    bool agrees = true;    // Whether rounding explains the difference.
    std::string skipped;   // Why there are no figures, or empty.

    // In the order of the line.
    auto fields() {
        return std::tie(row, problem, implementation, kernel, seconds, other, other_kernel, other_seconds,
                        difference, agrees, skipped);
    }
};

void record_shadow(ShadowResult result);

} // namespace plugdnn::core
