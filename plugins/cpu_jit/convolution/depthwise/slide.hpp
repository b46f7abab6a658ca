// The kernel of a depthwise convolution: a filter that slides along one axis, over whole vectors.
//
// It keeps a *block* of neighbouring outputs in registers. Each input that it loads then serves every tap
// along the sliding axis. The taps along the other axes are *lines*, which are plain loops. The lanes of a
// vector are one of two things:
//   channels  for channels-last and blocked data. The filter slides along the width. A block may be several
//             vectors deep, which spreads its loads over the sets of the cache, and a *band* of several rows
//             high, which share their inputs.
//   a row     for plain data. The filter slides down the height, weights are broadcast, and masks keep each
//             line within the row.
// The weight gradient is the same loop with the roles turned round: a block holds the output's gradient, and
// each tap sums into a vector in memory.
#pragma once

#include "epilogue/steps.hpp"
#include "machine/machine.hpp"
#include "vector/code.hpp"

namespace plugdnn::jit {

// What the loops move along: addresses, and the place in the destination that the epilogue is at.
namespace cursor {
enum : uint8_t { source, weights, target, bias, masks, zero_points, row, column, count };
}
using SlideCursor = std::array<Dim, cursor::count>;

struct SlideLoop {
    Dim count;
    SlideCursor step;
};

// Consecutive blocks that have the same code. No work is spent on padding: inputs are counted from the one
// under the first tap of the first output, and only those from `first_input` to `end_input` are real.
struct SlideSegment {
    int outputs, first_input, end_input;
    bool operator==(const SlideSegment&) const = default;
};

// Rows of outputs whose lines are all real, and are unrolled. By default there is one row and one line.
struct SlideBand {
    int rows = 1, taps = 1, stride = 1;

    int lines() const { return (rows - 1) * stride + taps; }
    // The most rows that use the same lines.
    int sharing_rows() const { return std::min(rows, int(ceil_div(taps, stride))); }
};

struct SlideTile {
    static constexpr int most_segments = 12;
    enum class ZeroPoints : uint8_t { none, common, per_channel };

    DataType source_type, weights_type, target_type;
    bool along_rows, gradient, bias_gradient;
    ZeroPoints zero_points;
    int taps, stride, step; // along the sliding axis
    int lane_stride;        // in the source: 1, or 2 along a row
    bool meets_padding;     // along a row
    int copies;             // of each source channel among the lanes: the channel multiplier
    int held_taps;          // that are in registers at once
    int line_loops;
    int vectors; // of a block
    SlideBand band;
    // Strides within a block. Holding them in registers would cost a tenth of a small filter's time.
    Dim input_bytes, output_bytes;
    Dim tap_bytes, line_bytes, vector_bytes; // of the weights
    bool has_whole_vectors;
    bool has_one_vector_block; // so that no loop runs over vectors
    int tail;                  // the lanes of the last block, if they are fewer
    int segment_count;
    std::array<SlideSegment, most_segments> segments;
    EpilogueSteps epilogue;

    // The outputs along the sliding axis that fit the registers.
    int most_outputs(const Machine& machine) const;
};

// Loops nest in the order in which they are listed. A line of a row has 32 bits at its `masks`, one for each
// element from its `source` on.
struct SlideArguments {
    SlideCursor start;
    SlideLoop rows; // whole rows of outputs, or planes
    std::array<Dim, SlideTile::most_segments> blocks;
    SlideCursor block_step;
    SlideLoop vectors;
    Dim with_tail;
    std::array<SlideLoop, 3> lines;        // the innermost first
    Dim pixel_step;                        // to the next output of a block, as the epilogue counts
    SlideCursor band_step;                 // to the next row of a band
    std::array<Dim, 2> prefetch_distances; // in the source and the target, from the start of a plane
    const EpilogueOperands* operands;
};

void generate_slide(const SlideTile& tile);

} // namespace plugdnn::jit
