// Problems whose result has no elements. All that is left to do is to clear the sums over them, such as
// statistics and the gradients of scales.
#pragma once

#include <plugdnn/sdk/planner.hpp>

namespace plugdnn::jit {

Outcome plan_empty(const Planner& planner);

} // namespace plugdnn::jit
