#include "convolution/direct/padded_box.hpp"

#include "machine/machine.hpp"

namespace plugdnn::jit {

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
