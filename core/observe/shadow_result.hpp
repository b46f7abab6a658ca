// What a shadow run found. For `plugdnn run` it is a line of tab-separated fields in the report's file:
//
//   shadow   row  problem  implementation  seconds  other  seconds  difference  agrees
//   skipped  row  problem  implementation  reason
//
// Without that file, it is a sentence on stderr.
#pragma once

#include <string>

namespace plugdnn::core {

struct ShadowResult {
    size_t row = 0; // Where the ledger counts the problem's calls.
    std::string problem;
    std::string implementation;
    double seconds = 0;
    std::string other;
    double other_seconds = 0;
    double difference = 0; // The largest distance between two results, over the largest result.
    bool agrees = true;    // Whether rounding explains the difference.
    std::string skipped;   // Why there are no figures, or empty.
};

void record_shadow(const ShadowResult& result);

} // namespace plugdnn::core
