// The epilogue as a generator sees it: code that finishes a block of results held in registers.
#pragma once

#include "epilogue/steps.hpp"
#include "vector/memory.hpp"

namespace plugdnn::jit {

// Where a block lies. Each member may be a register, a number or a variable in memory.
struct EpiloguePosition {
    IntOperand operands; // points to the EpilogueOperands
    IntOperand row, column;
};

// `values` are whole rows of `vectors` each, on consecutive rows and columns. `tail` limits the last vector
// of every row; its other lanes end up holding anything.
struct ResultBlock {
    std::span<Vec> values;
    int vectors;
    const Tail& tail;
    bool integers = false; // whether they are s32 and stay so, which needs keeps_integers()
    // If not zero, the destination's columns lie in blocks of one vector or two, and these start one.
    int column_block = 0;

    int rows() const { return static_cast<int>(values.size()) / vectors; }
    // How many of a row's vectors lie side by side in the destination.
    int adjacent_vectors() const { return column_block ? column_block / lanes() : vectors; }
};

// Whether the steps are few instructions and need at most three spare vector registers.
bool is_light(const EpilogueSteps& steps);

bool keeps_integers(const EpilogueSteps& steps);

// Without a last ReLU that the saturation of a store to `type` would repeat.
EpilogueSteps steps_before_storing(EpilogueSteps steps, DataType type);

// If the steps add to the destination, starts to fetch it for a block that is yet to be computed. A residual
// has seldom stayed in cache, and the block's stores would wait for it.
void fetch_destination(const EpilogueSteps& steps, int rows, int vectors, const EpiloguePosition& position);

// Applies the steps, unrolled over the block. The values may end up in other registers. Takes up to six
// general registers.
void apply_epilogue(const EpilogueSteps& steps, const ResultBlock& block, const EpiloguePosition& position);

// Applies the steps and stores the block as `type`, at `dst` with rows `row_stride` bytes apart. Steps that
// are not light run in a compact loop, with the block's registers free for them. The values are used up.
// Takes up to nine general registers. `column_stride` places the blocks of columns, if there are any.
void finish_block(const EpilogueSteps& steps, const ResultBlock& block, const EpiloguePosition& position,
                  DataType type, const IntOperand& dst, const IntOperand& row_stride,
                  const IntOperand& column_stride = 0);

} // namespace plugdnn::jit
