// Makes products larger: they take in biases and batch norms, and those of one source become one.
#include <map>

#include "graph/passes/passes.hpp"

namespace plugdnn::core::graph {
namespace {

// More would only make the joined weights a larger piece to hold twice while they are packed.
constexpr size_t most_merged = 8;

// The product that computes this value for one reader alone, or null.
const Node* sole_product(const Value* value) {
    const Node& node = *value->producer;
    return node.is_product() && value->uses == 1 && node.post_ops.empty() && !node.rounds &&
                   !is_integer(value->type)
               ? &node
               : nullptr;
}

int channel_axis(const Node& product) { return product.is(dnnl_matmul) ? product.result()->rank() - 1 : 1; }

Value* with_bias(const Node& sum) {
    if (!sum.applies(dnnl_binary_add) || is_integer(sum.result()->type)) return nullptr;
    for (const size_t side : {0, 1}) {
        const Node* product = sole_product(sum.inputs[side].value);
        Value* bias = partner(sum, side);
        const Dims& dims = sum.result()->dims;
        if (!product || (*product)[DNNL_ARG_BIAS] || product->result()->dims != dims ||
            is_integer(bias->type) || (product->constant && !bias->is_constant()))
            continue;
        const int axis = channel_axis(*product);
        if (bias->dims != Dims::filled(dims.rank(), 1).with(axis, dims[axis])) continue;
        Node biased = *product;
        return sum.flow->add(
            biased.with(DNNL_ARG_BIAS, product->is(dnnl_matmul) ? bias : reshape(bias, {dims[axis]})), dims,
            sum.result()->type);
    }
    return nullptr;
}

// Constant f32 weights take the norm in. Others get it as arithmetic that can become their post-ops: narrow
// weights would be rounded a second time, and the mean that the norm removes would magnify that error.
Value* with_batch_norm(const Node& norm) {
    if (!norm.is(dnnl_batch_normalization) || !(norm.parameters.flags & dnnl_use_global_stats))
        return nullptr;
    const Node* product = sole_product(norm.source());
    if (!product) return nullptr;
    const auto& [dims, type] = std::tie(norm.result()->dims, norm.result()->type);
    Value* variance =
        eltwise(norm[DNNL_ARG_VARIANCE], dnnl_eltwise_linear, dnnl_f32, 1, norm.parameters.epsilon);
    Value* factor = binary(dnnl_binary_mul, eltwise(variance, dnnl_eltwise_pow, dnnl_f32, 1, -0.5F),
                           norm[DNNL_ARG_SCALE], dnnl_f32);
    const auto normalized = [&](Value* by_channel) {
        Value* centred = binary(dnnl_binary_sub, by_channel ? by_channel : scalar(*norm.flow, 0),
                                norm[DNNL_ARG_MEAN], dnnl_f32);
        return binary(dnnl_binary_add, binary(dnnl_binary_mul, centred, factor, dnnl_f32),
                      norm[DNNL_ARG_SHIFT], dnnl_f32);
    };
    Value* weights = (*product)[DNNL_ARG_WEIGHTS];
    if (product->is(dnnl_matmul) || !product->is_plain() || !weights->is_constant() ||
        !factor->is_constant() || weights->type != dnnl_f32) {
        Value* scaled = binary(dnnl_binary_mul, norm.source(), along_axis(factor, 1, dims.rank()), dnnl_f32);
        return binary(dnnl_binary_add, scaled, along_axis(normalized(nullptr), 1, dims.rank()), type);
    }

    const Dims channels = weights->dims.part(0, weights->rank() - dims.rank() + 1);
    Value* by_output = reshape(factor, Dims(channels).append(Dims::filled(dims.rank() - 1, 1)));
    Node folded = *product;
    folded.with(DNNL_ARG_WEIGHTS, binary(dnnl_binary_mul, weights, by_output, dnnl_f32));
    folded.with(DNNL_ARG_BIAS, normalized((*product)[DNNL_ARG_BIAS]));
    return norm.flow->add(std::move(folded), dims, type);
}

bool can_merge(const Node& node) {
    if (!node.is(dnnl_matmul) || !node.is_plain() || node.constant || node.result()->rank() != 2 ||
        volume(node.result()->dims) == 0)
        return false;
    const Value* bias = node[DNNL_ARG_BIAS];
    return node[DNNL_ARG_WEIGHTS]->is_constant() && bit_width(node[DNNL_ARG_WEIGHTS]->type) >= 8 &&
           !is_integer(node.result()->type) && (!bias || (bias->is_constant() && bias->dims[0] == 1));
}

void merge(Flow& flow, std::span<const Node* const> products) {
    const Node& first = *products.front();
    flow.origin = first.origin;
    std::vector<Value*> weights, biases;
    for (const Node* product : products) {
        Value* bias = (*product)[DNNL_ARG_BIAS];
        weights.push_back((*product)[DNNL_ARG_WEIGHTS]);
        biases.push_back(
            broadcast(bias ? cast(bias, dnnl_f32) : scalar(flow, 0), {1, product->result()->dims[1]}));
    }
    const bool is_biased = std::ranges::any_of(
        products, [](const Node* product) { return (*product)[DNNL_ARG_BIAS] != nullptr; });
    Node merged = first;
    merged.with(DNNL_ARG_WEIGHTS, concat(weights, 1))
        .with(DNNL_ARG_BIAS, is_biased ? concat(biases, 1) : nullptr);
    Value* all = flow.add(merged, first.result()->dims.with(1, merged[DNNL_ARG_WEIGHTS]->dims[1]),
                          first.result()->type);
    Dim start = 0;
    for (const Node* product : products) {
        const Dim columns = product->result()->dims[1];
        flow.replace(product->result(), slice(all, 1, std::exchange(start, start + columns), columns));
    }
}

} // namespace

void fold_into_products(Flow& flow) {
    flow.rewrite(
        [](const Node& node) { return node.is(dnnl_binary) ? with_bias(node) : with_batch_norm(node); });
}

void merge_products(Flow& flow) {
    std::map<std::tuple<size_t, DataType, DataType>, std::vector<const Node*>> by_source;
    for (const Node* node : flow.order())
        if (can_merge(*node))
            by_source[{node->source()->number, (*node)[DNNL_ARG_WEIGHTS]->type, node->result()->type}]
                .push_back(node);
    for (auto& [source, products] : by_source) {
        // The graph's own order is the same at every size, so the joined weights are too.
        std::ranges::sort(products, {}, &Node::origin);
        for (size_t first = 0; first + 1 < products.size(); first += most_merged)
            merge(flow, std::span(products).subspan(first, std::min(most_merged, products.size() - first)));
    }
}

} // namespace plugdnn::core::graph
