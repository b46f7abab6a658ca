#include "schedule/space.hpp"

namespace plugdnn::opencl {
namespace {

// In elements: the columns and the rows that are worth a table of offsets.
constexpr Dim full_vector = 16;
constexpr Dim full_tile = 1024;
// A summed axis that is shorter, as a window's taps are, would leave most lanes empty.
constexpr Dim fewest_summed_columns = 6;

// The least size of a streaming kernel's tile.
constexpr int tile_vectors = 256;
constexpr int tile_elements = 2048;

// In vectors: a few cache lines, which spaced lanes fill with twice the workers.
int narrow_width(int lanes, LaneLayout lane_layout) {
    if (lane_layout == lanes_ragged) return 64 / lanes;
    return lane_layout == lanes_spaced ? 16 : 8;
}

// Whether a tile should be narrow, so that its rows use the rest of each cache line that a column brings in.
bool interleaves_rows(const View& view) {
    const Axis& rows = view.axes[row_axis];
    const Axis& columns = view.axes[column_axis];
    return !rows.is_constant() && (columns.pattern ? rows.first_step() < columns.distance(columns.size - 1)
                                                   : rows.is_inside(columns) && !columns.is_constant());
}

// The one stride that steps through all of `axes`, if there is one.
std::optional<Dim> joint_stride(const View& view, const Axes& axes, const Sizes& shape) {
    std::optional<Dim> stride;
    Dim inner = 1;
    for (size_t place = axes.size(); place-- > 0;) {
        const int axis = axes[place];
        const Axis& own = view.axes[axis];
        if (shape[axis] == 1) continue;
        if (own.pattern || own.stride != stride.value_or(own.stride) * inner) return std::nullopt;
        if (!stride) stride = own.stride;
        inner *= shape[axis];
    }
    return stride.value_or(0);
}

Axis join(const View& view, const Axes& axes, const Space& space) {
    const Dim extent = space.extent(axes);
    if (extent == 0) return Axis::regular(0, 0);
    if (const auto stride = joint_stride(view, axes, space.shape)) return Axis::regular(extent, *stride);
    if (axes.size() == 1) return view.axes[axes[0]];
    Digits digits;
    Dim unit = extent;
    for (const int axis : axes) {
        unit /= space.shape[axis];
        const Digits own = view.axes[axis].terms_after({1, 0, unit, space.shape[axis]});
        digits.insert(digits.end(), own.begin(), own.end());
    }
    return Axis::of_terms(extent, std::move(digits));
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

Axes take_lap(Axes& depth, const Space& space, const std::vector<View>& views) {
    std::erase_if(depth, [&](int axis) { return space.shape[axis] == 1; });
    return take_run(depth, space, views, longest_table);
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

Space choose_space_across(Sizes shape, const std::vector<View>& views, const Axes& avoided) {
    Space space{std::move(shape)};
    const View& leader = views.front();
    Axes free;
    for (const int axis : memory_order(leader, all_axes(leader.rank()))) {
        if (space.shape[axis] == 1) continue;
        space.batch.push_back(axis);
        if (std::find(avoided.begin(), avoided.end(), axis) == avoided.end()) free.push_back(axis);
    }
    // The innermost that fills a vector, or else the longest.
    const auto filled = [&](int axis) { return std::min(space.shape[axis], full_vector); };
    const auto best =
        std::max_element(free.rbegin(), free.rend(), [&](int a, int b) { return filled(a) < filled(b); });
    if (best != free.rend()) {
        space.column = {*best};
        std::erase(space.batch, *best);
    }
    space.row = take_run(space.batch, space, views, full_tile);
    return space;
}

bool has_aligned_vectors(const View& view, int axis, int lanes) {
    if (view.origin % lanes != 0 || view.step_stride % lanes != 0 || view.axes[axis].size % lanes != 0)
        return false;
    for (int other = 0; other < view.rank(); ++other) {
        const Axis& own = view.axes[other];
        const Dim run = other == axis ? lanes : 1;
        const auto is_in_place = [&](Dim position) {
            const Dim start = own.offset(position / run * run);
            return start % lanes == 0 && own.offset(position) == start + position % run;
        };
        if (!own.always(run, is_in_place)) return false;
    }
    return true;
}

LaneLayout lane_layout_for(const View& leader, const ProgramSpec& spec) {
    if (spec.workers == 1) return lanes_ragged;
    return has_aligned_vectors(leader, column_axis, spec.lanes) ? lanes_whole : lanes_spaced;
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

Grid streaming_grid(const Space& space, const std::vector<View>& views, int lanes, LaneLayout lane_layout,
                    bool rows_overlap) {
    const Dim columns = space.extent(space.column);
    const Dim vectors = ceil_div(columns, lanes);
    const int size = std::max(tile_vectors, tile_elements / lanes);
    const int narrow = narrow_width(lanes, lane_layout);
    int width = rows_overlap || std::any_of(views.begin(), views.end(), interleaves_rows) ? narrow : size;
    if (views.front().axes[row_axis].is_inside(views.front().axes[column_axis])) width = 1;
    // The last tile may add a quarter of idle vectors.
    while (width > 1 && round_up(vectors, width) * 4 > vectors * 5) width /= 2;
    return grid_of(space.extent(space.batch), space.extent(space.row), columns, size / width, width * lanes);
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
