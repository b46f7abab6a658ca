// Which tile a Winograd convolution uses, and how its work is cut.
//
// A larger tile saves more products, but wastes more at the edges of a small image, and its weights are
// larger: with few tiles to share them, reading them is all that takes time. A task is a band of tiles and
// some blocks of target channels. It transforms its own input, so tasks share nothing and wait for nothing.
#pragma once

#include "convolution/stencil.hpp"
#include "convolution/winograd/weights.hpp"
#include "machine/machine.hpp"

namespace plugdnn::jit {

// With strides of one, a stencil has one phase.
struct WinogradShape : Stencil {
    explicit WinogradShape(const Convolution& convolution) : Stencil(convolution), axes(phase(0)) {}

    Phase axes;

    Dim depth() const { return axes[pixel::depth].kernel * source_channels; }
    Dim tiles_along(int axis, const WinogradTile& tile) const {
        return ceil_div(axes[pixel::height + axis].out, tile[axis].outputs);
    }
    Dim tiles(const WinogradTile& tile) const {
        return axes[pixel::image].out * axes[pixel::depth].out * tiles_along(0, tile) * tiles_along(1, tile);
    }
};

struct WinogradBlocking {
    // Weights that are transformed during the call are so this deep at a time.
    static constexpr Dim transformed_depth = 64;

    WinogradWeights weights;
    bool transforms_weights = false;
    Grid<3> tasks{}; // of groups, of their blocks of channels, and of tiles
    int workers = 1;
    double cycles = 0;
    bool fetches_weights = false;
};

// `weights` may be `any`, blocked or in Winograd's layout. Empty if a tile would not fit scratch memory.
std::optional<WinogradBlocking> choose_winograd_blocking(const Machine& machine, const WinogradShape& shape,
                                                         const Tensor& weights, int spatial_rank);

} // namespace plugdnn::jit
