// Winograd's transforms spread a NaN or an infinity over its whole tile, and turn an infinity into NaN.
// The outputs of such a tile are summed again from the definition.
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

    // Overwrites the sums of one output pixel, for the block's channels.
    void operator()(const PerPixelAxis<Dim>& output, std::span<float> sums) const;

private:
    void add_tap(Dim input_pixel, Dim tap, Dim first_depth, std::span<float> sums) const;
};

} // namespace plugdnn::jit
