// What the processor offers. Each architecture has one file that answers: x86.cpp or aarch64.cpp.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace plugdnn::core {

// By the name in /proc/cpuinfo. Empty for a name that we do not know.
std::optional<bool> has_cpu_feature(std::string_view name);

// The mask of `dnnl_cpu_isa_t` that the processor has. Those values name only x86's instruction sets.
int detected_isa();

// What tuning entries are keyed by.
std::string processor_name();

} // namespace plugdnn::core
