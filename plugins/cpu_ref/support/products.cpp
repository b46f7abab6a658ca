#include "support/products.hpp"

namespace plugdnn::reference {
namespace {

// As many columns at a time as the compiler can keep in registers.
template <int columns>
Dim add_columns(Dim column, double* sums, Dim width, Strided vector, Strided matrix, Dim depth) {
    for (; column + columns <= width; column += columns) {
        std::array<double, columns> partial{};
        for (Dim k = 0; k < depth; ++k) {
            const double factor = vector.first[k * vector.stride];
            const double* row = matrix.first + k * matrix.stride + column;
#pragma GCC unroll 16
            for (int j = 0; j < columns; ++j) partial[j] += factor * row[j];
        }
        for (int j = 0; j < columns; ++j) sums[column + j] += partial[j];
    }
    return column;
}

} // namespace

void add_product(double* sums, Dim width, Strided vector, Strided matrix, Dim depth) {
    Dim column = add_columns<16>(0, sums, width, vector, matrix, depth);
    column = add_columns<4>(column, sums, width, vector, matrix, depth);
    add_columns<1>(column, sums, width, vector, matrix, depth);
}

void load_tile(const Operand& operand, Run first, int row_axis, Dim rows, Tile& tile) {
    for (Dim row = 0; row < rows; ++row, ++first.start[row_axis]) operand.load(first, tile[row].data());
}

void store_sums(const Run& run, TileRow& sums, const View& bias, const Epilogue& output) {
    if (bias) {
        const Values addend = bias.load(run);
        for (Dim i = 0; i < run.size; ++i) sums[i] += addend[i];
    }
    output.store(run, sums.data());
}

void compute_bias_gradient(const Execution& execution) {
    const View gradient(execution, DNNL_ARG_DIFF_DST);
    const View bias = View(execution, DNNL_ARG_DIFF_BIAS).spread_over(gradient.shape(), 1);
    sum_into(execution, bias, gradient, [&](const Run& run) { return gradient.load(run); });
}

} // namespace plugdnn::reference
