// Adds dropout and stochastic rounding to an implementation that takes post-ops.
//
// A dropout's mask is drawn first, and applied by two more post-ops. A result that is to be rounded is made
// in f32, in scratch memory.
#pragma once

#include <plugdnn/sdk/random.hpp>

#include "compose/scratch_limit.hpp"

namespace plugdnn::jit {

Outcome plan_with_randomness(Implementation implementation, const Planner& planner, const Machine& machine);

template <Implementation implementation>
Outcome with_randomness(const Planner& planner, const Machine& machine) {
    if (!planner.problem().has_feature(features::randomness)) return implementation(planner, machine);
    return plan_with_randomness(implementation, planner, machine);
}

} // namespace plugdnn::jit
