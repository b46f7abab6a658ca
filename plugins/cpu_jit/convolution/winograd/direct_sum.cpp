#include "convolution/winograd/direct_sum.hpp"

#include <cmath>
#include <plugdnn/sdk/values.hpp>

namespace plugdnn::jit {

void DirectSum::operator()(const PerPixelAxis<Dim>& output, std::span<float> sums) const {
    for (Dim target = 0; target < std::ssize(sums); ++target)
        if (!std::isfinite(sums[target])) sums[target] = float(sum_of(output, target));
}

// Stopping at a NaN keeps a tensor that is full of them quick.
double DirectSum::sum_of(const PerPixelAxis<Dim>& output, Dim target) const {
    const auto& [images, deep, high, wide] = shape.axes;
    const auto& [image, z, y, x] = output;
    const Range planes = real_taps(deep, z), rows = real_taps(high, y), columns = real_taps(wide, x);
    double sum = 0;
    for (Dim plane = planes.begin; plane < planes.end; ++plane) {
        const Dim first_row = (image * deep.in + deep.input_position(z, plane)) * high.in;
        for (Dim row = rows.begin; row < rows.end; ++row) {
            for (Dim column = columns.begin; column < columns.end && !std::isnan(sum); ++column) {
                sum += tap_sum(
                    (first_row + high.input_position(y, row)) * wide.in + wide.input_position(x, column),
                    high.kernel_position(row) * wide.kernel + wide.kernel_position(column),
                    deep.kernel_position(plane) * shape.source_channels, target);
            }
        }
    }
    return sum;
}

double DirectSum::tap_sum(Dim input_pixel, Dim tap, Dim first_depth, Dim target) const {
    const Dim depth = weights.depth(), panel = weights.panel;
    const Dim matrix =
        ((group * weights.blocks_of_group() + block) * weights.tile.taps() + tap) * depth * weights.block;
    const Dim first_input = (input_pixel * shape.groups + group) * shape.source_channels;
    const Dim first_weight = matrix + (target / panel * depth + first_depth) * panel + target % panel;
    double sum = 0;
    for (Dim channel = 0; channel < shape.source_channels && !std::isnan(sum); ++channel)
        sum += load_value(source, source_type, first_input + channel) *
               load_value(packed, weights.shape.type, first_weight + channel * panel);
    return sum;
}

} // namespace plugdnn::jit
