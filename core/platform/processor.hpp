// How much of what the processor offers the user allows.
#pragma once

#include <oneapi/dnnl/dnnl_types.h>

namespace plugdnn::core {

// The instruction sets that kernels may use, as a mask. Once it has been read, it cannot be capped.
dnnl_cpu_isa_t allowed_isa();
// The widest named instruction set within that mask.
dnnl_cpu_isa_t effective_isa();
void cap_isa(dnnl_cpu_isa_t isa);

} // namespace plugdnn::core
