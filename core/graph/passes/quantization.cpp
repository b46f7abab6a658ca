// Products and attention read quantized tensors, with their scales, in place of dequantized copies.
#include "graph/passes/passes.hpp"

namespace plugdnn::core::graph {
namespace {

// Weights pass a reshape and a transpose on their way to a primitive, and a graph may add two of its own.
constexpr int most_views = 4;

// The quantized form of a value that is a dequantized tensor, or a reshape or transpose of one.
std::optional<Quantized> quantized_form(Value* value, int views_left = most_views) {
    const Node& node = *value->producer;
    if (node.is(dnnl_reorder) && node[scales_of(DNNL_ARG_SRC)] && !is_integer(value->type))
        return Quantized{node.source(), node[scales_of(DNNL_ARG_SRC)], node[zero_points_of(DNNL_ARG_SRC)]};
    if (views_left == 0 || !is_one_of(node.action, Action::reshape, Action::transpose)) return std::nullopt;
    auto form = quantized_form(node.source(), views_left - 1);
    if (!form) return std::nullopt;
    for (Value** part : {&form->data, &form->scales, &form->zero_points}) {
        if (!*part) continue;
        *part = node.action == Action::transpose ? transpose(*part, node.numbers)
                                                 : follow_reshape(*part, node.source()->dims, value->dims);
        if (!*part) return std::nullopt;
    }
    return form;
}

// Whether the scales and zero points vary along no axis but those from `first` up to `last`.
bool varies_only_along(const Quantized& form, int first, int last) {
    const auto fits = [&](const Value* values) {
        return !values || volume(values->dims) == volume(values->dims.part(first, last));
    };
    return fits(form.scales) && fits(form.zero_points);
}

// A problem can have groups along its last two axes only.
bool has_groups_in_matrices(const Quantized& form) {
    for (const Value* values : {form.scales, form.zero_points})
        for (int axis = 0; values && axis < values->rank() - 2; ++axis)
            if (!is_one_of(values->dims[axis], 1, form.data->dims[axis])) return false;
    return true;
}

bool is_bytes(const Quantized& form) { return is_one_of(form.data->type, dnnl_s8, dnnl_u8); }

void fold_into_attention(Node& node) {
    for (const int id : {PLUGDNN_ARG_KEYS, PLUGDNN_ARG_VALUES})
        if (const auto form = quantized_form(node[id]);
            form && is_integer(form->data->type) && has_groups_in_matrices(*form))
            form->attach_to(node, id);
}

// Both factors stay integers where their scales can be taken out of the sum. A matmul also takes quantized
// weights alone.
void fold_into_product(Node& node) {
    const auto weights = quantized_form(node[DNNL_ARG_WEIGHTS]);
    if (!weights || !has_groups_in_matrices(*weights)) return;
    const int rank = weights->data->rank();
    const auto source = quantized_form(node.source());
    const bool by_output = node.is(dnnl_matmul)
                               ? varies_only_along(*weights, rank - 1, rank)
                               : varies_only_along(*weights, 0, rank - node.source()->rank() + 1) &&
                                     !weights->zero_points && weights->data->type == dnnl_s8;
    const bool in_integers =
        source && is_bytes(*source) && is_bytes(*weights) && varies_only_along(*source, 0, 0) && by_output;
    if (in_integers) source->attach_to(node, DNNL_ARG_SRC);
    if (in_integers || node.is(dnnl_matmul)) weights->attach_to(node, DNNL_ARG_WEIGHTS);
}

// The widest group that divides the depth, or zero. Four bits need small groups to keep their accuracy.
Dim group_for(Dim depth, DataType type) {
    for (Dim group = type == dnnl_s4 ? 32 : 128; group >= 32; group /= 2)
        if (depth % group == 0) return group;
    return 0;
}

// Each group's element of the largest magnitude becomes the lowest integer, so that no level is wasted.
Quantized in_groups(Value* weights, Dim group, DataType type) {
    Flow& flow = weights->flow();
    const Dim groups = weights->dims[0] / group, columns = weights->dims[1];
    Value* split = reshape(weights, {groups, group, columns});
    Value* least = reduce(split, dnnl_reduction_min, {groups, 1, columns}, dnnl_f32);
    Value* most = reduce(split, dnnl_reduction_max, {groups, 1, columns}, dnnl_f32);
    Value* is_positive =
        binary(dnnl_binary_ge, binary(dnnl_binary_add, least, most, dnnl_f32), scalar(flow, 0), dnnl_u8);
    const float lowest = type == dnnl_s4 ? -8 : -128;
    // Rounded before they are used, so that the integers make up for it.
    Value* scales =
        eltwise(select(is_positive, most, least, dnnl_f32), dnnl_eltwise_linear, dnnl_bf16, 1 / lowest);
    // A group of zeros gives NaN, which becomes the integer zero.
    Value* steps = cast(binary(dnnl_binary_div, split, scales, dnnl_f32), dnnl_s8);
    return {cast(reshape(steps, weights->dims), type), reshape(scales, {groups, columns}), nullptr};
}

} // namespace

void fold_quantization(Flow& flow) {
    flow.rewrite([&](const Node& node) -> Value* {
        if (!(node.is_product() || node.is(plugdnn_attention)) || !node.is_plain() || node.outputs.size() > 1)
            return nullptr;
        Node folded = node;
        node.is_product() ? fold_into_product(folded) : fold_into_attention(folded);
        return folded.is_plain() ? nullptr
                                 : flow.add(std::move(folded), node.result()->dims, node.result()->type);
    });
}

void quantize_weights(Flow& flow, DataType type) {
    flow.rewrite([&](const Node& node) -> Value* {
        Value* weights = node[DNNL_ARG_WEIGHTS];
        if (!node.is(dnnl_matmul) || weights->rank() != 2 || !weights->is_constant() || node.constant ||
            is_integer(weights->type) || node[scales_of(DNNL_ARG_WEIGHTS)])
            return nullptr;
        const Dim group = group_for(weights->dims[0], type);
        if (group == 0 || volume(weights->dims) == 0) return nullptr;
        Node narrow = node;
        in_groups(weights, group, type).attach_to(narrow, DNNL_ARG_WEIGHTS);
        return flow.add(std::move(narrow), node.result()->dims, node.result()->type);
    });
}

} // namespace plugdnn::core::graph
