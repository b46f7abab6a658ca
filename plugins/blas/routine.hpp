// One function of a BLAS library, and how to call it. The preloaded entry points in blas/ use this too.
#pragma once

#include <plugdnn/sdk/lowering/gemm_call.hpp>

namespace plugdnn::blas {

// A batch lists its matrices' addresses, in groups. A strided batch spaces them evenly.
enum class Form { gemm, gemv, batch, strided };
// Fortran passes everything by address, and its matrices are column-major.
enum class Convention { fortran, cblas };
// Whether integers have 32 or 64 bits. Libraries of both kinds use the standard names.
enum class Integers { narrow, wide, either };

// The values of CBLAS's enumerations.
enum Order { row_major_order = 101, column_major_order };
enum Transposition { not_transposed = 111, transposed, conjugate_transposed };

struct Routine {
    const char* name;
    Form form;
    Convention convention;
    DataType type; // Of A and B. C is f32.
    Integers integers;
    void* address = nullptr;

    // GEMV takes one dense row as A, and does not scale the result of an empty sum.
    bool takes(const GemmCall& call) const {
        return call.a.type == type &&
               (form != Form::gemv || (call.m == 1 && call.k > 0 && !call.a.transposed));
    }

    // The sizes must fit the library's integers.
    void run(const GemmCall& call) const;
};

// The entry points export this function. While one of them serves a call, it gives that thread the routine
// which the program meant to call. Otherwise it gives null.
using MeantRoutine = const Routine* (*)();
inline constexpr const char* meant_routine_name = "plugdnn_blas_meant_routine";

} // namespace plugdnn::blas
