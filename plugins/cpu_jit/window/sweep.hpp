// The loop nest over the fold: it chooses a tile for the layout, and shares the planes among workers.
#pragma once

#include <plugdnn/sdk/parallel.hpp>

#include "epilogue/epilogue.hpp"
#include "machine/machine.hpp"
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
    // The tile's fold and types are given, and the rest is chosen here. An epilogue's rows are pixels, and it
    // needs channels that are whole vectors, with no padding.
    Sweep(const Machine& machine, const FoldTile& tile, const SweepShape& shape, Epilogue epilogue,
          int threads);

    double seconds() const { return seconds_ / workers_; }
    void prepare(const TapList& depth, const TapList& height, const TapList& width);
    // The arguments hold the tensors and LRN's numbers.
    void operator()(const Execution& execution, const FoldArguments& arguments) const;

private:
    struct Parts {
        Dim planes = 1, strips = 1, rows = 1, columns = 1;
        Dim count() const { return planes * strips * rows * columns; }
    };

    struct Box {
        Range chunks, columns, rows, planes;
    };

    Dim chunks() const { return tile_.has_chunks ? ceil_div(shape_.channels, tile_.output_width) : 1; }
    void work_on_words();
    bool joins_rows(const TapList& rows) const;
    void prepare(const TapList& rows, const TapList& columns);
    void choose_fetches(const TapList& columns, Dim row_taps);
    void choose_vectors(const TapList& columns, Dim row_taps);
    bool try_shared_columns(const TapList& columns);
    bool can_pair() const;
    bool try_runs(const TapList& columns, int longest, int shortest, int most_columns);
    int set_width(int most_vectors);
    void set_planes(int most);
    void choose_parts();
    Box box_of(Dim part) const;
    void run_box(const Execution& execution, const FoldArguments& whole, const Box& box) const;
    void mark_empty_windows(float* output) const;

    Machine machine_;
    FoldTile tile_;
    SweepShape shape_;
    Epilogue epilogue_;
    Dim bytes_;
    double seconds_;
    int workers_;
    Dim plane_tiles_ = 1; // of an image
    Parts parts_;
    StopTable rows_, columns_;
    std::vector<Dim> empty_windows_;
    Code<FoldArguments> code_;
};

} // namespace plugdnn::jit::window
