// One problem on every candidate: first each result is checked, and then those that are right are
// timed in turns, so that a change in the machine's speed falls on all alike.
#pragma once

#include "command/backends.hpp"
#include "command/commands.hpp"
#include "command/comparison.hpp"
#include "harness/cold_weights.hpp"
#include "harness/isolation.hpp"

namespace plugdnn::command {

// The plugin that results are checked against.
inline constexpr const char* oracle_plugin = "cpu_ref";

// The culprits of `faults` are listed, but do not run again.
Contest hold_contest(const Workload::Entry& entry, const Backends& backends, const Options& options,
                     const harness::Faults& faults, harness::ColdWeights& cold);

} // namespace plugdnn::command
