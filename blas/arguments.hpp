// The arguments of BLAS calls as plain values, whichever way they were passed.
#pragma once

#include "routine.hpp"

namespace plugdnn::blas {

// Zero if it is no transposition.
inline int transposition(const int* numbers, Dim index = 0) { return numbers[index]; }
inline int transposition(int number) { return number; }
inline int transposition(const char* letters, Dim index = 0) {
    const char letter = letters[index];
    if (is_one_of(letter, 'N', 'n')) return not_transposed;
    return is_one_of(letter, 'T', 't', 'C', 'c') ? transposed : 0;
}

inline float real(const float* address) { return *address; }
inline float real(float value) { return value; }

// Reads integers as the program's BLAS would.
struct IntegerReader {
    Integers integers;

    Dim operator()(Dim value) const { return integers == Integers::wide ? value : int32_t(value); }
    Dim operator()(const void* array, Dim index = 0) const {
        return integers == Integers::wide ? static_cast<const int64_t*>(array)[index]
                                          : static_cast<const int32_t*>(array)[index];
    }
};

struct GemmArguments {
    int order, transa, transb;
    Dim m, n, k;
    float alpha;
    const void* a;
    Dim lda;
    const void* b;
    Dim ldb;
    float beta;
    void* c;
    Dim ldc;

    // The first bad one's place in CBLAS's list, from 1, or zero.
    int mistake() const;
    // A batch's strides are those of `a`, `b` and `c`.
    GemmCall call(DataType type, Dim batch = 1, const std::array<Dim, 3>& strides = {}) const;
};

struct GemvArguments {
    int order, trans;
    Dim m, n;
    float alpha;
    const void* a;
    Dim lda;
    const float* x;
    Dim incx;
    float beta;
    float* y;
    Dim incy;

    int mistake() const;
    // The row y is the row x times a matrix. It takes both increments as 1.
    GemmCall call() const;
};

} // namespace plugdnn::blas
