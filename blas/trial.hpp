// Times one product on plugdnn and on the program's own BLAS.
#pragma once

#include "api/blas_services.hpp"
#include "routine.hpp"

namespace plugdnn::blas {

// Each side usually takes two turns.
inline constexpr int runs_per_turn = 3, usual_trial_runs = 4 * runs_per_turn;

// Whether plugdnn is clearly faster. The results go to memory of its own.
bool wins_trial(const Routine& theirs, GemmCall call, core::BlasThreads threads);

} // namespace plugdnn::blas
