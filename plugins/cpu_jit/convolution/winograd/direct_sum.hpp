// Finds the outputs that Winograd's rounding has spoiled, and sums them again from the definition.
//
// All outputs of a tile are differences of the same products, so each is off by up to 1e-6 of the size of
// those. An outlier in the data or the weights thus reaches outputs that never read it, and so does a NaN or
// an infinity. Such outputs are far smaller than the products, in most of their pixel's channels. An ordinary
// sum that happens to cancel is alone in its pixel, and is left as it is.
//
// The test compares a tile only with itself, so it holds at any scale and costs nothing on data whose
// magnitude varies from place to place or from channel to channel.
#pragma once

#include "brgemm/brgemm.hpp"
#include "convolution/winograd/blocking.hpp"

namespace plugdnn::jit {

// One tile's outputs, for one block of channels.
struct TileSums {
    std::byte* sums;
    Dim row_stride, pixel_stride;
    Dim rows, columns, channels;
    const std::byte* sizes; // of each channel's products, as the output transform leaves them
    Dim* doubts;            // Set by the screening code.
};

class DirectSum {
public:
    // It keeps references.
    DirectSum(const WinogradShape& shape, const WinogradWeights& weights, DataType source_type)
        : shape_(shape), weights_(weights), source_type_(source_type) {}
    void prepare(Isa isa);

    Dim batch_bytes() const { return shape_.taps() * Dim{sizeof(BatchOffsets)}; }
    // A pixel's channels, all zero.
    const std::byte* zeros() const { return zeros_.data(); }

    struct Inputs {
        const std::byte* source; // channels-last, at the group's first channel
        const std::byte* packed; // the block's untransformed weights
        BatchOffsets* batch;     // scratch memory
    };
    // `corner` is the tile's first output.
    void mend(const Inputs& inputs, const PerPixelAxis<Dim>& corner, TileSums& tile) const;

private:
    void sum_span(const Inputs& inputs, const PerPixelAxis<Dim>& line, Span span, bool is_finite,
                  BrgemmArguments call) const;

    const WinogradShape& shape_;
    const WinogradWeights& weights_;
    const DataType source_type_;
    int lanes_ = 0;
    std::vector<std::byte> zeros_;
    Code<TileSums> screen_;
    BareBrgemm product_;
};

} // namespace plugdnn::jit
