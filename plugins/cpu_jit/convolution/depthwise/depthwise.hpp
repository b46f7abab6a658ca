// Convolutions and deconvolutions in which each group has one channel on one side, in all three passes.
//
// There is no matrix product in them, so they have a kernel of their own (slide.hpp). It runs on
// channels-last and blocked data with channels in its lanes, and on plain data with a row in its lanes. Where
// a row would leave most lanes empty, the data is transposed on the way in and out.
#pragma once

#include <plugdnn/sdk/planner.hpp>

#include "machine/machine.hpp"

namespace plugdnn::jit {

Outcome plan_depthwise(const Planner& planner, const Machine& machine);

} // namespace plugdnn::jit
