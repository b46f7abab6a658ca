// Matmul, grouped or not, inner product and the batch-reduce GEMM ukernel.
#include <plugdnn/sdk/functions.hpp>
#include <plugdnn/sdk/lowering/dynamic_scales.hpp>
#include <plugdnn/sdk/lowering/grouped_product.hpp>
#include <plugdnn/sdk/lowering/matrix_product.hpp>

#include "primitives/primitives.hpp"
#include "support/products.hpp"

namespace plugdnn::reference {
namespace {

// The axes of a tensor that serve as a matrix's rows and columns. Its other axes are batches.
struct MatrixAxes {
    int rows;
    int columns;

    MatrixAxes transposed_if(bool transposed) const { return transposed ? MatrixAxes{columns, rows} : *this; }

    // Part of a row of the matrix that `batch` points into.
    Run run(Index batch, Dim row, Dim column, Dim size) const {
        batch[rows] = row;
        batch[columns] = column;
        return {batch, columns, size};
    }
};

struct Matrix {
    Operand values;
    MatrixAxes axes;
};

// A tile of C, whose sums are being gathered.
class ResultTile {
public:
    ResultTile(const Box& box, MatrixAxes axes)
        : box_(box), axes_(axes), rows_(box.size[axes.rows]), width_(box.size[axes.columns]) {
        clear_tile(sums_, rows_);
    }

    // Adds this tile's part of A B, for the matrices that `batch` points into.
    void add(const Matrix& a, const Matrix& b, const Index& batch) {
        add(a, b, batch, {0, a.values.values.shape()[a.axes.columns]});
    }

    void add(const Matrix& a, const Matrix& b, const Index& batch, Range depth) {
        Tile panel;
        TileRow line;
        for (Dim k = depth.begin; k < depth.end; k += tile_side) {
            const Dim count = std::min(tile_side, depth.end - k);
            load_tile(b.values, b.axes.run(batch, k, box_.start[axes_.columns], width_), b.axes.rows, count,
                      panel);
            for (Dim row = 0; row < rows_; ++row) {
                a.values.load(a.axes.run(batch, box_.start[axes_.rows] + row, k, count), line.data());
                add_product(sums_[row].data(), width_, {line.data(), 1}, rows_of(panel), count);
            }
        }
    }

    template <class Body>
    void for_each_row(const Body& body) {
        for (Run run{box_.start, axes_.columns, width_}; TileRow & sums : std::span(sums_).first(rows_)) {
            body(run, sums);
            ++run.start[axes_.rows];
        }
    }

private:
    Box box_;
    MatrixAxes axes_;
    Dim rows_, width_;
    Tile sums_;
};

void for_each_tile(const Execution& execution, const View& result, MatrixAxes axes, Body<Box> body) {
    Index size = unit_size();
    size[axes.rows] = size[axes.columns] = tile_side;
    for_each_box(execution, result.shape(), size, body);
}

// `summed` is the shape of further axes to sum over, after the matrices' two.
void multiply(const Execution& execution, MatrixAxes axes, const View& bias, Shape summed,
              const Epilogue& output) {
    const MatrixProduct product(execution.problem());
    const Matrix a{{execution, product.a.id}, axes.transposed_if(product.a.transposed)};
    const Matrix b{{execution, product.b.id}, axes.transposed_if(product.b.transposed)};
    for_each_tile(execution, output.target(), axes, [&](const Box& box) {
        ResultTile tile(box, axes);
        for (Dim position = 0; position < volume(summed); ++position) {
            Index batch = box.start;
            std::copy_n(unravel(position, summed).begin(), summed.size(), batch.begin() + 2);
            tile.add(a, b, batch);
        }
        tile.for_each_row([&](const Run& run, TileRow& sums) { store_sums(run, sums, bias, output); });
    });
}

void scale_dynamically(const Execution& execution, const View& unscaled) {
    const DynamicScales rule(execution.problem());
    const View result(execution, DNNL_ARG_DST), scales(execution, scales_of(DNNL_ARG_DST));
    const View spread = scales.spread_over(result.shape());
    for_each_box(execution, result.shape(), size_served_by(scales, result.shape()), [&](const Box& box) {
        double largest = 0;
        for_each_run(box, unscaled, [&](const Run& run) {
            for (const double value : unscaled.load(run)) largest = maximum(largest, std::abs(value));
        });
        spread.set(box.start, largest == 0 ? rule.of_zeros : maximum(largest / rule.divisor, rule.least));
        for_each_run(box, unscaled, [&](const Run& run) {
            Values values = unscaled.load(run);
            for (double& value : values)
                value = std::clamp(value / spread[box.start], -rule.highest, rule.highest);
            result.store(run, values.begin());
        });
    });
}

} // namespace

Tensor unscaled_result_of(ProblemView problem) {
    return problem.has_feature(plugdnn_feature_dynamic_scales)
               ? row_major(shape_of(problem[DNNL_ARG_DST]), dnnl_f64)
               : no_tensor;
}

void compute_matmul(const Execution& execution) {
    const ProblemView problem = execution.problem();
    const MatrixAxes axes{problem[DNNL_ARG_DST].rank - 2, problem[DNNL_ARG_DST].rank - 1};
    const View bias(execution, DNNL_ARG_BIAS), unscaled(unscaled_result_of(problem), execution.scratch({}));
    if (!unscaled) return multiply(execution, axes, bias, {}, Epilogue(execution));
    multiply(execution, axes, bias, {},
             Epilogue(execution, Operand(execution, unscaled, DNNL_ARG_UNDEF),
                      {0, std::ssize(problem.post_ops())}));
    scale_dynamically(execution, unscaled);
}

void compute_grouped_matmul(const Execution& execution) {
    const GroupedProduct product(execution.problem());
    const auto ranges = product.checked_ranges(execution);
    constexpr MatrixAxes flat{0, 1}, stacked{1, 2};
    const Matrix a{{execution, DNNL_ARG_SRC}, flat};
    const Matrix b{{execution, DNNL_ARG_WEIGHTS}, product.cuts_depth ? flat : stacked};
    const Epilogue output(execution);
    const View bias(execution, DNNL_ARG_BIAS);
    if (product.cuts_depth) {
        return for_each_tile(execution, output.target(), stacked, [&](const Box& box) {
            ResultTile tile(box, stacked);
            tile.add(a, b, {}, ranges[box.start[0]]);
            tile.for_each_row([&](const Run& run, TileRow& sums) { output.store(run, sums.data()); });
        });
    }
    for (Dim group = 0; group < product.groups; ++group) {
        const Epilogue own_output = output.of_group(execution, group);
        const View own_bias = bias && product.is_per_group(DNNL_ARG_BIAS) ? bias.pinned_to(group) : bias;
        const std::array shape{ranges[group].size(), output.target().shape()[1]};
        for_each_box(execution, shape, {tile_side, tile_side}, [&](Box box) {
            box.start[0] += ranges[group].begin;
            ResultTile tile(box, flat);
            tile.add(a, b, {group});
            tile.for_each_row(
                [&](const Run& run, TileRow& sums) { store_sums(run, sums, own_bias, own_output); });
        });
    }
}

// The forward pass sums over the spatial axes. For the others they are batches.
void compute_inner_product(const Execution& execution) {
    const ProblemView problem = execution.problem();
    const View bias = View(execution, DNNL_ARG_BIAS).spread_over(shape_of(problem[DNNL_ARG_DST]), 1);
    multiply(execution, {0, 1}, bias,
             problem.is_backward() ? Shape() : shape_of(problem[DNNL_ARG_SRC]).subspan(2),
             Epilogue(execution, MatrixProduct(problem).c.id));
    compute_bias_gradient(execution);
}

void compute_brgemm(const Execution& execution) {
    const ProblemView problem = execution.problem();
    const std::span offsets(execution.data<const Dim>(DNNL_ARG_SRC_1), volume(problem[DNNL_ARG_SRC_1]));
    constexpr MatrixAxes axes{0, 1};
    const auto matrix_at = [&](int id, Dim offset) {
        return Matrix{{execution, View(problem[id], execution.data(id) + offset), DNNL_ARG_UNDEF}, axes};
    };
    // The scales apply to C as well, so they cannot be part of A and B.
    const View a_scales(execution, scales_of(DNNL_ARG_SRC));
    const View b_scales(execution, scales_of(DNNL_ARG_WEIGHTS));
    const View addend(execution, DNNL_ARG_SRC_2);
    const Epilogue output(execution);
    for_each_tile(execution, output.target(), axes, [&](const Box& box) {
        ResultTile tile(box, axes);
        for (size_t pair = 0; pair + 1 < offsets.size(); pair += 2)
            tile.add(matrix_at(DNNL_ARG_SRC, offsets[pair]), matrix_at(DNNL_ARG_WEIGHTS, offsets[pair + 1]),
                     {});
        tile.for_each_row([&](const Run& run, TileRow& sums) {
            const Values c = addend.load(run);
            const Values a_scale = a_scales.or_else(1).load(run), b_scale = b_scales.or_else(1).load(run);
            for (Dim i = 0; i < run.size; ++i) sums[i] = a_scale[i] * b_scale[i] * (sums[i] + c[i]);
            output.store(run, sums.data());
        });
    });
}

} // namespace plugdnn::reference
