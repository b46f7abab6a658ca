// Adds dropout and stochastic rounding to an implementation that takes post-ops.
//
// A dropout's mask is drawn first, and applied by two more post-ops. A result that is to be rounded is made
// in f32, in scratch memory. A product that is too large for that goes in slices of its result.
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

Outcome plan_random_product(Implementation implementation, const Planner& planner, const Machine& machine);

// Both with_randomness and within_scratch_limit.
template <Implementation implementation>
Outcome as_product(const Planner& planner, const Machine& machine) {
    const bool is_random = planner.problem().has_feature(features::randomness);
    return (is_random ? plan_random_product : plan_or_decline)(implementation, planner, machine);
}

} // namespace plugdnn::jit
