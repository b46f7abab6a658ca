// A matrix product as the driver sees it: C[m, n] = A[m, k] B[k, n], for each element of a batch.
#pragma once

#include <numeric>
#include <plugdnn/sdk/tensor.hpp>

#include "brgemm/brgemm.hpp"
#include "machine/machine.hpp"

namespace plugdnn::jit {

// Strides are in elements.
struct Matrix {
    DataType type = dnnl_f32;
    Dim row_stride = 0, column_stride = 1;
    // A B that is packed already has these instead: see packed_matrix().
    int panel_width = 0;
    bool grouped = false;
    Dim panel_stride = 0;
    Index batch_strides{}; // zero where it is broadcast

    bool is_packed() const { return panel_width > 0; }
};

struct GemmProblem {
    Dim m = 0, n = 0, k = 0;
    // Each needs a unit stride along one axis.
    Matrix a, b, c;
    bool accumulates = false; // C += A B; then C must be row-major, and f32, or s32 for integers

    int batch_rank = 0;
    Index batch_shape{};

    // Quantization that an epilogue cannot undo. B's scales and zero points are dense matrices, with a row
    // for every `depth` steps of k, or one row for all if that is zero. A's scales are a dense matrix too,
    // with a column for each. The depths must differ by powers of two.
    struct Quantization : GroupQuantization {
        Dim depth = 0;
    };
    bool a_zero_point = false;
    Quantization b_scales, b_zero_points, a_scales;

    bool may_round_to_bf16 = false;  // A and B, as an fpmath mode allows
    bool may_round_scaled_b = false; // to bf16

    bool transposes_c() const { return c.column_stride != 1 && n > 1; }
    // Of the sums that a part of the depth leaves: whole cache lines, so that threads share none.
    Dim part_columns() const { return round_up(n, cache_line / 4); }
    Dim batch() const { return volume({batch_shape.data(), static_cast<size_t>(batch_rank)}); }
    // Of a group, or zero if there are none.
    Dim quantization_depth() const {
        return std::gcd(std::gcd(b_scales.depth, b_zero_points.depth), a_scales.depth);
    }
    // A's scales, and its zero point beside groups, need that.
    bool can_sum_groups_as_integers(Isa isa) const {
        constexpr Dim longest_exact = 1 << 15;
        return isa.vnni && is_byte(a.type) && is_integer(b.type) && quantization_depth() > 0 &&
               quantization_depth() <= longest_exact;
    }
    bool sums_integers() const {
        return is_integer(a.type) && is_integer(b.type) && quantization_depth() == 0;
    }
    DataType sum_type() const { return sums_integers() ? dnnl_s32 : dnnl_f32; }
    bool is_quantized() const { return a_zero_point || a_scales || b_scales || b_zero_points; }
};

// B in dense panels of k rows, as a Packer with this width and group writes it.
inline Matrix packed_matrix(DataType type, Dim k, int width, int group = 1) {
    return {
        .type = type, .panel_width = width, .grouped = group > 1, .panel_stride = round_up(k, group) * width};
}

} // namespace plugdnn::jit
