// The primitives that pass over their data a few times at most. Each is a formula; see formula.hpp.
#pragma once

#include <plugdnn/sdk/planner.hpp>

#include "machine/machine.hpp"

namespace plugdnn::jit::stream {

inline constexpr uint32_t post_ops_and_scales = features::post_ops | plugdnn_feature_scales;

Outcome plan_elementwise(const Planner& planner, const Machine& machine); // Eltwise, binary, PReLU and sum.
Outcome plan_reduction(const Planner& planner, const Machine& machine);
Outcome plan_softmax(const Planner& planner, const Machine& machine);
Outcome plan_normalization(const Planner& planner, const Machine& machine); // Batch, layer and group.

} // namespace plugdnn::jit::stream
