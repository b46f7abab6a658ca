// The loop nest over the fold: it chooses a tile for the layout, and shares the planes among workers.
#pragma once

#include "epilogue/epilogue.hpp"
#include "machine/machine.hpp"
#include "plan/partition.hpp"
#include "window/track.hpp"

namespace plugdnn::jit::window {

// Both tensors as [image][plane][row][column][channel]. Strides are in elements.
struct WindowShape {
    Dim images = 1, image_stride = 0;
    Dim planes = 1, channels = 1;
    Dim input_plane_stride = 0, output_plane_stride = 0;
    RowBlocks blocks;
    double taps = 1; // what an output costs, roughly
};

// Along depth, height and width.
using TapRules = std::array<TapRule, spatial_axes>;

// A parallel loop whose body may throw std::bad_alloc, which it passes on.
template <class Body>
void for_pieces_that_allocate(const Execution& execution, int workers, Dim pieces, const Body& body) {
    std::atomic<bool> lacks_memory = false;
    parallel_for(execution, workers, pieces, [&](Dim piece, int) {
        try {
            body(piece);
        } catch (const std::bad_alloc&) {
            lacks_memory = true;
        }
    });
    if (lacks_memory) throw std::bad_alloc();
}

class WindowLoops {
public:
    // The tile's fold and types are given, and the rest is chosen here. An epilogue's rows are pixels, and it
    // needs channels that are whole vectors, with no padding.
    WindowLoops(const Machine& machine, const FoldTile& tile, const WindowShape& shape, const TapRules& rules,
                Epilogue epilogue);

    double seconds() const { return machine_.seconds(cycles_ / workers_); }
    void prepare();
    // The arguments hold the tensors and LRN's numbers.
    void operator()(const Execution& execution, const FoldArguments& arguments) const;

private:
    enum Axis : uint8_t { plane_axis, row_axis, column_axis, chunk_axis, axis_count };
    using Box = std::array<Range, axis_count>;

    Dim chunks() const { return tile_.has_chunks ? ceil_div(shape_.channels, tile_.output_width) : 1; }
    void work_on_words();
    void lay_tracks(const TapRules& rules);
    void estimate();
    StopTable list_rows(const TapList& rows) const;
    StopTable list_columns(const TapList& columns) const;
    void choose_fetches(const TapList& columns, Dim row_taps);
    void choose_vectors(Dim taps);
    std::optional<StopTable> choose_runs(const TapList& columns);
    std::optional<StopTable> try_runs(const TapList& columns, int shortest, int most_columns);
    int set_width(int most_vectors);
    void set_planes(int most);
    void choose_grid();
    void run_box(const Execution& execution, const FoldArguments& whole, const Box& box) const;
    void run_planes(const Execution& execution, const FoldArguments& whole, const Box& box,
                    const Stretch& rows, const Stretch& columns) const;

    Machine machine_;
    FoldTile tile_;
    WindowShape shape_;
    Epilogue epilogue_;
    double cycles_ = 0;
    int workers_ = 1;
    Dim plane_tiles_ = 1; // of an image
    Grid<axis_count> grid_;
    Track rows_, columns_;
    Code<FoldArguments> code_;
};

} // namespace plugdnn::jit::window
