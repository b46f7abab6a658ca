// Rewrites of a flow that keep its results, but for rounding. `optimize` has their order.
#pragma once

#include "graph/flow/arithmetic.hpp"

namespace plugdnn::core::graph {

struct Optimization {
    DataType weights = dnnl_data_type_undef; // What constant weights are quantized to.
    bool may_assume = true;                  // See `Assumption`.
};

// Afterwards every node is a view or a problem.
void optimize(Flow& flow, const Optimization& options);

void find_formulas(Flow& flow);
void skip_unread_rows(Flow& flow);
void find_attention(Flow& flow, bool may_assume);
void find_attention_backward(Flow& flow, bool may_assume);
void fold_quantization(Flow& flow);
void fold_into_products(Flow& flow);
void fuse_post_ops(Flow& flow);
void merge_products(Flow& flow);
void quantize_weights(Flow& flow, DataType type);
void expand_softmax(Flow& flow);

// The other operand of a binary node.
inline Value* partner(const Node& node, size_t side) { return node.inputs[1 - side].value; }

// Whether a node only makes its source's type wider.
inline bool widens(const Node& node) {
    return node.kind == dnnl_reorder && node.is_plain() && !is_integer(node.source()->type) &&
           bit_width(node.source()->type) == 16 && holds(node.result()->type, node.source()->type);
}

} // namespace plugdnn::core::graph
