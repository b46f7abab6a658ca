// Winograd's opaque weights, and the reorders to and from them.
//
// The target channels are cut into blocks of whole panels. A block holds, for each point of the tile, the
// matrix that the product kernel multiplies there, so one stencil reads memory from start to end. After the
// last block comes a *packed* copy of the untransformed weights, in the same order with taps for points. It
// is where the transform starts from, it serves direct sums, and it makes the way back exact.
#pragma once

#include <plugdnn/sdk/parallel.hpp>
#include <plugdnn/sdk/planner.hpp>

#include "convolution/winograd/transform.hpp"
#include "machine/machine.hpp"
#include "plan/caches.hpp"

namespace plugdnn::jit {

struct WinogradWeights {
    Tensor shape{}; // the user's weights
    int spatial_rank = 2;
    bool backward = false; // The targets are the input channels, and the taps are mirrored.
    WinogradTile tile{};
    int panel = 0, block = 0; // in channels

    static std::optional<WinogradWeights> of(const Tensor& opaque);
    Tensor opaque() const;
    Tensor packed() const;

    Dim groups() const { return shape.rank > spatial_rank + 2 ? shape.dims[0] : 1; }
    Dim target_channels() const { return shape.dims[target_axis()]; }
    // The source channels for each tap along the depth of a volume: those are summed, not transformed.
    Dim depth() const {
        return shape.dims[source_axis()] * (spatial_rank == 3 ? shape.dims[shape.rank - 3] : 1);
    }
    Dim blocks_of_group() const { return ceil_div(target_channels(), block); }
    Dim point_stride(Dim depth) const { return spread_stride(bytes_of(dnnl_f32, depth * block)); }
    Dim block_bytes(Dim depth) const { return tile.points() * point_stride(depth); }
    Dim transformed_bytes() const { return groups() * blocks_of_group() * block_bytes(depth()); }

private:
    int target_axis() const { return shape.rank - spatial_rank - 2 + backward; }
    int source_axis() const { return shape.rank - spatial_rank - 1 - backward; }
};

class WeightsTransformer {
public:
    WeightsTransformer() = default;
    WeightsTransformer(const Machine& machine, const WinogradWeights& weights);

    // Transforms a part of the depth of one packed block, into a block that is `room` deep.
    void operator()(const std::byte* packed, Dim block, Range part, void* transformed, Dim room) const;

private:
    WinogradWeights weights_;
    int lanes_ = 0;
    Code<TransformArguments> code_;
};

} // namespace plugdnn::jit
