// Reading and writing one element of any type as a double. This is the definition of each
// conversion, for reference code and tests: exact, and not fast.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <plugdnn/sdk/types.hpp>

namespace plugdnn {

namespace detail {

// A binary floating-point format of 16 bits or fewer.
struct SmallFloat {
    // What the largest codes stand for.
    enum class Specials : uint8_t { infinity_and_nan, nan, none };

    int exponent_bits;
    int fraction_bits;
    Specials specials = Specials::infinity_and_nan;

    constexpr unsigned sign_bit() const { return 1U << (exponent_bits + fraction_bits); }
    constexpr unsigned nan() const { return sign_bit() - 1; }
    // The code of whatever is too large: an infinity, or else NaN, or else the largest number.
    constexpr unsigned overflow() const {
        return specials == Specials::infinity_and_nan ? sign_bit() - (1U << fraction_bits) : nan();
    }
    constexpr unsigned largest() const { return specials == Specials::none ? overflow() : overflow() - 1; }
    constexpr int min_exponent() const { return 2 - (1 << (exponent_bits - 1)); }

    static double power_of_two(int exponent) {
        return std::bit_cast<double>(uint64_t(exponent + 1023) << 52);
    }

    double decode(unsigned bits) const {
        const unsigned magnitude = bits & nan();
        const double sign = bits & sign_bit() ? -1 : 1;
        if (magnitude > largest())
            return magnitude == overflow() && magnitude != nan() ? sign * HUGE_VAL : double(NAN);
        const int binade = std::max(int(magnitude >> fraction_bits) - 1, 0);
        return sign * (magnitude - (binade << fraction_bits)) *
               power_of_two(binade + min_exponent() - fraction_bits);
    }

    // Rounds to nearest, ties to even, whatever the rounding mode is.
    unsigned encode(double value) const {
        if (std::isnan(value)) return nan();
        const double magnitude = std::min(std::abs(value), 0x1p200);
        const int exponent = std::max(int(std::bit_cast<uint64_t>(magnitude) >> 52) - 1023, min_exponent());
        const double exact = magnitude * power_of_two(fraction_bits - exponent);
        const auto steps = unsigned(exact);
        unsigned bits = (unsigned(exponent - min_exponent()) << fraction_bits) + steps;
        bits += exact - steps > .5 || (exact - steps == .5 && bits % 2 == 1);
        return (std::signbit(value) ? sign_bit() : 0) | std::min(bits, overflow());
    }
};

inline constexpr SmallFloat bf16{8, 7}, f16{5, 10}, f8_e5m2{5, 2}, f8_e4m3{4, 3, SmallFloat::Specials::nan},
    f4_e2m1{2, 1, SmallFloat::Specials::none}, f4_e3m0{3, 0, SmallFloat::Specials::none};

// e8m0 is the exponent field of an f32 and nothing else, so it has no zero, and its last code is NaN.
inline double from_e8m0(uint8_t code) {
    return code == UINT8_MAX ? double(NAN) : SmallFloat::power_of_two(code - 127);
}
inline uint8_t to_e8m0(double value) {
    return uint8_t(
        std::clamp(int(std::bit_cast<uint64_t>(std::abs(value)) >> 52) - 1023 + 127, 0, UINT8_MAX));
}

// An overflow is infinite in every rounding mode.
inline float to_f32(double value) {
    return float(std::abs(value) >= 0x1.ffffffp127 ? value * HUGE_VAL : value);
}

// Rounds as the rounding mode says, and saturates. NaN becomes zero.
inline int64_t to_integer(double value, double lowest, double highest) {
    return std::isnan(value) ? 0 : int64_t(std::nearbyint(std::clamp(value, lowest, highest)));
}

template <class Integer>
Integer to_integer(double value) {
    return Integer(
        to_integer(value, std::numeric_limits<Integer>::min(), std::numeric_limits<Integer>::max()));
}

} // namespace detail

inline double load_value(const void* data, DataType type, Dim offset) {
    const auto* bytes = static_cast<const uint8_t*>(data);
    const auto nibble = [&] { return bytes[offset / 2] >> (offset % 2 * 4) & 15; };
    switch (type) {
        case dnnl_f32: return static_cast<const float*>(data)[offset];
        case dnnl_f64: return static_cast<const double*>(data)[offset];
        case dnnl_bf16: return detail::bf16.decode(static_cast<const uint16_t*>(data)[offset]);
        case dnnl_f16: return detail::f16.decode(static_cast<const uint16_t*>(data)[offset]);
        case dnnl_f8_e5m2: return detail::f8_e5m2.decode(bytes[offset]);
        case dnnl_f8_e4m3: return detail::f8_e4m3.decode(bytes[offset]);
        case dnnl_f4_e2m1: return detail::f4_e2m1.decode(nibble());
        case dnnl_f4_e3m0: return detail::f4_e3m0.decode(nibble());
        case dnnl_e8m0: return detail::from_e8m0(bytes[offset]);
        case dnnl_s64: return double(static_cast<const int64_t*>(data)[offset]);
        case dnnl_s32: return static_cast<const int32_t*>(data)[offset];
        case dnnl_s8: return int8_t(bytes[offset]);
        case dnnl_s4: return (nibble() ^ 8) - 8;
        case dnnl_u4: return nibble();
        default: return bytes[offset];
    }
}

// Two 4-bit elements share a byte, so two threads must not store such neighbours at once.
inline void store_value(void* data, DataType type, Dim offset, double value) {
    auto* bytes = static_cast<uint8_t*>(data);
    const auto set_nibble = [&](int64_t nibble) {
        const int shift = int(offset % 2) * 4;
        bytes[offset / 2] = uint8_t((bytes[offset / 2] & ~(15 << shift)) | (nibble & 15) << shift);
    };
    switch (type) {
        case dnnl_f32: static_cast<float*>(data)[offset] = detail::to_f32(value); break;
        case dnnl_f64: static_cast<double*>(data)[offset] = value; break;
        case dnnl_bf16: static_cast<uint16_t*>(data)[offset] = uint16_t(detail::bf16.encode(value)); break;
        case dnnl_f16: static_cast<uint16_t*>(data)[offset] = uint16_t(detail::f16.encode(value)); break;
        case dnnl_f8_e5m2: bytes[offset] = uint8_t(detail::f8_e5m2.encode(value)); break;
        case dnnl_f8_e4m3: bytes[offset] = uint8_t(detail::f8_e4m3.encode(value)); break;
        case dnnl_f4_e2m1: set_nibble(detail::f4_e2m1.encode(value)); break;
        case dnnl_f4_e3m0: set_nibble(detail::f4_e3m0.encode(value)); break;
        case dnnl_e8m0: bytes[offset] = detail::to_e8m0(value); break;
        case dnnl_s64:
            static_cast<int64_t*>(data)[offset] = detail::to_integer(value, -0x1p62, 0x1p62);
            break;
        case dnnl_s32: static_cast<int32_t*>(data)[offset] = detail::to_integer<int32_t>(value); break;
        case dnnl_s8: bytes[offset] = uint8_t(detail::to_integer<int8_t>(value)); break;
        case dnnl_s4: set_nibble(detail::to_integer(value, -8, 7)); break;
        case dnnl_u4: set_nibble(detail::to_integer(value, 0, 15)); break;
        default: bytes[offset] = detail::to_integer<uint8_t>(value);
    }
}

// The lowest finite value of a type. It is the maximum of a window that holds only padding.
inline double lowest_value(DataType type) {
    const auto lowest_of = [](const detail::SmallFloat& format) { return -format.decode(format.largest()); };
    switch (type) {
        case dnnl_f32: return std::numeric_limits<float>::lowest();
        case dnnl_f64: return std::numeric_limits<double>::lowest();
        case dnnl_bf16: return lowest_of(detail::bf16);
        case dnnl_f16: return lowest_of(detail::f16);
        case dnnl_f8_e5m2: return lowest_of(detail::f8_e5m2);
        case dnnl_f8_e4m3: return lowest_of(detail::f8_e4m3);
        case dnnl_f4_e2m1: return lowest_of(detail::f4_e2m1);
        case dnnl_f4_e3m0: return lowest_of(detail::f4_e3m0);
        default: return is_integer(type) ? double(lowest_integer(type)) : 0;
    }
}

} // namespace plugdnn
