// How generated code turns the stored B, of any type and with its scales and zero points, into the vectors
// that it multiplies.
#pragma once

#include "brgemm/generator.hpp"

namespace plugdnn::jit {

// The row of B's scales or zero points that serves a group of depth, from a column of the call on.
class GroupValues {
public:
    static GroupValues scales(const TileState& state, const Address& column, const IntOperand& group);
    static GroupValues zero_points(const TileState& state, const Address& column, const IntOperand& group);

    Vec as_f32(int vector) const { return read(load, vector); }
    Vec as_s32(int vector) const { return read(load_s32, vector); }
    // The rows lie too far apart for the processor to do this.
    void prefetch_ahead() const;

private:
    GroupValues(const TileState& state, GroupQuantization kind, const Address& first, const Address& rows,
                const Address& column, const IntOperand& group);
    Vec read(Vec (*load)(DataType, const Address&, const Tail&), int vector) const;

    const TileState& state_;
    GroupQuantization kind_;
    Address rows_;
    Int values_;
};

class BReader {
public:
    // It subtracts zero points if the tile decodes them, and multiplies by the scales only if told to.
    BReader(const TileState& state, bool scales);

    // Around each member of the batch.
    void enter_group();
    void leave_group() const {
        if (tile_.has_groups()) add_to(group_, 1);
    }
    const Address& group() const { return group_; }

    // What `phase` of a step multiplies. A step of a plain B that becomes bf16 has a `second_row`.
    Operand read(Arithmetic arithmetic, const Address& from, const Address& second_row, int vector,
                 int phase) const;
    // A vector of a transposed B's column, and the one of A that goes with it in the same order. With
    // Multiplying::in_bf16 they are whole vectors of pairs.
    Operand read_column(const Address& from, int column, const Tail& tail) const;
    Operand in_order_of_column(Operand a) const;

private:
    bool looks_up_nibbles() const;
    bool looks_up_pairs() const;
    void add_table(Operand table);
    Operand words(const Address& from, int vector) const;
    Operand element(Arithmetic arithmetic, const Address& from, int vector, int index) const;
    Operand dequantized(Operand value, int column) const;
    Vec looked_up_pairs(Operand words, int phase) const;

    const TileState& state_;
    const BrgemmTile& tile_;
    const bool scales_;
    Address group_, zero_point_vectors_, scale_vectors_, column_tables_; // variables
    std::vector<Operand> tables_;
};

// Leaves the panel in `b_copy` as bf16, for AMX.
void copy_panel_as_bf16(const TileState& state);

} // namespace plugdnn::jit
