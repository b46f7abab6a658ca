// What the host tells a kernel. This file is compiled both as C++ and as OpenCL C.
//
// Shapes, layouts, element types and formulas are data, so that a handful of programs serve every
// problem. A primitive keeps them in one read-only buffer of 64-bit words, its *tables*. A position
// in the tables counts words, and is never zero.
#ifndef PLUGDNN_OPENCL_INTERFACE_H
#define PLUGDNN_OPENCL_INTERFACE_H

enum { buffer_slots = 12, temporary_count = 16, window_axis_count = 3 };

enum ElementType {
    type_f32,
    type_s32,
    type_bf16,
    type_f16,
    type_s8,
    type_u8,
    type_f8_e5m2,
    type_f8_e4m3,
    type_s4,
    type_u4
};

// The offset that one coordinate adds: `position * stride`, or an entry of `table` if there is one.
struct Coordinate {
    long stride;
    long table;
};

// Where a tensor keeps each element of a launch's index space. The lanes of a vector are neighbouring
// columns. Offsets count elements.
struct Access {
    long origin;
    long step_stride;
    struct Coordinate batch, row, depth, column;
    short slot; // Which of the kernel's buffers.
    short type;
    int columns_increase; // If so, the two ends of a vector tell whether it is contiguous.
};

// A formula is code for a machine with one vector register, the *value*.
enum Operation {
    op_store, // Writes the value to the operand.
    op_take,  // Replaces the value with the operand.
    op_add,
    op_subtract,
    op_multiply,
    op_divide,
    op_max,
    op_min,
    op_pow,
    op_less, // Comparisons give 1 or 0.
    op_less_or_equal,
    op_equal,
    op_only_if, // The value where the operand is not zero, and elsewhere no bits at all.
    op_unless,
    op_merge, // Bitwise or.
    op_abs,
    op_sqrt,
    op_round,
    op_exp,
    op_expm1,
    op_log,
    op_log1p,
    op_tanh,
    op_erfc
};

enum OperandKind { operand_constant, operand_temporary, operand_tensor };

struct Instruction {
    short operation;
    short operand_kind;
    int is_swapped; // Whether the operand is on the left.
    int place;      // The number of a temporary, or the position of a tensor's Access.
    float number;   // A constant operand.
};

struct Code {
    int position;
    int length;
};

// How work-groups cover the index space: one tile each, for each batch and each part of a split sum.
struct Grid {
    long batches, rows, columns;
    int tile_rows, tile_columns;
    unsigned row_tiles, column_tiles;
};

// Part p of a split sum covers `length` positions from `p * step`, cut off at `extent`.
struct Share {
    long extent, step, length;
};

struct MapTask {
    struct Grid grid;
    struct Code code;
};

// A pass without `finish` runs only for the stores in its `term`.
struct ReducePass {
    struct Code term, finish;
    long operation;
};

struct ReduceTask {
    struct Grid grid;
    struct Share depths, columns;
    int passes, pass_count; // The position of the first.
    long reduces_columns;
    int column_workers, depth_workers; // Powers of two. The other workers take other rows.
};

enum WindowMode {
    window_weighted_sum,
    window_mean,
    window_max,       // Also writes the number of the winning tap to `choices`.
    window_chosen_sum // Sums the taps whose number `choices` holds.
};

// One source position along one axis. A tap of the whole window has one of these from each axis.
struct Tap {
    long offset, choice_offset;
    float weight;
    int number;
};

struct WindowTask {
    struct Grid grid;
    struct Access source, choices;
    // Each leads to two words of the tables: where an output's taps along that axis begin and end.
    struct Access taps[window_axis_count];
    struct Code finish;
    short mode;
    short has_choices;
    int lanes_share_taps;
};

struct ProductTask {
    struct Grid grid;
    struct Share depths;
    struct Access a, b;
    struct Code finish;
    short a_runs_along_depth, b_runs_along_depth;
    int keeps_integer_bits; // Hands an integer sum to `finish` unconverted, since a float would round it.
};

#endif
