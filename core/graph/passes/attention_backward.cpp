// Finds attention's backward pass, where a graph spells it out. With S for the scores and O for the result:
//
//     P = exp(S - statistics)         G = scale * P * (dO Vᵀ - sum(O * dO))
//     dQ = G K                        dK = Gᵀ Q                       dV = Pᵀ dO
//
// With grouped heads, dK and dV are then summed over each group.
#include <map>

#include "graph/passes/scores.hpp"

namespace plugdnn::core::graph {
namespace {

struct Operands {
    Value *first, *second;
};

// What a value is computed from by this binary algorithm, or two nulls.
Operands operands_of(const Value* value, dnnl_alg_kind_t algorithm) {
    if (!value || !value->producer->applies(algorithm) || is_integer(value->type)) return {};
    return {value->producer->inputs[0].value, value->producer->inputs[1].value};
}

// The tensors that a gradient of the scores is made from.
struct Recomputation {
    Value *scores, *statistics, *weights, *values, *result, *diff_result;
};

std::optional<Recomputation> recomputation_of(const Value* diff_scores) {
    auto [weights, centred] = operands_of(diff_scores, dnnl_binary_mul);
    if (!weights) return std::nullopt;
    if (!weights->producer->applies(dnnl_eltwise_exp)) std::swap(weights, centred);
    if (!weights->producer->applies(dnnl_eltwise_exp)) return std::nullopt;
    const auto [scores, statistics] = operands_of(weights->producer->source(), dnnl_binary_sub);
    const auto [diff_weights, mean] = operands_of(centred, dnnl_binary_sub);
    if (!scores || !mean || !is_bare_product(*diff_weights->producer) ||
        !mean->producer->applies(dnnl_reduction_sum))
        return std::nullopt;
    Value* diff_result = diff_weights->producer->source();
    auto [result, other] = operands_of(mean->producer->source(), dnnl_binary_mul);
    if (result == diff_result) std::swap(result, other);
    if (other != diff_result || is_integer(result->type) || is_integer(diff_result->type))
        return std::nullopt;

    const Dims& dims = diff_scores->dims;
    const int last = dims.rank() - 1;
    const Dims rows = dims.with(last, 1);
    if (scores->dims != dims || diff_weights->dims != dims || statistics->dims != rows ||
        mean->dims != rows || result->dims != diff_result->dims || result->dims.with(last, 1) != rows)
        return std::nullopt;
    Value* values = transpose_matrices((*diff_weights->producer)[DNNL_ARG_WEIGHTS]);
    return Recomputation{scores, statistics, weights, values, result, diff_result};
}

class Finder {
public:
    Finder(Flow& flow, bool may_assume) : may_assume_(may_assume) {
        for (const Node* node : flow.order()) {
            if (node->applies(dnnl_reduction_sum)) sums_[node->source()] = node->result();
            if (is_bare_product(*node) && node->source()->producer->action == Action::transpose)
                turned_products_[{before_rounding(transpose_matrices(node->source())),
                                  (*node)[DNNL_ARG_WEIGHTS]}] = node->result();
        }
    }

    bool may_find_any() const { return turned_products_.size() >= 2; }

    // Starts from the product for dQ, and replaces the other two as well.
    Value* fused(const Node& product) const {
        if (!is_bare_product(product)) return nullptr;
        Value* diff_product = before_rounding(product.source());
        const auto [diff_scores, scale] = as_multiple(diff_product);
        // A gradient of the mask needs all of the scores anyway.
        if (diff_scores->uses > (diff_scores == product.source() ? 2 : 1)) return nullptr;
        const auto found = recomputation_of(diff_scores);
        auto node = found ? attention_over(found->scores, found->values, may_assume_) : std::nullopt;
        if (!node || (*node)[DNNL_ARG_SCALE] != scale || node->parameters.alpha != 0) return nullptr;
        Value *queries = (*node)[PLUGDNN_ARG_QUERIES], *keys = (*node)[PLUGDNN_ARG_KEYS];
        if (keys != product[DNNL_ARG_WEIGHTS] || (*node)[PLUGDNN_ARG_VALUES] != found->values) return nullptr;
        Value* diff_keys = gradient(diff_product, queries, keys->dims);
        Value* diff_values = gradient(found->weights, found->diff_result, found->values->dims);
        if (!diff_keys || !diff_values) return nullptr;
        // What is computed from dV cannot be read by the node that gives that.
        if (std::max(found->values->producer->depth, found->result->producer->depth) >=
            diff_values->producer->depth)
            return nullptr;

        node->propagation = dnnl_backward;
        node->with(DNNL_ARG_DIFF_DST, found->diff_result)
            .with(DNNL_ARG_DST, found->result)
            .with(PLUGDNN_ARG_STATISTICS, cast(found->statistics, dnnl_f32));
        const Result results[]{{PLUGDNN_ARG_DIFF_QUERIES, queries->dims, product.result()->type},
                               {PLUGDNN_ARG_DIFF_KEYS, keys->dims, diff_keys->type},
                               {PLUGDNN_ARG_DIFF_VALUES, found->values->dims, diff_values->type}};
        const Node& backward = product.flow->add(std::move(*node), results);
        product.flow->replace(diff_keys, backward.outputs[1].value);
        product.flow->replace(diff_values, backward.outputs[2].value);
        return backward.result();
    }

private:
    // `turned`ᵀ times `factor`, summed until it has these sizes. Null if the graph does not compute it.
    Value* gradient(Value* turned, Value* factor, const Dims& dims) const {
        const auto product = turned_products_.find({turned, factor});
        if (product == turned_products_.end()) return nullptr;
        const auto sum = sums_.find(product->second);
        Value* value = product->second->dims == dims || sum == sums_.end() ? product->second : sum->second;
        return value->dims == dims && !is_integer(value->type) && !value->replacement ? value : nullptr;
    }

    bool may_assume_;
    std::map<std::pair<const Value*, const Value*>, Value*> turned_products_;
    std::map<const Value*, Value*> sums_;
};

} // namespace

void find_attention_backward(Flow& flow, bool may_assume) {
    const Finder finder(flow, may_assume);
    if (finder.may_find_any()) flow.rewrite([&](const Node& node) { return finder.fused(node); });
}

} // namespace plugdnn::core::graph
