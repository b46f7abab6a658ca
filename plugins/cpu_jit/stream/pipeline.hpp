// From a formula to a kernel.
//
// Each tensor is streamed where it lies. Only one that runs against the loops, such as a plain operand of a
// channels-last operation, goes through a copy in the scratch memory.
#pragma once

#include <plugdnn/sdk/planner.hpp>

#include "machine/machine.hpp"
#include "stream/formula.hpp"

namespace plugdnn::jit::stream {

// Writes DNNL_ARG_DST: x, after the problem's post-ops and the destination's scale.
void output_with_post_ops(Formula& formula, Value x);

// Declines if the formula has a refusal. Otherwise it books scratch memory and sets the plan's time estimate.
Outcome plan_pipeline(const Planner& planner, const Machine& machine, Formula& formula);

} // namespace plugdnn::jit::stream
