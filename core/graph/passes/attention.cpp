// Finds attention: a product, whose result is scaled, capped and masked, a softmax, and a second product.
#include "graph/passes/scores.hpp"

namespace plugdnn::core::graph {
namespace {

Value* as_attention(const Node& second, bool may_assume) {
    if (!is_bare_product(second) || second.source()->uses > 1) return nullptr;
    Value* weights = before_rounding(second.source());
    const Node& softmax = *weights->producer;
    const int rank = weights->rank();
    if (softmax.action != Action::softmax || softmax.algorithm != dnnl_softmax_accurate ||
        weights != softmax.result() || softmax.parameters.axis != rank - 1 || weights->uses > 1)
        return nullptr;
    const bool has_statistics = softmax.outputs.size() > 1;
    // Values that are computed from the statistics cannot be read by the node that gives those.
    if (has_statistics && second[DNNL_ARG_WEIGHTS]->producer->depth > softmax.depth) return nullptr;
    if (second.result()->dims.part(0, rank - 2) != weights->dims.part(0, rank - 2)) return nullptr;

    auto node = attention_over(softmax.source(), second[DNNL_ARG_WEIGHTS], may_assume);
    if (!node) return nullptr;
    node->propagation = has_statistics ? dnnl_forward_training : dnnl_forward_inference;
    node->parameters.flags |= softmax.parameters.flags;
    const Result results[]{{DNNL_ARG_DST, second.result()->dims, second.result()->type},
                           {PLUGDNN_ARG_STATISTICS, weights->dims.with(rank - 1, 1), dnnl_f32}};
    const Node& attention = second.flow->add(std::move(*node), {results, softmax.outputs.size()});
    if (has_statistics) second.flow->replace(softmax.outputs[1].value, attention.outputs[1].value);
    return attention.result();
}

// What a value is a multiple of, beneath the views that elementwise nodes pass. `factor` is multiplied.
Value* unscaled(Value* value, double& factor, int views_left = 3) {
    const Node& node = *value->producer;
    if (is_scaling(node) && node.source()->type == value->type) {
        factor *= node.parameters.alpha;
        return node.source();
    }
    if (views_left == 0 || !is_one_of(node.action, Action::reshape, Action::transpose)) return value;
    Value* inner = unscaled(node.source(), factor, views_left - 1);
    return node.action == Action::reshape ? reshape(inner, value->dims) : transpose(inner, node.numbers);
}

// Queries that are scaled beforehand would keep their product from merging with those of keys and values.
Value* with_scale_of_queries(const Node& node) {
    if (!node.is(plugdnn_attention) || node.outputs.size() > 1 || !node[DNNL_ARG_SCALE]) return nullptr;
    const Node& scale = *node[DNNL_ARG_SCALE]->producer;
    double factor = 1;
    Value* queries = unscaled(node.source(), factor);
    if (queries == node.source() || scale.action != Action::literal) return nullptr;
    Node scaled = node;
    scaled.with(PLUGDNN_ARG_QUERIES, queries)
        .with(DNNL_ARG_SCALE, scalar(*node.flow, factor * scale.contents[0]));
    return node.flow->add(std::move(scaled), node.result()->dims, node.result()->type);
}

} // namespace

void find_attention(Flow& flow, bool may_assume) {
    flow.rewrite([&](const Node& node) { return as_attention(node, may_assume); });
    flow.rewrite(with_scale_of_queries);
}

} // namespace plugdnn::core::graph
