// What the processor offers, and how much of it the user allows.
#pragma once

#include <oneapi/dnnl/dnnl_types.h>

#include <optional>
#include <string>

namespace plugdnn::core {

// By the name in /proc/cpuinfo. Empty for a name that we do not know.
std::optional<bool> has_cpu_feature(std::string_view name);

// The instruction sets that kernels may use, as a mask. Once it has been read, it cannot be capped.
dnnl_cpu_isa_t allowed_isa();
// The widest named instruction set within that mask.
dnnl_cpu_isa_t effective_isa();
void cap_isa(dnnl_cpu_isa_t isa);

} // namespace plugdnn::core
