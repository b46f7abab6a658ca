// A convolution with a depthwise post-op, as two convolutions that take the images one at a time, so that the
// tensor between them stays small.
#pragma once

#include <plugdnn/sdk/planner.hpp>

#include "machine/machine.hpp"

namespace plugdnn::jit {

Outcome plan_convolution_chain(const Planner& planner, const Machine& machine);

} // namespace plugdnn::jit
