#include "gemm/blocking.hpp"

#include "plan/cycles.hpp"
#include "plan/partial_sums.hpp"
#include "vector/memory.hpp"

namespace plugdnn::jit {
namespace {

// Keeps the fastest of the methods that it is shown, each with its best tasks.
class Search {
public:
    Search(const Machine& machine, const GemmProblem& problem)
        : machine_(machine), problem_(problem), batch_(problem.batch()) {}

    void consider(const GemmMethod& method) {
        const Dim m = problem_.m, n = problem_.n, k = problem_.k, width = method.tile().columns;
        const bool may_split_depth = batch_ == 1 && !problem_.transposes_c() &&
                                     m * problem_.part_columns() <= GemmMethod::most_partial_sums / 2;
        const Grid<along::count> whole{
            {GridAxis::whole(batch_),
             may_split_depth ? GridAxis{k, method.depth_unit()} : GridAxis::whole(k),
             {m, method.row_unit(), 1 + m / (GemmMethod::most_partial_sums / width)},
             {n, width}}};
        const int workers = workers_worth(machine_, consider(method, whole, 1), Sharing::nothing);
        if (workers == 1) return;
        const auto cut_each_product = [&](Dim pieces) {
            search_grids(whole, pieces, 1, [&](const auto& grid) { return consider(method, grid, workers); });
        };
        if (batch_ > 1) cut_each_product(std::max<Dim>(workers / batch_, 1));
        // A batch that does not divide among the workers may be worth cutting until it does.
        if (batch_ % workers != 0) cut_each_product(workers / std::gcd<Dim>(batch_, workers));
    }

    const GemmBlocking& best() const { return best_; }

private:
    // The grid has the batch whole. Returns its cycles.
    double consider(const GemmMethod& method, Grid<along::count> grid, int workers) {
        // Fewer parts may be no longer.
        for (GridAxis& axis : grid.axes)
            if (axis.parts > 1) axis.parts = ceil_div(axis.size, axis.longest());
        const GemmBox task{grid[along::rows].longest(), grid[along::columns].longest(),
                           grid[along::depth].longest()};
        const GemmBox block = method.block_of(task);
        const Dim pieces = grid.pieces(), depth_parts = grid[along::depth].parts;
        workers = int(std::min<Dim>(workers, batch_ * pieces));

        const auto turns = double(ceil_div(batch_ * pieces, workers));
        const double own_bytes = turns * method.bytes_of_task(task),
                     all_bytes = double(batch_) * method.bytes_of_task({problem_.m, problem_.n, problem_.k});
        const double speed = bandwidth(machine_, machine_.speeds.reading, own_bytes, all_bytes, workers);
        const double working = turns * method.cycles_of_task(task, block, speed);
        // One thread takes the merged sums through the epilogue.
        const Dim sums = problem_.m * problem_.n;
        const double merging =
            depth_parts > 1 ? adding_cycles(machine_, sums, depth_parts) + double(sums) : 0;
        const double cycles = parallel_cycles(workers, working, workers) + merging;
        if (cycles >= best_.cycles) return cycles;

        // Whole products of a batch go in runs.
        grid.axes[along::batch] = {
            batch_, 1,
            pieces > 1 ? batch_ : std::min(pieces_for_balance(working * workers, workers), batch_)};
        const Residence residence = own_bytes <= double(machine_.caches.l2)  ? Residence::own_caches
                                    : all_bytes < double(machine_.caches.l3) ? Residence::last_cache
                                                                             : Residence::memory;
        best_ = {method.fetching_tile(task, block, residence),
                 method.packs_a(),
                 method.packs_b(),
                 grid,
                 block,
                 workers,
                 cycles};
        return cycles;
    }

    const Machine& machine_;
    const GemmProblem& problem_;
    const Dim batch_;
    GemmBlocking best_{.cycles = HUGE_VAL};
};

// Whether the operands are exact in bf16, or may be rounded to it.
bool suits_bf16(const GemmProblem& problem) {
    const auto is_roundable = [&](DataType type) { return type == dnnl_f32 && problem.may_round_to_bf16; };
    const DataType a = problem.a.type, b = problem.b.type;
    if (bit_width(b) == 4 && problem.a.column_stride != 1) return false; // Only rows can be interleaved.
    if (is_float8(a)) return is_narrow_float(b) || b == dnnl_bf16;
    return (a == dnnl_bf16 || is_roundable(a)) &&
           (bit_width(b) <= 8 || is_roundable(b) || (b == dnnl_bf16 && a != b));
}

// Dot products turn a transposed B into bf16 by tables alone, and only in whole vectors.
bool has_tables_for_columns(const Machine& machine, const GemmProblem& problem) {
    const Dim depth = problem.quantization_depth() > 0 ? problem.quantization_depth() : problem.k;
    const bool has_tables = is_float8(problem.b.type) ? !problem.b_scales && !problem.b_zero_points
                                                      : bit_width(problem.b.type) == 4 &&
                                                            (!problem.b_scales || problem.may_round_scaled_b);
    return has_tables && machine.lanes == 16 && depth % 32 == 0;
}

GemmBlocking fastest_blocking(const Machine& machine, const GemmProblem& problem, int epilogue_cost,
                              bool may_use_amx) {
    Search search(machine, problem);
    const bool has_integer_groups = problem.can_sum_groups_as_integers(machine);
    const auto consider = [&](BLayout layout, bool packs_b) {
        const auto add = [&](Multiplying multiplying, bool amx) {
            const GemmMethod method(machine, problem, {layout, packs_b, multiplying, amx}, epilogue_cost);
            if (!amx || suits_amx(machine, method.tile())) search.consider(method);
        };
        if (has_integer_groups && layout == BLayout::grouped)
            return add(Multiplying::in_integer_groups, false);
        if (has_integer_groups && (problem.a_scales || problem.a_zero_point)) return;
        const bool rounds_b = packs_b && layout == BLayout::grouped && problem.b.type == dnnl_f32;
        if (!rounds_b) add(Multiplying::as_types_imply, false);
        if (!rounds_b && may_use_amx && layout == BLayout::grouped) add(Multiplying::as_types_imply, true);
        const bool takes_dots = layout == BLayout::transposed;
        if (!suits_bf16(problem) || (takes_dots && !has_tables_for_columns(machine, problem))) return;
        if (machine.bf16_dots) add(Multiplying::in_bf16, false);
        if (may_use_amx && !takes_dots && (!problem.b_scales || problem.may_round_scaled_b))
            add(Multiplying::in_bf16, true);
    };
    const Matrix& b = problem.b;
    if (b.is_packed()) {
        consider(b.grouped ? BLayout::grouped : BLayout::plain, false);
        return search.best();
    }

    if (b.column_stride == 1) consider(BLayout::plain, false);
    // Words are transposed four times as fast as bytes.
    consider(bit_width(b.type) == 8 && b.column_stride != 1 ? BLayout::grouped
                                                            : best_b_layout(problem.a.type, b.type),
             true);
    if (b.type == dnnl_f32 && b.column_stride != 1 && problem.k % 2 == 0) consider(BLayout::grouped, true);
    const bool needs_whole_words =
        bit_width(b.type) == 4 && (b.row_stride != 1 || is_integer(problem.a.type));
    if (!needs_whole_words && !problem.transposes_c() && (b.row_stride == 1 || problem.n < machine.lanes))
        consider(BLayout::transposed, b.row_stride != 1);
    return search.best();
}

} // namespace

GemmBlocking choose_blocking(const Machine& machine, const GemmProblem& problem, int epilogue_cost) {
    const GemmBlocking fastest = fastest_blocking(machine, problem, epilogue_cost, machine.amx);
    return !fastest.tile.amx() || machine.claim_amx()
               ? fastest
               : fastest_blocking(machine, problem, epilogue_cost, false);
}

} // namespace plugdnn::jit
