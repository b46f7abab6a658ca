// A contest for each problem of a workload, in child processes, so that a plugin's fault loses no work.
#pragma once

#include <functional>

#include "command/commands.hpp"
#include "command/comparison.hpp"

namespace plugdnn::command {

// Calls `finished` after each problem. Throws if none can run. After an interruption, those that were not
// reached count as skipped.
Comparison replay(const Workload& workload, const Options& options,
                  const std::function<void(const Contest&)>& finished);

int exit_status_of(const Comparison& comparison);

} // namespace plugdnn::command
