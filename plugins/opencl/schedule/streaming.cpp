// Map, reduce and slide: the operations that memory bounds.
#include <bit>

#include "schedule/operations.hpp"
#include "schedule/space.hpp"
#include "schedule/task_writer.hpp"

namespace plugdnn::opencl {
namespace {

int power_of_two_above(Dim count, int limit) {
    return int(std::bit_ceil(uint64_t(std::clamp<Dim>(count, 1, limit))));
}

// Gives each worker several terms, and neighbouring workers neighbouring columns.
void arrange_workers(ReduceTask& task, const Space& space, const ProgramSpec& spec) {
    constexpr int terms_per_worker = 8, coalesced_vectors = 16;
    const Dim columns = space.extent(space.column);
    const Dim vectors = ceil_div(columns, spec.lanes);
    const Dim depth = space.extent(space.depth);
    const int neighbours = power_of_two_above(vectors, std::min(coalesced_vectors, spec.workers));
    if (task.reduces_columns) {
        task.column_workers =
            std::max(neighbours, power_of_two_above(vectors / terms_per_worker, spec.workers));
        const Dim terms = depth * ceil_div(vectors, task.column_workers);
        task.depth_workers =
            power_of_two_above(std::min(depth, terms / terms_per_worker), spec.workers / task.column_workers);
    } else {
        task.depth_workers = power_of_two_above(depth / terms_per_worker, spec.workers / neighbours);
        task.column_workers = power_of_two_above(vectors, spec.workers / task.depth_workers);
    }
    task.grid =
        grid_of(space.extent(space.batch), space.extent(space.row), task.reduces_columns ? 1 : columns,
                spec.workers / (task.column_workers * task.depth_workers), task.column_workers * spec.lanes);
}

// Divides long sums among more work-groups, where there are too few to fill the device.
void share_terms(ReduceTask& task, const Space& space, int lanes, Dim compute_units) {
    constexpr Dim groups_per_unit = 4, least_terms = 64;
    const Dim depth = space.extent(space.depth);
    const Dim columns = space.extent(space.column);
    const int round = task.column_workers * lanes;
    const Dim depth_rounds = ceil_div(depth, task.depth_workers);
    const Dim column_rounds = task.reduces_columns ? ceil_div(columns, round) : 1;
    const Dim parts = std::min(groups_per_unit * compute_units / group_count(task.grid),
                               depth_rounds * column_rounds / least_terms);
    const bool divides_columns = column_rounds > depth_rounds;
    task.depths = divided(depth, divides_columns ? 1 : parts, task.depth_workers);
    task.columns = divided(columns, divides_columns ? parts : 1, round);
}

// The largest view first, since its layout matters most.
std::vector<View> by_size(std::vector<View> views) {
    std::iter_swap(views.begin(),
                   std::max_element(views.begin(), views.end(), [](const View& a, const View& b) {
                       return volume(a.shape()) < volume(b.shape());
                   }));
    return views;
}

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

void reduce(Schedule& schedule, Operation operation, const Sizes& shape, const Expression& term,
            const Stores& finish) {
    const Sizes result_shape = finish.front().target.shape();
    if (volume(result_shape) == 0) return;
    Axes summed = all_axes(int(shape.size()));
    std::erase_if(summed, [&](int axis) { return result_shape[axis] == shape[axis]; });
    std::vector<View> views = by_size(views_of(term));
    for (const View& view : views_of(finish)) views.push_back(view);
    const Space space = choose_space(shape, views, summed);

    const ProgramSpec spec = schedule.spec_for("reduce", schedule.style());
    ReduceTask task{.operation = operation,
                    .reduces_columns = !space.column.empty() && result_shape[space.column[0]] == 1};
    arrange_workers(task, space, spec);
    share_terms(task, space, spec.lanes, schedule.limits().compute_units);
    const Dim parts = part_count(task.depths) * part_count(task.columns);
    Space result_space = space;
    result_space.shape = result_shape;
    const Stores folded = result_space.fold(finish);

    const Sizes partial_shape{task.grid.batches, task.grid.rows, parts, task.grid.columns};
    const View partial = parts > 1 ? schedule.temporary(partial_shape) : View{};
    TaskWriter writer(schedule);
    task.term = writer.code(space.fold(term));
    task.finish = writer.code(partial ? Stores{{partial, Expression::result()}} : folded);
    writer.launch(spec, task, group_count(task.grid) * parts);
    if (partial) reduce(schedule, operation, partial_shape, partial, folded);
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
