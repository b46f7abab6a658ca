#include "convolution/direct/channels/padded_box.hpp"

#include "plan/brgemm_price.hpp"

namespace plugdnn::jit {

PaddedPixel::PaddedPixel(const ChannelBlocking& blocking)
    : channels(round_up(blocking.stencil.source_channels, blocking.tile.group())),
      bytes(bytes_of(blocking.tile.a_type, channels)) {
    // Folded rows straddle cache lines, so they must save steps. And a tile's rows need this many of the
    // sets.
    constexpr double share_worth_folding = 0.85, typical_rows = 1024, typical_lines = 4;
    constexpr Dim fewest_sets = 32;
    const WindowAxis& width = blocking.stencil.window[pixel::width];
    const BrgemmPrice price({.lanes = 16}, blocking.tile);
    folds_width =
        !blocking.stencil.backward && width.step == 1 &&
        (bytes < cache_line || price(typical_rows, double(width.kernel * channels), typical_lines) <
                                   share_worth_folding * price(typical_rows, double(channels),
                                                               typical_lines * double(width.kernel)));
    if (folds_width) return;
    bytes = round_up(bytes, cache_line);
    if (sets_reached(bytes) < fewest_sets) bytes = spread_stride(bytes);
}

Dim PaddedPixel::box_bytes(const ChannelBlocking& blocking) const {
    Phase largest = blocking.stencil.largest_phase();
    largest[pixel::width].padding = 0; // so that lines share none
    const PerPixelAxis<Dim> box = blocking.largest_box();
    return PaddedBox(largest, box[pixel::height], {0, box[pixel::width]}, bytes)
        .copy_offset(largest[pixel::depth].kernel, 0);
}

PaddedBox::PaddedBox(const Phase& phase, Dim lines, Range outputs, Dim pixel_bytes)
    : heights(phase[pixel::height], lines, true) {
    const WindowAxis& width = phase[pixel::width];
    // With one tap, the pixels that the stride passes over are left out.
    const bool is_compact = width.kernel <= 1;
    const Dim stride = is_compact ? 1 : width.stride;
    const Dim length = (outputs.size() - 1) * stride + (is_compact ? 1 : width.reach());
    first_position = width.input_position(outputs.begin, 0);
    position_step = is_compact ? width.stride : 1;
    real =
        real_outputs({.in = width.in, .out = length, .stride = position_step, .padding = -first_position}, 0);
    // The padding after a line is also that before the next.
    const Dim shared = std::min({real.begin, length - real.end, length - outputs.size() * stride});
    pitch = ceil_div(length - std::max<Dim>(shared, 0), stride);
    row_bytes = stride * pixel_bytes;
    line_bytes = pitch * row_bytes;
    copy_bytes = round_up((heights.length - 1) * line_bytes + length * pixel_bytes, cache_line);
}

} // namespace plugdnn::jit
