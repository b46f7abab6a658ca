// Direct convolution and deconvolution, in every pass.
//
// The passes that write data have two forms: by_channels.hpp for channels-last data, and by_pixels.hpp for
// plain data. The cost models choose between them, counting the copies that the user's layouts would need.
#pragma once

#include <plugdnn/sdk/planner.hpp>

#include "machine/machine.hpp"

namespace plugdnn::jit {

Outcome plan_direct_convolution(const Planner& planner, const Machine& machine);

} // namespace plugdnn::jit
