// Winograd's transforms spread a NaN or an infinity over its whole tile, and turn an infinity into NaN. They
// also overflow before the definition does. Outputs that are not finite are therefore summed again from it.
#pragma once

#include "convolution/winograd/blocking.hpp"

namespace plugdnn::jit {

struct DirectSum {
    const WinogradShape& shape;
    const WinogradWeights& weights;
    DataType source_type;
    const std::byte* source; // channels-last
    const std::byte* packed; // the untransformed weights
    Dim group, block;

    // Mends the sums of one output pixel, for the block's channels.
    void operator()(const PerPixelAxis<Dim>& output, std::span<float> sums) const;

private:
    double sum_of(const PerPixelAxis<Dim>& output, Dim target) const;
    double tap_sum(Dim input_pixel, Dim tap, Dim first_depth, Dim target) const;
};

} // namespace plugdnn::jit
