// Element types: their sizes, and the small arithmetic on sizes that every kernel needs.
#pragma once

#include <oneapi/dnnl/dnnl_types.h>

#include <cstddef>
#include <cstdint>

namespace plugdnn {

using Dim = dnnl_dim_t;
using DataType = dnnl_data_type_t;

constexpr Dim ceil_div(Dim value, Dim divisor) { return (value + divisor - 1) / divisor; }
constexpr Dim round_up(Dim value, Dim multiple) { return ceil_div(value, multiple) * multiple; }

template <class Value, class... Options>
constexpr bool is_one_of(Value value, Options... options) {
    return ((value == options) || ...);
}

// Zero for a value that names no type.
constexpr int bit_width(DataType type) {
    if (is_one_of(type, dnnl_f32, dnnl_s32)) return 32;
    if (is_one_of(type, dnnl_bf16, dnnl_f16)) return 16;
    if (is_one_of(type, dnnl_s8, dnnl_u8, dnnl_f8_e5m2, dnnl_f8_e4m3, dnnl_e8m0, dnnl_boolean)) return 8;
    if (is_one_of(type, dnnl_s4, dnnl_u4, dnnl_f4_e2m1, dnnl_f4_e3m0)) return 4;
    return is_one_of(type, dnnl_f64, dnnl_s64) ? 64 : 0;
}

// The bytes that `count` elements fill. Two 4-bit elements share a byte, the first in its low half.
constexpr Dim bytes_of(DataType type, Dim count = 1) {
    return bit_width(type) == 4 ? ceil_div(count, 2) : count * (bit_width(type) / 8);
}

constexpr bool is_integer(DataType type) {
    return is_one_of(type, dnnl_s32, dnnl_s8, dnnl_u8, dnnl_s4, dnnl_u4, dnnl_s64, dnnl_boolean);
}

} // namespace plugdnn
