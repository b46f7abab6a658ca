// Map and slide: the operations in which each work-item computes its results alone.
#include "schedule/operations.hpp"
#include "schedule/space.hpp"
#include "schedule/task_writer.hpp"

namespace plugdnn::opencl {
namespace {

bool reads_companion(const Sliding& sliding) {
    return is_one_of(sliding.mode, window_chosen_sum, window_filter);
}

Dim longest_list(const TapLists& lists) {
    Dim longest = 1;
    for (const std::vector<WeightedTap>& list : lists.taps) longest = std::max(longest, std::ssize(list));
    return longest;
}

// Shorter sums lose too few digits to be worth the work.
bool needs_compensation(const Sliding& sliding) {
    constexpr double short_sum = 64;
    double taps = 1;
    for (const TapLists& lists : sliding.axes) taps *= double(longest_list(lists));
    return sliding.mode != window_max && taps > short_sum;
}

// The innermost axis's longest list falls into equal rounds.
int taps_at_once(const Sliding& sliding) {
    const Dim longest = sliding.axes.empty() ? 1 : longest_list(sliding.axes.back());
    return int(ceil_div(longest, ceil_div(longest, most_taps_at_once)));
}

// Writes the lists into the tables. The view's offset for a result leads to the bounds of its list.
View write_taps(Schedule& schedule, const Sliding& sliding, const TapLists& lists) {
    const auto companion_offset = [&](const WeightedTap& tap) -> Dim {
        if (!reads_companion(sliding)) return 0;
        return sliding.companion.axes[lists.axis].offset(sliding.mode == window_filter ? tap.number
                                                                                       : tap.position);
    };
    std::vector<Tap> taps;
    Sizes bounds{0};
    for (const std::vector<WeightedTap>& list : lists.taps) {
        for (const WeightedTap& tap : list)
            taps.push_back({sliding.source.axes[lists.axis].offset(tap.position), companion_offset(tap),
                            tap.weight, tap.number});
        bounds.push_back(Dim(taps.size() * sizeof(Tap) / sizeof(Dim)));
    }
    const Dim first = schedule.append(taps);
    for (Dim& bound : bounds) bound += first;
    View view{.origin = schedule.append(bounds), .axes = std::vector<Axis>(sliding.source.rank())};
    view.axes[lists.axis] = Axis::regular(std::ssize(lists.taps), 1);
    return view;
}

View without_window(View view, const Sliding& sliding) {
    for (const TapLists& lists : sliding.axes) view.axes[lists.axis] = {};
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
    std::vector<View> taps;
    for (auto lists = sliding.axes.rbegin(); lists != sliding.axes.rend(); ++lists) {
        window_axes.push_back(lists->axis);
        taps.push_back(write_taps(schedule, sliding, *lists));
    }

    std::vector<View> views = views_of(finish);
    views.insert(views.end(), {source, companion});
    views.insert(views.end(), taps.begin(), taps.end());
    const Space space = choose_space_across(shape, views, window_axes);
    const Stores folded = space.fold(finish);
    const ProgramSpec spec = schedule.spec_for("window", schedule.native_style());
    const LaneLayout lane_layout = lane_layout_for(folded.front().target, spec);
    TaskWriter writer(schedule, spec, lane_layout);
    WindowTask task{.form = {.mode = sliding.mode,
                             .has_companion = bool(sliding.companion),
                             .is_compensated = needs_compensation(sliding),
                             .axis_count = int(taps.size()),
                             .taps_at_once = taps_at_once(sliding),
                             .finish = writer.code(folded)},
                    .grid = streaming_grid(space, views_of(folded), spec.lanes, lane_layout, true)};
    std::tie(task.form.source, task.source) = writer.access(space.fold(source));
    std::tie(task.form.companion, task.companion) = writer.access(space.fold(companion));
    for (size_t axis = 0; axis < taps.size(); ++axis)
        std::tie(task.form.taps[axis], task.taps[axis]) = writer.offsets(space.fold(taps[axis]));
    writer.launch(task, group_count(task.grid));
}

} // namespace plugdnn::opencl
