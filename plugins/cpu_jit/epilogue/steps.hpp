// An epilogue is what a kernel does to its f32 results before it stores them: scales, bias, post-ops and the
// destination's quantization. It sees the destination as rows, and columns that run along a vector's lanes.
//
// This file has the part that is shared by the loop nest (epilogue.hpp) and the generator (apply.hpp): the
// steps, which shape the code and so go into a tile's description, and the operands, which the code reads.
#pragma once

#include <array>
#include <span>

#include "machine/isa.hpp"

namespace plugdnn::jit {

struct EpilogueStep {
    enum class Operation : uint8_t {
        eltwise,   // activate(algorithm, alpha, beta, x)
        binary,    // combine(algorithm, x, operand)
        unscale,   // x * (1 / operand)
        sum,       // x + alpha * (operand - beta)
        prelu,     // x > 0 ? x : x * operand
        select,    // condition ? x : operand
        condition, // only holds the condition of the select before it
    };
    // How the operand's elements lie along a row. `blocked` is in the destination's blocks of columns.
    enum class Columns : uint8_t { same, contiguous, strided, blocked };

    Operation operation{};
    Columns columns{};
    bool varies_by_row = false;
    uint8_t operand_type = dnnl_f32;
    dnnl_alg_kind_t algorithm{};
    float alpha = 0, beta = 0;

    DataType type() const { return static_cast<DataType>(operand_type); }
};

struct EpilogueSteps {
    static constexpr int capacity = 20;

    int count = 0;
    std::array<EpilogueStep, capacity> steps{};

    bool empty() const { return count == 0; }
    std::span<const EpilogueStep> all() const { return {steps.data(), static_cast<size_t>(count)}; }
};

// The element for (row, column) is at data + row * row_stride + column * column_stride, in bytes. In blocks
// of columns, that holds for the first of each.
struct EpilogueOperand {
    const void* data;
    Dim row_stride, column_stride;
};

// One for each step.
using EpilogueOperands = std::array<EpilogueOperand, EpilogueSteps::capacity>;

} // namespace plugdnn::jit
