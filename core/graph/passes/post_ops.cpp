// An elementwise node joins the producer of one of its operands, which then never writes that operand.
#include "graph/passes/passes.hpp"
#include "problem/schema.hpp"

namespace plugdnn::core::graph {
namespace {

// Longer tails gain little, and fewer implementations take them.
constexpr size_t most_post_ops = 8;

// The producer of `value`, if only `tail` reads it and it can do the tail's work too.
const Node* host_of(const Value* value, const Node& tail) {
    const Node& host = *value->producer;
    if (host.action != Action::primitive || is_backward(host.propagation) || host.outputs.size() > 1)
        return nullptr;
    if (value->uses > 1 || value->dims != tail.result()->dims || host.rounds || is_integer(value->type) ||
        bit_width(value->type) < 16)
        return nullptr;
    // A constant must stay one, and integers must not meet f32 arithmetic that they were spared.
    if (host.constant != tail.constant || (!host.is_product() && is_integer(host.source()->type)))
        return nullptr;
    const bool takes_post_ops = (schema_of(host.kind).features & features::post_ops) == features::post_ops;
    return takes_post_ops && host.post_ops.size() + 2 <= most_post_ops ? &host : nullptr;
}

PostOp eltwise_step(dnnl_alg_kind_t algorithm, float alpha, float beta) {
    return {.kind = dnnl_eltwise, .algorithm = algorithm, .alpha = alpha, .beta = beta};
}

// Appends a binary node, whose operand on `side` is the host's result. False if the order stands in the way.
bool append_binary(Node& host, const Node& tail, size_t side) {
    dnnl_alg_kind_t algorithm = tail.algorithm;
    if (side == 1 && algorithm == dnnl_binary_sub) {
        host.post_ops.push_back(eltwise_step(dnnl_eltwise_linear, -1, 0));
        algorithm = dnnl_binary_add;
    }
    const bool commutes =
        is_one_of(algorithm, dnnl_binary_add, dnnl_binary_mul, dnnl_binary_max, dnnl_binary_min);
    if (algorithm == dnnl_binary_select || (side == 1 && !commutes)) return false;
    host.with(post_op_argument(host.post_ops.size(), DNNL_ARG_SRC_1), partner(tail, side));
    host.post_ops.push_back({.kind = dnnl_binary, .algorithm = algorithm});
    return true;
}

// A cast is the host's type, and one scale and zero point are a product's own.
bool append_conversion(Node& host, const Node& tail) {
    host.rounds = tail.rounds;
    if (tail.is_plain()) return !is_integer(tail.result()->type) && bit_width(tail.result()->type) >= 16;
    Value* scales = tail[scales_of(DNNL_ARG_DST)];
    Value* zero_points = tail[zero_points_of(DNNL_ARG_DST)];
    if (!host.is_product() || !scales || volume(scales->dims) > 1 ||
        (zero_points && volume(zero_points->dims) > 1))
        return false;
    host.with(scales_of(DNNL_ARG_DST), scales).with(zero_points_of(DNNL_ARG_DST), zero_points);
    return is_one_of(tail.result()->type, dnnl_s8, dnnl_u8);
}

Value* fused(const Node& tail, size_t side) {
    const Node* found = host_of(tail.inputs[side].value, tail);
    if (!found) return nullptr;
    Node host = *found;
    if (tail.is(dnnl_eltwise)) {
        host.post_ops.push_back(eltwise_step(tail.algorithm, tail.parameters.alpha, tail.parameters.beta));
    } else if (!(tail.is(dnnl_binary) ? append_binary(host, tail, side) : append_conversion(host, tail))) {
        return nullptr;
    }
    return tail.flow->add(std::move(host), tail.result()->dims, tail.result()->type);
}

} // namespace

void fuse_post_ops(Flow& flow) {
    flow.rewrite([](const Node& tail) -> Value* {
        if (tail.is(dnnl_reorder)) return fused(tail, 0);
        if (!(tail.is(dnnl_eltwise) || tail.is(dnnl_binary)) || is_integer(tail.result()->type))
            return nullptr;
        if (tail.is(dnnl_eltwise)) return tail.is_plain() ? fused(tail, 0) : nullptr;
        // The later operand is the better host: the other one is then ready, and need not wait.
        const size_t later = tail.inputs[1].value->producer->depth > tail.inputs[0].value->producer->depth;
        Value* result = fused(tail, later);
        return result ? result : fused(tail, 1 - later);
    });
}

} // namespace plugdnn::core::graph
