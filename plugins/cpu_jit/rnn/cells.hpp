// The element-wise code of an RNN: each cell's mathematics in both directions, and the copies between the
// user's tensors and ours.
//
// A cell runs on the sums of the products while they are still in the first-level cache. It reads no column
// beyond its range, but writes whole vectors, since it writes only to our own padded rows.
#pragma once

#include <cstddef>

#include "vector/code.hpp"

namespace plugdnn::jit::rnn {

// Rows of channels, by step, row of the batch and gate. Strides are in bytes.
struct Rows {
    std::byte* data;
    Dim step_stride, row_stride, gate_stride;

    Rows from(Dim step, Dim row = 0) const {
        return {data + step * step_stride + row * row_stride, step_stride, row_stride, gate_stride};
    }
    Rows reversed(Dim steps) const { return {from(steps - 1).data, -step_stride, row_stride, gate_stride}; }
    // For f32 rows that hold only the columns from `first` on.
    Rows starting_at_column(Dim first) const {
        return {data - first * Dim(sizeof(float)), step_stride, row_stride, gate_stride};
    }
    std::byte* gate(Dim index) const { return data + index * gate_stride; }
};

// What one call covers.
struct Extent {
    Dim step, rows;
    Dim begin, end;     // columns; the first is a multiple of 16
    float scale, shift; // integers hold scale * value + shift
};

// A cell that needs a second product in mid-step has two stages.
enum class Stage : uint8_t {
    gates,
    reset,      // of a GRU: before `gates` in the forward pass, and after it in the backward pass
    projection, // of an LSTM, after `gates`; forward only
};

struct CellTile {
    dnnl_alg_kind_t cell, activation;
    float alpha;
    DataType state, bias, peephole, attention; // undef for an absent tensor
    int vectors;                               // that go through the mathematics in lockstep
    Stage stage;
    bool projects, training, backward;
};

struct CellArguments {
    Extent extent;
    Rows from_input, from_state; // the sums of the two products
    Rows bias, peephole, attention;
    Rows hidden_before, hidden_after, cell_before, cell_after;
    Rows middle; // what goes into the second product
    Rows gates;  // kept for the backward pass
    // For integers: what turns a sum into a real number, and the sums of the weights' columns. The
    // projection's come after the gates'.
    Rows factors, input_weight_sums, state_weight_sums;
    // Gradients. The carried ones go from step to step, in place.
    Rows from_above, carried, carried_cell, diff_middle, diff_gates;
};

void generate_cell(const CellTile& tile);

// What lies after the gates proper. `diff_gates` has a gradient for each gate of the bias, and then terms
// that are yet to be summed: three for the peephole weights, or one for the attention.
inline constexpr int linear_before_reset_gate = 3, projection_gate = 4;

struct RowCopyTile {
    DataType to, from, addend; // undef: zeros
};

struct RowCopyArguments {
    Extent extent;
    Rows to, from, addend;
};

void generate_row_copy(const RowCopyTile& tile);

} // namespace plugdnn::jit::rnn
