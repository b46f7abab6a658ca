// Convolution and deconvolution: for each tap, a matrix product over the pixels that the tap connects.
// A pixel is a place in batch and space, with all of its channels.
#include <plugdnn/sdk/lowering/depthwise.hpp>

#include "primitives/primitives.hpp"
#include "support/products.hpp"
#include "support/taps.hpp"

namespace plugdnn::reference {
namespace {

constexpr int channel_axis = 1;

// The shape of a data tensor with one channel.
Box pixels_of(const View& data) {
    Box pixels{data.tensor().rank};
    std::copy_n(data.shape().begin(), pixels.rank, pixels.size.begin());
    pixels.size[channel_axis] = 1;
    return pixels;
}

Run channels_at(Index pixel, Dim first, Dim count) {
    pixel[channel_axis] = first;
    return {pixel, channel_axis, count};
}

// The axes of the weights: the group if there are groups, two of channels, and the taps.
struct FilterAxes {
    int first_spatial;
    int rows;
    int columns;

    // Part of a row of the matrix of one group and tap.
    Run run(Dim group, const Taps::Tap& tap, Dim row, Dim column, Dim size) const {
        Index index{group};
        index[rows] = row;
        index[columns] = column;
        std::copy(tap.begin(), tap.end(), index.begin() + first_spatial);
        return {index, columns, size};
    }
};

// Computes a data tensor from the one at the other end of the window.
struct DataPass {
    Taps taps;
    bool writes_output; // Or else the window's input.
    Operand source, weights;
    FilterAxes axes; // Rows for the channels that are read, columns for those that are written.
    View bias;
    Epilogue result;

    void compute(const Execution& execution) const {
        const Shape filter = weights.values.shape();
        const Dim groups = axes.first_spatial == 3 ? filter[0] : 1;
        const std::array shape{groups, pixels_of(result.target()).count(), filter[axes.columns]};
        for_each_box(execution, shape, {1, tile_side, tile_side}, [&](const Box& box) { compute_tile(box); });
    }

    // The box spans one group, some pixels and some channels.
    void compute_tile(const Box& box) const {
        const Dim group = box.start[0], rows = box.size[1], column = box.start[2], width = box.size[2];
        const Dim depth = weights.values.shape()[axes.rows];
        const Box all_pixels = pixels_of(result.target());
        std::array<Index, tile_side> pixels;
        Index next = unravel(box.start[1], all_pixels.shape());
        for (Dim row = 0; row < rows; ++row, advance(next, all_pixels.shape())) pixels[row] = next;

        Tile sums, panel;
        TileRow line;
        clear_tile(sums, rows);
        taps.for_each([&](const Taps::Tap& tap) {
            for (Dim k = 0; k < depth; k += tile_side) {
                const Dim count = std::min(tile_side, depth - k);
                load_tile(weights, axes.run(group, tap, k, column, width), axes.rows, count, panel);
                for (Dim row = 0; row < rows; ++row) {
                    Run read = channels_at(pixels[row], group * depth + k, count);
                    if (!(writes_output ? taps.move_to_input(read.start, tap)
                                        : taps.move_to_output(read.start, tap)))
                        continue;
                    source.load(read, line.data());
                    add_product(sums[row].data(), width, {line.data(), 1}, rows_of(panel), count);
                }
            }
        });
        const Dim first_channel = group * weights.values.shape()[axes.columns] + column;
        for (Dim row = 0; row < rows; ++row)
            store_sums(channels_at(pixels[row], first_channel, width), sums[row], bias, result);
    }
};

// Computes the gradient of the weights from the tensors at both ends of the window.
struct WeightsPass {
    Taps taps;
    View input, output, weights;
    FilterAxes axes; // Rows for the output's channels, columns for the input's.

    void compute(const Execution& execution) const {
        Index size = unit_size();
        size[axes.rows] = size[axes.columns] = tile_side;
        for_each_box(execution, weights.shape(), size, [&](const Box& box) { compute_tile(box); });
    }

    void compute_tile(const Box& box) const {
        const Dim group = axes.first_spatial == 3 ? box.start[0] : 0;
        const Dim rows = box.size[axes.rows], width = box.size[axes.columns];
        const auto first_channel = [&](int axis) { return group * weights.shape()[axis] + box.start[axis]; };
        Taps::Tap tap;
        std::copy_n(box.start.begin() + axes.first_spatial, tap.size(), tap.begin());

        Tile sums, outputs, inputs;
        clear_tile(sums, rows);
        const Box pixels = pixels_of(output);
        Index pixel{};
        for (Dim left = pixels.count(); left > 0;) {
            Dim count = 0;
            for (; left > 0 && count < tile_side; --left, advance(pixel, pixels.shape())) {
                Run read = channels_at(pixel, first_channel(axes.columns), width);
                if (!taps.move_to_input(read.start, tap)) continue;
                input.load(read, inputs[count].data());
                output.load(channels_at(pixel, first_channel(axes.rows), rows), outputs[count++].data());
            }
            for (Dim row = 0; row < rows; ++row)
                add_product(sums[row].data(), width, {&outputs[0][row], tile_side}, rows_of(inputs), count);
        }
        for (Dim row = 0; row < rows; ++row)
            weights.store(axes.run(group, tap, box.start[axes.rows] + row, box.start[axes.columns], width),
                          sums[row].data());
    }
};

View bias_of(const Execution& execution, int id, const View& result) {
    return View(execution, id).spread_over(result.shape(), channel_axis);
}

// The second convolution of a fused pair. `source` has the scale that the first one divided by.
void apply_depthwise(const Execution& execution, const Operand& source) {
    const ProblemView problem = execution.problem();
    const Dim position = depthwise_position(problem);
    const PostOp& post_op = problem.post_ops()[position];
    const Operand target(execution, View(execution, DNNL_ARG_DST), DNNL_ARG_ATTR_POST_OP_DW | DNNL_ARG_DST);
    const int spatial_rank = source.values.tensor().rank - 2;
    Parameters geometry{};
    std::fill_n(geometry.kernel, spatial_rank, post_op.kernel);
    std::fill_n(geometry.strides, spatial_rank, post_op.stride);
    std::fill_n(geometry.padding_left, spatial_rank, post_op.padding);
    DataPass{.taps = {window_of(geometry, source.values.tensor(), target.values.tensor()), spatial_rank},
             .writes_output = true,
             .source = source,
             .weights = {execution, DNNL_ARG_ATTR_POST_OP_DW | DNNL_ARG_WEIGHTS},
             .axes = {3, 2, 1},
             .bias = bias_of(execution, DNNL_ARG_ATTR_POST_OP_DW | DNNL_ARG_BIAS, target.values),
             .result = {execution, target, {position + 1, std::ssize(problem.post_ops())}}}
        .compute(execution);
}

} // namespace

Tensor intermediate_of(ProblemView problem) {
    return problem.has_feature(plugdnn_feature_depthwise) ? channels_last(depthwise_input(problem))
                                                          : no_tensor;
}

void compute_convolution(const Execution& execution) {
    const ProblemView problem = execution.problem();
    const Convolution convolution(problem);
    const Taps taps(convolution.window, convolution.spatial_rank);
    const int first = convolution.has_group_axis ? 1 : 0;
    const int out_axis = first + int(convolution.transposed), in_axis = first + int(!convolution.transposed);

    if (convolution.pass == Convolution::Pass::backward_weights) {
        WeightsPass{taps,
                    {execution, convolution.input},
                    {execution, convolution.output},
                    {execution, convolution.weights},
                    {first + 2, out_axis, in_axis}}
            .compute(execution);
        return compute_bias_gradient(execution);
    }

    const bool writes_output = convolution.pass == Convolution::Pass::forward;
    const int written = writes_output ? convolution.output : convolution.input;
    const Tensor intermediate = intermediate_of(problem);
    const Operand target(
        execution, intermediate.rank ? View(intermediate, execution.scratch({})) : View(execution, written),
        written);
    DataPass{.taps = taps,
             .writes_output = writes_output,
             .source = {execution, writes_output ? convolution.input : convolution.output},
             .weights = {execution, convolution.weights},
             .axes = writes_output ? FilterAxes{first + 2, in_axis, out_axis}
                                   : FilterAxes{first + 2, out_axis, in_axis},
             .bias = bias_of(execution, DNNL_ARG_BIAS, target.values),
             .result = {execution, target, {0, depthwise_position(problem)}}}
        .compute(execution);
    if (intermediate.rank) apply_depthwise(execution, target);
}

} // namespace plugdnn::reference
