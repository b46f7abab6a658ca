// The forward and backward-data passes as one computation: each target pixel gathers source pixels.
//
// Backward data is a forward pass with the kernel mirrored, once it is cut into phases: with a stride of s,
// target positions that are equal modulo s use the same taps, on consecutive source pixels. So no
// multiplication is spent on the zeros that a stride would insert. Nor need any be spent on padding: an axis
// is cut into spans, within which the same taps fall on real pixels.
//
// Phases and spans are computed as they are needed, so a plan holds nothing that grows with its problem.
#pragma once

#include <plugdnn/sdk/lowering/convolution.hpp>
#include <plugdnn/sdk/parallel.hpp>
#include <utility>

#include "plan/partition.hpp"

namespace plugdnn::jit {

// The batch is one more axis of pixels, along which the kernel has one tap.
namespace pixel {
enum : uint8_t { image, depth, height, width, axes };
}
template <class Value>
using PerPixelAxis = std::array<Value, pixel::axes>;
using PixelBox = PerPixelAxis<Range>;

inline Dim pixels_in(const PixelBox& box) {
    return box[0].size() * box[1].size() * box[2].size() * box[3].size();
}

constexpr Range overlap(Range a, Range b) {
    const Dim begin = std::max(a.begin, b.begin);
    return {begin, std::max(begin, std::min(a.end, b.end))};
}

// Outputs and taps of one axis, every pair of which falls on a real pixel.
struct Span {
    Range outputs, taps;
};

// The taps of `output`, and the outputs of `tap`, that fall on real pixels. Either may be empty.
Range real_taps(const WindowAxis& axis, Dim output);
Range real_outputs(const WindowAxis& axis, Dim tap);
inline bool meets_padding(const WindowAxis& axis) {
    return axis.padding > 0 || axis.input_position(axis.out - 1, axis.kernel - 1) >= axis.in;
}
// The longest span that starts at `outputs.begin`, stays within `outputs` and has all of their real taps.
Span first_span(const WindowAxis& axis, Range outputs);

// Calls `visit(span)` for the spans that make up `outputs`.
template <class Visit>
void for_each_span(const WindowAxis& axis, Range outputs, const Visit& visit) {
    while (outputs.size() > 0) {
        const Span span = first_span(axis, outputs);
        visit(span);
        outputs.begin = span.outputs.end;
    }
}

// One phase of one axis: a forward window over some of the target's positions and some of the kernel's.
struct PhaseAxis : WindowAxis {
    Dim first_target = 0, target_step = 1;
    Dim first_tap = 0, tap_step = 1;

    Dim target_position(Dim output) const { return first_target + output * target_step; }
    Dim kernel_position(Dim tap) const { return first_tap + tap * tap_step; }
};
using Phase = PerPixelAxis<PhaseAxis>;

// A weight gradient has the stencil of its convolution's forward pass.
struct Stencil {
    explicit Stencil(const Convolution& convolution);

    int source, weights, target; // arguments
    Dim groups;
    Dim source_channels, target_channels; // of one group
    PerPixelAxis<WindowAxis> window;
    bool backward;
    int joined_from = pixel::width; // The axes from this one on have become the width.

    // Makes one axis of the inner axes, from `first` at most, along which a target pixel is a source pixel.
    void join_pointwise_axes(int first);

    Dim source_size(int axis) const { return backward ? window[axis].out : window[axis].in; }
    Dim target_size(int axis) const { return backward ? window[axis].in : window[axis].out; }
    Dim source_pixels() const { return product(&Stencil::source_size); }
    Dim target_pixels() const { return product(&Stencil::target_size); }
    Dim source_elements() const { return groups * source_channels * source_pixels(); }
    Dim target_elements() const { return groups * target_channels * target_pixels(); }
    Dim taps_along(int axis) const { return window[axis].kernel; }
    Dim taps() const { return product(&Stencil::taps_along); }

    Dim phases_along(int axis) const { return backward ? std::min(window[axis].stride, window[axis].in) : 1; }
    Dim phases() const { return product(&Stencil::phases_along); }
    Phase phase(Dim index) const;
    // A phase that has as many outputs and as many taps along each axis as any has.
    Phase largest_phase() const;
    // Whether a tap may fall outside the source.
    bool meets_padding() const;

private:
    Dim product(Dim (Stencil::*size)(int) const) const {
        return (this->*size)(0) * (this->*size)(1) * (this->*size)(2) * (this->*size)(3);
    }
};

// Strides of dense pixels, given that of the width.
PerPixelAxis<Dim> source_strides(const Stencil& stencil, Dim along_width);
PerPixelAxis<Dim> target_strides(const Stencil& stencil, Dim along_width);
PerPixelAxis<Dim> tap_strides(const Stencil& stencil, Dim along_width);

// The user's weights as group, target channel, source channel, depth, height and width; and back.
Tensor stencil_weights(const Convolution& convolution, const Tensor& weights);
Tensor user_weights(const Convolution& convolution, const Tensor& weights);

// Weights in those axes as panels of target channels, each a matrix of taps and source channels by target
// channels. `depth_group` source channels lie together. With a `depth_block`, a panel is several such
// matrices.
Tensor in_panels(const Tensor& weights, int panel_width, int depth_group, Dim depth_block = 0);

// The index of a pixel in a tensor of this rank.
Index index_of(int rank, Dim channel, const PerPixelAxis<Dim>& position);

} // namespace plugdnn::jit
