#include "graph/flow/flow.hpp"

#include <bit>

#include "base/hash.hpp"

namespace plugdnn::core::graph {
namespace {

uint64_t hash_of(const Node& node, const Result& result) {
    Hasher hasher;
    hasher.add(uint64_t(node.action) << 56 | uint64_t(result.type) << 40 | node.algorithm);
    hasher.add_bytes(node.parameters);
    for (const Operand& input : node.inputs) hasher.add(input.value->number);
    for (const Dim number : node.numbers) hasher.add(number);
    for (const Dim size : result.dims) hasher.add(size);
    for (const double element : node.contents) hasher.add(std::bit_cast<uint64_t>(element));
    for (const PostOp& step : node.post_ops) hasher.add(step.algorithm);
    return hasher.value();
}

bool computes_the_same(const Node& known, const Node& node, std::span<const Result> results) {
    const auto same_result = [](const Operand& output, const Result& result) {
        return output.id == result.id && output.value->dims == result.dims &&
               output.value->type == result.type && !output.value->replacement;
    };
    return known.action == node.action && known.kind == node.kind && known.propagation == node.propagation &&
           known.algorithm == node.algorithm && same_bytes(known.parameters, node.parameters) &&
           known.inputs == node.inputs && known.numbers == node.numbers && known.rounds == node.rounds &&
           std::ranges::equal(known.contents, node.contents, same_bytes<double>) &&
           std::ranges::equal(known.post_ops, node.post_ops, same_bytes<PostOp>) &&
           std::ranges::equal(known.outputs, results, same_result);
}

Value* latest(Value* value) {
    while (value->replacement) value = value->replacement;
    return value;
}

bool is_shallower(const Node* a, const Node* b) { return a->depth < b->depth; }

} // namespace

Value* Node::operator[](int id) const {
    const auto found = std::ranges::find(inputs, id, &Operand::id);
    return found == inputs.end() ? nullptr : found->value;
}

Node& Node::with(int id, Value* value) {
    if (!value) return *this;
    const auto found = std::ranges::find(inputs, id, &Operand::id);
    (found == inputs.end() ? inputs.emplace_back() : *found) = {id, value};
    return *this;
}

bool Node::is_plain() const {
    return post_ops.empty() && std::ranges::all_of(inputs, [](const Operand& input) {
               return input.id < DNNL_ARG_ATTR_DROPOUT_OFFSET ||
                      (input.id >= DNNL_ARG_MULTIPLE_SRC && input.id < DNNL_ARG_ATTR_SCALES);
           });
}

void Flow::derive_facts(Node& node) const {
    node.constant = folds_constants_ && (node.action != Action::input || node.constant);
    node.depth = 0;
    for (const Operand& input : node.inputs) {
        node.constant &= input.value->is_constant();
        node.depth = std::max(node.depth, input.value->producer->depth + 1);
    }
}

const Node& Flow::add(Node node, std::span<const Result> results) {
    for (const Result& result : results) checked_volume(result.dims);
    follow_replacements(node);
    Node*& known = by_hash_[hash_of(node, results.front())];
    if (known && computes_the_same(*known, node, results)) return *known;

    Node& added = nodes_.emplace_back(std::move(node));
    added.flow = this;
    if (!added.origin) added.origin = origin;
    derive_facts(added);
    added.outputs.clear();
    for (const auto& [id, dims, type] : results)
        added.outputs.push_back({id, &values_.emplace_back(Value{dims, type, &added, values_.size()})});
    return *(known = &added);
}

Value* Flow::add(Node node, const Dims& dims, DataType type) {
    const Result result{is_backward(node.propagation) ? DNNL_ARG_DIFF_SRC : DNNL_ARG_DST, dims, type};
    return add(std::move(node), {&result, 1}).result();
}

void Flow::replace(Value* old, Value* with) {
    if (old == with) return;
    old->replacement = with;
    with->uses += old->uses;
}

void Flow::follow_replacements(Node& node) {
    for (Operand& input : node.inputs) input.value = latest(input.value);
}

// Depth first, with a stack of our own, since a graph may be one long chain. A node's deepest input goes
// first, so that short branches are not kept waiting for it. For the same reason the shallowest output does.
std::vector<Node*> Flow::order() {
    for (Value& value : values_) value.uses = 0;
    struct Task {
        Node* node;
        bool inputs_done;
    };
    std::vector<Task> stack;
    std::vector<Node*> sorted, next;
    const auto push = [&] {
        for (Node* node : next) stack.push_back({node, false});
        next.clear();
    };
    for (Value*& output : outputs) {
        output = latest(output);
        ++output->uses;
        next.push_back(output->producer);
    }
    std::sort(next.rbegin(), next.rend(), is_shallower);
    ++visits_;
    for (push(); !stack.empty(); push()) {
        const auto [node, inputs_done] = stack.back();
        stack.pop_back();
        if (inputs_done) {
            derive_facts(*node);
            sorted.push_back(node);
        } else if (std::exchange(node->visit, visits_) != visits_) {
            follow_replacements(*node);
            stack.push_back({node, true});
            for (const Operand& input : node->inputs) {
                ++input.value->uses;
                next.push_back(input.value->producer);
            }
            std::ranges::sort(next, is_shallower);
        }
    }
    return sorted;
}

} // namespace plugdnn::core::graph
