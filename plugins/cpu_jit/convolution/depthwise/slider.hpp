// The loops around the sliding kernel, for one phase of a stencil.
#pragma once

#include "convolution/depthwise/shape.hpp"
#include "convolution/stencil.hpp"
#include "epilogue/epilogue.hpp"
#include "machine/machine.hpp"

namespace plugdnn::jit {

// The work has three axes. `places` are the rows of all images, or for plain data their blocks of rows.
// `channels` are planes, or blocks of vectors. `across` is what remains: the blocks or the vectors of a row.
namespace slide_axis {
enum : uint8_t { places, channels, across, count };
}
using SlideGrid = Grid<slide_axis::count>;
using SlideBox = std::array<Range, slide_axis::count>;

// The tensors as the kernel sees them: the data as volumes, and the weights in the axes of stencil_weights().
struct SlideLayouts {
    Tensor source, weights, target;
};

class Slider {
public:
    // `tile` says what to compute, and the geometry is filled in here. Empty
    // if the padding is so wide that too many blocks would need code of their own.
    static std::optional<Slider> plan(const Machine& machine, SlideTile tile, const Stencil& stencil,
                                      const Phase& phase, const SlideLayouts& layouts);
    void prepare();

    const SlideGrid& grid() const { return grid_; } // uncut
    int block_vectors() const { return tile_.vectors; }
    bool sums_bias() const { return tile_.bias_gradient; }
    // The planes, or single vectors of channels, in a range of the channels.
    Range units_of(Range channels) const;
    double cycles() const { return shape_.cycles * double(grid_[0].size * grid_[1].size * grid_[2].size); }
    // `buffers` has the start of each tensor. `epilogue` may be empty.
    void run(const Execution& execution, const Epilogue& epilogue, const SlideCursor& buffers,
             const SlideBox& box) const;

private:
    int sliding_axis() const { return tile_.along_rows ? pixel::height : pixel::width; }
    Dim block_lanes() const { return Dim{tile_.vectors} * machine_.lanes; }
    void settle_vectors(Dim extent, Dim plane_bytes);
    bool cut_into_segments();
    void find_strides(const Stencil& stencil, const SlideLayouts& layouts);
    void describe_loops(const Stencil& stencil, const SlideLayouts& layouts);
    SlideCursor output_step(int axis, Dim outputs) const;
    SlideCursor tap_step(int axis) const;
    static void choose_taps(SlideArguments& call, int loop, Range taps);
    void choose_blocks(SlideArguments& call, Range blocks) const;
    void choose_vectors(SlideArguments& call, Range vectors, Dim extent) const;
    void run_rows(SlideArguments& call, Range rows) const;
    void run_strips(SlideArguments& call, Range rows, Range blocks, Range vectors, Dim channels) const;

    Machine machine_;
    SlideTile tile_{}; // for a single row
    SlideShape shape_{};
    Phase phase_;
    Dim channels_ = 0;
    Dim run_ = 0; // channels that are evenly spaced: a block, a group, or all
    // To the next element of each tensor, in bytes.
    PerPixelAxis<SlideCursor> pixel_strides_{};
    SlideCursor run_step_{};
    SlideGrid grid_{};
    std::array<Dim, SlideTile::most_segments + 1> segment_starts_{}; // in blocks
    SlideArguments loops_{};                                         // from the first output and tap
    std::vector<uint32_t> masks_;
    Code<SlideArguments> code_, band_code_;
};

} // namespace plugdnn::jit
