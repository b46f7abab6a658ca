// Winograd convolution, forward and backward data, for strides of one and up to five taps along the height
// and the width. It is offered only when the user asks for it, or asks for `auto` and it beats the direct
// kernel.
//
// Its rounding errors are a few times those of a direct sum. Where they would be far larger, as beside an
// outlier, it sums directly (direct_sum.hpp).
#pragma once

#include "convolution/winograd/weights.hpp"
#include "machine/machine.hpp"

namespace plugdnn::jit {

Outcome plan_winograd(const Planner& planner, const Machine& machine);

} // namespace plugdnn::jit
