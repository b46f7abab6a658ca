// Between functions that are spelt out in several ops and the primitives that compute them.
#include <cfloat>
#include <cmath>

#include "graph/passes/passes.hpp"

namespace plugdnn::core::graph {
namespace {

// x * sigmoid(x)
Value* as_swish(const Node& node) {
    if (!node.applies(dnnl_binary_mul)) return nullptr;
    for (const size_t side : {0, 1}) {
        const Node& gate = *node.inputs[side].value->producer;
        if (gate.applies(dnnl_eltwise_logistic) && !is_integer(gate.result()->type) &&
            gate.source() == partner(node, side))
            return eltwise(gate.source(), dnnl_eltwise_swish, node.result()->type, 1);
    }
    return nullptr;
}

// These primitives widen what they read themselves.
Value* without_widening(const Node& node) {
    const bool reads_any_type = node.is(dnnl_eltwise) || node.is(dnnl_binary) || node.is(dnnl_reduction) ||
                                node.is(dnnl_layer_normalization) || node.is(dnnl_reorder);
    if (!reads_any_type || node.outputs.size() > 1) return nullptr;
    Node direct = node;
    for (auto& [id, value] : direct.inputs)
        if (is_one_of(id, DNNL_ARG_SRC_0, DNNL_ARG_SRC_1) && widens(*value->producer))
            value = value->producer->source();
    if (direct.inputs == node.inputs) return nullptr;
    if (direct.is(dnnl_reorder) && direct.is_plain()) return cast(direct.source(), node.result()->type);
    return node.flow->add(std::move(direct), node.result()->dims, node.result()->type);
}

} // namespace

void find_formulas(Flow& flow) {
    flow.rewrite(as_swish);
    flow.rewrite(without_widening);
}

void expand_softmax(Flow& flow) {
    flow.rewrite([&](const Node& node) -> Value* {
        if (node.action != Action::softmax) return nullptr;
        Value* scores = node.source();
        const DataType type = node.result()->type;
        const Dims rows = scores->dims.with(node.parameters.axis, 1);
        Value* peak = reduce(scores, dnnl_reduction_max, rows, dnnl_f32);
        if (node.outputs.size() > 1) {
            Value* base = binary(dnnl_binary_max, peak, scalar(flow, -FLT_MAX), dnnl_f32);
            Value* terms =
                eltwise(binary(dnnl_binary_sub, scores, base, dnnl_f32), dnnl_eltwise_exp, dnnl_f32);
            Value* logarithm =
                eltwise(reduce(terms, dnnl_reduction_sum, rows, dnnl_f32), dnnl_eltwise_log, dnnl_f32);
            flow.replace(node.outputs[1].value, binary(dnnl_binary_add, logarithm, base, dnnl_f32));
        }
        Value* plain = flow.add({.kind = dnnl_softmax,
                                 .propagation = dnnl_forward_inference,
                                 .algorithm = node.algorithm,
                                 .parameters = {.axis = node.parameters.axis},
                                 .inputs = node.inputs},
                                scores->dims, type);
        if (node.parameters.flags == 0) return plain;
        return select(binary(dnnl_binary_ne, peak, scalar(flow, -HUGE_VAL), dnnl_u8), plain, scalar(flow, 0),
                      type);
    });
}

} // namespace plugdnn::core::graph
