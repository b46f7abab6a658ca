// Watching calls: the trace of ONEDNN_VERBOSE, and shadow runs.
#pragma once

#include "dispatch/observer.hpp"

namespace plugdnn::core {

// 0 is off, 1 traces executions, and 2 creations as well.
void set_verbose_level(int level);
bool traces_executions();

} // namespace plugdnn::core
