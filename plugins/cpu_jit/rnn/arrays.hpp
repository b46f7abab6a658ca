// Where the rows of an RNN lie, and copies between them.
//
// Our own arrays are padded, and hold steps in the order in which they are computed. A user's sequence in a
// direction that runs backwards is simply read with a negative stride, so no loop knows about directions.
#pragma once

#include <plugdnn/sdk/lowering/recurrent.hpp>
#include <plugdnn/sdk/parallel.hpp>
#include <plugdnn/sdk/planner.hpp>
#include <utility>

#include "machine/machine.hpp"
#include "rnn/cells.hpp"

namespace plugdnn::jit::rnn {

// A part of the batch that one chain takes.
struct BatchSlice {
    Dim index = 0;
    Range rows{};
};

// Rows for each layer and direction. Strides are in bytes.
struct Array {
    int home = DNNL_ARG_UNDEF; // an argument, or DNNL_ARG_SCRATCHPAD
    DataType type = dnnl_data_type_undef;
    Dim offset = 0, layer_stride = 0, direction_stride = 0;
    Dim step_stride = 0, row_stride = 0, gate_stride = 0;
    Dim slice_stride = 0; // if each slice of the batch has rows of its own
    Dim steps = 1;
    std::array<bool, 2> reversed{}; // by direction

    explicit operator bool() const { return home != DNNL_ARG_UNDEF; }

    Rows rows(const Execution& execution, Dim layer, Dim direction, const BatchSlice& slice = {}) const {
        if (!*this) return {};
        std::byte* data = home == DNNL_ARG_SCRATCHPAD ? execution.scratch({}) : execution.data(home);
        data += offset + layer * layer_stride + direction * direction_stride;
        data += slice_stride ? slice.index * slice_stride : slice.rows.begin * row_stride;
        const Rows rows{data, step_stride, row_stride, gate_stride};
        return reversed[direction] ? rows.reversed(steps) : rows;
    }
};

// The user's tensors. An absent one gives an absent array.
Array user_sequence(ProblemView problem, int id, const Recurrence& sizes);
Array user_state(ProblemView problem, int id);
Array user_gate_vectors(ProblemView problem, int id); // bias and peephole weights

// Lays arrays of our own out one after another.
class ArrayHeap {
public:
    struct Size {
        Dim layers = 1, directions = 1, steps = 1, rows = 1, gates = 1, channels;
    };

    explicit ArrayHeap(int home, Dim start = 0) : home_(home), start_(start), end_(start) {}

    // An axis of size one has a stride of zero: every step, say, then shares the same rows.
    Array add(DataType type, const Size& size);
    // The same for each of `slices`, far enough apart for different cores to write.
    Array add_slices(DataType type, const Size& size, Dim slices);
    Dim bytes() const { return end_ - start_; }

private:
    int home_;
    Dim start_, end_;
};

// Channels are padded for the widest vectors, so that every target reads the same workspace.
constexpr Dim padded(Dim channels) { return round_up(channels, 16); }

// Asks for rows that other cores have just written, all at once: a product would wait for them one by one.
inline void fetch_rows(const Machine& machine, const Rows& rows, Dim count) {
    const Dim bytes = std::min(count * rows.row_stride, machine.caches.l1 / 4);
    for (Dim offset = 0; offset < bytes; offset += cache_line) __builtin_prefetch(rows.data + offset);
}

// to = from + addend, converting types. An absent array counts as zeros.
class RowCopy {
public:
    void prepare(const Machine& machine, ProblemView problem, const Array& to, const Array& from,
                 const Array& addend = {});
    explicit operator bool() const { return bool(code_); }
    void operator()(RowCopyArguments operands, Dim steps, Dim rows, Range columns) const;

private:
    Code<RowCopyArguments> code_;
    float scale_ = 1, shift_ = 0;
};

} // namespace plugdnn::jit::rnn
