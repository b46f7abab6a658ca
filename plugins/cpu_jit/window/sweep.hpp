// The loop nest over the fold: it chooses a tile for the layout, and shares the planes among workers.
#pragma once

#include <plugdnn/sdk/parallel.hpp>

#include "window/tables.hpp"

namespace plugdnn::jit::window {

// Both tensors as [image][plane][row][column][channel]. Strides are in elements.
struct SweepShape {
    struct Side {
        Dim rows = 1, columns = 1;
        Dim plane_stride = 0;
    };
    Dim images = 1, image_stride = 0;
    Dim planes = 1, channels = 1;
    Side input, output;
    RowBlocks blocks;
    double taps = 1; // of an output, roughly
};

class Sweep {
public:
    // The tile's fold and types are given, and the rest is chosen here.
    Sweep(Target target, const FoldTile& tile, const SweepShape& shape, int threads);

    double seconds() const { return seconds_ / workers_; }
    void prepare(const TapList& depth, const TapList& height, const TapList& columns);
    // The arguments hold the tensors and LRN's numbers.
    void operator()(const Execution& execution, const FoldArguments& arguments) const;

private:
    struct Parts {
        Dim planes = 1, strips = 1, rows = 1, columns = 1;
        Dim count() const { return planes * strips * rows * columns; }
    };

    void work_on_words();
    void choose_tile(const TapList& rows, const TapList& columns);
    int choose_fetches(Dim row_taps);
    int choose_vectors(const TapList& columns, bool is_small_window);
    void choose_parts();
    void run_part(const FoldArguments& whole, Dim part) const;
    void run_planes(const FoldArguments& whole, FoldArguments& arguments, Range tiles,
                    Dim first_channel) const;
    void mark_empty_windows(float* output) const;

    Target target_;
    FoldTile tile_;
    SweepShape shape_;
    double seconds_;
    int workers_;
    Dim plane_tiles_ = 1; // of an image
    Parts parts_;
    StopTable rows_, columns_;
    std::vector<Dim> empty_windows_;
    Code<FoldArguments> code_;
};

} // namespace plugdnn::jit::window
