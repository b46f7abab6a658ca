// Pooling, resampling and LRN, forward and backward. Start reading at fold.hpp.
#pragma once

#include <plugdnn/sdk/planner.hpp>

#include "vector/machine.hpp"

namespace plugdnn::jit {

Outcome plan_pooling(const Planner& planner, Target target);
Outcome plan_resampling(const Planner& planner, Target target);
Outcome plan_lrn(const Planner& planner, Target target);

} // namespace plugdnn::jit
