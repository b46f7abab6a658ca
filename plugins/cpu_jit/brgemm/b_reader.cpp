#include "brgemm/b_reader.hpp"

#include <bit>
#include <plugdnn/sdk/values.hpp>

#include "vector/lanes.hpp"

namespace plugdnn::jit {
namespace {

using Arguments = BrgemmArguments;

uint32_t f32_bits(DataType type, int code) {
    const int64_t stored = code;
    return std::bit_cast<uint32_t>(static_cast<float>(load_value(&stored, type, 0)));
}

} // namespace

GroupValues::GroupValues(const TileState& state, GroupQuantization kind, const Address& first,
                         const Address& rows, const Address& column, const IntOperand& group)
    : state_(state),
      kind_(kind),
      rows_(rows),
      values_((group >> (rows + offsetof(GroupRows, shift))) * (rows + offsetof(GroupRows, stride)) + first) {
    if (kind.per_column) values_ += column * bit_width(kind.type) >> 3;
}

GroupValues GroupValues::scales(const TileState& state, const Address& column, const IntOperand& group) {
    return {state,
            state.tile.b_scales,
            argument(&Arguments::b_scales),
            argument(&Arguments::b_scale_rows),
            column,
            group};
}

GroupValues GroupValues::zero_points(const TileState& state, const Address& column, const IntOperand& group) {
    return {state,
            state.tile.b_zero_points,
            argument(&Arguments::b_zero_points),
            argument(&Arguments::b_zero_point_rows),
            column,
            group};
}

Vec GroupValues::read(Vec (*load)(DataType, const Address&, const Tail&), int vector) const {
    if (!kind_.per_column) return broadcast_lane(load(kind_.type, at(values_), Tail(1)), 0);
    return load(kind_.type, at(values_, bytes_of(kind_.type, vector * lanes())), state_.tail_of(vector));
}

// The next panel's values come from memory in good time, but rows that crowd the caches do not stay there.
void GroupValues::prefetch_ahead() const {
    constexpr int rows_ahead = 8;
    if (!kind_.per_column) return;
    const Dim bytes = round_up(bytes_of(kind_.type, state_.vectors * lanes()), cache_line);
    const Int stride = rows_ + offsetof(GroupRows, stride);
    for (Dim line = 0; line < bytes; line += cache_line) {
        prefetch(at(values_, bytes + line), Prefetch::l2);
        prefetch(at(values_, stride, rows_ahead, line), Prefetch::l1);
    }
}

BReader::BReader(const TileState& state, bool scales)
    : state_(state), tile_(state.tile), scales_(scales && tile_.b_scales) {
    if (tile_.has_groups()) group_ = spill(argument(&Arguments::first_group));
    const auto value = [&](int code) { return f32_bits(tile_.b_type, code); };
    if (looks_up_pairs() && is_float8(tile_.b_type)) {
        // The low bytes of the magnitudes in bf16, and then the high.
        for (const int shift : {16, 24}) {
            for (const int first : {0, 64}) {
                add_table(per_lane([&](int lane) {
                    uint32_t bytes = 0;
                    for (int i = 0; i < 4; ++i)
                        bytes |= (value(first + 4 * lane + i) >> shift & 0xff) << 8 * i;
                    return bytes;
                }));
            }
        }
    } else if (looks_up_pairs()) {
        add_table(
            per_lane([&](int lane) { return value(2 * lane % 16) >> 16 | value((2 * lane + 1) % 16); }));
    } else if (looks_up_nibbles()) {
        add_table(per_lane(value));
    }
}

// In a register, if the product leaves one.
void BReader::add_table(Operand table) {
    constexpr int for_the_product = 7;
    if (free_vectors() > for_the_product) table = Vec(std::move(table));
    tables_.push_back(std::move(table));
}

// A permutation looks at four bits of each lane, so on sixteen lanes it is a table of all their values.
bool BReader::looks_up_nibbles() const {
    return (tile_.group() == 8 || has_column_tables(tile_)) && tile_.product_type() == dnnl_f32 &&
           lanes() == 16;
}

bool BReader::looks_up_pairs() const { return !scales_ && has_table_of_pairs(isa(), tile_); }

void BReader::enter_group() {
    const auto convert = [&](const GroupValues& values) {
        const Address vectors = local(state_.vectors * isa().bytes());
        for (int vector = 0; vector < state_.vectors; ++vector)
            store(vectors + vector * isa().bytes(), values.as_f32(vector));
        values.prefetch_ahead();
        return vectors;
    };
    if (tile_.decodes_zero_points())
        zero_point_vectors_ = convert(GroupValues::zero_points(state_, state_.column, group_));
    if (scales_) scale_vectors_ = convert(GroupValues::scales(state_, state_.column, group_));
    if (!has_column_tables(tile_)) return;
    column_tables_ = local(tile_.columns * isa().bytes());
    for (int column = 0; column < tile_.columns; ++column) {
        const Vec table = dequantized(tables_[0], column);
        store(column_tables_ + column * isa().bytes(), join_as_bf16(table, table));
    }
}

Operand BReader::words(const Address& from, int vector) const {
    return tile_.b_padded ? from : operand(dnnl_f32, from, state_.tail_of(vector));
}

Operand BReader::element(Arithmetic arithmetic, const Address& from, int vector, int index) const {
    const Tail whole;
    Operand value = tile_.group() > 1 ? words(from, vector)
                                      : load_elements(arithmetic, tile_.b_type, from,
                                                      tile_.b_padded ? whole : state_.tail_of(vector));
    if (looks_up_nibbles() && !looks_up_pairs()) {
        if (index > 0) value = std::move(value) >> (4 * index);
        value = permute(std::move(value), tables_[0]);
    } else if (tile_.group() > 1) {
        value = word_element(arithmetic, tile_.b_type, std::move(value), index);
    }
    if (tile_.decodes_zero_points())
        value = std::move(value) - Operand(zero_point_vectors_ + vector * isa().bytes());
    if (scales_) value = std::move(value) * Operand(scale_vectors_ + vector * isa().bytes());
    return value;
}

// Each half of a lane gets its element's code, and then the value that a table has for it.
Vec BReader::looked_up_pairs(Operand words, int phase) const {
    if (tile_.group() == 8)
        return permute_halves(phase == 0 ? Vec(std::move(words)) : std::move(words) >> (4 * phase),
                              tables_[0]);
    Vec codes = permute_bytes(std::move(words), per_lane([&](int lane) {
                                  return 0x01010000 + (lane % 4 * 4 + 2 * phase) * 0x01010101;
                              }));
    Vec low = look_up_bytes(codes, tables_[0], tables_[1]);
    Vec magnitude =
        select_bits(bits(0x00ff00ff), std::move(low), look_up_bytes(codes, tables_[2], tables_[3]));
    return select_bits(bits(0x7fff7fff), std::move(magnitude), std::move(codes));
}

Operand BReader::read(Arithmetic arithmetic, const Address& from, const Address& second_row, int vector,
                      int phase) const {
    if (!on_words(arithmetic)) return element(arithmetic, from, vector, phase);
    if (tile_.multiplying == Multiplying::in_bf16) {
        if (looks_up_pairs()) return looked_up_pairs(words(from, vector), phase);
        const int first = tile_.has_interleaved_a() ? phase : 2 * phase,
                  second = first + (tile_.has_interleaved_a() ? 4 : 1);
        Operand low = element(Arithmetic::floats, from, vector, first);
        return pair_as_bf16(std::move(low), element(Arithmetic::floats, tile_.group() > 1 ? from : second_row,
                                                    vector, second));
    }
    Operand value = word_phase(arithmetic, tile_.b_type, words(from, vector), phase);
    if (const int offset = b_offset(tile_); offset != 0)
        value = std::move(value) ^ bits(0x01010101U * std::abs(offset));
    return value;
}

Operand BReader::dequantized(Operand value, int column) const {
    if (tile_.decodes_zero_points()) value = std::move(value) - broadcast(zero_point_vectors_ + column * 4);
    if (scales_) value = std::move(value) * broadcast(scale_vectors_ + column * 4);
    return value;
}

// Lanes take turns at the four words that hold their nibbles. Each gets two that lie four apart.
Operand BReader::read_column(const Address& from, int column, const Tail& tail) const {
    if (looks_up_pairs()) return looked_up_pairs(load_bits(2, from), 0);
    if (!has_column_tables(tile_)) return dequantized(operand(tile_.b_type, from, tail), column);
    Vec codes = shift_right(repeat_bits(16, from), per_lane([](int lane) { return lane / 4 * 4; }));
    return permute_halves(std::move(codes), column_tables_ + column * isa().bytes());
}

Operand BReader::in_order_of_column(Operand a) const {
    if (!has_column_tables(tile_)) return a;
    const auto pair_of = [](int lane) {
        const int first = lane % 4 * 8 + lane / 4;
        return first | (first + 4) << 16;
    };
    return permute_halves(per_lane(pair_of), std::move(a));
}

void copy_panel_as_bf16(const TileState& state) {
    const BrgemmTile& tile = state.tile;
    BReader reader(state, true);
    const Int stride = state.fixed_or(tile.b_stride, &Arguments::b_stride);
    Int copy = argument(&Arguments::b_copy);
    for_each_member(state, [&](const Int& /*a*/, Int b) {
        reader.enter_group();
        repeat(Int(argument(&Arguments::depth)) >> std::countr_zero(unsigned(tile.step_depth())), [&] {
            for (int phase = 0; phase < tile.step_depth() / 2; ++phase) {
                for (int vector = 0; vector < state.vectors; ++vector) {
                    const Address from = at(b, bytes_of(tile.b_type, tile.group() * vector * lanes()));
                    store(at(copy, (phase * state.vectors + vector) * isa().bytes()),
                          reader.read(Arithmetic::bf16_pairs, from, element(from, stride), vector, phase));
                }
            }
            for (int row = 0; row < tile.step_rows(); ++row) b += stride;
            copy += tile.step_depth() / 2 * state.vectors * isa().bytes();
        });
        reader.leave_group();
    });
}

} // namespace plugdnn::jit
