#include "brgemm/arithmetic.hpp"

namespace plugdnn::jit {

Arithmetic arithmetic_of(Isa isa, const BrgemmTile& tile) {
    const Arithmetic single = element_arithmetic(tile);
    if (tile.multiplying == Multiplying::in_bf16) return Arithmetic::bf16_pairs;
    if (tile.b_layout == BLayout::plain || (tile.has_groups() && !tile.has_integer_groups())) return single;
    if (tile.a_type == dnnl_bf16 && tile.b_type == dnnl_bf16)
        return isa.bf16_dots ? Arithmetic::bf16_pairs : Arithmetic::bf16_halves;
    if (single == Arithmetic::floats) return single;
    if (bit_width(tile.b_type) == 4) {
        const bool may_offset = tile.b_type == dnnl_u4 || tile.has_a_sums || tile.has_integer_groups();
        return isa.vnni && may_offset && tile.depth_remainder == 0 ? Arithmetic::nibble_quads : single;
    }
    // Operands of one signedness need a correction, for which dot products need their spare row.
    const bool may_correct = tile.b_layout == BLayout::grouped || tile.has_spare_row();
    const bool has_quads = isa.vnni && (tile.a_type != tile.b_type || may_correct);
    return has_quads ? Arithmetic::byte_quads : Arithmetic::byte_pairs;
}

int depth_per_phase(Arithmetic arithmetic) {
    if (is_one_of(arithmetic, Arithmetic::byte_quads, Arithmetic::nibble_quads)) return 4;
    return is_one_of(arithmetic, Arithmetic::bf16_pairs, Arithmetic::byte_pairs) ? 2 : 1;
}

bool has_table_of_pairs(Isa isa, const BrgemmTile& tile) {
    if (tile.multiplying != Multiplying::in_bf16 || tile.decodes_zero_points()) return false;
    return tile.group() == 8 || (tile.b_layout != BLayout::plain && is_float8(tile.b_type) &&
                                 isa.lanes == 16 && isa.has_byte_tables());
}

int spare_registers(Isa isa, const BrgemmTile& tile) {
    if (tile.multiplying == Multiplying::in_bf16) return 2;
    const bool has_nibbles = bit_width(tile.b_type) == 4;
    return (tile.product_type() == dnnl_s32 && (!isa.vnni || has_nibbles)) ||
           (has_nibbles && tile.b_layout != BLayout::grouped) ||
           (tile.b_layout == BLayout::transposed && tile.has_groups()) || is_narrow_float(tile.a_type) ||
           is_narrow_float(tile.b_type);
}

int decoding_instructions(Isa isa, const BrgemmTile& tile) {
    const Arithmetic arithmetic = arithmetic_of(isa, tile);
    if (has_table_of_pairs(isa, tile)) return is_float8(tile.b_type) ? 5 : 2;
    if (has_column_tables(tile)) return 2;
    if (on_words(arithmetic) && tile.multiplying != Multiplying::in_bf16)
        return arithmetic == Arithmetic::bf16_halves ? 1 : phases_of(arithmetic, tile) > 1 ? 2 : 0;
    const bool spreads_nibbles = bit_width(tile.b_type) == 4 && tile.b_layout != BLayout::grouped;
    const int converting = spreads_nibbles               ? 5
                           : tile.b_type == dnnl_f32     ? 0
                           : tile.b_type == dnnl_f8_e4m3 ? 7
                           : bit_width(tile.b_type) < 16 ? 2
                                                         : 1;
    const int single = converting + (tile.decodes_zero_points() ? 1 : 0) +
                       (tile.b_scales && tile.b_layout == BLayout::transposed ? 1 : 0);
    return on_words(arithmetic) ? 2 * single + 2 : single;
}

bool flips_a(const BrgemmTile& tile) {
    return !tile.amx() && !tile.has_integer_groups() &&
           arithmetic_of(isa(), tile) == Arithmetic::byte_quads && tile.a_type == tile.b_type;
}

int b_offset(const BrgemmTile& tile) {
    if (arithmetic_of(isa(), tile) == Arithmetic::nibble_quads) return tile.b_type == dnnl_s4 ? 8 : 0;
    return !tile.has_integer_groups() || tile.a_type != tile.b_type ? 0 : tile.b_type == dnnl_s8 ? 128 : -128;
}

DataType b_factor_type(const BrgemmTile& tile) {
    if (bit_width(tile.b_type) == 8 && !tile.has_integer_groups()) return tile.b_type;
    return tile.a_type == dnnl_s8 ? dnnl_u8 : dnnl_s8;
}

Operand ones(Arithmetic arithmetic) {
    return bits(depth_per_phase(arithmetic) == 4 ? 0x01010101 : on_words(arithmetic) ? 0x10001 : 1);
}

Operand word_phase(Arithmetic arithmetic, DataType type, Operand words, int phase) {
    if (arithmetic == Arithmetic::bf16_halves)
        return word_element(Arithmetic::floats, type, std::move(words), phase);
    if (arithmetic == Arithmetic::nibble_quads)
        return (phase == 0 ? Vec(std::move(words)) : std::move(words) >> 4) & bits(0x0f0f0f0f);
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
    if (is_narrow_float(type)) return decode(type, std::move(value));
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
        case Arithmetic::nibble_quads:
            if (b_type == dnnl_u8) std::swap(a, b);
            return sum.add_dot_u8s8(std::move(a), std::move(b));
    }
}

} // namespace plugdnn::jit
