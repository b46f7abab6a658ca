// The loops around the sliding kernel, for one phase of a sweep.
#pragma once

#include "convolution/depthwise/pieces.hpp"
#include "convolution/depthwise/shape.hpp"
#include "convolution/sweep.hpp"
#include "epilogue/epilogue.hpp"
#include "machine/machine.hpp"

namespace plugdnn::jit {

// The tensors as the kernel sees them: the data as volumes, and the weights in the axes of sweep_weights().
struct SlideLayouts {
    Tensor source, weights, target;
};

class Slider {
public:
    // `tile` says what to compute, and the geometry is filled in here, `vectors` too unless it is set. Empty
    // if the padding is so wide that too many blocks would need code of their own.
    static std::optional<Slider> plan(const Machine& machine, SlideTile tile, const Sweep& sweep,
                                      const Phase& phase, const SlideLayouts& layouts);
    void prepare();

    const SlideCuts& sizes() const { return sizes_; }
    int block_vectors() const { return tile_.vectors; }
    int band_rows() const { return shape_.band.rows; }
    // The planes, or single vectors of channels, of a piece.
    Range units_of(const SlidePiece& piece) const;
    double cycles() const { return shape_.cycles * double(volume(sizes_)); }
    // `buffers` has the start of each tensor. `epilogue` may be empty. `upwards` is a wish for the order of
    // rows.
    void run(const Execution& execution, const Epilogue& epilogue, const SlideCursor& buffers,
             const SlideBox& box, bool upwards = false) const;

private:
    int sliding_axis() const { return tile_.along_rows ? pixel::height : pixel::width; }
    Dim block_lanes() const { return Dim{tile_.vectors} * machine_.lanes; }
    void settle_vectors(Dim extent, Dim plane_bytes);
    bool cut_into_segments();
    void find_strides(const Sweep& sweep, const SlideLayouts& layouts);
    void describe_loops(const Sweep& sweep, const SlideLayouts& layouts);
    SlideCursor output_step(int axis, Dim outputs) const;
    SlideCursor tap_step(int axis) const;
    static void choose_taps(SlideArguments& call, int loop, Range taps);
    void choose_blocks(SlideArguments& call, Range blocks) const;
    void choose_vectors(SlideArguments& call, Range vectors, Dim extent) const;
    void run_rows(SlideArguments& call, Range rows, bool upwards) const;
    void run_strips(SlideArguments& call, Range rows, Range blocks, Range vectors, Dim channels,
                    bool upwards) const;

    Machine machine_;
    SlideTile tile_{}; // for a single row
    SlideShape shape_{};
    Phase phase_;
    Dim channels_ = 0;
    Dim run_ = 0; // channels that are evenly spaced: a block, a group, or all
    // To the next element of each tensor, in bytes.
    PerPixelAxis<SlideCursor> pixel_strides_{};
    SlideCursor run_step_{};
    SlideCuts sizes_{};
    std::array<Dim, SlideTile::most_segments + 1> segment_starts_{}; // in blocks
    SlideArguments loops_{};                                         // from the first output and tap
    std::vector<uint32_t> masks_;
    Code<SlideArguments> code_, band_code_;
};

} // namespace plugdnn::jit
