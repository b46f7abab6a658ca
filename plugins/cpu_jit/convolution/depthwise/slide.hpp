// The kernel of a depthwise convolution: a filter that slides along one axis, over whole vectors.
//
// It keeps a *block* of neighbouring outputs in registers. Each input that it loads then serves every tap
// along the sliding axis. The taps along the other axes are *lines*, which are plain loops. The lanes of a
// vector are one of two things:
//   channels  for channels-last and blocked data. The filter slides along the width.
//   a row     for plain data. The filter slides down the height, weights are broadcast, and masks keep each
//             line within the row.
// The weight gradient is the same loop with the roles turned round: a block holds the output's gradient, and
// each tap sums into a vector in memory.
#pragma once

#include "epilogue/steps.hpp"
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

struct SlideTile {
    static constexpr int most_segments = 12;
    enum class ZeroPoints : uint8_t { none, common, per_channel };

    DataType source_type, weights_type, target_type;
    bool along_rows, gradient, bias_gradient;
    ZeroPoints zero_points;
    int taps, stride, step; // along the sliding axis
    int lane_stride;        // in the source: 1, or 2 along a row
    int copies;             // of each source channel among the lanes: the channel multiplier
    int line_loops;
    bool has_whole_vectors;
    int tail;
    int segment_count;
    std::array<SlideSegment, most_segments> segments;
    EpilogueSteps epilogue;

    // The taps that are in registers at once, and the outputs that then fit.
    int held_taps() const { return taps == 0 ? 0 : int(ceil_div(taps, ceil_div(taps, 7))); }
    int most_outputs(Target target) const;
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
    SlideCursor slide;                     // to the next input, tap and output along the sliding axis
    std::array<Dim, 2> prefetch_distances; // in the source and the target, from the start of a plane
    const EpilogueOperands* operands;
};

void generate_slide(const SlideTile& tile);

} // namespace plugdnn::jit
