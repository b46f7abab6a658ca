// The generator behind Brgemm: loops over panels and tiles of one height, around each form of the sums.
#pragma once

#include <algorithm>
#include <vector>

#include "brgemm/arithmetic.hpp"
#include "vector/memory.hpp"

namespace plugdnn::jit {

struct BrgemmVariant {
    BrgemmTile tile;    // with its exact rows and columns
    bool run_time_tail; // whether the last vector has only the columns that the arguments leave for it
};

void generate_brgemm(const BrgemmVariant& variant);
// The same as a part of a function, for a call whose `sizes` are known. The tiles start at their `row` and
// `column`, which is in `first_panel`.
void generate_known_tiles(const BrgemmTile& tile, const BrgemmArguments& sizes, Dim first_panel);

// The form for AMX has loops of its own, and arguments that follow from a call's sizes.
void generate_amx_brgemm(const BrgemmVariant& variant);
void choose_amx_steps(const BrgemmTile& tile, BrgemmArguments& arguments);

// What all forms know about the tile at hand. The addresses are of variables.
struct TileState {
    const BrgemmTile& tile;
    const BrgemmArguments* known; // the sizes and strides, if the code is for these alone
    int vectors;                  // of a row of results
    Tail tail;                    // of the last of them
    Address a, b;
    Address row, column;   // within the call
    Address earlier_tiles; // how many have worked on this panel

    IntOperand size(Dim BrgemmArguments::*member) const {
        return known ? IntOperand(known->*member) : IntOperand(argument(member));
    }
    // The stride that the tile fixes, or else the call's.
    IntOperand fixed_or(int fixed, Dim BrgemmArguments::*member) const {
        return fixed == BrgemmTile::run_time ? size(member) : IntOperand(fixed);
    }
    const Tail& tail_of(int vector) const {
        static const Tail whole;
        return vector == vectors - 1 ? tail : whole;
    }
};

// Add a tile's products to its `sums`, which are rows of `vectors`. The first form broadcasts A; the second
// takes dot products with a transposed B.
void add_broadcast_products(const TileState& state, std::vector<Vec>& sums);
std::vector<Vec> dot_products(const TileState& state);

// Takes rows of sums through C and the epilogue to D. `row` and `column` are variables with their place in
// the call.
void finish_sums(const TileState& state, std::vector<Vec> sums, const Address& row, const Address& column);

// What must be added to an integer sum, for each vector of the panel, if anything. It waits on the stack.
std::vector<Address> zero_point_corrections(const TileState& state);

// Turns the sums of B's columns into what A's zero point, and the flipping of its bits, add to each result.
void scale_column_sums(const BrgemmTile& tile, std::span<Vec> sums);
// Corrects the other rows of `sums` by the last, which has the sums of B's columns.
void add_spare_row(const TileState& state, std::span<Vec> sums);

// How far beyond its own place in B a tile prefetches. The panel has `units` lines or columns to fetch,
// `unit` bytes apart, and the tiles take them in turn; those that come after get zero.
inline Int prefetch_lead(const TileState& state, int units, const IntOperand& unit) {
    Int lead = 0;
    when(state.earlier_tiles < ceil_div(units, state.tile.prefetches()), [&] {
        lead = state.earlier_tiles * state.tile.prefetches() * unit +
               argument(&BrgemmArguments::prefetch_distance);
    });
    return lead;
}

// Calls `product(a, b)` with the start of A and of B in each member of the batch.
template <class Product>
void for_each_member(const TileState& state, Product product) {
    if (!state.tile.batched) return product(Int(state.a), Int(state.b));
    Int member =
        state.known ? argument(offsetof(BrgemmPointers, call.offsets)) : argument(&BrgemmArguments::batch);
    const auto multiply_member = [&] {
        product(state.a + IntOperand(at(member, offsetof(BatchOffsets, a))),
                state.b + IntOperand(at(member, offsetof(BatchOffsets, b))));
        member += sizeof(BatchOffsets);
    };
    if (state.known) return repeat(state.known->batch_size, multiply_member);
    const Address end = spill(argument(&BrgemmArguments::batch_size) * sizeof(BatchOffsets) + member);
    loop_while(member != end, multiply_member);
}

// sums[row][column] += a_of(row) * b_of(column). Holds the shorter side in registers while the other passes.
template <class ReadA, class ReadB>
void add_outer_product(Arithmetic arithmetic, DataType b_type, std::span<Vec> sums, int columns, ReadA a_of,
                       ReadB b_of) {
    const int rows = static_cast<int>(sums.size()) / columns;
    const bool holds_a = rows < columns;
    std::vector<Vec> held(holds_a ? rows : columns);
    for (size_t i = 0; i < held.size(); ++i) held[i] = holds_a ? a_of(i) : b_of(i);
    for (int passing = 0; passing < (holds_a ? columns : rows); ++passing) {
        Operand value = holds_a ? b_of(passing) : a_of(passing);
        if (held.size() > 1) value = Vec(std::move(value));
        for (size_t i = 0; i < held.size(); ++i) {
            if (holds_a) {
                accumulate(arithmetic, sums[i * columns + passing], held[i], value, b_type);
            } else {
                accumulate(arithmetic, sums[passing * columns + i], value, held[i], b_type);
            }
        }
    }
}

inline Vec add_sums(DataType type, Operand a, Operand b) {
    return type == dnnl_s32 ? add_s32(std::move(a), std::move(b)) : std::move(a) + std::move(b);
}

// A small tile keeps several sets of its `size` sums, or each addition would wait for the one before.
inline int sets_of_sums(int size) {
    constexpr int additions_in_flight = 8;
    return std::clamp(additions_in_flight / size, 1, 4);
}

// Adds the other sets to the first.
inline void merge_sets(const BrgemmTile& tile, std::span<Vec> sums, int size) {
    for (size_t i = size; i < sums.size(); ++i)
        sums[i % size] = add_sums(tile.product_type(), sums[i % size], sums[i]);
}

} // namespace plugdnn::jit
