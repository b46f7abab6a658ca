// Computes only the rows that are read, where a model keeps just the first or the last of its tokens. Here
// every value is seen as a matrix whose columns are its last axis.
#include <ranges>

#include "graph/passes/passes.hpp"

namespace plugdnn::core::graph {
namespace {

struct Rows {
    Dim start, count, step;

    bool operator==(const Rows&) const = default;
};

Dim row_count(const Value* value) { return volume(value->dims.part(0, std::max(value->rank() - 1, 0))); }

Value* as_matrix(Value* value) { return reshape(value, {row_count(value), value->dims.back()}); }

// What a slice takes, if that is whole rows at even distances.
std::optional<Rows> rows_taken(const Node& node) {
    if (node.action != Action::slice) return std::nullopt;
    const Dims& dims = node.source()->dims;
    const int axis = int(node.numbers[0]), last = dims.rank() - 1;
    if (axis == last || volume(dims.part(axis + 1, last)) != 1 || volume(node.result()->dims) == 0)
        return std::nullopt;
    const Dim outer = volume(dims.part(0, axis)), count = node.result()->dims[axis];
    if (count == 1) return Rows{node.numbers[1], outer, dims[axis]};
    return outer == 1 ? std::optional(Rows{node.numbers[1], count, node.numbers[2]}) : std::nullopt;
}

bool is_elementwise(const Node& node) {
    return (node.is(dnnl_eltwise) || node.is(dnnl_binary) || node.is(dnnl_reorder)) && node.is_plain();
}

// Whether each row of this operand leads to the same row of the result. The others serve all rows.
bool goes_by_rows(const Node& node, const Operand& input) {
    return is_elementwise(node) ? row_count(input.value) > 1 : input.id == DNNL_ARG_SRC;
}

bool keeps_rows_apart(const Node& node) {
    const Value* result = node.result();
    if (node.outputs.size() > 1 || node.constant || result->rank() < 2) return false;
    const bool is_known = node.action == Action::reshape || is_elementwise(node) ||
                          node.is(dnnl_layer_normalization) || (node.is(dnnl_matmul) && result->rank() == 2);
    return is_known && std::ranges::all_of(node.inputs, [&](const Operand& input) {
               if (bit_width(input.value->type) < 8 && goes_by_rows(node, input)) return false;
               const bool is_of_weights =
                   (input.id & ~(DNNL_ARG_ATTR_SCALES | DNNL_ARG_ATTR_ZERO_POINTS)) == DNNL_ARG_WEIGHTS;
               if (is_one_of(input.id, DNNL_ARG_MEAN, DNNL_ARG_VARIANCE)) return false;
               return is_of_weights ||
                      row_count(input.value) == (goes_by_rows(node, input) ? row_count(result) : 1);
           });
}

} // namespace

void skip_unread_rows(Flow& flow) {
    struct Demand {
        Rows rows;
        int readers = 0;        // That read just these rows.
        Value* taken = nullptr; // Once they are computed alone.
    };
    std::unordered_map<const Value*, Demand> demands;
    const auto ask = [&](const Value* value, const Rows& rows) {
        Demand& demand = demands.try_emplace(value, rows).first->second;
        demand.readers += demand.rows == rows;
    };
    std::vector<const Node*> narrowed;
    const std::vector<Node*> order = flow.order();
    for (const Node* node : std::views::reverse(order)) {
        const auto found = demands.find(node->result());
        if (const auto rows = rows_taken(*node)) {
            ask(node->source(), *rows);
        } else if (found != demands.end() && found->second.readers == node->result()->uses &&
                   keeps_rows_apart(*node)) {
            narrowed.push_back(node);
            for (const Rows wanted = found->second.rows; const Operand& input : node->inputs)
                if (goes_by_rows(*node, input)) ask(input.value, wanted);
        }
    }
    // Otherwise there is little to save, and the rows might have to be copied first.
    if (std::ranges::none_of(narrowed, &Node::is_product)) return;

    for (const Node* node : std::views::reverse(narrowed)) {
        flow.origin = node->origin;
        auto& [rows, readers, taken] = demands.at(node->result());
        Node narrow = *node;
        for (Operand& input : narrow.inputs) {
            if (goes_by_rows(*node, input)) {
                Value* known = demands.at(input.value).taken;
                input.value =
                    known ? known : slice(as_matrix(input.value), 0, rows.start, rows.count, rows.step);
            } else if (is_elementwise(*node)) {
                input.value = as_matrix(input.value);
            }
        }
        taken = node->action == Action::reshape
                    ? narrow.source()
                    : flow.add(std::move(narrow), {rows.count, node->result()->dims.back()},
                               node->result()->type);
    }
    flow.rewrite([&](const Node& node) -> Value* {
        const auto found = rows_taken(node) ? demands.find(node.source()) : demands.end();
        return found != demands.end() && found->second.taken
                   ? reshape(found->second.taken, node.result()->dims)
                   : nullptr;
    });
}

} // namespace plugdnn::core::graph
