// Times one product on plugdnn and on the program's own BLAS.
#pragma once

#include "api/blas_services.hpp"
#include "routine.hpp"

namespace plugdnn::blas {

inline constexpr int trial_runs = 12; // Of both sides together.

// Whether plugdnn is clearly faster. The results go to memory of its own.
bool wins_trial(const Routine& theirs, GemmCall call, core::BlasThreads threads);

} // namespace plugdnn::blas
