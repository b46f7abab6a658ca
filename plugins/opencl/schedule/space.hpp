// A kernel's index space has four coordinates: batch, row, depth and column. Each of them runs through
// some of a problem's axes. The depth is what a sum runs over, and a vector's lanes are columns.
#pragma once

#include "schedule/expression.hpp"

namespace plugdnn::opencl {

enum CoordinateAxis { batch_axis, row_axis, depth_axis, column_axis, coordinate_count };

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

// Covers a space with tiles of `tile_rows` by `tile_columns`.
Grid grid_of(Dim batches, Dim rows, Dim columns, int tile_rows, int tile_columns);
// Tiles for a kernel that does little for each element. `views` are folded.
Grid streaming_grid(const Space& space, const std::vector<View>& views, int lanes);
Dim group_count(const Grid& grid);

// About `parts` shares, each a multiple of `granule` long.
Share divided(Dim extent, Dim parts, Dim granule);
inline Dim part_count(const Share& share) { return share.step ? ceil_div(share.extent, share.step) : 1; }

} // namespace plugdnn::opencl
