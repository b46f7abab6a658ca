// Sparse rows times a strip of a dense matrix: each entry adds a multiple of one of the strip's rows to sums
// that stay in registers.
#pragma once

#include "epilogue/steps.hpp"
#include "vector/code.hpp"

namespace plugdnn::jit {

struct SparseTile {
    DataType value_type, dense_type, result_type;
    int columns; // of the strip
    EpilogueSteps epilogue;
};

// Strides are in bytes.
struct SparseArguments {
    const void* values;
    const int32_t *indices, *starts;
    const void* dense;
    void* result; // at row 0
    Dim dense_stride, result_stride;
    Dim first_row, end_row, column;
    const EpilogueOperands* operands;
};

void generate_sparse_rows(const SparseTile& tile);

} // namespace plugdnn::jit
