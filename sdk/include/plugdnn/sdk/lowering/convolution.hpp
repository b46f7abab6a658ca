// Convolution and deconvolution as three passes over three tensors.
//
// A deconvolution is a convolution whose input and output have traded places: its forward pass is the
// convolution's `backward_data`, and the other way round. A bias and post-ops always apply to the
// tensor that the pass writes, and a bias gradient always sums DNNL_ARG_DIFF_DST.
#pragma once

#include <plugdnn/sdk/lowering/window.hpp>

namespace plugdnn {

struct Convolution {
    enum class Pass { forward, backward_data, backward_weights };

    Pass pass;
    // The arguments that play each part. `forward` writes `output`, and `backward_data` writes `input`.
    int input, weights, output;
    Dim batch, groups;
    Dim in_channels, out_channels; // Of one group.
    Window window;
    int spatial_rank;
    bool has_group_axis;
    bool transposed;

    explicit Convolution(ProblemView problem)
        : input(problem.primal_or_gradient(DNNL_ARG_SRC)),
          weights(problem.primal_or_gradient(DNNL_ARG_WEIGHTS)),
          output(problem.primal_or_gradient(DNNL_ARG_DST)),
          transposed(problem.kind() == dnnl_deconvolution) {
        if (transposed) std::swap(input, output);
        if (problem.propagation() == dnnl_backward_weights) {
            pass = Pass::backward_weights;
        } else {
            pass = problem.is_backward() == transposed ? Pass::forward : Pass::backward_data;
        }
        const Tensor& in = problem[input];
        const Tensor& filter = problem[weights];
        spatial_rank = in.rank - 2;
        has_group_axis = filter.rank > in.rank;
        batch = in.dims[0];
        groups = has_group_axis ? filter.dims[0] : 1;
        out_channels = filter.dims[int(has_group_axis) + int(transposed)];
        in_channels = filter.dims[int(has_group_axis) + int(!transposed)];
        window = window_of(problem.parameters(), in, problem[output]);
    }

    Dim taps() const { return window[0].kernel * window[1].kernel * window[2].kernel; }
    Dim input_pixels() const { return window[0].in * window[1].in * window[2].in; }
    Dim output_pixels() const { return window[0].out * window[1].out * window[2].out; }
    double flops() const {
        return 2.0 * double(batch * output_pixels()) * double(groups * out_channels * in_channels * taps());
    }

    // The user's weights as group, output channel, input channel, depth, height and width.
    Tensor canonical_weights(Tensor tensor) const {
        if (!has_group_axis) tensor = insert_axis(tensor, 0);
        while (tensor.rank < 3 + spatial_axes) tensor = insert_axis(tensor, 3);
        return transposed ? swap_axes(tensor, 1, 2) : tensor;
    }

    // The inverse, for handing a chosen layout back.
    Tensor user_weights(Tensor tensor) const {
        if (transposed) tensor = swap_axes(tensor, 1, 2);
        while (tensor.rank > 3 + spatial_rank) tensor = remove_axis(tensor, 3);
        return has_group_axis ? tensor : remove_axis(tensor, 0);
    }
};

} // namespace plugdnn
