// Direct convolution with vectors along the target's channels, on channels-last or blocked data.
//
// It is a product whose rows are pixels, whose batch is the taps, and whose B is a panel of the weights. Each
// block of a blocked source is a member of the batch too. A *walk* (walk.hpp) cuts the pixels into
// calls, and deals with the padding.
//
// A piece of the parallel loop is a box of pixels by a set of panels that fits the second-level cache.
// Weights that do not come in panels are packed by the worker, just before it uses them; or, where few pixels
// would use them, read in place by dot products along the source channels.
#pragma once

#include <plugdnn/sdk/planner.hpp>

#include "brgemm/brgemm.hpp"
#include "convolution/direct/workload.hpp"
#include "epilogue/epilogue.hpp"
#include "plan/caches.hpp"
#include "plan/partition.hpp"

namespace plugdnn::jit {

enum class WalkKind : uint8_t {
    regions, // whose pixels have the same taps
    lines,   // in segments, on a kernel that knows their taps
    flat,    // all lines at once, from a padded copy, on AMX
};

struct ChannelBlocking {
    Stencil stencil; // with pointwise axes joined, and few source channels padded to a whole group of depth
    BrgemmTile tile; // without its epilogue
    int source_block = 0, target_block = 0; // as the workload's; plain data has blocks of one
    WalkKind walk = WalkKind::regions;
    // If not zero, the walk by lines takes a line as one run of elements, and this many of them make a
    // window. Each tap of `stencil` is then a word of those. That wastes less than padding a few channels to
    // a word.
    Dim folded_window = 0;
    Dim depth_block = 0;       // source channels of one call
    GridAxis sets;             // of the panels of all groups
    Grid<pixel::axes> boxes{}; // of the largest phase
    bool packs = false;
    int workers = 1;
    double cycles = 0;

    bool takes_dots() const { return tile.b_layout == BLayout::transposed; }
    Dim group_panels() const { return ceil_div(stencil.target_channels, tile.columns); }
    Dim set_size() const { return sets.longest(); }
    Dim pieces() const { return sets.parts * boxes.pieces(); }
    PerPixelAxis<Dim> largest_box() const {
        return {boxes[0].longest(), boxes[1].longest(), boxes[2].longest(), boxes[3].longest()};
    }
    int most_rows(Isa isa) const; // of a tile
    bool has_source_blocks() const { return source_block > 1; }
    bool has_plain_source() const { return source_block == 1; }
    bool has_plain_target() const { return target_block == 1; }
    Dim most_members() const {
        return stencil.taps() * (has_source_blocks() ? depth_block / source_block : 1);
    }
    Dim depth_blocks() const { return ceil_div(stencil.source_channels, depth_block); }
    bool has_partial_sums() const { return depth_block < stencil.source_channels || has_plain_target(); }
    Dim source_pixel_bytes() const {
        if (folded_window) return bytes_of(tile.a_type);
        return bytes_of(tile.a_storage(),
                        source_block ? source_block : stencil.groups * stencil.source_channels);
    }
    // Of one tap of a panel.
    Dim tap_bytes(Dim channels) const {
        return bytes_of(tile.b_type, round_up(channels, tile.group()) * tile.columns);
    }
    Dim block_bytes() const { return stencil.taps() * tap_bytes(depth_block); }
    Dim panel_bytes() const { return depth_blocks() * block_bytes(); }
    Dim set_bytes() const { return set_size() * panel_bytes(); }
    // Whether a worker keeps a whole packed set for its next piece or phase, or only one block of depth.
    bool keeps_packed_set() const {
        return (boxes.pieces() > 1 || stencil.phases() > 1) && set_bytes() <= worker_scratch_limit;
    }
};

// The types and layouts in which the kernel multiplies. Its A may be a converted copy of the source.
BrgemmTile channel_tile(const Workload& workload);
// `way` has all but its panels, its blocks of depth and its pieces. Empty if it cannot beat these cycles.
std::optional<ChannelBlocking> best_blocking(const Workload& workload, const ChannelBlocking& way,
                                             double to_beat);
// The best of all ways.
ChannelBlocking block_by_channels(const Workload& workload);
// The same with the source plain, and the target too where that can be. Empty if it cannot beat `cycles`.
std::optional<ChannelBlocking> block_plain_by_channels(const Workload& workload, double cycles);

// `problem` has channels-last data, or the blocking's blocks, and weights that are strided if the blocking
// packs them.
Outcome by_channels(const Planner& planner, ProblemView problem, const Workload& workload,
                    const ChannelBlocking& blocking, Epilogue epilogue);

} // namespace plugdnn::jit
