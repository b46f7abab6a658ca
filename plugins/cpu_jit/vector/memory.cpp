#include "vector/memory.hpp"

#include <algorithm>
#include <bit>
#include <plugdnn/sdk/values.hpp>

#include "vector/lanes.hpp"
#include "vector/tails.hpp"

namespace plugdnn::jit {
namespace {

using Xbyak::Xmm;

bool is_four_bit(DataType type) { return bit_width(type) == 4; }

// The bytes that hold the four-bit elements of a tail.
Tail halved(const Tail& tail) {
    return tail.known() ? Tail((tail.known_count() + 1) / 2) : Tail((tail.count() + 1) >> 1);
}

// Moves the low one or two bytes of each lane side by side; the lanes' other bits are zero.
Vec pack(int size, Operand x) {
    if (isa().evex) {
        if (size == 1) return unary(std::move(x), PLUGDNN_EMIT(vpmovdb(Xmm(d.getIdx()), as.vector(i.b))));
        return unary(std::move(x), PLUGDNN_EMIT(vpmovdw(as.vector(d.getIdx(), lanes() * 2), as.vector(i.b))));
    }
    Vec halves = unary(std::move(x), PLUGDNN_EMIT(vpackusdw(d, as.vector(i.b), as.vector(i.b))));
    halves = unary(std::move(halves), PLUGDNN_EMIT(vpermq(wide(d), as.vector(i.b), 0x08)));
    if (size == 2) return halves;
    return unary(std::move(halves), PLUGDNN_EMIT(vpackuswb(d, as.vector(i.b), as.vector(i.b))));
}

// f32 to bf16 or f16, side by side.
Vec pack_floats(DataType type, Operand x) {
    x = in_register(std::move(x));
    if (type == dnnl_f16)
        return unary(std::move(x),
                     PLUGDNN_EMIT(vcvtps2ph(as.vector(d.getIdx(), lanes() * 2), as.vector(i.b), 0)));
    if (!isa().bf16) return pack(2, encode(type, std::move(x)));
    return unary(std::move(x),
                 PLUGDNN_EMIT(vcvtneps2bf16(as.vector(d.getIdx(), lanes() * 2), as.vector(i.b))));
}

Vec round_to_bf16(Operand x) {
    x = in_register(std::move(x));
    Vec rounded = add_s32(add_s32((x >> 16) & bits(1), bits(0x7fff)), x);
    // Rounding could carry a NaN into the sign, or drop all that tells it from infinity.
    const Mask nan = is_nan(x);
    return select(nan, std::move(x) | bits(0x400000), std::move(rounded)) >> 16;
}

// Both 8-bit types are f16 with its low bits cut off. Each code is the low byte of one of `halves`.
Vec widen_float8(DataType type, Vec halves) {
    halves = shift_left_16(std::move(halves), 8);
    if (type == dnnl_f8_e5m2) return unary(std::move(halves), PLUGDNN_WIDEN(vcvtph2ps, 2));
    // The exponent has a bit less. The new one is set only for NaN, where adding one to the code carries.
    halves = shift_right_signed_16(std::move(halves), 1);
    halves = halves ^ (add_s32(halves, bits(0x00800080)) & bits(0x40004000));
    constexpr float difference_of_biases = 256;
    return unary(std::move(halves), PLUGDNN_WIDEN(vcvtph2ps, 2)) * difference_of_biases;
}

Vec decode_float4(Operand codes) {
    const auto value_of = [](int code) {
        return std::bit_cast<int32_t>(float(detail::f4_e2m1.decode(code)));
    };
    if (lanes() == 16) return permute(std::move(codes), per_lane(value_of));
    Vec magnitude = permute(codes, per_lane(value_of));
    return std::move(magnitude) | (std::move(codes) >> 3 << 31);
}

Vec decode_e8m0(Operand codes) {
    // The first code stands for a subnormal number, and the last for NaN, which infinity times zero is.
    const Vec power = max_s32(std::move(codes) << 23, bits(1 << 22));
    return fma(power, 0.f, power);
}

// To nearest even whatever the rounding mode is, as `SmallFloat::encode` defines it.
Vec encode_small_float(const detail::SmallFloat& format, Operand x) {
    constexpr uint32_t exponent_field = 0x7f800000, twice_the_bias = 254 << 23;
    constexpr float beyond_all = 0x1p17f;
    const int fraction_bits = format.fraction_bits;
    x = in_register(std::move(x));
    Vec code = min(abs(x), beyond_all);
    {
        // This many steps of the format make one, in the binade of x.
        const uint32_t steps_at_one = twice_the_bias + (fraction_bits << 23),
                       lowest_binade = (127 + format.min_exponent()) << 23;
        Vec steps = max_s32(code & bits(exponent_field), bits(lowest_binade));
        steps = add_s32(std::move(steps) ^ bits(~0U), bits(steps_at_one + 1));
        code = to_s32(round(std::move(code) * steps));
        code = subtract_s32(std::move(code), std::move(steps) >> (23 - fraction_bits));
        code = add_s32(std::move(code), bits((steps_at_one - lowest_binade) >> (23 - fraction_bits)));
    }
    code = min_s32(std::move(code), bits(format.overflow()));
    code = std::move(code) | (x >> 31 << (format.exponent_bits + fraction_bits));
    return select(is_nan(x), bits(format.nan()), std::move(code));
}

// The low bits of s32 lanes that are within the range of `type`.
Vec low_bits_of(DataType type, Vec x) {
    return is_signed_integer(type) ? std::move(x) & bits((1U << bit_width(type)) - 1) : std::move(x);
}

Vec saturate(DataType type, Operand x) {
    x = in_register(std::move(x));
    if (!is_signed_integer(type))
        return to_s32(min(max(std::move(x), 0.f), static_cast<float>(highest_integer(type))));
    const Operand same = x;
    Vec number = keep(same == same, std::move(x));
    if (type == dnnl_s32) {
        const Mask too_large = number >= 0x1p31f;
        return select(too_large, bits(INT32_MAX), to_s32(std::move(number)));
    }
    const Dim low = lowest_integer(type), high = highest_integer(type);
    return low_bits_of(
        type, to_s32(min(max(std::move(number), static_cast<float>(low)), static_cast<float>(high))));
}

Vec load_four_bit(DataType type, const Address& from, const Tail& tail) {
    Vec pairs = load_bits(1, from, halved(tail));
    Vec top = shift_left(permute(per_lane([](int lane) { return lane / 2; }), std::move(pairs)),
                         per_lane([](int lane) { return lane % 2 ? 24 : 28; }));
    return tail.fill(type == dnnl_s4 ? shift_right_signed(std::move(top), 28) : std::move(top) >> 28, 0.f);
}

// Stores lanes that hold a type's bit patterns.
void store_encoded(DataType type, const Address& to, Vec x, const Tail& tail) {
    if (!is_four_bit(type)) return store_bits(static_cast<int>(bytes_of(type)), to, std::move(x), tail);
    x = tail.fill(x, 0.f);
    x = x | (swap_lanes(x, 1) << 4);
    store_bits(1, to, permute(per_lane([](int lane) { return 2 * lane; }), std::move(x)), halved(tail));
}

// Four vectors of s32 as one of s8 or u8, with saturation.
Vec pack_bytes(DataType type, std::span<Vec, 4> values) {
    const auto halves = [&](size_t first) {
        return binary(std::move(values[first]), std::move(values[first + 1]), PLUGDNN_BINARY(vpackssdw));
    };
    Vec low = halves(0);
    Vec bytes =
        binary(std::move(low), halves(2),
               type == dnnl_s8 ? Instruction::Emit(PLUGDNN_BINARY(vpacksswb)) : PLUGDNN_BINARY(vpackuswb));
    // Each 128-bit part was packed on its own.
    const int parts = lanes() / 4;
    return permute(per_lane([&](int lane) { return lane % parts * 4 + lane / parts; }), std::move(bytes));
}

// The same of f32. NaN and all that is too small become INT32_MIN, which the packing saturates.
Vec round_to_bytes(DataType type, std::span<Vec, 4> values) {
    const Vec highest = static_cast<float>(highest_integer(type));
    for (Vec& x : values) {
        if (type == dnnl_s8) x = keep(x == x, x);
        x = to_s32(min(highest, x));
    }
    return pack_bytes(type, values);
}

// `read` gives 32-bit lanes of this type.
template <class Read>
Vec as_doubles(DataType type, const Read& read) {
    Vec words = [&] {
        const WordLanes scope;
        return Vec(read());
    }();
    if (is_integer(type)) return unary(std::move(words), PLUGDNN_WIDEN(vcvtdq2pd, 4));
    return unary(std::move(words), PLUGDNN_WIDEN(vcvtps2pd, 4));
}

Vec load_doubles(DataType type, const Address& from, const Tail& tail) {
    if (type == dnnl_s32 && tail.full()) return unary(from, PLUGDNN_UNARY(vcvtdq2pd));
    const auto read = [&](const Tail& words) {
        return is_integer(type) ? load_s32(type, from, words) : load(type, from, words);
    };
    return as_doubles(type, [&, count = lanes()] { return tail.full() ? read(Tail(count)) : read(tail); });
}

void store_doubles(DataType type, const Address& to, Vec x, const Tail& tail) {
    if (is_integer(type)) {
        // All that is too small becomes INT32_MIN.
        x = keep(x == x, x);
        x = min(x, repeated(std::bit_cast<uint64_t>(double{INT32_MAX})));
        x = unary(x, PLUGDNN_EMIT(vcvtpd2dq(as.vector(d.getIdx(), lanes() * 4), as.vector(i.b))));
    } else {
        x = unary(x, PLUGDNN_EMIT(vcvtpd2ps(as.vector(d.getIdx(), lanes() * 4), as.vector(i.b))));
    }
    const int count = lanes();
    const WordLanes scope;
    const auto write = [&](const Tail& words) {
        is_integer(type) ? store_s32(type, to, std::move(x), words) : store(type, to, std::move(x), words);
    };
    tail.full() ? write(Tail(count)) : write(tail);
}

} // namespace

bool is_vector_type(DataType type) {
    return is_one_of(type, dnnl_f32, dnnl_bf16, dnnl_f16, dnnl_s32, dnnl_s8, dnnl_u8, dnnl_s4, dnnl_u4);
}

Vec load_bits(int element_bytes, const Address& from, const Tail& tail) {
    if (element_bytes == 1) return load_widening(1, from, tail, PLUGDNN_WIDEN(vpmovzxbd, 1));
    if (element_bytes == 2) return load_widening(2, from, tail, PLUGDNN_WIDEN(vpmovzxwd, 2));
    return load_words(from, tail);
}

void store_bits(int element_bytes, const Address& to, Operand x, const Tail& tail) {
    x = in_register(std::move(x));
    if (element_bytes == 4) return store_words(to, std::move(x), tail);
    store_packed(element_bytes, to, pack(element_bytes, std::move(x)), tail);
}

Vec repeat_bits(int element_bytes, const Address& from) {
    switch (element_bytes) {
        case 1: return unary(from, PLUGDNN_UNARY(vpbroadcastb));
        case 2: return unary(from, PLUGDNN_UNARY(vpbroadcastw));
        case 4: return broadcast(from);
        case 8: return unary(from, PLUGDNN_UNARY(vpbroadcastq));
        default:
            if (isa().evex)
                return unary(from, PLUGDNN_EMIT(vbroadcastf32x4(wide(d), as.memory(i.b.address))));
            return unary(from, PLUGDNN_EMIT(vbroadcastf128(wide(d), as.memory(i.b.address))));
    }
}

Vec load_s32(DataType type, const Address& from, const Tail& tail) {
    if (is_four_bit(type)) return load_four_bit(type, from, tail);
    if (type == dnnl_s8) return load_widening(1, from, tail, PLUGDNN_WIDEN(vpmovsxbd, 1));
    return load_bits(static_cast<int>(bytes_of(type)), from, tail);
}

void store_s32(DataType type, const Address& to, Operand x, const Tail& tail) {
    if (type == dnnl_s32) return store_bits(4, to, std::move(x), tail);
    const Dim low = lowest_integer(type), high = highest_integer(type);
    store_encoded(type, to, low_bits_of(type, min_s32(max_s32(std::move(x), bits(low)), bits(high))), tail);
}

Vec load(DataType type, const Address& from, const Tail& tail) {
    if (type == isa().lane_type()) return load_words(from, tail);
    if (isa().doubles) return load_doubles(type, from, tail);
    switch (type) {
        case dnnl_bf16: return load_bits(2, from, tail) << 16;
        case dnnl_f16: return load_widening(2, from, tail, PLUGDNN_WIDEN(vcvtph2ps, 2));
        case dnnl_f8_e5m2:
        case dnnl_f8_e4m3:
            return widen_float8(type, load_widening(1, from, tail,
                                                    PLUGDNN_EMIT(vpmovzxbw(as.vector(d.getIdx(), lanes() * 2),
                                                                           narrow_source(as, i.b, 1)))));
        case dnnl_f4_e2m1: return decode_float4(load_four_bit(dnnl_u4, from, tail));
        case dnnl_e8m0: return tail.fill(decode_e8m0(load_bits(1, from, tail)), 0.f);
        default: return to_f32(load_s32(type, from, tail));
    }
}

Vec load_lanes(DataType type, const Address& from, const Mask& wanted) {
    if (!isa().evex)
        return unary(from, PLUGDNN_EMIT(vmaskmovps(d, as.vector(i.immediate), as.memory(i.b.address))),
                     wanted.index());
    if (type == dnnl_f32) return unary(from, PLUGDNN_WIDEN(vmovups, 4), wanted.index());
    if (type == dnnl_f16) return unary(from, PLUGDNN_WIDEN(vcvtph2ps, 2), wanted.index());
    return unary(from, PLUGDNN_WIDEN(vpmovzxwd, 2), wanted.index()) << 16;
}

void store(DataType type, const Address& to, Operand x, const Tail& tail) {
    if (type == isa().lane_type()) return store_words(to, in_register(std::move(x)), tail);
    if (isa().doubles) return store_doubles(type, to, std::move(x), tail);
    if (type == dnnl_bf16 || type == dnnl_f16)
        return store_packed(2, to, pack_floats(type, std::move(x)), tail);
    store_encoded(type, to, encode(type, std::move(x)), tail);
}

void store_run(DataType type, const Address& to, std::span<Vec> values) {
    if (type == dnnl_bf16 && isa().bf16 && isa().evex && values.size() % 2 == 0) {
        for (size_t low = 0; low < values.size(); low += 2)
            store(to + bytes_of(type, Dim(low) * lanes()),
                  binary(std::move(values[low + 1]), std::move(values[low]), PLUGDNN_BINARY(vcvtne2ps2bf16)));
        return;
    }
    if (values.size() != 4 || !is_byte(type) || isa().doubles) {
        for (size_t i = 0; i < values.size(); ++i)
            store(type, to + bytes_of(type, Dim(i) * lanes()), std::move(values[i]));
        return;
    }
    store(to, round_to_bytes(type, values.first<4>()));
}

void store_byte_pairs(DataType type, const Address& first, const Address& second, std::span<Vec, 4> values) {
    Assembler& as = assembler();
    const Vec bytes = round_to_bytes(type, values);
    as.vmovups(as.memory(first), Assembler::vector(bytes.index(), isa().bytes() / 2));
    if (lanes() == 16) return as.vextractf64x4(as.memory(second), Xbyak::Zmm(bytes.index()), 1);
    const Xbyak::Ymm whole(bytes.index());
    isa().evex ? as.vextractf32x4(as.memory(second), whole, 1) : as.vextractf128(as.memory(second), whole, 1);
}

void store_bytes_s32(DataType type, const Address& to, std::span<Vec, 4> values) {
    store(to, pack_bytes(type, values));
}

Operand operand(DataType type, const Address& from, const Tail& tail) {
    return type == isa().lane_type() && tail.full() ? Operand(from) : Operand(load(type, from, tail));
}

Operand broadcast(DataType type, const Address& scalar) {
    if (type == isa().lane_type()) return broadcast(scalar);
    if (isa().doubles && type == dnnl_s32) return as_doubles(type, [&] { return broadcast(scalar); });
    if (isa().doubles) return as_doubles(dnnl_f32, [&] { return broadcast(type, scalar); });
    switch (type) {
        case dnnl_s32: return to_f32(broadcast(scalar));
        case dnnl_bf16: return repeat_bits(2, scalar) << 16;
        case dnnl_f16: return unary(repeat_bits(2, scalar), PLUGDNN_WIDEN(vcvtph2ps, 2));
        case dnnl_s8: return to_f32(shift_right_signed(repeat_bits(1, scalar), 24));
        default: return decode(type, repeat_bits(1, scalar) >> 24);
    }
}

Vec decode(DataType type, Operand low_bits) {
    switch (type) {
        case dnnl_f32: return low_bits;
        case dnnl_bf16: return std::move(low_bits) << 16;
        case dnnl_f16: return unary(pack(2, in_register(std::move(low_bits))), PLUGDNN_WIDEN(vcvtph2ps, 2));
        case dnnl_s8: return to_f32(shift_right_signed(std::move(low_bits) << 24, 24));
        case dnnl_s4: return to_f32(shift_right_signed(std::move(low_bits) << 28, 28));
        case dnnl_f8_e5m2:
        case dnnl_f8_e4m3: return widen_float8(type, pack(2, in_register(std::move(low_bits))));
        case dnnl_f4_e2m1: return decode_float4(in_register(std::move(low_bits)));
        case dnnl_e8m0: return decode_e8m0(std::move(low_bits));
        default: return to_f32(std::move(low_bits));
    }
}

Vec encode(DataType type, Operand x) {
    if (type == dnnl_f32) return x;
    if (type == dnnl_bf16 && !isa().bf16) return round_to_bf16(std::move(x));
    if (type == dnnl_f8_e5m2) return encode_small_float(detail::f8_e5m2, std::move(x));
    if (type == dnnl_f8_e4m3) return encode_small_float(detail::f8_e4m3, std::move(x));
    if (type == dnnl_f4_e2m1) return encode_small_float(detail::f4_e2m1, std::move(x));
    if (type == dnnl_e8m0) return std::move(x) << 1 >> 24;
    if (is_integer(type)) return saturate(type, std::move(x));
    return unary(pack_floats(type, std::move(x)), PLUGDNN_WIDEN(vpmovzxwd, 2));
}

void store_streaming(const Address& to, Operand x) {
    x = in_register(std::move(x));
    assembler().vmovntps(assembler().memory(to), assembler().vector(x.place));
}

void finish_streaming() { assembler().sfence(); }

} // namespace plugdnn::jit
