// The masks of attention, which are not just random numbers.
#pragma once

#include <plugdnn/sdk/problem.hpp>

#include "harness/host_tensor.hpp"

namespace plugdnn::harness {

// Each of a mask's matrices has one pattern: padding at either end, a causal band, or scattered holes.
HostTensor make_attention_mask(ProblemView problem, uint64_t seed);

} // namespace plugdnn::harness
