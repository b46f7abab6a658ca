// Shares the terms of reductions among workers and work-groups.
#include <bit>

#include "schedule/operations.hpp"
#include "schedule/space.hpp"
#include "schedule/task_writer.hpp"

namespace plugdnn::opencl {
namespace {

constexpr int terms_per_worker = 32;
// What neighbouring workers read side by side, of one sum and of different sums.
constexpr int coalesced_terms = 32;
constexpr int coalesced_results = 64;
// Sums are split until each compute unit has this many work-groups, or a worker would have too few terms.
constexpr Dim groups_per_unit = 4;
constexpr Dim least_terms = 64;
constexpr Dim least_lone_terms = 1024;

int power_of_two_above(Dim count, int limit) {
    return int(std::bit_ceil(uint64_t(std::clamp<Dim>(count, 1, limit))));
}

// Gives each worker several terms, and neighbouring workers neighbouring columns.
void arrange_workers(ReduceTask& task, const Space& space, const ProgramSpec& spec) {
    const Dim columns = space.extent(space.column);
    const Dim vectors = ceil_div(columns, spec.lanes);
    const Dim depth = space.extent(space.depth);
    const int own_vectors = terms_per_worker / spec.lanes;
    const int coalesced = task.form.reduces_columns ? coalesced_terms : coalesced_results;
    const int neighbours = power_of_two_above(vectors, std::clamp(coalesced / spec.lanes, 1, spec.workers));
    if (task.form.reduces_columns) {
        task.column_workers = std::max(neighbours, power_of_two_above(vectors / own_vectors, spec.workers));
        const Dim terms = depth * ceil_div(vectors, task.column_workers);
        task.depth_workers =
            power_of_two_above(std::min(depth, terms / own_vectors), spec.workers / task.column_workers);
    } else {
        task.depth_workers = power_of_two_above(depth / own_vectors, spec.workers / neighbours);
        task.column_workers = power_of_two_above(vectors, spec.workers / task.depth_workers);
    }
    task.grid =
        grid_of(space.extent(space.batch), space.extent(space.row), task.form.reduces_columns ? 1 : columns,
                spec.workers / (task.column_workers * task.depth_workers), task.column_workers * spec.lanes);
}

// Divides long sums among more work-groups, where there are too few to fill the device.
void share_terms(ReduceTask& task, const Space& space, const ProgramSpec& spec, Dim compute_units) {
    const Dim depth = space.extent(space.depth);
    const Dim columns = space.extent(space.column);
    const int round = task.column_workers * spec.lanes;
    const Dim depth_rounds = ceil_div(depth, task.depth_workers);
    const Dim column_rounds = task.form.reduces_columns ? ceil_div(columns, round) : 1;
    const Dim parts = std::min(
        groups_per_unit * compute_units / group_count(task.grid),
        depth_rounds * column_rounds * spec.lanes / (spec.workers == 1 ? least_lone_terms : least_terms));
    const bool divides_columns = column_rounds > depth_rounds;
    task.depths = divided(depth, divides_columns ? 1 : parts, task.depth_workers);
    task.columns = divided(columns, divides_columns ? parts : 1, round);
    const Dim rounds = depth_rounds * column_rounds / std::max<Dim>(parts, 1);
    task.form.terms_at_once = power_of_two_above(rounds, most_terms_at_once);
}

Sizes result_shape(const Pass& pass) { return pass.front().finish.front().target.shape(); }

Axes summed_axes(const Sizes& shape, const Pass& pass) {
    const Sizes results = result_shape(pass);
    Axes summed = all_axes(int(shape.size()));
    std::erase_if(summed, [&](int axis) { return results[axis] == shape[axis]; });
    return summed;
}

// Those of the terms and then `others`. The terms' largest goes first, since its layout matters most.
std::vector<View> views_with(const Pass& pass, const std::vector<View>& others) {
    std::vector<View> views = views_of(pass.back().term);
    std::iter_swap(views.begin(),
                   std::max_element(views.begin(), views.end(), [](const View& a, const View& b) {
                       return volume(a.shape()) < volume(b.shape());
                   }));
    views.insert(views.end(), others.begin(), others.end());
    return views;
}

// A launch of the reduce kernel, with its work shared out and its passes yet to be written.
class ReduceLaunch {
public:
    // `others` are the further views that the launch will touch.
    ReduceLaunch(Schedule& schedule, const Sizes& shape, const Pass& first, const std::vector<View>& others)
        : views_(views_with(first, others)),
          spec_(schedule.spec_for("reduce", schedule.style(), views_.front().type)),
          terms_(choose_space(shape, views_, summed_axes(shape, first))),
          results_(terms_),
          writer_(schedule, spec_, lane_layout_for(terms_.fold(views_.front()), spec_)) {
        results_.shape = result_shape(first);
        task_.form.reduces_columns = !terms_.column.empty() && results_.shape[terms_.column[0]] == 1;
        arrange_workers(task_, terms_, spec_);
        share_terms(task_, terms_, spec_, schedule.limits().compute_units);
    }

    Dim parts() const { return part_count(task_.depths) * part_count(task_.columns); }
    Sizes partial_shape() const { return {task_.grid.batches, task_.grid.rows, parts(), task_.grid.columns}; }
    Dim terms_in_a_row_of_a_tile() const {
        return volume(terms_.shape) / volume(results_.shape) *
               std::min<Dim>(task_.grid.columns, task_.grid.tile_columns);
    }

    Pass fold(Pass pass) const {
        for (Reduction& reduction : pass)
            reduction = {reduction.operation, terms_.fold(reduction.term), results_.fold(reduction.finish)};
        return pass;
    }

    void add_pass(const Pass& folded) {
        ReducePass& pass = task_.form.passes[task_.form.pass_count++];
        for (const auto& [operation, term, finish] : folded)
            pass.reducers[pass.reducer_count++] = {operation, writer_.code(term), writer_.code(finish)};
    }

    // A pass whose terms store, and whose total nobody reads.
    void add_map(const Stores& stores) {
        task_.form.passes[task_.form.pass_count++] = {1, {{op_max, writer_.code(terms_.fold(stores))}}};
    }

    void launch() { writer_.launch(task_, group_count(task_.grid) * parts()); }

private:
    std::vector<View> views_;
    ProgramSpec spec_;
    Space terms_, results_;
    TaskWriter writer_;
    ReduceTask task_{};
};

// False, with nothing written, if a work-group cannot keep all the terms of its results in the cache.
bool launch_together(Schedule& schedule, const std::vector<Pass>& passes, const Stores& stores) {
    const Sizes shape = stores.front().target.shape();
    if (passes.empty() || volume(shape) == 0) return false;
    ReduceLaunch launch(schedule, shape, passes.front(), views_of(stores));
    if (launch.parts() != 1 || launch.terms_in_a_row_of_a_tile() > cached_terms) return false;
    for (const Pass& pass : passes) launch.add_pass(launch.fold(pass));
    launch.add_map(stores);
    launch.launch();
    return true;
}

} // namespace

void reduce(Schedule& schedule, const Sizes& shape, const Pass& pass) {
    if (volume(result_shape(pass)) == 0) return;
    ReduceLaunch launch(schedule, shape, pass, views_of(pass.front().finish));
    Pass own = launch.fold(pass);
    Pass over_parts;
    for (size_t number = 0; number < own.size() && launch.parts() > 1; ++number) {
        const View partial = schedule.temporary(launch.partial_shape());
        over_parts.push_back({own[number].operation, partial, own[number].finish});
        own[number].finish = {{partial, Expression::result()}};
    }
    launch.add_pass(own);
    launch.launch();
    if (!over_parts.empty()) reduce(schedule, launch.partial_shape(), over_parts);
}

void reduce(Schedule& schedule, Operation operation, const Sizes& shape, const Expression& term,
            const Stores& finish) {
    reduce(schedule, shape, {{operation, term, finish}});
}

void reduce_then_map(Schedule& schedule, const std::vector<Pass>& passes, const Stores& stores) {
    if (launch_together(schedule, passes, stores)) return;
    for (const Pass& pass : passes) reduce(schedule, stores.front().target.shape(), pass);
    map(schedule, stores);
}

} // namespace plugdnn::opencl
