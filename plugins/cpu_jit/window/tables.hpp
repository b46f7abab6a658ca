// A tap list in the form that the generated code walks.
#pragma once

#include <optional>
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
    StopTable() = default;
    // Stops point into the table.
    StopTable(StopTable&&) = default;
    StopTable& operator=(StopTable&&) = default;

    // From one input to the next, and from one output to the next, in pixels of so many channels.
    struct Spacing {
        Dim input_pixels, output_pixels, channels;
    };
    // One stop for each output, and one read for each tap.
    static StopTable of_taps(const TapList& taps, Spacing spacing, bool last_tap_first);
    // One stop for each run of `length` outputs, whose patterns go into the tile. Empty if there are too
    // many, or one reads more than `most_columns`.
    static std::optional<StopTable> of_runs(const TapList& taps, int length, int most_columns,
                                            bool may_overlap, FoldTile& tile);
    // One stop for each vector of a row whose pixels have `channels` elements, and fetches with picks.
    static StopTable of_fetches(const TapList& taps, Dim channels, RowBlocks blocks, int lanes,
                                const FoldTile& tile);

    std::span<const Stop> stops() const { return stops_; }

private:
    void end_stop(Dim offset, Dim pixel, bool last_tap_first);
    void link_stops();

    std::vector<Stop> stops_;
    std::vector<Read> reads_;
    Dim listed_ = 0;                    // reads that belong to a stop
    std::set<std::vector<Pick>> picks_; // most rows repeat a few patterns
};

} // namespace plugdnn::jit::window
