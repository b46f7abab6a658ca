// Decides whether plugdnn or the program's own BLAS gets a call, when the user has not.
//
// No table could say which is faster on every processor and library, so the first call of each kind is a
// trial between the two. No decision is ever revised: the same call must give the same bits each time.
#pragma once

#include "api/blas_services.hpp"
#include "routine.hpp"

namespace plugdnn::blas {

// Multiplications, and as many again as could be done in the time that it takes to move the matrices.
inline float work_of(Dim m, Dim n, Dim k, Dim batch = 1) {
    constexpr float work_per_element = 8;
    const auto rows = float(m), columns = float(n), depth = float(k);
    return float(batch) *
           (rows * columns * (depth + work_per_element) + (rows + columns) * depth * work_per_element);
}

inline float work_of(const GemmCall& call) {
    return work_of(call.m, call.n, call.alpha == 0 ? 0 : call.k, call.batch);
}

// A good BLAS needs half a microsecond for so much, and with less, deciding would cost it a few percent. Its
// routines for narrow types take longer to start.
inline bool is_tiny(float work, DataType type) { return work < (type == dnnl_f32 ? 1 << 16 : 1 << 15); }

// For a call that is not tiny. It may read A and B, but touches nothing else.
bool is_ours(const Routine& theirs, const GemmCall& call, core::BlasThreads threads);

} // namespace plugdnn::blas
