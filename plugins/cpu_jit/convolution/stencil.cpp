#include "convolution/stencil.hpp"

namespace plugdnn::jit {
namespace {

// How many of 0, step, 2 * step, ... lie below `limit`.
Dim steps_below(Dim limit, Dim step) { return limit <= 0 ? 0 : step == 1 ? limit : (limit - 1) / step + 1; }

// The i below `count` for which first + i * step is a position of the input.
Range within_input(const WindowAxis& axis, Dim first, Dim step, Dim count) {
    return {std::min(steps_below(-first, step), count), std::min(steps_below(axis.in - first, step), count)};
}

// The target positions that leave `remainder` when divided by the stride.
PhaseAxis backward_phase(const WindowAxis& axis, Dim remainder) {
    const Dim common = std::gcd(axis.stride, axis.step), period = axis.stride / common;
    PhaseAxis phase{{.in = axis.out,
                     .out = steps_below(axis.in - remainder, axis.stride),
                     .kernel = 0,
                     .step = axis.step / common},
                    remainder,
                    axis.stride};
    // The last tap that meets them comes first, so that source positions rise from tap to tap.
    for (Dim tap = axis.kernel - 1; tap >= std::max<Dim>(axis.kernel - period, 0); --tap) {
        const Dim distance = tap * axis.step - axis.padding - remainder;
        if (distance % axis.stride != 0) continue;
        phase.kernel = tap / period + 1;
        phase.padding = distance / axis.stride;
        phase.first_tap = tap;
        phase.tap_step = -period;
        break;
    }
    return phase;
}

PerPixelAxis<Dim> dense_strides(const Stencil& stencil, Dim (Stencil::*size)(int) const, Dim stride) {
    PerPixelAxis<Dim> strides{};
    for (int axis = pixel::width; axis >= 0; --axis) {
        strides[axis] = stride;
        stride *= (stencil.*size)(axis);
    }
    return strides;
}

} // namespace

Range real_taps(const WindowAxis& axis, Dim output) {
    return within_input(axis, axis.input_position(output, 0), axis.step, axis.kernel);
}

Range real_outputs(const WindowAxis& axis, Dim tap) {
    return within_input(axis, axis.input_position(0, tap), axis.stride, axis.out);
}

Span first_span(const WindowAxis& axis, Range outputs) {
    const Range taps = real_taps(axis, outputs.begin);
    // It ends where the tap before enters the input, or where the last tap leaves it.
    if (taps.begin > 0) outputs.end = std::min(outputs.end, real_outputs(axis, taps.begin - 1).begin);
    if (taps.size() > 0) outputs.end = std::min(outputs.end, real_outputs(axis, taps.end - 1).end);
    return {outputs, taps};
}

Stencil::Stencil(const Convolution& convolution)
    : source(convolution.input),
      weights(convolution.weights),
      target(convolution.output),
      groups(convolution.groups),
      source_channels(convolution.in_channels),
      target_channels(convolution.out_channels),
      window{WindowAxis{convolution.batch, convolution.batch}, convolution.window[0], convolution.window[1],
             convolution.window[2]},
      backward(convolution.pass == Convolution::Pass::backward_data) {
    if (!backward) return;
    std::swap(source, target);
    std::swap(source_channels, target_channels);
}

void Stencil::join_pointwise_axes(int first) {
    const auto is_pointwise = [](const WindowAxis& axis) {
        return axis.kernel == 1 && axis.padding == 0 && axis.in == axis.out &&
               (axis.stride == 1 || axis.in == 1);
    };
    WindowAxis& width = window[pixel::width];
    while (joined_from > first && is_pointwise(width) && is_pointwise(window[joined_from - 1])) {
        const Dim size = width.in * std::exchange(window[--joined_from], {}).in;
        width = {size, size};
    }
}

Phase Stencil::phase(Dim index) const {
    Phase phase;
    for (int axis = pixel::width; axis >= 0; --axis) {
        const WindowAxis& along = window[axis];
        if (!backward ||
            (along.stride == 1 && along.kernel == 1 && along.padding == 0 && along.in == along.out)) {
            phase[axis] = {along};
        } else {
            phase[axis] = backward_phase(along, index % phases_along(axis));
            index /= phases_along(axis);
        }
    }
    return phase;
}

Phase Stencil::largest_phase() const {
    Phase phase;
    for (int axis = 0; axis < pixel::axes; ++axis) {
        const WindowAxis& along = window[axis];
        phase[axis] = {along};
        if (!backward) continue;
        const Dim under_last_tap = (along.reach() - 1 - along.padding) % along.stride;
        phase[axis] = backward_phase(along, under_last_tap + (under_last_tap < 0 ? along.stride : 0));
        phase[axis].out = steps_below(along.in, along.stride);
    }
    return phase;
}

bool Stencil::meets_padding() const {
    // A backward pass meets it wherever the forward pass's windows overlap, or leave some of the input out.
    return std::ranges::any_of(window, [&](const WindowAxis& axis) {
        return backward ? axis.in != axis.out * axis.stride || axis.padding != 0 || axis.reach() > axis.stride
                        : jit::meets_padding(axis);
    });
}

PerPixelAxis<Dim> source_strides(const Stencil& stencil, Dim along_width) {
    return dense_strides(stencil, &Stencil::source_size, along_width);
}

PerPixelAxis<Dim> target_strides(const Stencil& stencil, Dim along_width) {
    return dense_strides(stencil, &Stencil::target_size, along_width);
}

PerPixelAxis<Dim> tap_strides(const Stencil& stencil, Dim along_width) {
    return dense_strides(stencil, &Stencil::taps_along, along_width);
}

Tensor stencil_weights(const Convolution& convolution, const Tensor& weights) {
    const Tensor canonical = convolution.canonical_weights(weights);
    return convolution.pass == Convolution::Pass::backward_data ? swap_axes(canonical, 1, 2) : canonical;
}

Tensor user_weights(const Convolution& convolution, const Tensor& weights) {
    const bool backward = convolution.pass == Convolution::Pass::backward_data;
    return convolution.user_weights(backward ? swap_axes(weights, 1, 2) : weights);
}

Tensor in_panels(const Tensor& weights, int panel_width, int depth_group, Dim depth_block) {
    const std::array<Block, 3> blocks{{{2, depth_block / depth_group}, {1, panel_width}, {2, depth_group}}};
    const auto used = std::span(blocks).first(depth_group > 1 ? 3 : 2);
    if (depth_block > 0 && depth_block < weights.dims[2]) return with_order(weights, row_major_order(), used);
    return with_order(weights, {0, 1, 3, 4, 5, 2}, used.subspan(1));
}

Index index_of(int rank, Dim channel, const PerPixelAxis<Dim>& position) {
    Index index{position[pixel::image], channel};
    std::copy(position.end() - (rank - 2), position.end(), index.begin() + 2);
    return index;
}

} // namespace plugdnn::jit
