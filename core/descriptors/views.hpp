// Descriptors of the same memory: a part of it, or under another shape or order of axes.
#pragma once

#include "descriptors/memory_desc.hpp"

namespace plugdnn::core {

// Each fails where the layout has no such view. None takes run-time dimensions.
Desc submemory(const dnnl_memory_desc& parent, Shape shape, Shape origin);
Desc reshaped(const dnnl_memory_desc& desc, Shape shape);
// Axis `a` becomes axis `permutation[a]`.
Desc permuted(const dnnl_memory_desc& desc, const int* permutation);

} // namespace plugdnn::core
