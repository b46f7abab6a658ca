// Finds attention: a product, whose result is scaled, capped and masked, a softmax, and a second product.
#include <cmath>

#include "graph/passes/passes.hpp"

namespace plugdnn::core::graph {
namespace {

// No spelling has more ops than this between two parts of the pattern.
constexpr int longest_chain = 8;

Value* beneath_reshapes(Value* value) {
    value = without_broadcast(value);
    return value->producer->action == Action::reshape ? value->producer->source() : value;
}

bool is_scaling(const Node& node) {
    return node.applies(dnnl_eltwise_linear) && node.parameters.beta == 0 && !is_integer(node.result()->type);
}

// A sum of multiples of the query's number, the key's number and scalar inputs, and a constant.
struct Affine {
    double query = 0, key = 0, constant = 0;
    std::vector<Assumption::Term> inputs;

    // False if the value is no such sum.
    bool add(Value* value, double factor, int rank, int depth_left = longest_chain) {
        const Node& node = *without_broadcast(value)->producer;
        if (node.action == Action::index && value->rank() == rank && node.numbers[0] >= rank - 2) {
            (node.numbers[0] == rank - 2 ? query : key) += factor;
            return true;
        }
        if (const Value* one = beneath_reshapes(value); volume(one->dims) == 1) {
            const Node& origin = *one->producer;
            if (origin.action == Action::literal) constant += factor * origin.contents[0];
            if (origin.action == Action::input) inputs.push_back({size_t(origin.numbers[0]), factor});
            if (is_one_of(origin.action, Action::literal, Action::input)) return true;
        }
        const bool subtracts = node.applies(dnnl_binary_sub);
        return depth_left > 0 && (subtracts || node.applies(dnnl_binary_add)) && value->type == dnnl_s32 &&
               add(node.inputs[0].value, factor, rank, depth_left - 1) &&
               add(node.inputs[1].value, subtracts ? -factor : factor, rank, depth_left - 1);
    }
};

// Walks back from the scores that a softmax reads to the product that they came from.
class Scores {
public:
    Scores(Value* scores, bool may_assume)
        : flow_(scores->flow()), dims_(scores->dims), may_assume_(may_assume), value_(scores) {}

    // Null unless the whole way is understood.
    const Node* product() {
        for (int masks = 0;
             masks < longest_chain && (take_widening() || take_selection() || take_addition());)
            ++masks;
        take_soft_cap();
        for (int scales = 0; scales < longest_chain && (take_widening() || take_scale());) ++scales;
        const Node& node = *value_->producer;
        const bool fits =
            node.is(dnnl_matmul) && node.inputs.size() == 2 && node.is_plain() && value_->dims == dims_;
        // One mask cannot do both: a selection hides a NaN, and a sum does not.
        return fits && !is_integer(value_->type) && !(added_ && shown_) ? &node : nullptr;
    }

    void describe(Node& attention) const {
        attention.parameters.flags |= flags_;
        attention.parameters.alpha = soft_cap_;
        Value* scale = scalar(flow_, factor_);
        for (const auto& [algorithm, value] : scales_)
            scale = binary(algorithm, scale, reshape(value, {}), dnnl_f32);
        Value* mask = added_ ? added_ : shown_;
        attention.with(DNNL_ARG_SCALE, scale)
            .with(PLUGDNN_ARG_MASK, mask ? without_broadcast(mask) : nullptr);
        flow_.assumptions.insert(flow_.assumptions.end(), assumptions_.begin(), assumptions_.end());
    }

private:
    const Node& node() const { return *value_->producer; }
    // Which operand of a binary node carries the scores.
    size_t main_side() const {
        const Value *a = node().inputs[0].value, *b = node().inputs[1].value;
        return a->dims != dims_ || (b->dims == dims_ && leads_to_product(b) && !leads_to_product(a)) ? 1 : 0;
    }
    static bool leads_to_product(const Value* value) {
        for (int step = 0; step < longest_chain && value->producer->action == Action::primitive; ++step) {
            if (value->producer->is(dnnl_matmul)) return true;
            value = value->producer->source();
        }
        return false;
    }
    bool step_to(Value* earlier) {
        value_ = earlier;
        return true;
    }

    bool take_widening() { return widens(node()) && step_to(node().source()); }

    // Whether the sum is this, for certain or as an assumption.
    bool expect(const Affine& sum, double expected) {
        if (sum.inputs.empty()) return sum.constant == expected;
        if (may_assume_) assumptions_.push_back({sum.inputs, expected - sum.constant});
        return may_assume_;
    }

    // `query + shift >= key`, where the shift puts the diagonal at one of the two corners.
    bool take_diagonal(Value* condition) {
        const Node& test = *without_broadcast(condition)->producer;
        const int rank = dims_.rank();
        Affine margin;
        if (flags_ || !test.applies(dnnl_binary_ge) || !margin.add(test.inputs[0].value, 1, rank) ||
            !margin.add(test.inputs[1].value, -1, rank))
            return false;
        if (margin.query != 1 || margin.key != -1 ||
            test.result()->dims.part(rank - 2, rank) != dims_.part(rank - 2, rank))
            return false;
        const bool top_left = margin.inputs.empty() && margin.constant == 0;
        if (!top_left && !expect(margin, double(dims_[rank - 1] - dims_[rank - 2]))) return false;
        flags_ = plugdnn_attention_causal | (top_left ? 0 : plugdnn_attention_bottom_right);
        return true;
    }

    bool take_selection() {
        if (!node().applies(dnnl_binary_select)) return false;
        const size_t side = main_side();
        Affine filler;
        if (!filler.add(partner(node(), side), 1, 0, 0) || !expect(filler, -HUGE_VAL)) return false;
        Value* condition = node()[DNNL_ARG_SRC_2];
        if (side == 1 || !take_diagonal(condition)) {
            if (side == 1 || condition->type != dnnl_u8)
                condition =
                    binary(side ? dnnl_binary_eq : dnnl_binary_ne, condition, scalar(flow_, 0), dnnl_u8);
            shown_ = shown_ ? binary(dnnl_binary_min, shown_, condition, dnnl_u8) : condition;
        }
        return step_to(node().inputs[side].value);
    }

    bool take_addition() {
        if (!node().applies(dnnl_binary_add)) return false;
        Value* term = partner(node(), main_side());
        if (is_integer(term->type)) return false;
        added_ = added_ ? binary(dnnl_binary_add, added_, term, dnnl_f32) : term;
        return step_to(node().inputs[main_side()].value);
    }

    // cap * tanh(x) is the soft cap of cap * x.
    void take_soft_cap() {
        if (!is_scaling(node()) || !node().source()->producer->applies(dnnl_eltwise_tanh) ||
            !(node().parameters.alpha > 0))
            return;
        factor_ = soft_cap_ = node().parameters.alpha;
        step_to(node().source()->producer->source());
    }

    bool take_scale() {
        if (is_scaling(node())) {
            factor_ *= node().parameters.alpha;
            return step_to(node().source());
        }
        const bool divides = node().applies(dnnl_binary_div);
        if ((!divides && !node().applies(dnnl_binary_mul)) || is_integer(value_->type)) return false;
        const size_t side = divides ? 0 : main_side();
        if (volume(partner(node(), side)->dims) != 1) return false;
        scales_.emplace_back(node().algorithm, partner(node(), side));
        return step_to(node().inputs[side].value);
    }

    Flow& flow_;
    const Dims dims_;
    const bool may_assume_;
    Value* value_;
    uint32_t flags_ = 0;
    float soft_cap_ = 0;
    double factor_ = 1;
    std::vector<std::pair<dnnl_alg_kind_t, Value*>> scales_;
    Value* added_ = nullptr;
    Value* shown_ = nullptr;
    std::vector<Assumption> assumptions_;
};

Dims with_batch(const Dims& batch, const Value* matrices) {
    return Dims(batch).append(matrices->dims.part(batch.rank(), matrices->rank()));
}

Value* as_attention(const Node& second, bool may_assume) {
    if (!second.is(dnnl_matmul) || second.inputs.size() != 2 || is_integer(second.result()->type))
        return nullptr;
    Value* weights = second.source();
    if (const Node& rounding = *weights->producer; rounding.is(dnnl_reorder) && rounding.is_plain() &&
                                                   bit_width(weights->type) >= 16 &&
                                                   !is_integer(weights->type) && weights->uses == 1)
        weights = rounding.source();
    const Node& softmax = *weights->producer;
    const int rank = weights->rank();
    if (softmax.action != Action::softmax || softmax.algorithm != dnnl_softmax_accurate ||
        weights != softmax.result() || softmax.parameters.axis != rank - 1 || weights->uses > 1)
        return nullptr;
    // Values that are computed from the statistics cannot be read by the node that gives those.
    if (softmax.outputs.size() > 1 && second[DNNL_ARG_WEIGHTS]->producer->depth > softmax.depth)
        return nullptr;
    const Dims batch = weights->dims.part(0, rank - 2);
    if (second.result()->dims.part(0, rank - 2) != batch || volume(weights->dims) == 0) return nullptr;

    Scores scores(softmax.source(), may_assume);
    const Node* first = scores.product();
    if (!first || is_integer(first->source()->type)) return nullptr;
    Value* keys = transpose_matrices((*first)[DNNL_ARG_WEIGHTS]);
    Value* values = second[DNNL_ARG_WEIGHTS];
    const Dims key_batch = broadcast_dims(keys->dims.part(0, rank - 2), values->dims.part(0, rank - 2));
    Node node{.kind = plugdnn_attention,
              .propagation = softmax.outputs.size() > 1 ? dnnl_forward_training : dnnl_forward_inference,
              .parameters = {.flags = softmax.parameters.flags}};
    node.with(PLUGDNN_ARG_QUERIES, broadcast(first->source(), with_batch(batch, first->source())))
        .with(PLUGDNN_ARG_KEYS, broadcast(keys, with_batch(key_batch, keys)))
        .with(PLUGDNN_ARG_VALUES, broadcast(values, with_batch(key_batch, values)));
    scores.describe(node);
    const Result results[]{{DNNL_ARG_DST, second.result()->dims, second.result()->type},
                           {PLUGDNN_ARG_STATISTICS, weights->dims.with(rank - 1, 1), dnnl_f32}};
    const Node& attention = second.flow->add(std::move(node), {results, softmax.outputs.size()});
    if (softmax.outputs.size() > 1)
        second.flow->replace(softmax.outputs[1].value, attention.outputs[1].value);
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
