// The primitives that only move data: reorder, concat and shuffle.
#pragma once

#include <plugdnn/sdk/planner.hpp>

#include "vector/machine.hpp"

namespace plugdnn::jit {

inline constexpr const char* no_copy_kernel =
    "it has no kernel for these types, or for four-bit data in these layouts";

Outcome plan_reorder(const Planner& planner, Target target);
Outcome plan_concat(const Planner& planner, Target target);
Outcome plan_shuffle(const Planner& planner, Target target);

} // namespace plugdnn::jit
