// A product as BLAS states it, in row-major order: C = alpha A B + beta C, for each element of a batch.
#pragma once

#include <plugdnn/sdk/tensor.hpp>

namespace plugdnn {

struct GemmCall {
    // Steps are in elements.
    struct Matrix {
        const void* data;
        DataType type;
        Dim leading; // From one stored row to the next.
        bool transposed = false;
        Dim batch_stride = 0; // Zero if the whole batch shares it.

        const void* data_of(Dim index) const {
            return static_cast<const std::byte*>(data) + index * batch_stride * (bit_width(type) / 8);
        }
    };

    Dim m, n, k;
    float alpha;
    Matrix a, b;
    float beta; // C is not read if it is zero.
    Matrix c;   // Never transposed.
    Dim batch = 1;

    GemmCall element(Dim index) const {
        GemmCall one = *this;
        one.batch = 1;
        for (Matrix* matrix : {&one.a, &one.b, &one.c}) matrix->data = matrix->data_of(index);
        return one;
    }

    // The same product on the same memory, with the other order's names: C' = B' A'.
    GemmCall in_other_order() const { return {n, m, k, alpha, b, a, beta, c, batch}; }
};

} // namespace plugdnn
