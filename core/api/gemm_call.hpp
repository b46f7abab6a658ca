// The one way from a BLAS-style call to a matmul problem, for oneDNN's GEMM functions and the BLAS entry
// points.
#pragma once

#include <plugdnn/sdk/lowering/gemm_call.hpp>

#include "dispatch/direct_call.hpp"

namespace plugdnn::core {

// What an integer GEMM adds to C: one value, one per row or one per column.
struct Offsets {
    const int32_t* values = nullptr;
    bool per_row = false;
    bool per_column = false;

    bool is_zero() const { return !values || (!per_row && !per_column && *values == 0); }
    Dim rows(Dim m) const { return per_row ? m : 1; }
    Dim columns(Dim n) const { return per_column ? n : 1; }
};

struct Gemm : GemmCall {
    int threads;
    void* pool = nullptr;
    int32_t a_zero_point = 0, b_zero_point = 0;
    Offsets offsets;
};

// A matrix of the call, or its batch of them. `name` is that of its leading dimension, for an error.
Desc matrix_desc(const char* name, const GemmCall::Matrix& matrix, Dim rows, Dim columns, Dim batch = 1);

// Unless it is `observed`, the call is in no trace or report.
void multiply(const Gemm& gemm, bool observed = true);

// C = alpha * sums + offsets + beta * C, as a binary problem. `sums` is a dense matrix of s32.
void finish_integers(const Gemm& gemm, const void* sums);

} // namespace plugdnn::core
