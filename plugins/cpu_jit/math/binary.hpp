// The binary operations, written once for the binary primitive and for post-ops.
#pragma once

#include "vector/vec.hpp"

namespace plugdnn::jit {

// Any binary algorithm but select. Comparisons give 1 or 0; max and min keep a NaN.
Vec combine(dnnl_alg_kind_t algorithm, Operand a, Operand b);

} // namespace plugdnn::jit
