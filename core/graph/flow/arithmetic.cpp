#include "graph/flow/arithmetic.hpp"

namespace plugdnn::core::graph {
namespace {

// A reshape and a transpose lie between a product and its heads, and few graphs stack more.
constexpr int most_views_passed = 3;

bool is_rearranged(const Value* value) {
    return is_one_of(value->producer->action, Action::reshape, Action::transpose);
}

bool rearranges_a_result(const Value* value) {
    for (int passed = 0; passed < most_views_passed && is_rearranged(value); ++passed) {
        value = value->producer->source();
        if (value->producer->action == Action::primitive) return true;
    }
    return false;
}

// The whole operand with the longest history, or null.
Value* main_operand(const Node& node, const Dims& dims) {
    Value* main = nullptr;
    for (const auto& [id, value] : node.inputs)
        if (value->dims == dims && (!main || value->producer->depth > main->producer->depth)) main = value;
    return main;
}

// The node for the operands as they would be before this view.
std::optional<Node> before(const Node& view, Node node) {
    for (auto& [id, value] : node.inputs) {
        value = view.action == Action::transpose
                    ? transpose(value, inverse_order(view.numbers))
                    : follow_reshape(value, view.result()->dims, view.source()->dims);
        if (!value) return std::nullopt;
    }
    return node;
}

// `dims` is what the operands span.
Value* add_beneath_views(Node node, const Dims& dims, DataType type, int views_left) {
    Flow& flow = node.source()->flow();
    const Value* main = main_operand(node, dims);
    if (views_left > 0 && main && rearranges_a_result(main)) {
        const Node& view = *main->producer;
        if (auto moved = before(view, node)) {
            Value* result = add_beneath_views(std::move(*moved), view.source()->dims, type, views_left - 1);
            return view.action == Action::transpose ? transpose(result, view.numbers) : reshape(result, dims);
        }
    }
    // Only a binary problem broadcasts its source, and only for the sake of its second one.
    if (node.kind != dnnl_binary || broadcast_dims(node.source()->dims, node[DNNL_ARG_SRC_1]->dims) != dims)
        node.with(DNNL_ARG_SRC, broadcast(node.source(), dims));
    return flow.add(std::move(node), dims, type);
}

} // namespace

Value* literal(Flow& flow, std::vector<double> contents, const Dims& dims, DataType type) {
    require(Dim(contents.size()) == checked_volume(dims), contents.size(), " values do not fill shape ",
            dims);
    return flow.add({.action = Action::literal, .contents = std::move(contents)}, dims, type);
}

Value* elementwise(Node node, DataType type) {
    Dims dims, spanned;
    for (const Operand& input : node.inputs) dims = broadcast_dims(dims, input.value->dims);
    for (auto& [id, value] : node.inputs) {
        value = with_rank(without_broadcast(value), dims.rank());
        spanned = broadcast_dims(spanned, value->dims);
    }
    const int views = node.source()->flow().allows(plugdnn_graph_pass_views) ? most_views_passed : 0;
    return broadcast(add_beneath_views(std::move(node), spanned, type, views), dims);
}

Value* eltwise(Value* value, dnnl_alg_kind_t algorithm, DataType type, float alpha, float beta) {
    return elementwise({.kind = dnnl_eltwise,
                        .propagation = dnnl_forward_inference,
                        .algorithm = algorithm,
                        .parameters = {.alpha = alpha, .beta = beta},
                        .inputs = {{DNNL_ARG_SRC, value}}},
                       type);
}

Value* binary(dnnl_alg_kind_t algorithm, Value* a, Value* b, DataType type) {
    return elementwise(
        {.kind = dnnl_binary, .algorithm = algorithm, .inputs = {{DNNL_ARG_SRC_0, a}, {DNNL_ARG_SRC_1, b}}},
        type);
}

Value* select(Value* condition, Value* if_true, Value* if_false, DataType type) {
    return elementwise(
        {.kind = dnnl_binary,
         .algorithm = dnnl_binary_select,
         .inputs = {{DNNL_ARG_SRC_0, if_true}, {DNNL_ARG_SRC_1, if_false}, {DNNL_ARG_SRC_2, condition}}},
        type);
}

Value* cast(Value* value, DataType type) {
    if (value->type == type) return value;
    return elementwise(
        {.kind = dnnl_reorder, .inputs = {{DNNL_ARG_SRC, value}}, .rounds = !holds(type, value->type)}, type);
}

Value* reduce(Value* value, dnnl_alg_kind_t algorithm, const Dims& dims, DataType type, float p) {
    return value->flow().add({.kind = dnnl_reduction,
                              .algorithm = algorithm,
                              .parameters = {.p = p},
                              .inputs = {{DNNL_ARG_SRC, value}}},
                             dims, type);
}

Value* dequantize(const Quantized& source, DataType type) {
    Node node{.kind = dnnl_reorder};
    source.attach_to(node, DNNL_ARG_SRC);
    return source.data->flow().add(std::move(node), source.data->dims, type);
}

Value* quantize(Value* value, Value* scales, Value* zero_points, DataType type) {
    Node node{.kind = dnnl_reorder, .inputs = {{DNNL_ARG_SRC, value}}, .rounds = true};
    return elementwise(
        node.with(scales_of(DNNL_ARG_DST), scales).with(zero_points_of(DNNL_ARG_DST), zero_points), type);
}

} // namespace plugdnn::core::graph
