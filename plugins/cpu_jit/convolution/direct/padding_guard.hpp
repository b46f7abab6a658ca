// Taps that fall on padding take no part in a sum. Some of the fastest forms multiply them by a stand-in
// instead, which is the same unless the other factor is an infinity or a NaN, or unless the stand-in is a
// zero point that the source's type cannot hold. The guard notices those calls, and gives them to a form that
// skips such taps.
#pragma once

#include "compose/scratch_limit.hpp"

namespace plugdnn::jit {

// `fast` is a kernel for the planner's problem, or null. `skipping` is planned only when a call needs it.
Outcome guard_padding(const Planner& planner, const Machine& machine, Outcome fast, Implementation skipping);

} // namespace plugdnn::jit
