// Keeps products of integers exact where a kernel alone would not: if their sums could overflow s32, or their
// post-ops would round them through f32. The kernel then only multiplies, in as many parts as it takes, and a
// streaming pass adds the parts and finishes them.
#pragma once

#include "compose/scratch_limit.hpp"

namespace plugdnn::jit {

Outcome plan_exactly(Implementation implementation, const Planner& planner, const Machine& machine);

template <Implementation implementation>
Outcome exact(const Planner& planner, const Machine& machine) {
    return plan_exactly(implementation, planner, machine);
}

} // namespace plugdnn::jit
