#include "matmul/operands.hpp"

#include "vector/memory.hpp"

namespace plugdnn::jit {
namespace {

// `tensor` with its axis `columns` cut into panels, and the other axes in the order that they have in
// `order`.
Tensor in_panels(const Tensor& tensor, const Machine& machine, DataType a_type, const AxisOrder& order,
                 int columns) {
    const int depth = order[tensor.rank - 1];
    // Narrow weights become bf16 where the source is, and 8-bit floats do that fastest in words.
    const bool becomes_bf16 = (a_type == dnnl_bf16 || is_narrow_float(a_type)) && bit_width(tensor.type) <= 8;
    const bool has_table = becomes_bf16 && is_float8(tensor.type) && machine.has_byte_tables();
    const BrgemmTile tile{.a_type = a_type,
                          .b_type = tensor.type,
                          .b_layout = has_table ? BLayout::grouped : best_b_layout(a_type, tensor.type)};
    const int group = tile.group(), usual = best_panel_width(machine, tensor.dims[columns]);
    // A tile of narrower panels is taller, so that a few rows decode each weight only once.
    const int width = becomes_bf16 || suits_amx(machine, tile) ? std::min(usual, amx_panel_width) : usual;
    const std::array<Block, 2> blocks{{{columns, width}, {depth, group}}};
    return with_order(tensor, order, std::span(blocks).first(group > 1 ? 2 : 1));
}

// The batch, then columns, then depth.
AxisOrder columns_before_depth(int rank) {
    AxisOrder order = row_major_order();
    std::swap(order[rank - 2], order[rank - 1]);
    return order;
}

// Panels would leave most lanes idle, where dot products along the depth fill them.
bool is_narrow(const MatrixProduct& product, const Machine& machine) {
    return product.n <= machine.lanes / 2 && product.k >= 4 * machine.lanes;
}

// An inner product's weights, with channels and spatial axes in the order of its source.
AxisOrder order_of_source(ProblemView problem) {
    const Tensor& source = problem[problem.primal_or_gradient(DNNL_ARG_SRC)];
    AxisOrder order = axis_order(source);
    const auto batch = std::find(order.begin(), order.end(), 0);
    std::rotate(order.begin(), batch, batch + 1);
    return order;
}

void choose_inner_product_layouts(const Planner& planner, const Machine& machine,
                                  const MatrixProduct& product) {
    const ProblemView problem = planner.problem();
    const int source = problem.primal_or_gradient(DNNL_ARG_SRC),
              weights = problem.primal_or_gradient(DNNL_ARG_WEIGHTS);
    if (is_any(problem[source]))
        planner.choose_layout(source, is_strided(problem[weights]) && is_channels_last(problem[weights])
                                          ? channels_last(problem[source])
                                          : row_major(problem[source]));
    if (const int result = problem.primal_or_gradient(DNNL_ARG_DST); is_any(problem[result]))
        planner.choose_layout(result, row_major(problem[result]));
    if (!is_any(problem[weights])) return;

    // Training changes the weights between calls, so panels would be packed for each call anyway.
    const AxisOrder order = order_of_source(problem);
    const Tensor panels = in_panels(problem[weights], machine, problem[source].type, order, 0);
    const int depth = order[panels.rank - 1];
    const bool packs = problem.propagation() == dnnl_forward_inference && !is_narrow(product, machine) &&
                       (panels.rank == 2 || panels.padded_dims[depth] == panels.dims[depth]);
    planner.choose_layout(weights, packs ? panels : with_order(problem[weights], order));
}

std::optional<Matrix> as_packed_matrix(const Tensor& tensor, const Machine& machine, Matrix matrix) {
    const int depth = tensor.rank - 2, columns = tensor.rank - 1;
    const Dim width = tensor.block_sizes[0], group = tile_extent(tensor, depth);
    const bool grouped = tensor.block_count == 2 && group * bit_width(tensor.type) == 32;
    const int widest = (machine.has_many_registers() ? 4 : 2) * machine.lanes;
    if (tensor.block_axes[0] != columns || !(tensor.block_count == 1 || grouped) ||
        width % machine.lanes != 0 || width > widest ||
        (tile_count(tensor, depth) > 1 && tensor.strides[depth] != width * group))
        return std::nullopt;
    matrix.panel_width = static_cast<int>(width);
    matrix.grouped = grouped;
    matrix.panel_stride = tensor.strides[columns];
    return matrix;
}

bool starts_on_bytes(const Tensor& tensor) {
    for (int axis = 0; axis < tensor.rank && bit_width(tensor.type) == 4; ++axis)
        if (tensor.dims[axis] > 1 && tensor.strides[axis] % 2 != 0 &&
            (tensor.strides[axis] != 1 || axis < tensor.rank - 2))
            return false;
    return true;
}

} // namespace

bool are_product_types(DataType a, DataType b, DataType c) {
    const auto is_factor = [](DataType type) {
        return is_loadable(type) && !is_one_of(type, dnnl_s32, dnnl_e8m0);
    };
    return is_factor(a) && (bit_width(a) >= 8 || a == dnnl_f4_e2m1) && is_factor(b) && is_loadable(c) &&
           bit_width(c) >= 8;
}

void choose_product_layouts(const Planner& planner, const Machine& machine, const MatrixProduct& product) {
    const ProblemView problem = planner.problem();
    if (problem.kind() == dnnl_inner_product) {
        choose_inner_product_layouts(planner, machine, product);
    } else if (const Tensor& weights = problem[DNNL_ARG_WEIGHTS]; is_any(weights) && product.k > 0) {
        const bool dots = is_narrow(product, machine) && bit_width(weights.type) >= 8;
        planner.choose_layout(DNNL_ARG_WEIGHTS, dots ? with_order(weights, columns_before_depth(weights.rank))
                                                     : usable_layout(problem, machine, product, Role::b));
    }
    planner.choose_default_layouts();
}

std::optional<Matrix> as_matrix(const Tensor& tensor, Role role, const Machine& machine) {
    if (!is_blocked(tensor) || !starts_on_bytes(tensor)) return std::nullopt;
    const int rows = tensor.rank - 2, columns = tensor.rank - 1;
    Matrix matrix{
        .type = tensor.type, .row_stride = tensor.strides[rows], .column_stride = tensor.strides[columns]};
    for (int axis = 0; axis < rows; ++axis)
        matrix.batch_strides[axis] = tensor.dims[axis] > 1 ? tensor.strides[axis] : 0;
    if (volume(tensor) == 0) return Matrix{.type = tensor.type};
    if (tensor.block_count > 0)
        return role == Role::b ? as_packed_matrix(tensor, machine, matrix) : std::nullopt;

    // An axis of one element may take whichever stride helps.
    if (tensor.dims[columns] == 1 && (matrix.row_stride != 1 || bit_width(tensor.type) >= 8))
        matrix.column_stride = 1;
    if (tensor.dims[columns] == 1 && matrix.row_stride == 1 && bit_width(tensor.type) == 4)
        matrix.column_stride = 0;
    if (tensor.dims[rows] == 1 && matrix.column_stride != 1) matrix.row_stride = 1;
    if (matrix.column_stride != 1 && matrix.row_stride != 1) return std::nullopt;
    return matrix;
}

Tensor usable_layout(ProblemView problem, const Machine& machine, const MatrixProduct& product, Role role,
                     DataType dequantized) {
    Tensor tensor = problem[operand_of(product, role).id];
    if (dequantized) tensor.type = dequantized;
    if (problem.kind() == dnnl_inner_product)
        return tensor.rank > 2 ? with_order(tensor, order_of_source(problem)) : row_major(tensor);
    if (role != Role::b || dequantized) return row_major(tensor);
    return in_panels(tensor, machine, problem[product.a.id].type, columns_before_depth(tensor.rank),
                     tensor.rank - 1);
}

} // namespace plugdnn::jit
