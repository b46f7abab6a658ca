// The primitives that only move data: reorder, concat and shuffle.
#pragma once

#include <plugdnn/sdk/planner.hpp>

#include "machine/machine.hpp"

namespace plugdnn::jit {

inline constexpr const char* no_copy_kernel =
    "it has no kernel for these types, or for four-bit data in these layouts";

Outcome plan_reorder(const Planner& planner, const Machine& machine);
Outcome plan_concat(const Planner& planner, const Machine& machine);
Outcome plan_shuffle(const Planner& planner, const Machine& machine);

// A plain reorder from the first of `arguments` to the second, seen as these tensors.
Outcome plan_copy(const Planner& planner, const Machine& machine, const Tensor& from, const Tensor& to,
                  std::array<int, 2> arguments);

} // namespace plugdnn::jit
