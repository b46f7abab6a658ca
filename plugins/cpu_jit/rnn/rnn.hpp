// Recurrent networks: every cell, forward and backward. Start reading at network.hpp.
#pragma once

#include <plugdnn/sdk/planner.hpp>

#include "machine/machine.hpp"

namespace plugdnn::jit {

Outcome plan_rnn(const Planner& planner, const Machine& machine);

} // namespace plugdnn::jit
