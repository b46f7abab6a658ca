// Shares the terms of reductions among workers and work-groups.
#include <bit>

#include "schedule/operations.hpp"
#include "schedule/space.hpp"
#include "schedule/task_writer.hpp"

namespace plugdnn::opencl {
namespace {

constexpr int terms_per_worker = 8;
constexpr int coalesced_vectors = 16; // that neighbouring workers should read side by side
// Sums are split until each compute unit has this many work-groups, or a worker would have too few terms.
constexpr Dim groups_per_unit = 4;
constexpr Dim least_terms = 64;
// The most terms that a work-group can expect to find in the cache on a second pass.
constexpr Dim cached_terms = 1 << 15;

int power_of_two_above(Dim count, int limit) {
    return int(std::bit_ceil(uint64_t(std::clamp<Dim>(count, 1, limit))));
}

// Gives each worker several terms, and neighbouring workers neighbouring columns.
void arrange_workers(ReduceTask& task, const Space& space, const ProgramSpec& spec) {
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

// A launch of the reduce kernel, with its work shared out and its passes yet to be written.
struct ReduceLaunch {
    ProgramSpec spec;
    Space terms, results;
    ReduceTask task{};

    // `others` are the further views that the launch will touch.
    ReduceLaunch(const Schedule& schedule, const Sizes& shape, const Reduction& first,
                 const std::vector<View>& others)
        : spec(schedule.spec_for("reduce", schedule.style())) {
        const Sizes result_shape = first.finish.front().target.shape();
        Axes summed = all_axes(int(shape.size()));
        std::erase_if(summed, [&](int axis) { return result_shape[axis] == shape[axis]; });
        std::vector<View> views = by_size(views_of(first.term));
        views.insert(views.end(), others.begin(), others.end());
        terms = choose_space(shape, views, summed);
        results = terms;
        results.shape = result_shape;
        task.reduces_columns = !terms.column.empty() && result_shape[terms.column[0]] == 1;
        arrange_workers(task, terms, spec);
        share_terms(task, terms, spec.lanes, schedule.limits().compute_units);
    }

    Dim parts() const { return part_count(task.depths) * part_count(task.columns); }

    void add(Schedule& schedule, TaskWriter& writer, const std::vector<ReducePass>& passes) {
        task.passes = int(schedule.append(passes));
        task.pass_count = int(passes.size());
        writer.launch(spec, task, group_count(task.grid) * parts());
    }
};

// False, with nothing written, if a work-group cannot keep all the terms of its results in the cache.
bool launch_together(Schedule& schedule, const std::vector<Reduction>& reductions, const Stores& stores) {
    const Sizes shape = stores.front().target.shape();
    if (reductions.empty() || volume(shape) == 0) return false;
    ReduceLaunch launch(schedule, shape, reductions.front(), views_of(stores));
    const Grid& grid = launch.task.grid;
    const Dim terms_of_a_group =
        volume(shape) / volume(launch.results.shape) * std::min<Dim>(grid.columns, grid.tile_columns);
    if (launch.parts() != 1 || terms_of_a_group > cached_terms) return false;

    TaskWriter writer(schedule);
    std::vector<ReducePass> passes;
    passes.reserve(reductions.size() + 1);
    for (const auto& [operation, term, finish] : reductions)
        passes.push_back(
            {writer.code(launch.terms.fold(term)), writer.code(launch.results.fold(finish)), operation});
    // The map is a pass whose terms store, and whose total nobody reads.
    passes.push_back({writer.code(launch.terms.fold(stores)), {}, op_max});
    launch.add(schedule, writer, passes);
    return true;
}

} // namespace

void reduce(Schedule& schedule, Operation operation, const Sizes& shape, const Expression& term,
            const Stores& finish) {
    if (volume(finish.front().target.shape()) == 0) return;
    ReduceLaunch launch(schedule, shape, {operation, term, finish}, views_of(finish));
    const Stores folded = launch.results.fold(finish);
    const Grid& grid = launch.task.grid;
    const Sizes partial_shape{grid.batches, grid.rows, launch.parts(), grid.columns};
    const View partial = launch.parts() > 1 ? schedule.temporary(partial_shape) : View{};
    TaskWriter writer(schedule);
    launch.add(schedule, writer,
               {{writer.code(launch.terms.fold(term)),
                 writer.code(partial ? Stores{{partial, Expression::result()}} : folded), operation}});
    if (partial) reduce(schedule, operation, partial_shape, partial, folded);
}

void reduce_then_map(Schedule& schedule, const std::vector<Reduction>& reductions, const Stores& stores) {
    if (launch_together(schedule, reductions, stores)) return;
    const Sizes shape = stores.front().target.shape();
    for (const auto& [operation, term, finish] : reductions) reduce(schedule, operation, shape, term, finish);
    map(schedule, stores);
}

} // namespace plugdnn::opencl
