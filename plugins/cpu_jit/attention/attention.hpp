// Attention in linear memory. Scores are made for a tile of rows and a block of keys at a time, and turned
// into weights and multiplied by the values before they leave the first cache. docs/attention.md has more.
#pragma once

#include <plugdnn/sdk/planner.hpp>

#include "machine/machine.hpp"

namespace plugdnn::jit::attention {

Outcome plan(const Planner& planner, const Machine& machine);

// `problem` has layouts that the kernels read in place.
Outcome plan_forward(const Planner& planner, ProblemView problem, const Machine& machine);
Outcome plan_backward(const Planner& planner, ProblemView problem, const Machine& machine);

} // namespace plugdnn::jit::attention
