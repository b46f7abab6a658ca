// What happens to a tile's scores between the products: the softmax, one block of keys at a time, and its
// gradient.
#pragma once

#include "attention/sight.hpp"

namespace plugdnn::jit::attention {

struct SoftmaxShape {
    int stride;        // between rows of scores, in bytes
    int rows_together; // which go through the code in lockstep
    DataType weights;  // the type that the next product takes
    // Whether the scale, the cap and the mask are applied to each score. Otherwise the scale is positive, and
    // goes into the exponential for nothing; the tile's `largest` is then in powers of two.
    bool adjusts = false;
    DataType mask = dnnl_data_type_undef;
    float soft_cap = 0;
    int sums_stride = 0, sums_vectors = 0; // of the weighted values
};

// The rows start at the key `begin`. All but `limit` are whole vectors from there.
struct SoftmaxArguments {
    Tile* tile;
    std::byte* scores;
    Dim begin, clear_begin, clear_end, end;
    Dim limit; // No key from here on counts, and its mask may not be there.
    float scale;

    std::byte* sums; // The weighted values of earlier blocks, or null.

    // The gradient's: those of the weights, laid out as the scores are, and each row's mean of them.
    std::byte* gradients;
    const float* means;
    std::byte* narrow_gradients; // Where a copy of the type `weights` goes, if that is not f32.
};

// For the keys `begin` to `limit`, in steps of `granule`.
SoftmaxArguments softmax_arguments(Tile& tile, Range keys, Dim granule, std::byte* scores, float scale);

// Replaces the scores with e^(score - largest) at the start of their rows, and brings the tile's `largest`
// and `total` and the sums up to date.
void generate_softmax(const SoftmaxShape& shape);

// Replaces the scores with e^(score - largest) * total, which are the weights, and the weights' gradients
// with those of the products, short of the scale.
void generate_softmax_gradient(const SoftmaxShape& shape);

} // namespace plugdnn::jit::attention
