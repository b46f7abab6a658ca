// Turns an optimized flow into a program: gives every value a place, and every node that is not a view its
// steps.
#pragma once

#include "graph/program/planner.hpp"

namespace plugdnn::core::graph {

// `inputs` and `outputs` have the layout of each port. An output's may be `any`.
Program schedule(Flow& flow, Assembler assembler, Store& store, bool allows_winograd,
                 std::span<const Tensor> inputs, std::span<const Tensor> outputs);

} // namespace plugdnn::core::graph
