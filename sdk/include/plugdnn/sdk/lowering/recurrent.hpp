// The sizes of an RNN problem. Its tensors, by logical axes:
//
//   src_layer, dst_layer       step, batch, channel           attention   step, batch, 1
//   src_iter, dst_iter (_c)    layer, direction, batch, channel
//   weights_layer, _iter       layer, direction, input channel, gate, output channel
//   bias, weights_peephole     layer, direction, gate, channel
//   weights_projection         layer, direction, hidden channel, output channel
//
// Each direction is a stack of layers of its own; the two meet only in dst_layer.
#pragma once

#include <plugdnn/sdk/problem.hpp>

namespace plugdnn {

constexpr bool is_linear_before_reset(dnnl_alg_kind_t cell) {
    return is_one_of(cell, dnnl_lbr_gru, dnnl_lbr_augru);
}
constexpr bool has_attention(dnnl_alg_kind_t cell) {
    return is_one_of(cell, dnnl_vanilla_augru, dnnl_lbr_augru);
}

constexpr Dim gate_count(dnnl_alg_kind_t cell) {
    if (cell == dnnl_vanilla_rnn) return 1;
    return cell == dnnl_vanilla_lstm ? 4 : 3;
}

struct Recurrence {
    dnnl_alg_kind_t cell;
    dnnl_rnn_direction_t direction;
    Dim layers, directions, steps, batch, gates;
    Dim input_channels;  // Of src_layer.
    Dim state_channels;  // Of src_iter. With more than one step, the same as `output_channels`.
    Dim hidden_channels; // Of each gate and the cell state.
    Dim output_channels; // Of dst_iter: `hidden_channels`, unless there is a projection.

    explicit Recurrence(ProblemView problem)
        : cell(problem.algorithm()), direction(problem.parameters().direction) {
        const Tensor& weights = problem[DNNL_ARG_WEIGHTS_LAYER];
        const Tensor& projection = problem[DNNL_ARG_WEIGHTS_PROJECTION];
        layers = weights.dims[0];
        directions = weights.dims[1];
        input_channels = weights.dims[2];
        gates = weights.dims[3];
        hidden_channels = weights.dims[4];
        steps = problem[DNNL_ARG_SRC_LAYER].dims[0];
        batch = problem[DNNL_ARG_SRC_LAYER].dims[1];
        state_channels = problem[DNNL_ARG_WEIGHTS_ITER].dims[2];
        output_channels = projection.rank ? projection.dims[3] : hidden_channels;
    }

    bool runs_backwards(Dim direction_index) const {
        return direction == dnnl_unidirectional_right2left || direction_index == 1;
    }

    double flops() const {
        return 2.0 * double(layers * directions * steps * batch) *
               double((input_channels + state_channels) * gates * hidden_channels);
    }
};

} // namespace plugdnn
