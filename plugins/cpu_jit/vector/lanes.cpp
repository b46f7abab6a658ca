#include "vector/lanes.hpp"

#include <array>

#include "vector/assembler.hpp"

namespace plugdnn::jit {
namespace {

using Pair = std::pair<Vec, Vec>;

// Within each 128-bit part: two lanes of a, then two of b.
Vec shuffle(Operand a, Operand b, int choice) {
    return binary(std::move(a), std::move(b), PLUGDNN_BINARY_IMMEDIATE(vshufps), choice);
}

// The even or the odd 128-bit parts of a, then those of b.
Vec alternate_parts(Operand a, Operand b, bool odd) {
    if (!isa().evex) {
        return binary(std::move(a), std::move(b),
                      PLUGDNN_EMIT(vperm2f128(wide(d), wide(as.vector(i.a)), as.operand(i.b), i.immediate)),
                      odd ? 0x31 : 0x20);
    }
    const int choice = isa().bytes() == 64 ? (odd ? 0xdd : 0x88) : (odd ? 3 : 0);
    return binary(std::move(a), std::move(b),
                  PLUGDNN_EMIT(vshuff32x4(wide(d), wide(as.vector(i.a)), as.operand(i.b), i.immediate)),
                  choice);
}

// One stage of a transposition, on rows that are `distance` apart: the even or odd lanes of both at the first
// stages, and their even or odd 128-bit parts at the later ones.
Pair exchange(Vec a, Vec b, int distance) {
    const auto half = [&](Operand x, Operand y, bool odd) {
        if (distance * isa().lane_bytes() >= 16) return alternate_parts(std::move(x), std::move(y), odd);
        return shuffle(std::move(x), std::move(y), isa().doubles ? (odd ? 0xee : 0x44) : (odd ? 0xdd : 0x88));
    };
    Vec even = half(a, b, false);
    return {std::move(even), half(std::move(a), std::move(b), true)};
}

Vec interleave(Operand a, Operand b, bool high) {
    if (isa().evex) {
        const auto source = [&](int lane) {
            return lane / 2 + lane % 2 * lanes() + (high ? lanes() / 2 : 0);
        };
        return permute(per_lane(source), std::move(a), std::move(b));
    }
    Vec low_pairs = binary(a, b, PLUGDNN_BINARY(vunpcklps));
    return alternate_parts(std::move(low_pairs),
                           binary(std::move(a), std::move(b), PLUGDNN_BINARY(vunpckhps)), high);
}

} // namespace

Operand lane_numbers() {
    return per_lane([](int lane) { return lane; });
}

Vec splat(const Int& value) {
    Assembler& as = assembler();
    Vec result{Register(RegisterFile::vector)};
    const Xbyak::Xmm low(result.index());
    as.vmovd(low, Xbyak::Reg32(value.index()));
    as.vpbroadcastd(as.vector(result.index()), low);
    return result;
}

void store_first_lane(const Address& to, Operand x) {
    Assembler& as = assembler();
    x = in_register(std::move(x));
    const Xbyak::Xmm low(x.place.index);
    isa().doubles ? as.vmovsd(as.memory(to), low) : as.vmovss(as.memory(to), low);
}

Vec permute(Operand indices, Operand x) {
    return binary(std::move(indices), std::move(x),
                  PLUGDNN_EMIT(vpermps(wide(d), wide(as.vector(i.a)), as.operand(i.b))));
}

Vec permute(Operand indices, Operand low, Operand high) {
    Assembler& as = assembler();
    if (isa().evex) {
        Vec result = std::move(indices);
        low = in_register(std::move(low));
        as.vpermi2ps(as.vector(result.index()), as.vector(low.place), as.operand(high.place));
        return result;
    }
    indices = in_register(std::move(indices));
    Vec from_low = permute(indices, std::move(low));
    Vec from_high = permute(indices, std::move(high));
    // A blend looks at the sign bit alone.
    const Mask is_high(std::move(Operand(std::move(indices) << 28).owned));
    return select(is_high, std::move(from_high), std::move(from_low));
}

Vec permute_bytes(Operand x, Operand indices) {
    return binary(std::move(x), in_full(std::move(indices)), PLUGDNN_BINARY(vpshufb));
}

Vec permute_halves(Operand indices, Operand x) {
    return binary(std::move(indices), std::move(x), PLUGDNN_BINARY(vpermw));
}

Vec look_up_bytes(Operand indices, Operand low, const Operand& high) {
    Assembler& as = assembler();
    indices = in_register(std::move(indices));
    Vec result = std::move(low);
    as.vpermt2b(as.vector(result.index()), as.vector(indices.place), as.operand(high.place));
    return result;
}

Vec join_as_bf16(Operand low, Operand high) {
    return binary(std::move(high), std::move(low), PLUGDNN_BINARY(vcvtne2ps2bf16));
}

Vec pair_as_bf16(Operand low, Operand high) {
    Vec side_by_side = join_as_bf16(std::move(low), std::move(high));
    return permute_halves(per_lane([](int lane) { return lane | (lane + lanes()) << 16; }),
                          std::move(side_by_side));
}

Vec broadcast_lane(Operand x, int lane) {
    if (lane != 0) return permute(bits(lane), std::move(x));
    return unary(in_register(std::move(x)), PLUGDNN_EMIT(vbroadcastss(d, Xbyak::Xmm(i.b.index))));
}

Vec swap_lanes(Operand x, int distance) {
    x = in_register(std::move(x));
    const int bytes = distance * isa().lane_bytes();
    if (bytes < 16) return unary(std::move(x), PLUGDNN_UNARY_IMMEDIATE(vpermilps), bytes == 4 ? 0xb1 : 0x4e);
    if (isa().bytes() == 32)
        return unary(std::move(x), PLUGDNN_EMIT(vpermpd(wide(d), as.operand(i.b), 0x4e)));
    return unary(std::move(x),
                 PLUGDNN_EMIT(vshuff32x4(wide(d), wide(as.vector(i.b)), as.operand(i.b), i.immediate)),
                 bytes == 16 ? 0xb1 : 0x4e);
}

Vec slide(Operand a, Operand b, int first) {
    if (first % lanes() == 0) return first == 0 ? std::move(a) : std::move(b);
    if (isa().evex) return binary(std::move(b), std::move(a), PLUGDNN_BINARY_IMMEDIATE(valignd), first);
    Vec middle = binary(a, b, PLUGDNN_EMIT(vperm2f128(wide(d), wide(as.vector(i.a)), as.operand(i.b), 0x21)));
    if (first == 4) return middle;
    if (first < 4)
        return binary(std::move(middle), std::move(a), PLUGDNN_BINARY_IMMEDIATE(vpalignr), first * 4);
    return binary(std::move(b), std::move(middle), PLUGDNN_BINARY_IMMEDIATE(vpalignr), (first - 4) * 4);
}

Vec even_lanes(Operand a, Operand b) {
    if (lanes() == 16)
        return permute(per_lane([](int lane) { return 2 * lane; }), std::move(a), std::move(b));
    return unary(shuffle(std::move(a), std::move(b), 0x88),
                 PLUGDNN_EMIT(vpermpd(wide(d), as.operand(i.b), 0xd8)));
}

Vec interleave_low(Operand a, Operand b) { return interleave(std::move(a), std::move(b), false); }
Vec interleave_high(Operand a, Operand b) { return interleave(std::move(a), std::move(b), true); }

Vec reduce(Vec x, Combine combine) {
    for (int distance = lanes() / 2; distance > 0; distance /= 2) x = combine(x, swap_lanes(x, distance));
    return x;
}

Vec reduce_max(Vec x) { return reduce(std::move(x), max_keeping_nan); }

Vec reduce_each(std::vector<Vec> rows, Combine combine) {
    // A transposition in which each stage combines its two results, and so halves the number of rows.
    for (int distance = 1; distance < lanes(); distance *= 2) {
        std::vector<Vec> combined;
        for (size_t row = 0; row < rows.size(); row += 2) {
            Vec partner = row + 1 < rows.size() ? std::move(rows[row + 1]) : Vec(rows[row]);
            auto [even, odd] = exchange(std::move(rows[row]), std::move(partner), distance);
            combined.push_back(combine(std::move(even), std::move(odd)));
        }
        rows = std::move(combined);
    }
    return std::move(rows.front());
}

Vec call_on_lanes(LaneFunction function, std::span<const float> parameters, Vec x) {
    Assembler& as = assembler();
    const int vectors = isa().registers(), masks = isa().evex ? 8 : 0;
    const auto slot = [&](int index) { return as.ptr[as.rsp + index * cache_line]; };
    const std::array general{as.rax, as.rcx, as.rdx, as.rsi, as.rdi, as.r8, as.r9, as.r10};
    local(); // A frame aligns the stack.
    for (const Xbyak::Reg64& each : general) as.push(each);
    as.lea(as.rdx, as.memory(constants(parameters)));
    as.sub(as.rsp, (vectors + masks) * cache_line);
    for (int index = 0; index < vectors; ++index) as.vmovups(slot(index), as.vector(index));
    for (int index = 1; index < masks; ++index) as.kmovw(slot(vectors + index), Xbyak::Opmask(index));
    as.lea(as.rdi, slot(x.index()));
    as.mov(as.esi, lanes());
    as.mov(as.rax, reinterpret_cast<uintptr_t>(function));
    as.vzeroupper();
    as.call(as.rax);
    for (int index = 0; index < vectors; ++index) as.vmovups(as.vector(index), slot(index));
    for (int index = 1; index < masks; ++index) as.kmovw(Xbyak::Opmask(index), slot(vectors + index));
    as.add(as.rsp, (vectors + masks) * cache_line);
    for (size_t i = general.size(); i-- > 0;) as.pop(general[i]);
    return x;
}

std::vector<Vec> transpose(std::vector<Vec> rows) {
    for (int distance = 1; distance < lanes(); distance *= 2) {
        for (int row = 0; row < lanes(); ++row) {
            if (row & distance) continue;
            auto [even, odd] = exchange(std::move(rows[row]), std::move(rows[row + distance]), distance);
            rows[row] = std::move(even);
            rows[row + distance] = std::move(odd);
        }
    }
    return rows;
}

} // namespace plugdnn::jit
