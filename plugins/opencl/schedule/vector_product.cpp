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
// The fewest that repay loading a lap's scales.
constexpr Dim shortest_lap = 8;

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

// Its loop takes a stride or a table.
bool has_usable_depth(const View& view) {
    return !view.axes[depth_axis].pattern || view.axes[depth_axis].size <= longest_table;
}

bool is_read_in_place(const Product& product, Dim width) {
    const View* view = product.b.view();
    if (!view || !has_whole_panels(view->axes[column_axis], width) || !has_usable_depth(*view)) return false;
    const bool is_readable = product.is_integer ? view->type == dnnl_s32 : has_float_panels(view->type);
    const bool starts_at_bytes = bit_width(view->type) >= 8 || has_aligned_vectors(*view, column_axis, 2);
    return is_readable && starts_at_bytes &&
           (product.rows < rows_that_repay_packing || view->axes[depth_axis].first_step() <= near_stride);
}

Product without_needless_copy(const Product& product, Dim width) {
    const std::optional<Product> apart = with_factors_apart(product, shortest_lap);
    return apart && is_read_in_place(*apart, width) ? *apart : product;
}

View rows_of(Schedule& schedule, const Product& product) {
    const View* view = product.a.view();
    return view && view->type == product.number_type() && has_usable_depth(*view)
               ? *view
               : copy_of(schedule, product, product.a, row_axis, product.number_type());
}

View panels_of(Schedule& schedule, const Product& product) {
    const Dim width = panel_width(schedule.limits());
    if (is_read_in_place(product, width)) return *product.b.view();
    // The lines of a narrow B overlap: the kernel reads on into the next, and drops those sums.
    const Dim pitch = std::min(width, product.columns);
    const Dim panel = round_up(product.laps * product.depth * pitch + width, width);
    const Dim panels = ceil_div(product.columns, width);
    View packed = schedule.temporary({product.batches_of(product.b), panels * panel}, product.number_type());
    packed.axes = {packed.axes[0],
                   {},
                   Axis::regular(product.depth, pitch),
                   Axis::in_blocks(product.columns, width, panel),
                   Axis::regular(product.laps, product.depth * pitch)};
    schedule.before_loop([&] { map(schedule, {{packed, product.b}}); });
    return packed;
}

// If one operand has a table for the depth, both get one.
void write_operands(TaskWriter& writer, View a, View b, Dim depth, ProductTask& task) {
    if (a.axes[depth_axis].pattern || b.axes[depth_axis].pattern)
        for (Axis* axis : {&a.axes[depth_axis], &b.axes[depth_axis]})
            *axis = (axis->pattern ? *axis : Axis::regular(depth, axis->stride)).listed();
    std::tie(task.form.a.access, task.a) = writer.access(as_operand(a, row_axis));
    std::tie(task.form.b.access, task.b) = writer.access(as_operand(b, column_axis));
    task.form.a.padding = a.padding;
}

} // namespace

int panel_width(const Limits& limits) { return register_vectors(limits) * limits.vector_lanes; }

bool has_float_panels(DataType type) {
    return is_one_of(type, dnnl_f32, dnnl_bf16, dnnl_f16, dnnl_s8, dnnl_u8, dnnl_s4, dnnl_u4);
}

void multiply_in_registers(Schedule& schedule, const Product& as_given) {
    const Limits& limits = schedule.limits();
    const int width = panel_width(limits);
    const Product product = without_needless_copy(as_given, width);
    const View a = rows_of(schedule, product);
    const View b = panels_of(schedule, product);
    const bool is_narrow = b.type != product.number_type();
    // One row of floats waits for memory however many the kernel computes.
    const int block_rows = is_narrow && product.rows == 1 ? 1 : register_rows;
    const Dim blocks = ceil_div(product.rows, block_rows);
    const Dim wanted_tiles =
        ceil_div(tiles_per_unit * limits.compute_units, product.batches * ceil_div(product.columns, width));
    const Dim tile_blocks = ceil_div(blocks, std::max(wanted_tiles, ceil_div(blocks, most_blocks)));

    ProgramSpec spec = schedule.spec_for("gemm_vector", Style::vector);
    spec.define("NUMBER", product.number_name());
    spec.define("ROWS", block_rows);
    spec.define("VECTORS", register_vectors(limits));
    if (is_narrow) spec.define("NARROW_TYPE", element_type(b.type));
    TaskWriter writer(schedule, spec, lanes_ragged);
    ProductTask task{.grid = grid_of(product.batches, product.rows, product.columns,
                                     int(tile_blocks * block_rows), width)};
    const Dim wanted_parts = split_groups_per_unit * limits.compute_units / group_count(task.grid);
    const Dim positions = product.positions(1);
    task.depths = divided(positions, std::min(wanted_parts, positions / shortest_part), 1);
    write_operands(writer, a, b, product.depth, task);
    launch_product(schedule, writer, task, product, 1);
}

} // namespace plugdnn::opencl
