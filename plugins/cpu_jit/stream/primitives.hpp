// The primitives that pass over their data a few times at most. Each is a formula; see formula.hpp.
#pragma once

#include <plugdnn/sdk/planner.hpp>

#include "vector/machine.hpp"

namespace plugdnn::jit::stream {

inline constexpr uint32_t post_ops_and_scales = features::post_ops | plugdnn_feature_scales;

Outcome plan_elementwise(const Planner& planner, Target target); // Eltwise, binary, PReLU and sum.
Outcome plan_reduction(const Planner& planner, Target target);
Outcome plan_softmax(const Planner& planner, Target target);
Outcome plan_normalization(const Planner& planner, Target target); // Batch, layer and group.

} // namespace plugdnn::jit::stream
