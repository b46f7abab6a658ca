// The binary operations, written once for the binary primitive and for post-ops.
#pragma once

#include "vector/vec.hpp"

namespace plugdnn::jit {

constexpr bool is_comparison(dnnl_alg_kind_t algorithm) {
    return algorithm >= dnnl_binary_ge && algorithm <= dnnl_binary_ne;
}
constexpr bool may_overflow(dnnl_alg_kind_t algorithm) {
    return is_one_of(algorithm, dnnl_binary_add, dnnl_binary_sub, dnnl_binary_mul);
}
constexpr bool has_s32_form(dnnl_alg_kind_t algorithm) { return algorithm != dnnl_binary_div; }

// Any binary algorithm but select. Comparisons give 1 or 0; max and min keep a NaN.
Vec combine(dnnl_alg_kind_t algorithm, Operand a, Operand b);
// The same on s32 lanes, which must not overflow. Comparisons still give f32.
Vec combine_s32(dnnl_alg_kind_t algorithm, Operand a, Operand b);

} // namespace plugdnn::jit
