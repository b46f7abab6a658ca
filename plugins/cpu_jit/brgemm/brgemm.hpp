// The batch-reduce GEMM: the one product kernel under matmul, convolution, Winograd, RNN and the ukernel.
//
//     D = epilogue([C +] sum over the batch of A_i B_i)        A_i: rows x depth, B_i: depth x columns
//
// It runs on the calling thread and reads its operands in place. The code keeps a tile of sums in registers,
// broadcasts elements of A, and loads B as vectors along its rows. It sweeps all rows over one *panel* of B's
// columns, then takes the next panel: so give it a panel that stays in cache, and rows that do too if there
// are several panels. Sizes and strides are arguments, so a new shape seldom generates code.
//
// B has one of three layouts. Its `group` is how many steps of depth lie together:
//   plain       group 1: rows of elements.
//   grouped     rows of 32-bit words, each with 2 (bf16, f16), 4 (s8, u8) or 8 (s4, u4) steps of depth, which
//               is padded with zeros to whole words. This is the layout that dot-product instructions need.
//   transposed  each column is contiguous, as each row of A must then be. The code takes vectors along the
//               depth instead, which suits few rows or few columns and a long depth.
// Integers times integers are summed exactly in s32; everything else is converted in registers, and summed
// in f32. With a grouped B of bf16 or bytes, the sums may be kept in AMX's matrix registers instead.
#pragma once

#include <plugdnn/plugin.h>

#include "epilogue/steps.hpp"
#include "vector/code.hpp"

namespace plugdnn::jit {

enum class BLayout : uint8_t { plain, grouped, transposed };

// Stands for 16-bit integers, for which oneDNN has no type, where only their size matters.
inline constexpr DataType widened_byte = dnnl_f16;

// The layout in which B of this type is multiplied fastest by A of that type.
BLayout best_b_layout(DataType a_type, DataType b_type);
inline int depth_group(DataType b_type, BLayout layout) {
    return layout == BLayout::grouped ? 32 / bit_width(b_type) : 1;
}
// The panel width, in whole vectors, that serves `columns` best.
int best_panel_width(Isa isa, Dim columns);

// Scales or zero points of B, whose value is (b - zero point) * scale. Each member of the batch is a *group*
// of depth, within which they stay the same.
struct GroupQuantization {
    DataType type = dnnl_data_type_undef; // undef: there are none
    bool per_column = true;

    explicit operator bool() const { return type != dnnl_data_type_undef; }
};

enum class Multiplying : uint8_t {
    as_types_imply,
    // A is bf16, and B is turned into pairs of it. That needs `bf16_dots` or AMX, and rounds a B of f32.
    in_bf16,
    // Bytes by grouped bytes or nibbles, with VNNI. Each group's exact sums are scaled and added in f32.
    in_integer_groups,
};

// How the sums are kept. Each form excludes the others.
enum class BrgemmForm : uint8_t {
    vectors,
    // With room for a row of ones, which finds the share of A's zero point in the same pass as the product.
    // That pays if a call has one tile, and is the only way for a transposed B.
    with_spare_row,
    // The first tile of each panel leaves B in `b_copy`, contiguous and decoded, for the others to read.
    copying_b,
    copying_scaled_b, // Otherwise B's scales are applied to each group's sums, which rounds no weight.
    // Only where suits_amx() and Machine::claim_amx(), with an AmxScope around the calls. Any rows make a
    // tile. With Multiplying::in_bf16, each panel is first scaled into `b_copy`, and the members of a batch
    // must follow each other in A.
    amx,
    amx_with_gaps, // The rows come in lines; see `line_rows`.
};

// What the code fetches while it multiplies.
enum class Fetch : uint8_t {
    nothing,
    next_panel, // of a B that is not in cache; see fetch_next_panel()
    lookahead,  // whatever the call's Lookahead names; not for a transposed B
    // B passes by rows of A that stay in the first cache. Vectors then fetch a contiguous B ahead, even a
    // transposed one. It is the only kind that AMX heeds.
    stream,
};

struct BrgemmTile {
    static constexpr int run_time = -1, contiguous = 0;

    DataType a_type = dnnl_f32, b_type = dnnl_f32, d_type = dnnl_f32;
    BLayout b_layout = BLayout::plain;
    int columns = 0; // of a panel
    int rows = 0;    // at most; 0 for as many as the registers hold

    // Strides in bytes. One that is the same for every shape saves registers if it is given here.
    int a_row_stride = run_time;
    int a_step = contiguous; // from one group of depth to the next; a group's elements are contiguous
    int b_stride = run_time; // from one group of depth to the next, or between transposed columns
    int b_vector_stride = contiguous; // from one vector of a panel's row to the next
    // If not zero, D's columns lie in blocks of one vector or two, which divide a panel. The block that
    // starts at a column is `d_column_stride` times that column from the first.
    int d_block = 0;

    int depth_remainder = 0;   // depth % step_depth()
    bool batched = false;      // otherwise there is one product, without offsets
    bool b_padded = false;     // whether a last, partial vector of B may be read whole
    bool a_widened = false;    // whether a Packer has widened A; only where wants_widened_a()
    bool a_zero_point = false; // for integer sums
    GroupQuantization b_scales, b_zero_points;
    // Whether integer sums have `a_sums`, by way of which B's zero points apply. They serve the whole depth.
    bool has_a_sums = false;
    bool a_may_be_infinite = false; // which would make NaN of a group that takes_a_groups()
    Multiplying multiplying = Multiplying::as_types_imply;
    BrgemmForm form = BrgemmForm::vectors;
    Fetch fetch = Fetch::nothing;
    uint8_t fetched_units = 0; // For a lookahead: the most cache lines in each turn of a loop.
    EpilogueSteps epilogue;

    // Each tile fetches this much of the next panel: cache lines of every row, or transposed columns.
    void fetch_next_panel(Dim units) {
        if (units > 0) fetch = Fetch::next_panel;
        fetched_units = static_cast<uint8_t>(units);
    }
    int prefetches() const { return fetch == Fetch::next_panel ? fetched_units : 0; }
    bool looks_ahead() const { return fetch == Fetch::lookahead; }
    bool streams_b() const { return fetch == Fetch::stream; }
    bool has_spare_row() const { return form == BrgemmForm::with_spare_row; }
    bool copies_b() const { return form == BrgemmForm::copying_b || scales_copy(); }
    bool scales_copy() const {
        return form == BrgemmForm::copying_scaled_b || (amx() && multiplying == Multiplying::in_bf16);
    }
    bool amx() const { return form >= BrgemmForm::amx; }
    bool has_gaps() const { return form == BrgemmForm::amx_with_gaps; }

    int group() const { return depth_group(b_type, b_layout); }
    // A *step* of the code takes one row of B, or two that make pairs.
    int step_rows() const { return multiplying == Multiplying::in_bf16 && group() == 1 ? 2 : 1; }
    int step_depth() const { return group() * step_rows(); }
    // The halves of a word of nibbles pair most cheaply, so a Packer must have put A in that order.
    bool has_interleaved_a() const { return multiplying == Multiplying::in_bf16 && group() == 8; }
    DataType a_storage() const { return a_widened ? widened_byte : a_type; }

    bool has_integer_groups() const { return multiplying == Multiplying::in_integer_groups; }
    // Whether each group's sums start from B's zero point times an AGroup's sum, so that B is spared it.
    bool takes_a_groups() const {
        return has_integer_groups() ||
               (b_zero_points && has_interleaved_a() && batched && !copies_b() && !a_may_be_infinite);
    }
    bool decodes_zero_points() const { return b_zero_points && !has_a_sums && !takes_a_groups(); }
    bool has_groups() const { return b_scales || decodes_zero_points() || takes_a_groups(); }
    bool scales_sums() const { return (b_scales && !scales_copy()) || takes_a_groups(); }
    DataType sum_type() const {
        return is_integer(a_type) && is_integer(b_type) && !has_groups() ? dnnl_s32 : dnnl_f32;
    }
    DataType product_type() const {
        return has_integer_groups() ? dnnl_s32 : sum_type();
    } // of one group's sums
};

inline constexpr int amx_tile_rows = 32, amx_panel_width = 32; // the latter is best, but not needed
bool suits_amx(Isa isa, const BrgemmTile& tile);
// How much of A's rows each step on AMX takes. Any rest is copied.
Dim amx_step_bytes(Dim depth_bytes);

// The most rows whose sums fit the registers.
int most_tile_rows(Isa isa, const BrgemmTile& tile);

// The size of `b_copy` for this much depth, which is that of all members together, each in whole groups.
Dim b_copy_bytes(Isa isa, const BrgemmTile& tile, Dim depth);

// Whether the code would widen the bytes of A again for every panel.
bool wants_widened_a(Isa isa, const BrgemmTile& tile);

// The highest pace of a Lookahead that the tile can keep up.
Dim fastest_lookahead(Isa isa, const BrgemmTile& tile);

struct BatchOffsets {
    Dim a, b; // in bytes
};

// Memory that the code fetches into the second-level cache little by little, over any number of calls.
struct Lookahead {
    static constexpr int steps = 4;
    static constexpr int fastest = 2 * cache_line; // unless the tile has more `fetched_units`

    const void* next;
    Dim pace; // in bytes for every `steps` steps of a tile
    // If it lies in runs: the address at which this one ends, and the bytes between them and from end to end.
    intptr_t run_end = INTPTR_MAX;
    Dim gap = 0, stride = 0;
};

// Group g has row g >> shift of B's scales or zero points.
struct GroupRows {
    Dim stride, shift;
};

// A group of one row of A, where takes_a_groups().
struct AGroup {
    int32_t sum; // of its elements, less their zero points, in the tile's product_type()
    float scale;
};

// Strides are in bytes. Those that the tile fixes are ignored.
struct BrgemmArguments {
    const void* a;
    const void* b;
    const void* c; // sums to start from, of the tile's sum_type(); or null. It may be D.
    void* d;
    Dim rows, columns, depth;
    Dim a_row_stride, a_step, b_stride, b_vector_stride, b_panel_stride, c_stride, d_stride;

    const BatchOffsets* batch;
    Dim batch_size; // may be zero, as the depth may

    Dim row, column; // of D's first element, as the epilogue counts them

    Dim a_zero_point;
    GroupRows b_scale_rows, b_zero_point_rows;
    Dim first_group, a_groups_stride; // the latter from group to group
    const int32_t* a_sums;            // of each row, less its zero points; null if there is no depth

    // With Fetch::next_panel: how far ahead in memory the B that comes next lies, if not `b_panel_stride`.
    Dim prefetch_distance;
    Dim d_column_stride;
    Lookahead* lookahead; // or null, to fetch nothing

    // With gaps: after every `line_rows`, the results of `a_gap` rows of A are dropped, and `d_gap`
    // rows of C, D and the epilogue are passed over. `rows` counts those of A.
    Dim line_rows, a_gap, d_gap;

    // Set by Brgemm for the generated code.
    const EpilogueOperands* operands;
    void* b_copy;
    const void *b_scales, *b_zero_points;
    const AGroup* a_groups;
    Dim row_tiles, panels, earlier_tiles;
    Dim amx_height, amx_pace;            // of half a tile; rows to finish in each step
    Dim amx_depth_bytes, amx_step_bytes; // of A
};

struct BQuantization {
    const void *scales, *zero_points; // of the first column, in group zero
    const AGroup* a_groups;           // what they need of A's first row, in the call's first group
};

// What the code reads only under some plans. Every call names each of them, so none is forgotten on a path
// that a cost model seldom takes.
struct BrgemmSupplies {
    Needed<const EpilogueOperands*> operands; // with an epilogue
    Needed<void*> b_copy;                     // where copies_b()
    Needed<BQuantization> b_quantization;     // with zero points of B, or where has_groups()
};

// All that code for known sizes needs. It starts as BrgemmArguments does.
struct BrgemmPointers {
    plugdnn_brgemm_call call;
    const EpilogueOperands* operands; // read only by an epilogue
};

class Brgemm {
public:
    static constexpr int tallest_tile = 16;

    Brgemm() = default;
    // For calls on whole panels, which may be followed by the `columns % tile.columns` that remain.
    Brgemm(Isa isa, const BrgemmTile& tile, Dim columns);

    // Generates the code for calls with this many rows. A call that was not prepared for still works, but
    // takes a lock to look for its code.
    void prepare(Dim rows);
    void prepare_for_any_rows();

    void operator()(BrgemmArguments arguments, const BrgemmSupplies& supplies) const {
        consume(arguments, supplies);
    }
    // The same without a copy, whose loads would wait for the call before to finish. It leaves `b`, `c`, `d`,
    // `columns` and `column` changed.
    void consume(BrgemmArguments& arguments, const BrgemmSupplies& supplies) const;

    // One piece of code that does a whole call, and so saves a few nanoseconds.
    struct Shortcut {
        Code<BrgemmArguments> code;

        void operator()(BrgemmArguments& arguments, const EpilogueOperands* operands) const {
            arguments.operands = operands;
            code(arguments);
        }
    };
    // Completes the arguments for one, which then serve with any pointers. Its code is empty if there is
    // none.
    Shortcut resolve(BrgemmArguments& arguments) const;

    // Code for calls with these sizes and strides alone. Not for quantized operands, `d_block` or AMX.
    Code<BrgemmPointers> specialize(const BrgemmArguments& sizes) const;

    const BrgemmTile& tile() const { return tile_; }

private:
    // The panels of one width.
    struct Strip {
        int columns = 0, most_rows = 0;
        std::array<Code<BrgemmArguments>, tallest_tile> by_rows;
    };

    Code<BrgemmArguments> generate(const Strip& strip, int rows) const;
    void run_tiles(const Strip& strip, int rows, const BrgemmArguments& arguments) const;
    void run_strip(const Strip& strip, BrgemmArguments& arguments) const;
    void skip_panels(BrgemmArguments& arguments, Dim panels) const;

    Isa isa_;
    BrgemmTile tile_;
    Strip whole_, last_;
};

// The same for a tile that needs no supplies. It refuses any other when it is made.
class BareBrgemm : public Brgemm {
public:
    BareBrgemm() = default;
    BareBrgemm(Isa isa, const BrgemmTile& tile, Dim columns);

    void operator()(BrgemmArguments arguments) const { consume(arguments); }
    void consume(BrgemmArguments& arguments) const { Brgemm::consume(arguments, {unused, unused, unused}); }
};

} // namespace plugdnn::jit
