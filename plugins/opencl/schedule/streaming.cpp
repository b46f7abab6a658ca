// Map and slide: the operations in which each work-item computes its results alone.
#include "schedule/operations.hpp"
#include "schedule/space.hpp"
#include "schedule/task_writer.hpp"

namespace plugdnn::opencl {
namespace {

// Writes the lists into the tables. The view's offset for a result leads to the bounds of its list.
View write_taps(Schedule& schedule, const Sliding& sliding, const TapLists& lists) {
    const bool reads_choices = sliding.mode == window_chosen_sum;
    std::vector<Tap> taps;
    Sizes bounds{0};
    for (const std::vector<WeightedTap>& list : lists.taps) {
        for (const WeightedTap& tap : list)
            taps.push_back({sliding.source.axes[lists.axis].offset(tap.position),
                            reads_choices ? sliding.choices.axes[lists.axis].offset(tap.position) : 0,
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
    const ProgramSpec spec = schedule.spec_for("map", schedule.native_style());
    TaskWriter writer(schedule);
    const MapTask task{streaming_grid(space, views_of(folded), spec.lanes), writer.code(folded)};
    writer.launch(spec, task, group_count(task.grid));
}

void slide(Schedule& schedule, const Sliding& sliding, const Stores& finish) {
    const Sizes shape = finish.front().target.shape();
    if (volume(shape) == 0) return;
    const View source = without_window(sliding.source, sliding);
    View choices = sliding.choices ? sliding.choices : source;
    if (sliding.mode == window_chosen_sum) choices = without_window(choices, sliding);
    const TapLists one_tap{0, {{WeightedTap{0}}}};
    std::vector<View> taps;
    while (taps.size() + sliding.axes.size() < window_axis_count)
        taps.push_back(write_taps(schedule, sliding, one_tap));
    for (const TapLists& lists : sliding.axes) taps.push_back(write_taps(schedule, sliding, lists));

    std::vector<View> views = views_of(finish);
    views.insert(views.end(), {source, choices, taps[0], taps[1], taps[2]});
    const Space space = choose_space(shape, views);
    const Stores folded = space.fold(finish);
    ProgramSpec spec = schedule.spec_for("window", schedule.native_style());
    // Lanes may take turns here, and then a GPU's neighbouring workers should stay close in memory.
    if (schedule.native_style() == Style::workgroup) spec.lanes = 4;
    TaskWriter writer(schedule);
    WindowTask task{.grid = streaming_grid(space, views_of(folded), spec.lanes),
                    .source = writer.access(space.fold(source)),
                    .choices = writer.access(space.fold(choices)),
                    .finish = writer.code(folded),
                    .mode = short(sliding.mode),
                    .has_choices = bool(sliding.choices),
                    .lanes_share_taps = true};
    for (int axis = 0; axis < window_axis_count; ++axis) {
        const View lists = space.fold(taps[axis]);
        task.taps[axis] = writer.offsets(lists);
        task.lanes_share_taps &= lists.axes[column_axis].is_constant();
    }
    writer.launch(spec, task, group_count(task.grid));
}

} // namespace plugdnn::opencl
