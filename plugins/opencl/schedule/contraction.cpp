// Brings a contraction's operands into the form that a product kernel reads, and chooses the method.
#include "schedule/operations.hpp"
#include "schedule/product.hpp"

namespace plugdnn::opencl {
namespace {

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

// A bare s32 result takes the sum's bits as they are, since a float would round it.
Stores from_integer_bits(const Stores& finish) {
    const auto& [target, value] = finish.front();
    if (finish.size() == 1 && target.type == dnnl_s32 && value.node().kind == Expression::Kind::result)
        return {{target.as_type(dnnl_f32), value}};
    return with_result(finish, {op_from_integer, Expression::result()});
}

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

Dim Product::batches_of(const Expression& operand) const {
    const std::vector<View> views = views_of(operand);
    const bool is_shared = std::all_of(views.begin(), views.end(),
                                       [](const View& view) { return view.axes[batch_axis].is_constant(); });
    return is_shared ? 1 : batches;
}

View stored(Schedule& schedule, const Product& product, const Expression& operand, CoordinateAxis lines,
            std::optional<DataType> type) {
    if (const View* view = operand.view(); view && view->type == type.value_or(view->type)) return *view;
    Sizes shape{product.batches_of(operand), 1, product.depth, 1};
    shape[lines] = lines == row_axis ? product.rows : product.columns;
    View copy = schedule.temporary(shape, type.value_or(dnnl_f32), views_of(operand).front());
    map(schedule, {{copy, operand}});
    return copy;
}

void launch_product(Schedule& schedule, TaskWriter& writer, ProductTask task, const Product& product) {
    const Sizes partial_shape{product.batches, product.rows, part_count(task.depths), product.columns};
    const View partial = partial_shape[depth_axis] > 1 ? schedule.temporary(partial_shape) : View{};

    const Stores finish = product.is_integer ? from_integer_bits(product.finish) : product.finish;
    task.form.finish = writer.code(partial ? Stores{{partial, Expression::result()}} : finish);
    writer.launch(task, group_count(task.grid) * partial_shape[depth_axis]);
    if (partial)
        reduce(schedule, product.is_integer ? op_add_integers : op_add, partial_shape, partial, finish);
}

std::optional<DataType> required_type(const Schedule& schedule, Method method, bool is_integer) {
    if (method == Method::direct || schedule.style() == Style::workgroup) return std::nullopt;
    return is_integer ? dnnl_s32 : dnnl_f32;
}

bool reads_padding(const Schedule& schedule, Method method) {
    return method == Method::blocked && schedule.style() == Style::workgroup;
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
    multiply_in_tiles(schedule, product);
}

} // namespace plugdnn::opencl
