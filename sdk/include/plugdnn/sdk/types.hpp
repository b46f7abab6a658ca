// Element types: their traits, and the small arithmetic on sizes that every kernel needs.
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

struct TypeTraits {
    enum Kind : uint8_t { none, signed_integer, unsigned_integer, floating };

    uint8_t bits;
    Kind kind;
    uint8_t exponent_bits, fraction_bits; // of a floating-point type
};

// In the order of DataType's values.
inline constexpr TypeTraits type_traits[] = {
    {0, TypeTraits::none, 0, 0},             // undef
    {16, TypeTraits::floating, 5, 10},       // f16
    {16, TypeTraits::floating, 8, 7},        // bf16
    {32, TypeTraits::floating, 8, 23},       // f32
    {32, TypeTraits::signed_integer, 0, 0},  // s32
    {8, TypeTraits::signed_integer, 0, 0},   // s8
    {8, TypeTraits::unsigned_integer, 0, 0}, // u8
    {64, TypeTraits::floating, 11, 52},      // f64
    {8, TypeTraits::unsigned_integer, 0, 0}, // boolean
    {8, TypeTraits::floating, 5, 2},         // f8_e5m2
    {8, TypeTraits::floating, 4, 3},         // f8_e4m3
    {4, TypeTraits::signed_integer, 0, 0},   // s4
    {4, TypeTraits::unsigned_integer, 0, 0}, // u4
    {8, TypeTraits::floating, 8, 0},         // e8m0, which has no sign
    {4, TypeTraits::floating, 2, 1},         // f4_e2m1
    {4, TypeTraits::floating, 3, 0},         // f4_e3m0
    {64, TypeTraits::signed_integer, 0, 0},  // s64
};

// Those of `undef` for a value that names no type.
constexpr const TypeTraits& traits_of(DataType type) {
    return type_traits[static_cast<unsigned>(type) <= dnnl_s64 ? type : dnnl_data_type_undef];
}

constexpr int bit_width(DataType type) { return traits_of(type).bits; }

// The bytes that `count` elements fill. Two 4-bit elements share a byte, the first in its low half.
constexpr Dim bytes_of(DataType type, Dim count = 1) {
    return bit_width(type) == 4 ? ceil_div(count, 2) : count * (bit_width(type) / 8);
}

constexpr bool is_signed_integer(DataType type) { return traits_of(type).kind == TypeTraits::signed_integer; }
constexpr bool is_integer(DataType type) {
    return is_signed_integer(type) || traits_of(type).kind == TypeTraits::unsigned_integer;
}
constexpr bool is_byte(DataType type) { return is_one_of(type, dnnl_s8, dnnl_u8); }
constexpr bool is_float8(DataType type) { return is_one_of(type, dnnl_f8_e5m2, dnnl_f8_e4m3); }
constexpr bool is_float4(DataType type) { return is_one_of(type, dnnl_f4_e2m1, dnnl_f4_e3m0); }
constexpr bool is_ordinary_float(DataType type) { return is_one_of(type, dnnl_f32, dnnl_bf16, dnnl_f16); }

// The range of an integer type.
constexpr int64_t highest_integer(DataType type) {
    return static_cast<int64_t>(~uint64_t{0} >> (64 - bit_width(type) + is_signed_integer(type)));
}
constexpr int64_t lowest_integer(DataType type) {
    return is_signed_integer(type) ? -highest_integer(type) - 1 : 0;
}

} // namespace plugdnn
