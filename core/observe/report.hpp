// What a running program tells `plugdnn run`: lines of tab-separated fields, appended to the file that
// PLUGDNN_REPORT names. Each line is one write, so any number of processes can share the file.
//
//   calls    implementation  count  seconds                     (since that process's previous line)
//   shadow   problem  implementation  seconds  other  seconds  difference
//   skipped  problem  implementation  reason
//
// Without the file, shadow results go to stderr.
#pragma once

#include "dispatch/primitive.hpp"

namespace plugdnn::core {

struct ShadowResult {
    std::string problem;
    std::string implementation;
    double seconds = 0;
    std::string other;
    double other_seconds = 0;
    double difference = 0; // The largest distance between two results, over the largest result.
    std::string skipped;   // Why there are no figures, or empty.
};

void record_call(const PrimitiveDesc& desc, double seconds);
void record_shadow(const ShadowResult& result);

} // namespace plugdnn::core
