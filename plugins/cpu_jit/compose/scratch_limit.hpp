// Keeps a product's scratch memory within the larger of its tensors' own size and 4 MB a thread.
//
// Copies of large tensors can take more than that. The problem is then cut in halves (cuts.hpp), which run
// one after the other in the same scratch memory, and which are cut again if need be.
#pragma once

#include <plugdnn/sdk/planner.hpp>

#include "compose/cuts.hpp"
#include "compose/subproblem.hpp"
#include "machine/machine.hpp"

namespace plugdnn::jit {

using Implementation = Outcome (*)(const Planner&, const Machine&);

// The problem must have all of its layouts. Null if a half is declined.
Outcome plan_in_halves(const Planner& planner, const Machine& machine, const Cut& cut,
                       const Subproblem::Plan& plan_half);

size_t scratch_limit(ProblemView problem, int threads);
// For a convolution, a deconvolution, an inner product or a matmul. The limit includes what is booked
// already.
Outcome plan_within(size_t limit, Implementation implementation, const Planner& planner,
                    const Machine& machine);

// The same for a whole problem, which is declined if no cuts are enough.
Outcome plan_or_decline(Implementation implementation, const Planner& planner, const Machine& machine);

template <Implementation implementation>
Outcome within_scratch_limit(const Planner& planner, const Machine& machine) {
    return plan_or_decline(implementation, planner, machine);
}

} // namespace plugdnn::jit
