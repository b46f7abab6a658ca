// What each kind of op takes, and how it is lowered.
#pragma once

#include "graph/flow/flow.hpp"

namespace plugdnn::core::graph {

// Fails if the op has too few or too many tensors, or lacks an attribute that it needs.
void check_op(const Op& op);

// Why the library cannot run an op, or nothing.
std::string refusal_of(const Op& op);

// The values of an op's outputs.
boost::container::small_vector<Value*, 6> lower_op(Flow& flow, const Op& op, std::span<Value* const> inputs,
                                                   std::span<const Dim> parameters);

} // namespace plugdnn::core::graph
