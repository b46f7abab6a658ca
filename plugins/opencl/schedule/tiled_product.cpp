// The product for GPUs: how each operand is fetched, and the size of the tiles.
#include <cmath>

#include "schedule/product.hpp"

namespace plugdnn::opencl {
namespace {

constexpr int block = 4; // The lanes of a vector, and the edge of a block of sums.
constexpr int deepest_slab = 16;

struct Tiling {
    int row_workers, column_workers;
    int row_blocks, column_blocks; // That each worker has.
    int depth;                     // Of a slab.

    int workers() const { return row_workers * column_workers; }
    int rows() const { return row_workers * row_blocks * block; }
    int columns() const { return column_workers * column_blocks * block; }
    // Two slabs of each operand, with a spare vector for each position.
    Dim local_memory() const { return 2 * bytes_of(dnnl_f32, Dim{depth} * (rows() + columns() + 2 * block)); }
    bool fits(const Limits& limits) const {
        return workers() <= limits.workers && local_memory() <= limits.local_memory;
    }
    Grid grid(const Product& product) const {
        return grid_of(product.batches, product.rows, product.columns, rows(), columns());
    }
};

constexpr Tiling specialized_tilings[] = {{16, 16, 2, 2, 8}, {8, 8, 2, 2, 16},  {8, 16, 2, 1, 16},
                                          {8, 16, 1, 1, 16}, {16, 8, 1, 1, 16}, {8, 8, 1, 1, 16},
                                          {4, 16, 1, 1, 16}, {16, 4, 1, 1, 16}};

// General programs are slow to build, so they have only this one.
Tiling general_tiling(const Limits& limits) {
    int side = 16;
    while (side > 1 && !Tiling{side, side, 1, 1, 16}.fits(limits)) side /= 2;
    return {side, side, 1, 1, 16};
}

struct Plan {
    Tiling tiling;
    Share depths;
};

// An operand, and the direction in which neighbouring workers fetch it.
struct Operand {
    View view; // With its lines as rows.
    bool has_vectors, runs_along_depth;

    // In instructions, for each element.
    double fetch_cost() const { return has_vectors ? 4.5 : view.axes[depth_axis].pattern ? 40 : 10; }
};

// The distance between neighbours over a short run. A window's taps are close, but only a few of them.
Dim mean_step(const Axis& axis) {
    const Dim steps = std::min<Dim>(axis.size, 8) - 1;
    return axis.first_step() == 0 ? INT64_MAX : axis.distance(steps) / steps;
}

// Goes along the direction that has vectors, or else the closer elements.
Operand operand_of(const View& stored_view, CoordinateAxis lines) {
    const View view = as_operand(stored_view, lines);
    if (has_aligned_vectors(view, row_axis, block)) return {view, true, false};
    if (has_aligned_vectors(view, depth_axis, block)) return {view, true, true};
    return {view, false, mean_step(view.axes[depth_axis]) < mean_step(view.axes[row_axis])};
}

View stored(Schedule& schedule, const Product& product, const Expression& operand, CoordinateAxis lines) {
    return operand.view() ? *operand.view() : copy_of(schedule, product, operand, lines, dnnl_f32);
}

// The kernel applies B's zero points and scales if each worker's fetches stay in the same columns.
Product without_needless_copy(const Product& product, const Limits& limits) {
    const std::optional<Product> apart = with_factors_apart(product, deepest_slab);
    const bool fetches_rows = apart && !operand_of(*apart->b.view(), column_axis).runs_along_depth;
    return fetches_rows && general_tiling(limits).row_workers >= block ? *apart : product;
}

void write_operand(TaskWriter& writer, const Operand& operand, OperandForm& form, Offsets& offsets) {
    std::tie(form.access, offsets) = writer.access(operand.view);
    form.access.contiguity = operand.has_vectors ? vectors_aligned : vectors_scattered;
    form.runs_along_depth = operand.runs_along_depth;
    form.padding = operand.view.padding;
}

// ---- The cost model, in cycles of a compute unit. Its numbers are fitted to an NVIDIA H100. ----

constexpr double unit_lanes = 128;
constexpr int unit_registers = 65536;
constexpr int registers_besides_sums = 64;
constexpr double local_read_cost = 4.5;
constexpr double launch_cost = 9000;
constexpr double partial_sum_cost = 0.35;

double slab_time(const Tiling& tiling, Dim groups, const Operand& a, const Operand& b) {
    const int sums = block * block * tiling.row_blocks * tiling.column_blocks;
    const double fetches =
        (tiling.rows() * a.fetch_cost() + tiling.columns() * b.fetch_cost()) / tiling.workers();
    const double instructions =
        tiling.depth * (sums + local_read_cost * (tiling.row_blocks + tiling.column_blocks) + fetches);
    // Groups that are resident together share the lanes, and fill each other's waits.
    const auto wave = [&](Dim resident) {
        return resident ? instructions * std::hypot(double(resident * tiling.workers()) / unit_lanes, 0.9)
                        : 0;
    };
    const Dim most_resident = unit_registers / (tiling.workers() * (sums + registers_besides_sums));
    const Dim full_waves = groups / most_resident;
    return double(full_waves) * wave(most_resident) + wave(groups % most_resident);
}

double estimated_time(const Plan& plan, const Product& product, const Operand& a, const Operand& b,
                      Dim units) {
    const Dim parts = part_count(plan.depths);
    const Dim groups = ceil_div(group_count(plan.tiling.grid(product)) * parts, units);
    const double partial_sums = double(product.batches * product.rows * product.columns) * double(parts);
    return slab_time(plan.tiling, groups, a, b) *
               double(ceil_div(plan.depths.length, plan.tiling.depth) + 1) +
           (parts > 1 ? launch_cost + partial_sum_cost * partial_sums / double(units) : 0);
}

Plan choose_plan(const Schedule& schedule, const Product& product, const Operand& a, const Operand& b) {
    const Limits& limits = schedule.limits();
    std::vector<Tiling> tilings{general_tiling(limits)};
    for (const Tiling& tiling : specialized_tilings)
        if (schedule.is_specialized() && tiling.fits(limits)) tilings.push_back(tiling);
    std::vector<Plan> plans;
    for (const Tiling& tiling : tilings) {
        const Dim positions = product.positions(tiling.depth);
        const Dim most_parts = std::min(ceil_div(positions, tiling.depth), 8 * limits.compute_units);
        for (Dim parts = 1; parts <= most_parts; parts += 1 + parts / 16)
            plans.push_back({tiling, divided(positions, parts, tiling.depth)});
    }
    const auto time = [&](const Plan& plan) {
        return estimated_time(plan, product, a, b, limits.compute_units);
    };
    return *std::min_element(plans.begin(), plans.end(),
                             [&](const Plan& x, const Plan& y) { return time(x) < time(y); });
}

// Turned so that the lanes of the kernel's stores run along the result's contiguous direction.
Product with_contiguous_columns(const Product& product) {
    const View& result = product.finish.front().target;
    if (!result.axes[row_axis].is_inside(result.axes[column_axis])) return product;
    const ViewChange transpose = [](const View& view) {
        View turned = view;
        std::swap(turned.axes[row_axis], turned.axes[column_axis]);
        return turned;
    };
    return {product.batches,
            product.columns,
            product.laps,
            product.depth,
            product.rows,
            with_views(product.b, transpose),
            with_views(product.a, transpose),
            product.is_integer,
            with_views(product.finish, transpose)};
}

} // namespace

void multiply_in_tiles(Schedule& schedule, const Product& either_way) {
    const Product product = without_needless_copy(with_contiguous_columns(either_way), schedule.limits());
    const Operand a = operand_of(stored(schedule, product, product.a, row_axis), row_axis);
    const Operand b = operand_of(stored(schedule, product, product.b, column_axis), column_axis);
    const auto [tiling, depths] = choose_plan(schedule, product, a, b);
    ProgramSpec spec{"gemm_tiled", block, tiling.workers()};
    spec.define("NUMBER", product.number_name());
    spec.define("ROW_WORKERS", tiling.row_workers);
    spec.define("COLUMN_WORKERS", tiling.column_workers);
    spec.define("ROW_BLOCKS", tiling.row_blocks);
    spec.define("COLUMN_BLOCKS", tiling.column_blocks);
    spec.define("DEPTH", tiling.depth);
    TaskWriter writer(schedule, spec, product.columns % block == 0 ? lanes_whole : lanes_ragged);
    ProductTask task{.grid = tiling.grid(product), .depths = depths};
    write_operand(writer, a, task.form.a, task.a);
    write_operand(writer, b, task.form.b, task.b);
    launch_product(schedule, writer, task, product, tiling.depth);
}

} // namespace plugdnn::opencl
