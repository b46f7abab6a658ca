// A kernel's index space has four coordinates: batch, row, depth and column. Each of them runs through
// some of a problem's axes. The depth is what a sum runs over, and a vector's lanes are columns.
#pragma once

#include "schedule/expression.hpp"

namespace plugdnn::opencl {

struct Space {
    Sizes shape;
    Axes batch, row, depth, column; // From the outermost axis to the innermost.

    Dim extent(const Axes& axes) const;

    // The same with one axis for each coordinate.
    View fold(const View& view) const;
    Expression fold(const Expression& formula) const;
    Stores fold(const Stores& stores) const;
};

// Gives the coordinates long runs that are regular in all `views`, in the memory order of the first.
// A sum goes over the axes in `summed`: the depth gets them, and the columns too if they are innermost.
Space choose_space(Sizes shape, const std::vector<View>& views, const Axes& summed = {});
// The same for a map whose columns run along none of the axes in `avoided`.
Space choose_space_across(Sizes shape, const std::vector<View>& views, const Axes& avoided);

// Takes the innermost axes of `depth`: as many as are regular in all `views` or fit in a table, and at least
// one.
Axes take_lap(Axes& depth, const Space& space, const std::vector<View>& views);

// Whether a view falls into vectors of `lanes` along the axis that are all contiguous and aligned.
bool has_aligned_vectors(const View& view, int axis, int lanes);
// The one in which the workers touch the folded view `leader` in the fewest pieces.
LaneLayout lane_layout_for(const View& leader, const ProgramSpec& spec);

// Covers a space with tiles of `tile_rows` by `tile_columns`.
Grid grid_of(Dim batches, Dim rows, Dim columns, int tile_rows, int tile_columns);
// Tiles for a kernel that does little for each element. `views` are folded, and the first is the result.
Grid streaming_grid(const Space& space, const std::vector<View>& views, int lanes, LaneLayout lane_layout,
                    bool rows_overlap = false);
Dim group_count(const Grid& grid);

// About `parts` shares, each a multiple of `granule` long.
Share divided(Dim extent, Dim parts, Dim granule);
inline Dim part_count(const Share& share) { return share.step ? ceil_div(share.extent, share.step) : 1; }

} // namespace plugdnn::opencl
