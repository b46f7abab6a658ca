// Which BLAS the plugin calls.
#pragma once

#include "routine.hpp"

namespace plugdnn::blas {

// The routine that the program called, if this thread is serving such a call and the routine takes `call`.
const Routine* meant_routine(const GemmCall& call);

// That one, or else the most fitting of the library that PLUGDNN_BLAS names, or that the process has loaded,
// or that is installed. Throws if there is none.
Routine routine_for(const GemmCall& call);

} // namespace plugdnn::blas
