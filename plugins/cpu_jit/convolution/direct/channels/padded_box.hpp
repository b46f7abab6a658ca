// A copy of the source that one plane of a box reads, with its padding filled in, in which every tap finds
// the box's pixels evenly spaced: a line of them, then a gap, then the next line.
//
// Lines that are a whole number of strides apart share a copy, as in planes.hpp. There is a set of copies for
// each tap along the depth.
#pragma once

#include "convolution/direct/channels/by_channels.hpp"
#include "convolution/direct/planes.hpp"

namespace plugdnn::jit {

// How a pixel lies in the copy.
struct PaddedPixel {
    explicit PaddedPixel(const ChannelBlocking& blocking);
    Dim box_bytes(const ChannelBlocking& blocking) const; // of the largest

    Dim channels;
    bool folds_width = false; // whether the taps along the width are one run of depth
    Dim bytes;
};

struct PaddedBox {
    // `pixel_bytes` is the room for a pixel's channels.
    PaddedBox(const Phase& phase, Dim lines, Range outputs, Dim pixel_bytes);

    Dim copy_offset(Dim depth, Dim copy) const { return (depth * heights.count + copy) * copy_bytes; }
    // The rows of a product that takes all lines in one run, gaps included.
    Dim rows(Dim lines, Dim width) const { return (lines - 1) * pitch + width; }

    AxisCopies heights;
    // The source positions of a line, and which of them are real.
    Dim first_position, position_step;
    Range real;
    Dim pitch;                             // in rows
    Dim row_bytes, line_bytes, copy_bytes; // the first from one output to the next
};

} // namespace plugdnn::jit
