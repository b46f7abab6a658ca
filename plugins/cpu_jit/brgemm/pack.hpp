// Packing: copying a block of a matrix into the panels that the product kernel reads fastest.
//
// The copy has `group` rows to each of its own rows (see brgemm.hpp), and is cut into panels of `width`
// columns. With panels that lie side by side in one row, it is a plain row-major matrix, so this also
// transposes or converts A.
#pragma once

#include "vector/code.hpp"

namespace plugdnn::jit {

struct PackTile {
    // They may differ if `group` is 1. Transposed f32 may also become pairs of bf16, if its rows are even.
    DataType from = dnnl_f32, to = dnnl_f32;
    bool transposed = false; // whether the source's columns are contiguous, not its rows
    int group = 1;           // 1, or as many elements as fill 32 bits
    int width = 0;           // a multiple of the lanes, up to four vectors
    // For BrgemmTile::a_widened: each four bytes of a row become 16-bit integers, in the order 0, 2, 1, 3.
    bool widens = false;
    // Whether a transposition within one type makes a row-major matrix, and writes no spare columns.
    bool exact = false;
    // For BrgemmTile::has_interleaved_a(): each eight elements of a row come in the order 0, 4, 1, 5, 2, 6,
    // 3, 7.
    bool interleaves = false;
};

// Strides are in bytes. The copy must have room for whole panels, and its spare columns are left undefined.
struct PackArguments {
    const void* from;
    void* to;
    Dim rows, columns;
    Dim from_stride; // between rows, or between the columns of a transposed source
    Dim to_stride, to_panel_stride;
};

class Packer {
public:
    Packer() = default;
    Packer(Isa isa, const PackTile& tile);
    void operator()(const PackArguments& arguments) const;

private:
    PackTile tile_;
    Code<PackArguments> code_;
};

} // namespace plugdnn::jit
