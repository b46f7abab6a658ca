// A tap list in the form that the generated code walks.
#pragma once

#include <set>

#include "window/fold.hpp"
#include "window/taps.hpp"

namespace plugdnn::jit::window {

// How the elements of a row lie in memory: side by side, or in blocks of whole vectors.
struct RowBlocks {
    Dim size = 0, stride = 0;

    Dim offset_of(Dim element) const { return size ? element / size * stride + element % size : element; }
};

class StopTable {
public:
    // One stop for each output, and one read for each tap.
    void list_taps(const TapList& taps, Dim input_stride, Dim output_stride, bool last_tap_first);
    // One stop for each run of `length` outputs, whose patterns go into the tile. False, with nothing listed,
    // if there are too many, or one reads more than `most_columns`.
    bool list_runs(const TapList& taps, int length, int most_columns, bool may_overlap, FoldTile& tile);
    // One stop for each vector of a row whose pixels have `channels` elements, and fetches with picks.
    void list_fetches(const TapList& taps, Dim channels, RowBlocks blocks, int lanes, const FoldTile& tile);
    void number_pixels(Dim channels) {
        for (Stop& stop : stops_) stop.pixel = stop.offset / channels;
    }

    std::span<const Stop> stops() const { return stops_; }

private:
    void end_stop(Dim offset, bool last_tap_first);
    void link_stops();

    std::vector<Stop> stops_;
    std::vector<Read> reads_;
    Dim listed_ = 0;                    // reads that belong to a stop
    std::set<std::vector<Pick>> picks_; // most rows repeat a few patterns
};

} // namespace plugdnn::jit::window
