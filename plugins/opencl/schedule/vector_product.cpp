// The product for processors: how B is packed, and the size of the tiles.
#include "schedule/operations.hpp"
#include "schedule/product.hpp"

namespace plugdnn::opencl {
namespace {

// The work-groups to aim at for each compute unit, by splitting sums and by smaller tiles.
constexpr Dim split_groups_per_unit = 2;
constexpr Dim tiles_per_unit = 8;
// The fewest terms in a part of a split sum.
constexpr Dim shortest_part = 1024;

// A processor's tile is up to this many blocks of rows, whose sums are in registers.
constexpr int register_rows = 6;
constexpr Dim most_blocks = 16;
// B is packed for this many rows, unless its own lie within this many elements of each other.
constexpr Dim rows_that_repay_packing = 64;
constexpr Dim near_stride = 256;

// The sums fill three quarters of the registers: there are 32 of 16 lanes, or 16 of fewer.
int register_vectors(const Limits& limits) { return limits.vector_lanes == 16 ? 4 : 2; }

bool has_whole_panels(const Axis& columns, Dim width) {
    return columns.size % width == 0 && columns.always(width, [&](Dim column) {
        return columns.offset(column) == columns.offset(column / width * width) + column % width;
    });
}

bool is_read_in_place(const Product& product, Dim width) {
    const View* view = product.b.view();
    return view && view->type == product.number_type() && has_whole_panels(view->axes[column_axis], width) &&
           (product.rows < rows_that_repay_packing || view->axes[depth_axis].first_step() <= near_stride);
}

View panels_of(Schedule& schedule, const Product& product) {
    const Dim width = panel_width(schedule.limits());
    if (is_read_in_place(product, width)) return *product.b.view();
    // The lines of a narrow B overlap: the kernel reads on into the next, and drops those sums.
    const Dim pitch = std::min(width, product.columns);
    const Dim panel = round_up(product.depth * pitch + width, width);
    const Dim panels = ceil_div(product.columns, width);
    View packed = schedule.temporary({product.batches_of(product.b), panels * panel}, product.number_type());
    packed.axes = {packed.axes[0],
                   {},
                   Axis::regular(product.depth, pitch),
                   Axis::in_blocks(product.columns, width, panel)};
    schedule.before_loop([&] { map(schedule, {{packed, product.b}}); });
    return packed;
}

View with_depth_table(View view) {
    view.axes[depth_axis] = view.axes[depth_axis].listed();
    return view;
}

} // namespace

int panel_width(const Limits& limits) { return register_vectors(limits) * limits.vector_lanes; }

void multiply_in_registers(Schedule& schedule, const Product& product) {
    const Limits& limits = schedule.limits();
    const View a = stored(schedule, product, product.a, row_axis, product.number_type());
    const View b = panels_of(schedule, product);
    const int width = panel_width(limits);
    const Dim blocks = ceil_div(product.rows, register_rows);
    const Dim wanted_tiles =
        ceil_div(tiles_per_unit * limits.compute_units, product.batches * ceil_div(product.columns, width));
    const Dim tile_blocks = ceil_div(blocks, std::max(wanted_tiles, ceil_div(blocks, most_blocks)));

    ProgramSpec spec = schedule.spec_for("gemm_vector", Style::vector);
    spec.define("NUMBER", product.number_name());
    spec.define("ROWS", register_rows);
    spec.define("VECTORS", register_vectors(limits));
    TaskWriter writer(schedule, spec, lanes_ragged);
    ProductTask task{.grid = grid_of(product.batches, product.rows, product.columns,
                                     int(tile_blocks * register_rows), width)};
    const Dim wanted_parts = split_groups_per_unit * limits.compute_units / group_count(task.grid);
    task.depths = divided(product.depth, std::min(wanted_parts, product.depth / shortest_part), 1);
    std::tie(task.form.a.access, task.a) = writer.access(with_depth_table(a));
    std::tie(task.form.b.access, task.b) = writer.access(with_depth_table(b));
    launch_product(schedule, writer, task, product);
}

} // namespace plugdnn::opencl
