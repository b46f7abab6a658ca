// Matrix products and attention.
#include "graph/ops/lowerings.hpp"

namespace plugdnn::core::graph::lower {
namespace {

using A = Attribute;

Value* product(Value* source, Value* weights, Value* bias, DataType type) {
    const int rank = std::max(source->rank(), weights->rank());
    const Dims& left = with_rank(source, rank)->dims;
    const Dims& right = with_rank(weights, rank)->dims;
    require(left[rank - 1] == right[rank - 2], "shape ", source->dims, " cannot be multiplied by ",
            weights->dims);
    const Dims dims = broadcast_dims(left.part(0, rank - 2), right.part(0, rank - 2))
                          .append(Dims{left[rank - 2], right[rank - 1]});
    if (bias) bias = without_broadcast(broadcast(bias, dims));

    // All rows that meet one matrix are one matrix.
    if (weights->rank() == 2 && rank > 2) {
        const Dims flat{volume(dims.part(0, rank - 1)), dims.back()};
        Value* flat_bias = bias ? follow_reshape(bias, dims, flat) : nullptr;
        if (flat_bias || !bias)
            return reshape(product(reshape(source, {flat[0], left.back()}), weights, flat_bias, type), dims);
    }
    Node node{.kind = dnnl_matmul};
    node.with(DNNL_ARG_SRC, with_rank(source, rank))
        .with(DNNL_ARG_WEIGHTS, with_rank(weights, rank))
        .with(DNNL_ARG_BIAS, bias);
    return source->flow().add(std::move(node), dims, type);
}

// The node for the inputs that both passes have, which begin at `first`.
Node attention_node(const Site& site, size_t first, dnnl_prop_kind_t propagation) {
    Node node{.kind = plugdnn_attention,
              .propagation = propagation,
              .parameters = {.local_size = site.integer(A::window), .alpha = site.real(A::beta)}};
    constexpr std::array<uint32_t, 3> diagonals{0, plugdnn_attention_causal,
                                                plugdnn_attention_causal | plugdnn_attention_bottom_right};
    node.parameters.flags = diagonals[site.choice(A::causal, {"none", "top_left", "bottom_right"})];
    if (site.choice(A::mode, {"none", "inf_as_zero"}))
        node.parameters.flags |= plugdnn_attention_zero_empty_rows;

    const int rank = site[first]->rank();
    for (const int id : {PLUGDNN_ARG_QUERIES, PLUGDNN_ARG_KEYS, PLUGDNN_ARG_VALUES}) {
        require(site[first]->rank() == rank && rank >= 2,
                "queries, keys and values need one rank, of two or more");
        node.with(id, site[first++]);
    }
    if (site.flag(A::masked)) {
        if (!site[first]) fail(dnnl_invalid_graph_op, "`masked` is set, but the mask is missing");
        node.with(PLUGDNN_ARG_MASK, with_rank(without_broadcast(site[first++]), rank));
    }
    if (Value* lengths = site[first])
        node.with(PLUGDNN_ARG_LENGTHS, lengths->rank() == rank ? lengths : along_axis(lengths, 0, rank));
    return node.with(DNNL_ARG_SCALE, site.has(A::alpha) ? scalar(site.flow, site.real(A::alpha)) : nullptr);
}

} // namespace

void matmul(Site& site) {
    require(site[0]->rank() > 0 && site[1]->rank() > 0, "a scalar is not a matrix");
    const bool one_row = site[0]->rank() == 1, one_column = site[1]->rank() == 1;
    Value* source = one_row                     ? with_rank(site[0], 2)
                    : site.flag(A::transpose_a) ? transpose_matrices(site[0])
                                                : site[0];
    Value* weights = one_column                  ? along_axis(site[1], 0, 2)
                     : site.flag(A::transpose_b) ? transpose_matrices(site[1])
                                                 : site[1];
    Value* bias = site[2] && one_column ? reshape(site[2], Dims(site[2]->dims).append(Dims{1})) : site[2];
    Value* result = product(source, weights, bias, site.type());
    Dims dims = result->dims;
    if (one_row) dims = dims.spliced(dims.rank() - 2, {});
    if (one_column) dims.pop_back();
    site.results = {reshape(result, dims)};
}

void attention(Site& site) {
    const size_t count = site.op.outputs.size();
    Node node = attention_node(site, 0, count > 1 ? dnnl_forward_training : dnnl_forward_inference);
    const Dims& dims = site[0]->dims;
    const Result results[]{{DNNL_ARG_DST, dims.with(dims.rank() - 1, site[2]->dims.back()), site.type()},
                           {PLUGDNN_ARG_STATISTICS, dims.with(dims.rank() - 1, 1), dnnl_f32}};
    for (const Operand& output : site.flow.add(std::move(node), {results, count}).outputs)
        site.results.push_back(output.value);
}

void attention_backward(Site& site) {
    Node node = attention_node(site, 3, dnnl_backward);
    const Dims& dims = site[3]->dims;
    node.with(DNNL_ARG_DIFF_DST, site[0])
        .with(DNNL_ARG_DST, site[1])
        .with(PLUGDNN_ARG_STATISTICS, reshape(site[2], dims.with(dims.rank() - 1, 1)));
    const Result results[]{{PLUGDNN_ARG_DIFF_QUERIES, dims, site.type(0)},
                           {PLUGDNN_ARG_DIFF_KEYS, site[4]->dims, site.type(1)},
                           {PLUGDNN_ARG_DIFF_VALUES, site[5]->dims, site.type(2)}};
    for (const Operand& output : site.flow.add(std::move(node), results).outputs)
        site.results.push_back(output.value);
}

} // namespace plugdnn::core::graph::lower
