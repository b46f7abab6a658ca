// Pooling, resampling and LRN, forward and backward. Start reading at fold.hpp.
#pragma once

#include <plugdnn/sdk/planner.hpp>

#include "machine/machine.hpp"

namespace plugdnn::jit {

Outcome plan_pooling(const Planner& planner, const Machine& machine);
Outcome plan_resampling(const Planner& planner, const Machine& machine);
Outcome plan_lrn(const Planner& planner, const Machine& machine);

} // namespace plugdnn::jit
