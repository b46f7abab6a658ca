#include "graph/passes/scores.hpp"

#include <cmath>

namespace plugdnn::core::graph {
namespace {

// No spelling has more ops than this between two parts of the pattern.
constexpr int longest_chain = 8;

Value* beneath_reshapes(Value* value) {
    value = without_broadcast(value);
    return value->producer->action == Action::reshape ? value->producer->source() : value;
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
        const Node& node = *unscaled()->producer;
        // One mask cannot do both: a selection hides a NaN, and a sum does not.
        return is_bare_product(node) && value_->dims == dims_ && !(added_ && shown_) ? &node : nullptr;
    }

    Value* unscaled() {
        for (int scales = 0; scales < longest_chain && (take_widening() || take_scale());) ++scales;
        return value_;
    }

    Value* scale() const {
        Value* scale = scalar(flow_, factor_);
        for (const auto& [algorithm, value] : scales_)
            scale = binary(algorithm, scale, reshape(value, {}), dnnl_f32);
        return scale;
    }

    void describe(Node& attention) const {
        attention.parameters.flags = flags_;
        attention.parameters.alpha = soft_cap_;
        Value* mask = added_ ? added_ : shown_;
        attention.with(DNNL_ARG_SCALE, scale())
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

} // namespace

std::optional<Node> attention_over(Value* scores, Value* values, bool may_assume) {
    Scores walk(scores, may_assume);
    const Node* first = walk.product();
    if (!first || is_integer(first->source()->type) || volume(scores->dims) == 0) return std::nullopt;
    const int rank = scores->rank();
    Value* queries = first->source();
    Value* keys = transpose_matrices((*first)[DNNL_ARG_WEIGHTS]);
    const Dims key_batch = broadcast_dims(keys->dims.part(0, rank - 2), values->dims.part(0, rank - 2));
    Node node{.kind = plugdnn_attention};
    node.with(PLUGDNN_ARG_QUERIES, broadcast(queries, with_batch(scores->dims.part(0, rank - 2), queries)))
        .with(PLUGDNN_ARG_KEYS, broadcast(keys, with_batch(key_batch, keys)))
        .with(PLUGDNN_ARG_VALUES, broadcast(values, with_batch(key_batch, values)));
    walk.describe(node);
    return node;
}

Multiple as_multiple(Value* value) {
    Scores walk(value, false);
    Value* base = walk.unscaled();
    return {base, walk.scale()};
}

Value* before_rounding(Value* value) {
    const Node& node = *value->producer;
    const bool only_rounds =
        node.is(dnnl_reorder) && node.is_plain() && bit_width(value->type) >= 16 && !is_integer(value->type);
    return only_rounds ? node.source() : value;
}

} // namespace plugdnn::core::graph
