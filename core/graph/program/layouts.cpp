#include "graph/program/layouts.hpp"

#include <plugdnn/sdk/reshape.hpp>
#include <ranges>

#include "graph/flow/views.hpp"

namespace plugdnn::core::graph {
namespace {

// The same memory, where axis `i` is called `names[i]`.
Tensor renamed(const Tensor& layout, const Dims& names) {
    AxisOrder destination = row_major_order();
    std::ranges::copy(names, destination.begin());
    return permute_axes(layout, destination);
}

int innermost_axis(const Tensor& layout) {
    const AxisOrder order = axis_order(layout);
    for (int place = layout.rank - 1; place >= 0; --place)
        if (layout.dims[order[place]] > 1) return order[place];
    return 0;
}

} // namespace

std::optional<Place> view_of(const Node& view, const Place& source) {
    const Dims dims = view.result()->dims.stored();
    Place place = source;
    Tensor& layout = place.layout;
    if (volume(dims) == 0) return Place{source.buffer, 0, row_major(dims, layout.type)};
    if (!is_blocked(layout)) return std::nullopt;
    if (view.action == Action::transpose) {
        layout = renamed(layout, inverse_order(view.numbers));
    } else if (view.action == Action::reshape) {
        const auto reshaped = plugdnn::reshape(layout, dims);
        if (!reshaped) return std::nullopt;
        layout = *reshaped;
    } else if (is_strided(layout)) {
        Dims strides(Shape(layout.strides, layout.rank));
        if (view.action == Action::slice) {
            const Dim axis = view.numbers[0];
            place.offset += byte_offset(layout.type, view.numbers[1] * strides[axis]);
            strides[axis] *= view.numbers[2];
        } else {
            for (int axis = 0; axis < layout.rank; ++axis)
                if (layout.dims[axis] != dims[axis]) strides[axis] = 0;
        }
        layout = with_strides(any_tensor(dims, layout.type), strides);
    } else {
        return std::nullopt;
    }
    return place;
}

Wishes find_wishes(const Flow& flow, std::span<Node* const> order, std::span<const Tensor> outputs) {
    Wishes wishes;
    if (!flow.allows(plugdnn_graph_pass_layouts)) return wishes;
    for (size_t port = 0; port < outputs.size(); ++port)
        if (is_strided(outputs[port])) wishes.try_emplace(flow.outputs[port], Wish{outputs[port], true});
    for (const Node* node : std::views::reverse(order)) {
        if (!is_one_of(node->action, Action::reshape, Action::transpose) ||
            node->source()->producer->action == Action::input)
            continue;
        const Value* source = node->source();
        std::optional<Wish> wish;
        if (const auto found = wishes.find(node->result()); found != wishes.end()) {
            const auto& [layout, is_firm] = found->second;
            const auto before = node->action == Action::transpose
                                    ? renamed(layout, node->numbers)
                                    : plugdnn::reshape(layout, source->dims.stored());
            if (before) wish = {*before, is_firm};
        }
        if (!wish && node->action == Action::reshape) wish = {row_major(tensor_of(*source)), false};
        if (wish) wishes.try_emplace(source, *wish);
    }
    return wishes;
}

bool same_innermost_axis(const Tensor& a, const Tensor& b) { return innermost_axis(a) == innermost_axis(b); }

} // namespace plugdnn::core::graph
