#include "brgemm/arithmetic.hpp"

namespace plugdnn::jit {

Arithmetic arithmetic_of(Isa isa, const BrgemmTile& tile) {
    const Arithmetic single = element_arithmetic(tile);
    if (tile.b_layout == BLayout::plain || tile.dequantizes_b()) return single;
    if (tile.a_type == dnnl_bf16 && tile.b_type == dnnl_bf16)
        return isa.bf16_dots ? Arithmetic::bf16_pairs : Arithmetic::bf16_halves;
    if (single == Arithmetic::floats || bit_width(tile.b_type) != 8) return single;
    // Operands of one signedness need a correction, for which dot products need their spare row.
    const bool may_correct = tile.b_layout == BLayout::grouped || tile.has_spare_row();
    const bool has_quads = isa.vnni && (tile.a_type != tile.b_type || may_correct);
    return has_quads ? Arithmetic::byte_quads : Arithmetic::byte_pairs;
}

bool needs_spare_register(Isa isa, const BrgemmTile& tile) {
    return (tile.sum_type() == dnnl_s32 && !isa.vnni) ||
           (tile.b_layout == BLayout::plain && bit_width(tile.b_type) == 4);
}

int decoding_instructions(Isa isa, const BrgemmTile& tile) {
    const Arithmetic arithmetic = arithmetic_of(isa, tile);
    const bool as_stored = tile.b_type == dnnl_f32 || (on_words(arithmetic) && word_phases(arithmetic) == 1);
    return (as_stored ? 0 : bit_width(tile.b_type) < 16 ? 2 : 1) + (tile.decodes_zero_points() ? 1 : 0);
}

bool flips_a(const BrgemmTile& tile) {
    return !tile.amx() && arithmetic_of(isa(), tile) == Arithmetic::byte_quads && tile.a_type == tile.b_type;
}

Operand ones(Arithmetic arithmetic) {
    return bits(arithmetic == Arithmetic::byte_quads ? 0x01010101 : on_words(arithmetic) ? 0x10001 : 1);
}

Operand word_phase(Arithmetic arithmetic, DataType type, Operand words, int phase) {
    if (arithmetic == Arithmetic::bf16_halves)
        return word_element(Arithmetic::floats, type, std::move(words), phase);
    if (arithmetic != Arithmetic::byte_pairs) return words;
    if (type == dnnl_u8)
        return phase == 0 ? Vec(std::move(words)) & bits(0x00ff00ff) : shift_right_16(std::move(words), 8);
    if (phase == 0) words = shift_left_16(std::move(words), 8);
    return shift_right_signed_16(std::move(words), 8);
}

Vec word_element(Arithmetic arithmetic, DataType type, Operand words, int index) {
    if (type == dnnl_f32) return words;
    if (type == dnnl_bf16)
        return index == 0 ? std::move(words) << 16 : Vec(std::move(words)) & bits(0xffff0000);
    if (type == dnnl_f16)
        return decode(type, index == 0 ? std::move(words) & bits(0xffff) : std::move(words) >> 16);

    const int width = bit_width(type), above = 32 - width * (index + 1);
    if (above > 0) words = std::move(words) << above;
    Vec value = is_signed_integer(type) ? shift_right_signed(std::move(words), 32 - width)
                                        : std::move(words) >> (32 - width);
    return arithmetic == Arithmetic::floats ? to_f32(std::move(value)) : std::move(value);
}

Operand load_elements(Arithmetic arithmetic, DataType type, const Address& from, const Tail& tail) {
    if (arithmetic == Arithmetic::integers) return load_s32(type, from, tail);
    return operand(type, from, tail);
}

void accumulate(Arithmetic arithmetic, Vec& sum, Operand a, Operand b, DataType b_type) {
    switch (arithmetic) {
        case Arithmetic::floats:
        case Arithmetic::bf16_halves: return sum.add_product(std::move(a), std::move(b));
        case Arithmetic::bf16_pairs: return sum.add_dot_bf16(std::move(a), std::move(b));
        case Arithmetic::integers:
        case Arithmetic::byte_pairs: return sum.add_dot_s16(std::move(a), std::move(b));
        case Arithmetic::byte_quads:
            if (b_type == dnnl_u8) std::swap(a, b);
            return sum.add_dot_u8s8(std::move(a), std::move(b));
    }
}

} // namespace plugdnn::jit
