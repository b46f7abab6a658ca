// Brings a contraction's operands into the form that a product kernel reads, and sizes its tiles.
#include "schedule/operations.hpp"
#include "schedule/space.hpp"
#include "schedule/task_writer.hpp"

namespace plugdnn::opencl {
namespace {

// The work-groups to aim at for each compute unit, by splitting sums, and on processors by smaller tiles.
constexpr Dim split_groups_per_unit = 2;
constexpr Dim tiles_per_unit = 8;
// The fewest terms in a part of a split sum.
constexpr Dim shortest_register_part = 1024;
constexpr Dim shortest_tiled_part = 256;
// The terms that a work-group holds in local memory at a time. Parts are whole slabs.
constexpr int slab_depth = 16;

// A processor's tile is up to this many blocks of rows, whose sums are in registers.
constexpr int register_rows = 6;
constexpr Dim most_blocks = 16;
// B is packed for this many rows, unless its own lie within this many elements of each other.
constexpr Dim rows_that_repay_packing = 64;
constexpr Dim near_stride = 256;

// A contraction with its views folded.
struct Product {
    Dim batches, rows, depth, columns;
    Expression a, b;
    bool is_integer;
    Stores finish;

    DataType number_type() const { return is_integer ? dnnl_s32 : dnnl_f32; }
    std::string number_definition() const { return is_integer ? " -DNUMBER=int" : " -DNUMBER=float"; }
};

std::string definition(const char* name, int value) {
    return std::string(" -D") + name + '=' + std::to_string(value);
}

// The axes go in the memory order of the result, and the depth in that of A.
Product fold(const Contraction& contraction, const Stores& finish) {
    const View& result = finish.front().target;
    const Space space{contraction.shape, contraction.batch, memory_order(result, contraction.rows),
                      memory_order(views_of(contraction.a).front(), contraction.depth),
                      memory_order(result, contraction.columns)};
    Space result_space = space;
    result_space.depth.clear();
    return {space.extent(space.batch),  space.extent(space.row),   space.extent(space.depth),
            space.extent(space.column), space.fold(contraction.a), space.fold(contraction.b),
            contraction.is_integer,     result_space.fold(finish)};
}

// One, if all batches share the operand.
Dim batches_of(const Expression& operand, const Product& product) {
    const std::vector<View> views = views_of(operand);
    const bool is_shared = std::all_of(views.begin(), views.end(),
                                       [](const View& view) { return view.axes[batch_axis].is_constant(); });
    return is_shared ? 1 : product.batches;
}

// The operand's own memory if that will do, and otherwise a copy.
View stored(Schedule& schedule, const Product& product, const Expression& operand, CoordinateAxis lines,
            std::optional<DataType> type) {
    if (const View* view = operand.view(); view && view->type == type.value_or(view->type)) return *view;
    Sizes shape{batches_of(operand, product), 1, product.depth, 1};
    shape[lines] = lines == row_axis ? product.rows : product.columns;
    View copy = schedule.temporary(shape, type.value_or(dnnl_f32), views_of(operand).front());
    map(schedule, {{copy, operand}});
    return copy;
}

// Fills in the task's `finish` and launches it. A split sum is finished by a reduction of its parts.
void launch(Schedule& schedule, TaskWriter& writer, const ProgramSpec& spec, ProductTask task,
            const Product& product, Dim shortest_part) {
    const Dim wanted_parts = split_groups_per_unit * schedule.limits().compute_units / group_count(task.grid);
    task.depths =
        divided(product.depth, product.is_integer ? 1 : std::min(wanted_parts, product.depth / shortest_part),
                slab_depth);
    const Sizes partial_shape{product.batches, product.rows, part_count(task.depths), product.columns};
    const View partial = partial_shape[depth_axis] > 1 ? schedule.temporary(partial_shape) : View{};

    Stores finish = partial ? Stores{{partial, Expression::result()}} : product.finish;
    task.keeps_integer_bits = product.is_integer && finish.size() == 1 && finish[0].target.type == dnnl_s32 &&
                              finish[0].value.node().kind == Expression::Kind::result;
    if (task.keeps_integer_bits) finish[0].target.type = dnnl_f32;
    task.finish = writer.code(finish);
    writer.launch(spec, task, group_count(task.grid) * partial_shape[depth_axis]);
    if (partial) reduce(schedule, op_add, partial_shape, partial, product.finish);
}

// ---- For processors ----

// The sums fill three quarters of the registers: there are 32 of 16 lanes, or 16 of fewer.
int register_vectors(const Limits& limits) { return limits.vector_lanes == 16 ? 4 : 2; }
int panel_width(const Limits& limits) { return register_vectors(limits) * limits.vector_lanes; }

bool has_whole_panels(const Axis& columns, Dim width) {
    for (Dim column = 0; column < columns.size; ++column)
        if (columns.offset(column) != columns.offset(column / width * width) + column % width) return false;
    return columns.size % width == 0;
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
    View packed = schedule.temporary({batches_of(product.b, product), panels * panel}, product.number_type());
    const Sizes columns =
        tabulate(product.columns, [&](Dim column) { return column / width * panel + column % width; });
    packed.axes = {packed.axes[0], {}, Axis::regular(product.depth, pitch), Axis::listed(columns)};
    schedule.before_loop([&] { map(schedule, {{packed, product.b}}); });
    return packed;
}

View with_depth_table(View view) {
    Axis& depth = view.axes[depth_axis];
    depth.table =
        std::make_shared<Sizes>(tabulate(depth.size, [&](Dim position) { return depth.offset(position); }));
    return view;
}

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
    spec.definitions = product.number_definition() + definition("ROWS", register_rows) +
                       definition("VECTORS", register_vectors(limits));
    TaskWriter writer(schedule);
    const ProductTask task{.grid = grid_of(product.batches, product.rows, product.columns,
                                           int(tile_blocks * register_rows), width),
                           .a = writer.access(with_depth_table(a)),
                           .b = writer.access(with_depth_table(b))};
    launch(schedule, writer, spec, task, product, shortest_register_part);
}

// ---- For GPUs ----

struct Tiling {
    static constexpr int lanes = 4;

    int side;    // Workers along each edge.
    int vectors; // Of sums, that a worker has along each edge.

    int tile() const { return side * vectors * lanes; }
    // A slab of each operand, with a spare vector in each line.
    Dim local_memory() const { return 2 * bytes_of(dnnl_f32, Dim{slab_depth} * (tile() + lanes)); }
    Grid grid(const Product& product) const {
        return grid_of(product.batches, product.rows, product.columns, tile(), tile());
    }
};

// Large tiles load half as much for each multiplication, but they must fill the device and be full.
Tiling choose_tiling(const Limits& limits, const Product& product) {
    Tiling small{16, 1};
    while (small.side > 1 &&
           (small.side * small.side > limits.workers || small.local_memory() > limits.local_memory))
        small.side /= 2;
    const Tiling large{small.side, 2};
    const Dim large_groups = group_count(large.grid(product));
    const bool is_full = 3 * large_groups <= group_count(small.grid(product));
    const bool fits = !product.is_integer && large.local_memory() <= limits.local_memory;
    return fits && is_full && large_groups >= 2 * limits.compute_units ? large : small;
}

// Turned so that the lanes of the kernel's stores run along the result's contiguous direction.
Product with_contiguous_columns(const Product& product) {
    const View& result = product.finish.front().target;
    if (!result.axes[row_axis].is_inside(result.axes[column_axis])) return product;
    const ViewChange transpose = [](const View& view) {
        return view.arranged({batch_axis, column_axis, depth_axis, row_axis});
    };
    return {product.batches,
            product.columns,
            product.depth,
            product.rows,
            with_views(product.b, transpose),
            with_views(product.a, transpose),
            product.is_integer,
            with_views(product.finish, transpose)};
}

void multiply_in_tiles(Schedule& schedule, const Product& product) {
    const Tiling tiling = choose_tiling(schedule.limits(), product);
    TaskWriter writer(schedule);
    const auto access_of = [&](const Expression& operand, CoordinateAxis lines, short& runs_along_depth) {
        const View view = stored(schedule, product, operand, lines, std::nullopt);
        runs_along_depth = view.axes[depth_axis].is_inside(view.axes[lines]);
        return writer.access(runs_along_depth ? view.arranged({batch_axis, lines, new_axis, depth_axis})
                                              : view.arranged({batch_axis, depth_axis, new_axis, lines}));
    };
    ProductTask task{.grid = tiling.grid(product)};
    task.a = access_of(product.a, row_axis, task.a_runs_along_depth);
    task.b = access_of(product.b, column_axis, task.b_runs_along_depth);
    const ProgramSpec spec{"gemm_tiled", Tiling::lanes, tiling.side * tiling.side,
                           product.number_definition() + definition("SIDE", tiling.side) +
                               definition("VECTORS", tiling.vectors) + definition("DEPTH", slab_depth)};
    launch(schedule, writer, spec, task, product, shortest_tiled_part);
}

// ---- For thin products ----

// Why the direct method is the wrong one, or null.
const char* objection_to_direct(const Schedule& schedule, const Contraction& contraction) {
    constexpr Dim exact_integer_depth = 64; // So many products of 9-bit numbers stay below 2^24.
    const Space space{contraction.shape};
    const Dim rows = space.extent(contraction.rows);
    const Dim columns = space.extent(contraction.columns);
    if (schedule.style() == Style::vector ? columns > 1 : std::min(rows, columns) > 2)
        return "the product is wide enough for a blocked kernel";
    if (contraction.is_integer && space.extent(contraction.depth) > exact_integer_depth)
        return "its sums in f32 would round these integers";
    return nullptr;
}

} // namespace

std::optional<DataType> required_type(const Schedule& schedule, Method method, bool is_integer) {
    if (method == Method::direct || schedule.style() == Style::workgroup) return std::nullopt;
    return is_integer ? dnnl_s32 : dnnl_f32;
}

Dim preferred_panel(const Schedule& schedule, Method method, DataType type, Dim columns) {
    const Dim width = panel_width(schedule.limits());
    return required_type(schedule, method, false) == type && columns % width == 0 ? width : 1;
}

void contract(Schedule& schedule, Method method, const Contraction& contraction, const Stores& finish) {
    const char* objection = objection_to_direct(schedule, contraction);
    if (method == Method::direct && objection) throw Error(dnnl_unimplemented, objection);
    if (volume(finish.front().target.shape()) == 0) return;
    if (volume(contraction.shape) == 0) return map(schedule, with_result(finish, 0));
    if (method != Method::blocked && !objection)
        return reduce(schedule, op_add, contraction.shape, contraction.a * contraction.b, finish);
    const Product product = fold(contraction, finish);
    if (schedule.style() == Style::vector) return multiply_in_registers(schedule, product);
    multiply_in_tiles(schedule, with_contiguous_columns(product));
}

} // namespace plugdnn::opencl
