// The implementations of convolution and deconvolution. All of them see a problem as a stencil (stencil.hpp).
#pragma once

#include <plugdnn/sdk/planner.hpp>

#include "machine/machine.hpp"

namespace plugdnn::jit {

// Any problem, in every pass, as matrix products. The passes that write data have a form by channels and a
// form by pixels. The cost models choose, counting the copies that the user's layouts would need.
Outcome plan_direct_convolution(const Planner& planner, const Machine& machine);

// What that would take without post-ops, on data that is plain or else channels-last, for the others to
// compare with.
double direct_cycles(ProblemView problem, const Machine& machine, bool is_plain);

// Groups that have one channel on one side, in every pass. There is no matrix product in them, so they have a
// kernel of their own (depthwise/slide.hpp), with channels in its lanes or, for plain data, a row.
Outcome plan_depthwise(const Planner& planner, const Machine& machine);

// The passes that write data, for strides of one and up to five taps along the height and the width. It is
// offered when the user asks for it, or asks for `auto` and it beats the direct kernel. Its rounding errors
// are a few times those of a direct sum, and where they would be far larger it sums directly.
Outcome plan_winograd(const Planner& planner, const Machine& machine);
Outcome plan_winograd_reorder(const Planner& planner, const Machine& machine);

// A depthwise post-op, as a second convolution. The two take the images one at a time, so that the tensor
// between them stays small.
Outcome plan_convolution_chain(const Planner& planner, const Machine& machine);

} // namespace plugdnn::jit
