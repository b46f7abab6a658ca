// What both passes of attention have in common: scores that are a product, scaled, capped and masked.
#pragma once

#include "graph/passes/passes.hpp"

namespace plugdnn::core::graph {

// The attention that has these scores and these values, without its pass. Empty if they are no such scores.
std::optional<Node> attention_over(Value* scores, Value* values, bool may_assume);

struct Multiple {
    Value* base;
    Value* scale; // As attention has it.
};
Multiple as_multiple(Value* value);

// What a value was cast from on its way into a product, or itself.
Value* before_rounding(Value* value);

inline bool is_scaling(const Node& node) {
    return node.applies(dnnl_eltwise_linear) && node.parameters.beta == 0 && !is_integer(node.result()->type);
}

inline bool is_bare_product(const Node& node) {
    return node.is(dnnl_matmul) && node.inputs.size() == 2 && node.is_plain() &&
           !is_integer(node.result()->type);
}

} // namespace plugdnn::core::graph
