// How the product kernel multiplies: which instruction, and what must be done to its operands first.
#pragma once

#include <algorithm>

#include "brgemm/brgemm.hpp"
#include "vector/memory.hpp"

namespace plugdnn::jit {

enum class Arithmetic : uint8_t {
    // One element to a lane.
    floats,
    integers,
    // A 32-bit word of each operand to a lane, multiplied in one phase or in two.
    bf16_pairs,
    bf16_halves,
    byte_quads,   // an unsigned operand by a signed one
    byte_pairs,   // the even bytes, then the odd, as 16-bit integers: exact, where vpmaddubsw would saturate
    nibble_quads, // eight bytes of A by a word of nibbles: the even ones as bytes, then the odd
};

Arithmetic arithmetic_of(Isa isa, const BrgemmTile& tile);
// That of single elements, which also serves the depth that does not fill a word.
inline Arithmetic element_arithmetic(const BrgemmTile& tile) {
    return tile.product_type() == dnnl_s32 ? Arithmetic::integers : Arithmetic::floats;
}
inline bool on_words(Arithmetic arithmetic) { return arithmetic >= Arithmetic::bf16_pairs; }
inline int word_phases(Arithmetic arithmetic) {
    return is_one_of(arithmetic, Arithmetic::bf16_halves, Arithmetic::byte_pairs) ? 2 : 1;
}
// How much depth one multiplication covers, and so how many a step has.
int depth_per_phase(Arithmetic arithmetic);
inline int phases_of(Arithmetic arithmetic, const BrgemmTile& tile) {
    return tile.step_depth() / depth_per_phase(arithmetic);
}
// Of the loop over the depth.
inline int steps_in_turn(Arithmetic arithmetic, const BrgemmTile& tile) {
    return std::max(4 / phases_of(arithmetic, tile), 1);
}
// Whether tables can turn B's words straight into pairs of bf16, if it is not to be scaled.
bool has_table_of_pairs(Isa isa, const BrgemmTile& tile);
// Whether each column of a transposed B has a table of what its nibbles are worth in the present group.
inline bool has_column_tables(const BrgemmTile& tile) {
    return tile.b_layout == BLayout::transposed && bit_width(tile.b_type) == 4 &&
           tile.multiplying == Multiplying::in_bf16;
}
// Beyond the one that holds a vector of B.
int spare_registers(Isa isa, const BrgemmTile& tile);
// That make a vector of B ready to multiply.
int decoding_instructions(Isa isa, const BrgemmTile& tile);

// Whether A's top bits must be flipped to give the dot-product instruction operands of opposite signedness,
// and what that adds to each element.
bool flips_a(const BrgemmTile& tile);
inline int flip_offset(const BrgemmTile& tile) {
    return !flips_a(tile) ? 0 : tile.a_type == dnnl_s8 ? 128 : -128;
}
// The same for B, where the sums of A's rows are at hand to undo it.
int b_offset(const BrgemmTile& tile);
// The type of B's bytes as they are multiplied.
DataType b_factor_type(const BrgemmTile& tile);
// Whether integer sums need a multiple of the sums of B's columns added.
inline bool needs_correction(const BrgemmTile& tile) { return tile.a_zero_point || flips_a(tile); }
// An A of integer ones.
Operand ones(Arithmetic arithmetic);

// What a phase multiplies, of words of `type`.
Operand word_phase(Arithmetic arithmetic, DataType type, Operand words, int phase);
// Element `index` of each word, as the s32 or the f32 that `arithmetic` takes.
Vec word_element(Arithmetic arithmetic, DataType type, Operand words, int index);

// Consecutive elements, likewise.
Operand load_elements(Arithmetic arithmetic, DataType type, const Address& from, const Tail& tail);

// sum += a * b. For `integers`, a's upper 16 bits must be zero.
void accumulate(Arithmetic arithmetic, Vec& sum, Operand a, Operand b, DataType b_type);

} // namespace plugdnn::jit
