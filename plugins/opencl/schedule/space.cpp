#include "schedule/space.hpp"

namespace plugdnn::opencl {
namespace {

// In elements: the columns and the rows that are worth a table of offsets, and the longest such table.
constexpr Dim full_vector = 16;
constexpr Dim full_tile = 256;
constexpr Dim longest_table = 1 << 14;
// A summed axis that is shorter, as a window's taps are, would leave most lanes empty.
constexpr Dim fewest_summed_columns = 6;

// The size of a streaming kernel's tile, and its width if it transposes.
constexpr int tile_vectors = 256;
constexpr int transposed_columns = 64;

// The one stride that steps through all of `axes`, if there is one.
std::optional<Dim> joint_stride(const View& view, const Axes& axes, const Sizes& shape) {
    std::optional<Dim> stride;
    Dim inner = 1;
    for (size_t place = axes.size(); place-- > 0;) {
        const int axis = axes[place];
        const Axis& own = view.axes[axis];
        if (shape[axis] == 1) continue;
        if (own.table || own.stride != stride.value_or(own.stride) * inner) return std::nullopt;
        if (!stride) stride = own.stride;
        inner *= shape[axis];
    }
    return stride.value_or(0);
}

Axis join(const View& view, const Axes& axes, const Space& space) {
    const Dim extent = space.extent(axes);
    if (extent == 0) return Axis::regular(0, 0);
    if (const auto stride = joint_stride(view, axes, space.shape)) return Axis::regular(extent, *stride);
    Sizes offsets{0};
    for (const int axis : axes) {
        Sizes longer;
        longer.reserve(offsets.size() * space.shape[axis]);
        for (const Dim outer : offsets)
            for (Dim position = 0; position < space.shape[axis]; ++position)
                longer.push_back(outer + view.axes[axis].offset(position));
        offsets = std::move(longer);
    }
    return Axis::listed(std::move(offsets));
}

// Takes the innermost axes of `pool`: as many as stay regular, and while the run is shorter than
// `wanted`, others too at the price of a table.
Axes take_run(Axes& pool, const Space& space, const std::vector<View>& views, Dim wanted) {
    Axes run;
    for (; !pool.empty(); pool.pop_back()) {
        Axes longer = run;
        longer.insert(longer.begin(), pool.back());
        const bool is_regular = std::all_of(views.begin(), views.end(), [&](const View& view) {
            return joint_stride(view, longer, space.shape).has_value();
        });
        const bool is_worth_a_table = space.extent(run) < wanted && space.extent(longer) <= longest_table;
        if (!run.empty() && !is_regular && !is_worth_a_table) break;
        run = longer;
    }
    return run;
}

} // namespace

Dim Space::extent(const Axes& axes) const {
    Dim product = 1;
    for (const int axis : axes) product *= shape[axis];
    return product;
}

View Space::fold(const View& view) const {
    View folded = view;
    folded.axes = {join(view, batch, *this), join(view, row, *this), join(view, depth, *this),
                   join(view, column, *this)};
    return folded;
}

Expression Space::fold(const Expression& formula) const {
    return with_views(formula, [this](const View& view) { return fold(view); });
}

Stores Space::fold(const Stores& stores) const {
    return with_views(stores, [this](const View& view) { return fold(view); });
}

Space choose_space(Sizes shape, const std::vector<View>& views, const Axes& summed) {
    Space space{std::move(shape)};
    const View& leader = views.front();
    for (const int axis : memory_order(leader, all_axes(leader.rank()))) {
        const bool is_summed = std::find(summed.begin(), summed.end(), axis) != summed.end();
        if (space.shape[axis] != 1) (is_summed ? space.depth : space.batch).push_back(axis);
    }
    const auto is_better_column = [&](int summed_axis, int kept_axis) {
        return leader.axes[summed_axis].is_inside(leader.axes[kept_axis]) &&
               space.shape[summed_axis] >= fewest_summed_columns;
    };
    const bool sums_columns =
        !space.depth.empty() &&
        (space.batch.empty() || is_better_column(space.depth.back(), space.batch.back()));
    space.column = take_run(sums_columns ? space.depth : space.batch, space, views, full_vector);
    space.row = take_run(space.batch, space, views, full_tile);
    return space;
}

Grid grid_of(Dim batches, Dim rows, Dim columns, int tile_rows, int tile_columns) {
    return {batches,
            rows,
            columns,
            tile_rows,
            tile_columns,
            unsigned(ceil_div(rows, tile_rows)),
            unsigned(ceil_div(columns, tile_columns))};
}

Grid streaming_grid(const Space& space, const std::vector<View>& views, int lanes) {
    const Dim columns = space.extent(space.column);
    const Dim vectors = ceil_div(columns, lanes);
    // A narrow tile lets its rows use the rest of each cache line that a strided column brings in.
    const bool transposes = std::any_of(
        views.begin(), views.end(), [](const View& view) { return view.axes[column_axis].first_step() > 1; });
    int width = transposes ? transposed_columns / lanes : tile_vectors;
    // The last tile may add a quarter of idle vectors.
    while (width > 1 && round_up(vectors, width) * 4 > vectors * 5) width /= 2;
    return grid_of(space.extent(space.batch), space.extent(space.row), columns, tile_vectors / width,
                   width * lanes);
}

Dim group_count(const Grid& grid) {
    return grid.batches * ceil_div(grid.rows, grid.tile_rows) * ceil_div(grid.columns, grid.tile_columns);
}

Share divided(Dim extent, Dim parts, Dim granule) {
    if (parts <= 1) return {extent, 0, extent};
    const Dim length = round_up(ceil_div(extent, parts), granule);
    return {extent, length, length};
}

} // namespace plugdnn::opencl
