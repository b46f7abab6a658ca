// What the two passes of an RNN share. Each layer multiplies its whole input sequence at once, and then
// loops over the steps with one product and one fused formula for the gates.
//
// All views here have the axes of `RnnAxis`. A direction takes its steps in *turns*, so going right to
// left is only a reversed view of the input and the output.
#pragma once

#include <plugdnn/sdk/lowering/recurrent.hpp>

#include "primitives/formulas.hpp"

namespace plugdnn::opencl {

enum RnnAxis { turn_axis, sample_axis, input_axis, gate_axis, channel_axis, rnn_rank };

// A layer's output as the next product's input, or the other way round.
inline View swap_channels(const View& view) {
    return view.arranged({turn_axis, sample_axis, channel_axis, gate_axis, input_axis});
}
inline View gate(const View& gates, Dim number) { return gates.at(gate_axis, number); }
inline View first_gates(const View& gates, Dim count) { return gates.slice(gate_axis, 0, count); }
// A view, or zero for an argument that is absent.
inline Expression or_zero(const View& view) { return view ? Expression(view) : 0; }

// What a layer's forward pass keeps for the backward pass, in f32.
struct LayerRecord {
    View hidden_before, hidden_after; // The same states, one turn apart.
    View cell_before, cell_after;
    View gates; // Activated, but for a vanilla cell.
    // A GRU's state after the reset gate, or its linear part before it. An LSTM's before the projection.
    View inner;
    View first_hidden, last_hidden, first_cell, last_cell;
};

// One layer in one direction.
class RnnLayer {
public:
    RnnLayer(Schedule& schedule, const View& records, Dim layer, Dim direction);

    // `input` has its channels on `channel_axis`, as outputs do.
    void forward(const View& input) const;
    // Returns the gradient of `input`, and adds that of the attention to `attention_gradient`.
    View backward(const View& input, const View& output_gradient, Expression& attention_gradient) const;

    Schedule& schedule() const { return schedule_; }
    const Recurrence& sizes() const { return sizes_; }
    const LayerRecord& record() const { return record_; }
    bool is_lstm() const { return sizes_.cell == dnnl_vanilla_lstm; }
    bool has_projection() const { return schedule_.problem().has(DNNL_ARG_WEIGHTS_PROJECTION); }
    Activation activation() const;

    // This layer's part of an argument. False if the problem lacks it.
    View weights(int argument) const;
    View state(int argument) const;
    View sequence(int argument) const;
    // This direction's channels of dst_layer or its gradient.
    View output(int argument) const;
    // Between the order of time and the order of turns.
    View in_turns(const View& view) const {
        return sizes_.runs_backwards(direction_) ? view.reversed(turn_axis) : view;
    }

    View temporary(Dim turns, Dim gates, Dim channels) const;
    // Sums `a * b` over `depth`. The other axes of `a` are the rows, and those of `b` the columns.
    void multiply(const View& a, const View& b, const Axes& depth, const Stores& finish) const;

private:
    Schedule& schedule_;
    Recurrence sizes_;
    Dim layer_, direction_;
    LayerRecord record_;
};

} // namespace plugdnn::opencl
