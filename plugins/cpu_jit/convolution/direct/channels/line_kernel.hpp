// A product kernel that knows the taps along the width. A tile is a *segment* of a line, neighbouring pixels,
// by a panel of target channels; a call takes the same segment of several lines.
//
// Each source element is broadcast once for all the taps that use it, which frees narrow panels from their
// loads. Products with padding are left out of the code, so the ends of a line cost nothing apart.
#pragma once

#include "brgemm/arithmetic.hpp"
#include "convolution/stencil.hpp"

namespace plugdnn::jit {

struct LineSegment {
    int pixels, taps, stride, step;
    int first_real, real_end; // of the source positions, which count from the first pixel's first tap

    // Of the outputs `pixels` of an axis. Those positions are noted too that loads of `word` of them may
    // reach.
    static LineSegment of(const WindowAxis& axis, Range pixels, int word = 1);
    int positions() const { return (pixels - 1) * stride + (taps - 1) * step + 1; }
    WindowAxis real_axis() const { return {real_end - first_real, pixels, taps, stride, step, first_real}; }
    bool operator==(const LineSegment&) const = default;
};

// Each step of depth takes one 32-bit word of the source: an f32, or what one dot product takes. Strides are
// in bytes.
struct LineTile {
    LineSegment segment;
    Arithmetic arithmetic;
    DataType b_type, d_type;
    bool a_zero_point;
    int flip_offset; // as in brgemm/arithmetic.hpp; neither is for a folded line
    int columns, d_block;
    // In a folded line a position is one element, and a tap is a word of them. The last may have fewer.
    int word = 1, last_word = 1;
    Dim pixel_stride, tap_stride; // of A and of B
    bool fetches_source;          // whether each line fetches the next, as planes need
    bool fetches_weights;
    EpilogueSteps epilogue;
};

// Cache lines that the code fetches one at each step of depth, over any number of calls. The list must be
// followed by as many spare entries as a call has depth.
struct FetchList {
    const std::byte* base;
    const Dim *next, *end;
};

// As BrgemmArguments. The rows of C, D and the epilogue are pixels, and `pitch` of D's make a line.
struct LineArguments {
    const std::byte *a, *b, *c;
    std::byte* d;
    Dim lines, depth;
    Dim a_step, b_step, a_line_stride;
    Dim c_stride, c_line_stride, d_stride, d_column_stride, pitch;
    const BatchOffsets* batch;
    Dim batch_size;
    const EpilogueOperands* operands;
    Dim row, column;
    FetchList* fetches;
    Dim a_zero_point;
};

void generate_line_product(const LineTile& tile);

// The most pixels whose sums fit the registers.
int longest_segment(Isa isa, int vectors);
// What one step of depth costs a segment, if B comes from the first-level cache or else from the second.
double line_step_cycles(Isa isa, const LineSegment& segment, int vectors, bool b_is_near);

// Takes f32 sums, rows of channels, through the epilogue to a plain target, whose rows are the channels.
struct PlainFinishTile {
    DataType type;
    int channels; // at most a vector of them
    EpilogueSteps epilogue;
};

struct PlainFinishArguments {
    const std::byte* sums; // which may be read up to a whole number of vectors along either axis
    std::byte* target;
    Dim pixels, sums_stride, target_stride;
    const EpilogueOperands* operands;
    Dim row;
};

void generate_plain_finish(const PlainFinishTile& tile);

} // namespace plugdnn::jit
