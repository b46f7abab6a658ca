// Copies of a plain source's planes in which every tap finds its pixels side by side, with zeros for the
// padding. A pixel becomes an f32, or a word with the bf16 of two neighbouring channels.
//
// Along an axis, taps that are a whole number of strides apart can share a copy, and read it from different
// starts. Or each tap has a copy of its own, exactly as long as the outputs: along the width, that makes a
// whole plane of outputs one run of memory.
#pragma once

#include "convolution/stencil.hpp"
#include "machine/machine.hpp"
#include "vector/code.hpp"

namespace plugdnn::jit {

struct AxisCopies {
    Dim count = 1, shift = 0, length = 0;

    AxisCopies() = default;
    // Shares copies if that is allowed and makes them smaller.
    AxisCopies(const WindowAxis& axis, Dim outputs, bool may_share);

    Dim copy_of(Dim tap) const { return tap - turn_of(tap) * count; }
    Dim start_of(Dim tap) const { return turn_of(tap) * shift; }

private:
    Dim turn_of(Dim tap) const { return tap < count ? 0 : count == 1 ? tap : tap / count; }
};

// The real part of the copy for `tap` that starts at output `first`.
Range real_part(WindowAxis axis, Dim tap, Dim first, Dim length);

// The buffer holds copies by depth, height and width, each with a plane for every channel. Strides are in
// bytes.
struct PlaneLayout {
    AxisCopies heights, widths;
    Dim row_stride = 0, channel_stride = 0, copy_stride = 0, bytes = 0;

    PlaneLayout() = default;
    // With `flat`, the rows of outputs follow each other without a gap.
    PlaneLayout(const Phase& phase, Dim channels, Dim rows, Dim columns, bool flat);

    Dim copy_offset(Dim depth, Dim height, Dim width) const {
        return ((depth * heights.count + height) * widths.count + width) * copy_stride;
    }
    // Where a tap finds the first output's pixel.
    Dim tap_offset(Dim depth, Dim height, Dim width) const {
        return copy_offset(depth, heights.copy_of(height), widths.copy_of(width)) +
               heights.start_of(height) * row_stride + bytes_of(dnnl_f32, widths.start_of(width));
    }
};

struct PlaneCopyArguments {
    const std::byte* from;
    std::byte* to;
    Dim channels, rows, columns; // that are real
    Dim from_pair_stride, from_channel_stride, from_row_stride, from_column_stride;
    Dim to_channel_stride, to_row_stride;
    Dim first_real; // the offset within a plane
};

class PlaneCopier {
public:
    PlaneCopier() = default;
    // `paired` channels, one or two, make a plane.
    PlaneCopier(const Machine& machine, DataType type, const Stencil& stencil, const PlaneLayout& layout,
                int paired);

    // Fills the buffer for the outputs from `first` on. `source` is the first channel of a group in an image.
    void operator()(const std::byte* source, const Phase& phase, const PerPixelAxis<Dim>& first,
                    std::byte* buffer) const;

private:
    PlaneLayout layout_;
    PerPixelAxis<Dim> strides_{};
    Dim planes_ = 0, plane_stride_ = 0;
    Code<PlaneCopyArguments> code_;
};

} // namespace plugdnn::jit
