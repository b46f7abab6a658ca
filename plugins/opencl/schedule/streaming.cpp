// Map and slide: the operations in which each work-item computes its results alone.
#include <numeric>
#include <plugdnn/sdk/values.hpp>
#include <ranges>

#include "schedule/operations.hpp"
#include "schedule/space.hpp"
#include "schedule/task_writer.hpp"

namespace plugdnn::opencl {
namespace {

bool reads_companion(const Sliding& sliding) {
    return is_one_of(sliding.mode, window_chosen_sum, window_filter);
}

Dim tap_period(const WindowAxis& window) { return window.stride / std::gcd(window.stride, window.step); }

// Roughly.
Dim most_taps(const Sliding& sliding, const WindowAxis& window) {
    if (sliding.rule == taps_of_window)
        return sliding.is_gradient ? std::min(ceil_div(window.kernel, tap_period(window)), window.out)
                                   : std::min(window.kernel, ceil_div(window.in, window.step));
    const Dim of_output = sliding.rule == taps_linear ? 2 : 1;
    return sliding.is_gradient ? ceil_div(of_output * window.out, window.in) : of_output;
}

// Shorter sums lose too few digits to be worth the work.
bool needs_compensation(const Sliding& sliding) {
    constexpr double short_sum = 64;
    double taps = 1;
    for (const SlidAxis& slid : sliding.axes) taps *= double(most_taps(sliding, slid.window));
    return sliding.mode != window_max && taps > short_sum;
}

// The innermost axis's longest run of taps falls into equal rounds.
int taps_at_once(const Sliding& sliding) {
    const Dim longest =
        sliding.axes.empty() ? 1 : std::max<Dim>(most_taps(sliding, sliding.axes.back().window), 1);
    return int(ceil_div(longest, ceil_div(longest, most_taps_at_once)));
}

// The view whose offsets are the positions along one axis of the shape.
View positions_along(int axis, const Sizes& shape) {
    View view{.axes = std::vector<Axis>(shape.size())};
    view.axes[axis] = Axis::regular(shape[axis], 1);
    return view;
}

void write_axes(TaskWriter& writer, const Sliding& sliding, WindowTask& task) {
    Dim numbering = 1;
    for (size_t place = 0; place < sliding.axes.size(); ++place) {
        const auto& [axis, window] = sliding.axes.rbegin()[Dim(place)];
        SlidingAxis& numbers = task.axes[place];
        SlidingAxisForm& form = task.form.axes[place];
        numbers = {window.in,   window.out,     window.kernel,      window.stride,
                   window.step, window.padding, tap_period(window), numbering};
        form.is_dilated = window.step > 1;
        std::tie(form.source_progression, numbers.source_offsets) =
            writer.coordinate(sliding.source.axes[axis]);
        if (reads_companion(sliding))
            std::tie(form.companion_progression, numbers.companion_offsets) =
                writer.coordinate(sliding.companion.axes[axis]);
        if (sliding.companion) numbering *= window.kernel;
    }
}

View without_window(View view, const Sliding& sliding) {
    for (const SlidAxis& slid : sliding.axes) view.axes[slid.axis] = {};
    return view;
}

} // namespace

void map(Schedule& schedule, const Stores& stores) {
    if (volume(stores.front().target.shape()) == 0) return;
    const Space space = choose_space(stores.front().target.shape(), views_of(stores));
    const Stores folded = space.fold(stores);
    const View& leader = folded.front().target;
    const ProgramSpec spec = schedule.spec_for("map", schedule.native_style(), leader.type);
    const LaneLayout lane_layout = lane_layout_for(leader, spec);
    TaskWriter writer(schedule, spec, lane_layout);
    const MapTask task{{.code = writer.code(folded)},
                       streaming_grid(space, views_of(folded), spec.lanes, lane_layout)};
    writer.launch(task, group_count(task.grid));
}

void slide(Schedule& schedule, const Sliding& sliding, const Stores& finish) {
    const Sizes shape = finish.front().target.shape();
    if (volume(shape) == 0) return;
    const View source = without_window(sliding.source, sliding);
    View companion = sliding.companion ? sliding.companion : source;
    if (reads_companion(sliding)) companion = without_window(companion, sliding);
    Axes window_axes;
    std::vector<View> positions;
    for (const SlidAxis& slid : std::views::reverse(sliding.axes)) {
        window_axes.push_back(slid.axis);
        positions.push_back(positions_along(slid.axis, shape));
    }

    std::vector<View> views = views_of(finish);
    views.insert(views.end(), {source, companion});
    views.insert(views.end(), positions.begin(), positions.end());
    const Space space = choose_space_across(shape, views, window_axes);
    const Stores folded = space.fold(finish);
    const ProgramSpec spec = schedule.spec_for("window", schedule.native_style());
    const LaneLayout lane_layout = lane_layout_for(folded.front().target, spec);
    TaskWriter writer(schedule, spec, lane_layout);
    WindowTask task{.form = {.mode = sliding.mode,
                             .rule = sliding.rule,
                             .is_gradient = sliding.is_gradient,
                             .has_companion = bool(sliding.companion),
                             .is_compensated = needs_compensation(sliding),
                             .axis_count = int(positions.size()),
                             .taps_at_once = taps_at_once(sliding),
                             .finish = writer.code(folded)},
                    .grid = streaming_grid(space, views_of(folded), spec.lanes, lane_layout, true),
                    .empty_maximum = float(lowest_value(finish.front().target.type))};
    write_axes(writer, sliding, task);
    std::tie(task.form.source, task.source) = writer.access(space.fold(source));
    std::tie(task.form.companion, task.companion) = writer.access(space.fold(companion));
    for (size_t axis = 0; axis < positions.size(); ++axis)
        std::tie(task.form.axes[axis].position, task.positions[axis]) =
            writer.offsets(space.fold(positions[axis]));
    writer.launch(task, group_count(task.grid));
}

} // namespace plugdnn::opencl
