// Brings a contraction's operands into the form that a product kernel reads, and chooses the method.
#include <numeric>

#include "schedule/operations.hpp"
#include "schedule/product.hpp"

namespace plugdnn::opencl {
namespace {

// The axes go in the memory order of the result, and the depth in that of A.
Product fold(const Contraction& contraction, const Stores& finish) {
    const View& result = finish.front().target;
    Space results{contraction.shape,
                  contraction.batch,
                  memory_order(result, contraction.rows),
                  {},
                  memory_order(result, contraction.columns)};
    std::vector<View> views = views_of(contraction.a);
    std::ranges::copy(views_of(contraction.b), std::back_inserter(views));
    Space lap = results, laps{contraction.shape, {}, {}, memory_order(views.front(), contraction.depth)};
    lap.depth = take_lap(laps.depth, lap, views);
    const ViewChange fold_operand = [&](const View& view) {
        View folded = lap.fold(view);
        folded.axes.push_back(laps.fold(view).axes[depth_axis]);
        return folded;
    };
    return {lap.extent(lap.batch),
            lap.extent(lap.row),
            laps.extent(laps.depth),
            lap.extent(lap.depth),
            lap.extent(lap.column),
            with_views(contraction.a, fold_operand),
            with_views(contraction.b, fold_operand),
            contraction.is_integer,
            results.fold(finish)};
}

// Takes the last step off `formula` and returns its operand, if that is `operation` with a view.
View take_operand(Expression& formula, Operation operation) {
    const Expression::Node node = formula.node();
    if (node.kind != Expression::Kind::operation || node.operation != operation ||
        node.right->kind != Expression::Kind::tensor)
        return {};
    formula = Expression(node.left);
    return node.right->view;
}

// How many neighbours share each element along the depth, or one if that is not plain to see.
Dim group_along_depth(const View& view, Dim depth) {
    if (!view || view.axes[depth_axis].is_constant()) return depth;
    const auto& pattern = view.axes[depth_axis].pattern;
    if (!pattern || pattern->digits.size() != 1) return 1;
    const Digit& digit = pattern->digits.front();
    return digit.scale == 1 && digit.phase == 0 ? digit.divisor : 1;
}

void write_factor(TaskWriter& writer, const View& view, FactorForm& form, Offsets& offsets) {
    if (!view) return;
    form.exists = true;
    std::tie(form.access, offsets) = writer.access(view);
    // A worker of a tiled product may start at any column.
    if (form.access.contiguity == vectors_aligned) form.access.contiguity = vectors_scattered;
}

// A term of a sum that has no kernel of its own.
Expression product_of(const Expression& a, const Expression& b) {
    const bool has_padding = a.view() && a.view()->padding == padding_negative_zero;
    return only_if(has_padding ? Expression(op_integer_less, -0.0F, a) : 1, a * b);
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

std::optional<Product> with_factors_apart(const Product& product, Dim granule) {
    Product apart = product;
    const View scales = take_operand(apart.b, op_multiply), zero_points = take_operand(apart.b, op_subtract);
    const View* data = apart.b.view();
    if (!data || !(scales || zero_points) || !is_integer(data->type) || bit_width(data->type) > 8 ||
        product.is_integer || product.laps > 1 || views_of(product.a).front().padding != padding_none)
        return std::nullopt;
    apart.depth =
        std::gcd(group_along_depth(scales, product.depth), group_along_depth(zero_points, product.depth));
    apart.laps = product.depth / apart.depth;
    if (product.depth % apart.depth != 0 || (apart.laps > 1 && apart.depth % granule != 0))
        return std::nullopt;

    bool splits = true;
    const ViewChange in_laps = [&](const View& view) {
        const auto split = view.walked({{batch_axis, product.batches},
                                        {row_axis, view.axes[row_axis].size},
                                        {depth_axis, apart.depth},
                                        {column_axis, view.axes[column_axis].size},
                                        {depth_axis, apart.laps, apart.depth}});
        splits &= split.has_value();
        return split.value_or(view);
    };
    const auto by_lap = [&](const View& view) {
        return view ? view.slice(depth_axis, 0, apart.laps, apart.depth) : view;
    };
    apart.a = with_views(apart.a, in_laps);
    apart.b = with_views(apart.b, in_laps);
    apart.zero_points = by_lap(zero_points);
    apart.scales = by_lap(scales);
    return splits ? std::optional(apart) : std::nullopt;
}

View copy_of(Schedule& schedule, const Product& product, const Expression& operand, CoordinateAxis lines,
             DataType type) {
    Sizes shape{product.batches_of(operand), 1, product.depth, 1, product.laps};
    shape[lines] = lines == row_axis ? product.rows : product.columns;
    const View model = views_of(operand).front();
    View copy = schedule.temporary(shape, type, model);
    map(schedule, {{copy, operand}});
    copy.padding = model.padding;
    return copy;
}

void launch_product(Schedule& schedule, TaskWriter& writer, ProductTask task, const Product& product,
                    Dim granule) {
    task.form.has_laps = product.laps > 1;
    task.form.minds_padding =
        !product.is_integer && (task.form.a.padding != padding_none || task.form.b.padding != padding_none);
    task.lap_depth = product.depth;
    task.lap_pitch = round_up(product.depth, granule);
    schedule.expect_positions(product.positions(granule));
    write_factor(writer, product.zero_points, task.form.zero_points, task.zero_points);
    write_factor(writer, product.scales, task.form.scales, task.scales);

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
    return required_type(schedule, method, false) && has_float_panels(type) && columns % width == 0 ? width
                                                                                                    : 1;
}

void contract(Schedule& schedule, Method method, const Contraction& contraction, const Stores& finish) {
    const char* objection = objection_to_direct(schedule, contraction);
    if (method == Method::direct && objection) throw Error(dnnl_unimplemented, objection);
    if (volume(finish.front().target.shape()) == 0) return;
    if (volume(contraction.shape) == 0) return map(schedule, with_result(finish, 0));
    if (method != Method::blocked && !objection)
        return reduce(schedule, op_add, contraction.shape, product_of(contraction.a, contraction.b), finish);
    const Product product = fold(contraction, finish);
    if (schedule.style() == Style::vector) return multiply_in_registers(schedule, product);
    multiply_in_tiles(schedule, product);
}

} // namespace plugdnn::opencl
