// Recurrent networks: every cell, forward and backward. Start reading at network.hpp.
#pragma once

#include <plugdnn/sdk/planner.hpp>

#include "vector/machine.hpp"

namespace plugdnn::jit {

Outcome plan_rnn(const Planner& planner, Target target);

} // namespace plugdnn::jit
