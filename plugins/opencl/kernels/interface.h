// What the host tells a kernel. This file is compiled both as C++ and as OpenCL C.
//
// A launch's *task* has two parts. Its numbers are sizes, strides and constants. Its *form* is whatever
// decides which code runs: element types, kinds of layout, and formulas. A primitive keeps its tasks in
// one read-only buffer of 64-bit words, its *tables*, where a general program finds both parts. A
// specialized program has the form as a constant instead, and so serves all tasks of that form.
//
// Forms hold nothing but ints. A position in the tables counts words.
#ifndef PLUGDNN_OPENCL_INTERFACE_H
#define PLUGDNN_OPENCL_INTERFACE_H

enum { buffer_slots = 12, temporary_count = 16, window_axis_count = 3 };

// ---- Tensors ----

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

// The coordinates of a launch's index space. The step counts the repetitions of a launch.
enum CoordinateAxis { batch_axis, row_axis, depth_axis, column_axis, step_axis, coordinate_count };

// The offset that a coordinate adds: nothing, its position, a multiple of that, an entry of a table, or,
// where a table would be too long, a sum of terms.
enum Progression {
    progression_constant,
    progression_unit,
    progression_strided,
    progression_listed,
    progression_computed
};

// A term takes a position through some of these, and ends with the first that has a stride to multiply by.
struct Digit {
    long scale, phase, divisor, modulus; // max(x * scale + phase, 0) / divisor % modulus
    long stride;
};

// Its digits follow it in the tables.
struct Terms {
    long constant_offset, digit_count;
};

// Which columns the lanes of a worker's vector are.
enum LaneLayout {
    lanes_whole,  // Neighbours, and no vector crosses the last column.
    lanes_ragged, // Neighbours.
    lanes_spaced  // As far apart as there are workers across, so that those touch neighbouring elements.
};

enum Contiguity {
    vectors_scattered,
    vectors_increasing, // The two ends of a vector tell whether it is contiguous.
    vectors_aligned     // Each is contiguous, at an offset that is a multiple of its length.
};

struct AccessForm {
    int slot; // Which of the kernel's buffers.
    int type;
    int contiguity;
    int progressions[coordinate_count];
};

// Where a tensor keeps each element of the index space. Offsets count elements.
struct Offsets {
    long origin;
    long coordinates[coordinate_count]; // Each is a stride, or a position in the tables.
};

// How a view tells the elements that lie in a convolution's padding, and take no part in a sum.
enum Padding {
    padding_none,
    padding_negative_zero, // They are in memory, where all other zeros are positive.
    // The high bits of an offset hold six small counters, which add up as offsets do. An element lies in the
    // padding if a counter's top bit is set or the rest of the offset is negative.
    padding_counted
};
enum { offset_bits = 39, counter_bits = 4 };
#define OFFSET_MASK ((1L << offset_bits) - 1)
#define PADDING_FLAGS (0x1111111L << (offset_bits - 1))

// ---- Formulas ----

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
    op_merge,        // Bitwise or.
    op_mask,         // Bitwise and.
    op_random,       // From the stream whose number is the value, at the offsets of the operand.
    op_add_integers, // These two take the bits as an s32. Only a reduction adds them.
    op_from_integer,
    op_abs,
    op_sqrt,
    op_round,
    op_exp,
    op_expm1,
    op_log,
    op_log1p,
    op_tanh,
    op_erfc,
    op_to_integer, // The rest give or take the bits of an s32. Results are rounded and saturated.
    op_integer_add,
    op_integer_subtract,
    op_integer_multiply,
    op_integer_divide,
    op_integer_less // Gives a float, as every comparison does.
};

enum OperandKind { operand_constant, operand_temporary, operand_tensor };

struct Instruction {
    int operation;
    int operand_kind;
    int is_swapped; // Whether the operand is on the left.
    int temporary;
    struct AccessForm tensor;
};

// An instruction with its numbers. Those of all of a task's formulas follow it in the tables.
struct Statement {
    struct Instruction instruction;
    float constant_operand;
    struct Offsets tensor;
};

// A range of a task's statements.
struct Code {
    int begin, end;
};

// ---- Tasks ----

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

struct MapForm {
    int lane_layout;
    struct Code code;
};

struct MapTask {
    struct MapForm form;
    struct Grid grid;
};

enum { most_passes = 3, most_reducers = 3, most_terms_at_once = 4 };

struct Reducer {
    int operation;
    struct Code term, finish;
};

// One sweep over the terms. A pass whose reducer has no `finish` runs only for the stores in its `term`.
struct ReducePass {
    int reducer_count;
    struct Reducer reducers[most_reducers];
};

struct ReduceForm {
    int lane_layout;
    int reduces_columns;
    int terms_at_once; // That a worker asks memory for before it waits.
    int pass_count;
    struct ReducePass passes[most_passes];
};

struct ReduceTask {
    struct ReduceForm form;
    struct Grid grid;
    struct Share depths, columns;
    int column_workers, depth_workers; // Powers of two. The other workers take other rows.
};

// What a window makes of its taps, and of the tensor that is its *companion*.
enum WindowMode {
    window_sum,
    window_weighted_sum, // As the rule says. The gradient of a window shares each value among its taps.
    window_sum_of_squares,
    window_mean,
    window_max,        // Also writes the number of the winning tap to the companion, if there is one.
    window_chosen_sum, // Sums the taps whose number the companion holds.
    window_filter      // Sums the taps times the companion's elements.
};

// Which source positions a result reads along an axis. A gradient reads those that read it.
enum TapRule { taps_of_window, taps_nearest, taps_linear };

// In the terms of the forward pass.
struct SlidingAxis {
    long inputs, outputs, size, stride, step, padding;
    long tap_period;                        // Taps this far apart read the same inputs.
    long numbering;                         // What a tap's number counts for each tap before it.
    long source_offsets, companion_offsets; // As the coordinates of Offsets.
};

struct SlidingAxisForm {
    int is_dilated;
    int source_progression, companion_progression;
    struct AccessForm position;
};

enum { most_taps_at_once = 4 };

struct WindowForm {
    int lane_layout;
    int mode;
    int rule, is_gradient;
    int has_companion;
    int is_compensated; // Whether sums are long enough to carry their rounding error along.
    int axis_count;
    int taps_at_once; // That a worker asks memory for before it waits.
    struct AccessForm source, companion;
    struct SlidingAxisForm axes[window_axis_count];
    struct Code finish;
};

struct WindowTask {
    struct WindowForm form;
    struct Grid grid;
    struct Offsets source, companion;
    // From the innermost axis. The "offsets" of a result are its positions along them.
    struct SlidingAxis axes[window_axis_count];
    struct Offsets positions[window_axis_count];
    float empty_maximum;
};

// A product's sum goes over some *laps* of equal depth, so that no table is as long as the whole sum.
// Both operands have their rows or columns, their *lines*, as rows, and the laps as columns.
struct OperandForm {
    struct AccessForm access;
    int runs_along_depth; // Whether that is the direction of neighbouring elements, and of vectors.
    int padding;
};

// The zero points or the scales of B: one for each column in each lap, with the lap as their depth.
struct FactorForm {
    int exists;
    struct AccessForm access;
};

struct ProductForm {
    int lane_layout;
    int has_laps;
    int minds_padding; // Whether a weight that is not finite may meet it.
    struct OperandForm a, b;
    struct FactorForm zero_points, scales;
    struct Code finish; // Starts from the bits of the sum, even if that is an integer.
};

struct ProductTask {
    struct ProductForm form;
    struct Grid grid;
    struct Share depths; // Lap l has the positions from `l * lap_pitch`.
    long lap_depth, lap_pitch;
    struct Offsets a, b, zero_points, scales;
};

// See flash.cl. The queries' and the results' rows are the grid's, and so are the columns of the mask and of
// the statistics. Keys are the rows of the mask, of themselves and of the values.
struct AttentionForm {
    int lane_layout;
    int has_cap;
    struct Code query, key, value;
    struct Code length;         // Changes the bits of the number of keys.
    struct Code mask;           // If there is one: what to add to a score.
    struct Code largest, total; // Each starts from that statistic of a row's scores and their exponentials.
    struct Code finish;
};

struct AttentionTask {
    struct AttentionForm form;
    struct Grid grid;
    struct Share keys;
    int queries, group; // The rows of each query are neighbours.
    int depth, value_size;
    int is_bottom_right;
    int reach_back, reach_ahead; // The keys that a query sees on each side of its diagonal.
    float soft_cap, of_empty_rows;
};

// The results of trial.cl.
enum Trial {
    trial_arguments,
    trial_long_integers,
    trial_local_memory,
    trial_special_values,
    trial_long_loop,
    trial_count
};

#endif
