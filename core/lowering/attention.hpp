// Attention as matmul, softmax and matmul, for a plugin that has no kernel of its own for it.
#pragma once

#include "lowering/steps.hpp"

namespace plugdnn::core {

// The products take operands of `type`, which is f32 or that of the queries, keys and values.
void write_attention(Steps& steps, ProblemView problem, DataType type);

} // namespace plugdnn::core
