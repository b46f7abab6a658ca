#include "reorder/float8.hpp"

#include <cmath>

namespace plugdnn::jit {
namespace {

constexpr uint32_t e4m3_nan = 0x7f;
// From the exponent bias of f16 to that of e4m3.
constexpr float e4m3_rescale = 256;
constexpr float e4m3_largest = 448;
constexpr uint32_t exponent_field = 0x7f800000; // of f32

// To the nearest number that has this many fraction bits, and no smaller steps than `smallest_normal` has.
Vec round_to_fraction(const Vec& magnitude, int fraction_bits, float smallest_normal) {
    const Vec absorber =
        max(magnitude & bits(exponent_field), smallest_normal) * float(1 << (23 - fraction_bits));
    return (magnitude + absorber) - absorber;
}

} // namespace

Operand load_any(DataType type, const Address& from, const Tail& tail) {
    if (!is_float8(type)) return operand(type, from, tail);
    const Vec code = load_bits(1, from, tail);
    if (type == dnnl_f8_e5m2) return decode(dnnl_f16, code << 8);
    const Vec unsigned_code = code & bits(0x7f);
    Vec value = (decode(dnnl_f16, unsigned_code << 7) * e4m3_rescale) | (code >> 7 << 31);
    return select(equal_s32(unsigned_code, bits(e4m3_nan)), NAN, std::move(value));
}

void store_any(DataType type, const Address& to, Vec x, const Tail& tail) {
    if (!is_float8(type)) return store(type, to, std::move(x), tail);
    Vec code;
    if (type == dnnl_f8_e5m2) {
        code = encode(dnnl_f16, round_to_fraction(min(0x1p16f, abs(x)), 2, 0x1p-14f)) >> 8;
    } else {
        // It has no infinity: finite values saturate, and the others become NaN.
        code =
            encode(dnnl_f16, round_to_fraction(min(e4m3_largest, abs(x)), 3, 0x1p-6f) * (1 / e4m3_rescale)) >>
            7;
        code = select(abs(x) < INFINITY, code, bits(e4m3_nan));
    }
    store_bits(1, to, std::move(code) | (std::move(x) >> 31 << 7), tail);
}

} // namespace plugdnn::jit
