// Direct convolution with vectors along the target's channels, on channels-last or blocked data.
//
// It is a product whose rows are pixels, whose batch is the taps, and whose B is a panel of the weights. Each
// block of a blocked source is a member of the batch too. A *walk* (channel_walk.hpp) cuts the pixels into
// calls, and deals with the padding.
//
// A piece of the parallel loop is a box of pixels by a set of panels that fits the second-level cache.
// Weights that do not come in panels are packed by the worker, just before it uses them; or, where few pixels
// would use them, read in place by dot products along the source channels.
#pragma once

#include <plugdnn/sdk/planner.hpp>

#include "brgemm/brgemm.hpp"
#include "convolution/direct/workload.hpp"

namespace plugdnn::jit {

enum class WalkKind : uint8_t {
    by_pixel, // regions whose pixels have the same taps
    by_tap,   // the same, but with a call for each tap along the width
    by_line,  // segments of lines, on a kernel that knows their taps
    flat,     // all lines at once, from a padded copy, on AMX
};

struct ChannelBlocking {
    Sweep sweep;     // with pointwise axes joined, and few source channels padded to a whole group of depth
    BrgemmTile tile; // without its epilogue
    int source_block = 0, target_block = 0; // as the workload's; plain data has blocks of one
    WalkKind walk = WalkKind::by_pixel;
    Dim depth_block = 0; // source channels of one call
    Dim set_size = 1;    // in panels
    PerPixelAxis<Dim> parts{1, 1, 1, 1};
    bool packs = false;
    bool fetches_target =
        false; // whether each box fetches the next of a pointwise target that comes from memory
    int workers = 1;
    double cycles = 0;

    bool takes_dots() const { return tile.b_layout == BLayout::transposed; }
    Dim group_panels() const { return ceil_div(sweep.target_channels, tile.columns); }
    Dim sets() const { return ceil_div(sweep.groups * group_panels(), set_size); }
    Dim boxes() const { return volume(parts); }
    PerPixelAxis<Dim> largest_box() const;
    int most_rows(const Machine& machine) const; // of a tile
    bool has_source_blocks() const { return source_block > 1; }
    bool has_plain_source() const { return source_block == 1; }
    bool has_plain_target() const { return target_block == 1; }
    Dim most_members() const { return sweep.taps() * (has_source_blocks() ? depth_block / source_block : 1); }
    Dim depth_blocks() const { return ceil_div(sweep.source_channels, depth_block); }
    bool has_partial_sums() const {
        return walk == WalkKind::by_tap || depth_block < sweep.source_channels || has_plain_target();
    }
    Dim source_pixel_bytes() const {
        return bytes_of(tile.a_storage(), source_block ? source_block : sweep.groups * sweep.source_channels);
    }
    // Of one tap of a panel.
    Dim tap_bytes(Dim channels) const {
        return bytes_of(tile.b_type, round_up(channels, tile.group()) * tile.columns);
    }
    Dim block_bytes() const { return sweep.taps() * tap_bytes(depth_block); }
    Dim panel_bytes() const { return depth_blocks() * block_bytes(); }
    Dim set_bytes() const { return set_size * panel_bytes(); }
    // Whether a worker keeps a whole packed set for its next piece or phase, or only one block of depth.
    bool keeps_packed_set() const;

    // Of the flat walk's copy. To fold is to take the taps along the width as one run of depth.
    Dim padded_channels() const { return round_up(sweep.source_channels, tile.group()); }
    bool folds_padded_width() const;
    Dim padded_pixel_bytes() const;
    Dim padded_box_bytes() const;
};

inline int widest_panel(const Machine& machine) {
    return (machine.has_many_registers() ? 4 : 3) * machine.lanes;
}
// The types and layouts in which the kernel multiplies. Its A may be a converted copy of the source.
BrgemmTile channel_tile(const Workload& workload);
ChannelBlocking block_by_channels(const Workload& workload);
// The same with the source plain, and the target too where that can be. Empty if it cannot beat `cycles`.
std::optional<ChannelBlocking> block_plain_by_channels(const Workload& workload, double cycles);

// `problem` has channels-last data, or the blocking's blocks, and weights that are strided if the blocking
// packs them.
Outcome by_channels(const Planner& planner, ProblemView problem, const Workload& workload,
                    const ChannelBlocking& blocking);

} // namespace plugdnn::jit
