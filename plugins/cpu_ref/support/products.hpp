// The inner loop of every product. Operands are unpacked a small tile at a time, which keeps the loop
// tight whatever their types and layouts, and needs no memory beyond the stack.
#pragma once

#include "support/epilogue.hpp"

namespace plugdnn::reference {

inline constexpr Dim tile_side = 64;
using TileRow = std::array<double, tile_side>;
using Tile = std::array<TileRow, tile_side>;

// Doubles that lie `stride` apart: the elements of a vector, or the rows of a matrix.
struct Strided {
    const double* first;
    Dim stride;
};

inline Strided rows_of(const Tile& tile) { return {tile[0].data(), tile_side}; }

// sums[j] += the sum over k of vector[k] * matrix[k][j]
void add_product(double* sums, Dim width, Strided vector, Strided matrix, Dim depth);

// Unpacks `rows` runs, which start with `first` and follow each other along `row_axis`.
void load_tile(const Operand& operand, Run first, int row_axis, Dim rows, Tile& tile);

inline void clear_tile(Tile& tile, Dim rows) { std::fill_n(tile.begin(), rows, TileRow{}); }

// Adds the bias to a run of sums, and stores them.
void store_sums(const Run& run, TileRow& sums, const View& bias, const Epilogue& output);

// Sums DNNL_ARG_DIFF_DST into DNNL_ARG_DIFF_BIAS, if the problem has it.
void compute_bias_gradient(const Execution& execution);

} // namespace plugdnn::reference
