// Watching calls: the trace of ONEDNN_VERBOSE, and shadow runs. When both are off, a call pays for one test
// of a flag.
#pragma once

#include "dispatch/primitive.hpp"

namespace plugdnn::core {

// True until the environment has been read.
extern std::atomic<bool> observing;

inline bool is_observing() { return observing.load(std::memory_order_relaxed); }

// 0 is off, 1 traces executions, and 2 creations as well.
void set_verbose_level(int level);
bool traces_executions();

void prepare_observed(const PrimitiveDesc& desc, std::string_view saved);
void execute_observed(const PrimitiveDesc& desc, Stream& stream, Arguments arguments);

} // namespace plugdnn::core
