#include "graph/flow/views.hpp"

#include <numeric>

namespace plugdnn::core::graph {
namespace {

Value* view(Action action, Value* source, const Dims& dims, const Dims& numbers = {}) {
    return source->flow().add({.action = action, .inputs = {{DNNL_ARG_SRC, source}}, .numbers = numbers},
                              dims, source->type);
}

// What a view of this kind looks at, or the value itself.
Value* beneath(Action action, Value* value) {
    return value->producer->action == action ? value->producer->source() : value;
}

Dims permuted(const Dims& values, const Dims& order) {
    Dims result;
    for (const Dim axis : order) result.push_back(values[axis]);
    return result;
}

Dims padded_to_rank(const Dims& dims, int rank) {
    require(dims.rank() <= rank, "shape ", dims, " has more than ", rank, " dimensions");
    return Dims::filled(rank - dims.rank(), 1).append(dims);
}

Value* flat_indices(Value* indices) {
    require(is_one_of(indices->type, dnnl_s32, dnnl_s64), "indices must be s32 or s64");
    return reshape(indices, {volume(indices->dims)});
}

} // namespace

Dims identity_order(int rank) {
    Dims order = Dims::filled(rank, 0);
    std::iota(order.begin(), order.end(), 0);
    return order;
}

Dims inverse_order(const Dims& order) {
    Dims inverse = order;
    for (int axis = 0; axis < order.rank(); ++axis) inverse[order[axis]] = axis;
    return inverse;
}

Dims broadcast_dims(const Dims& a, const Dims& b) {
    const int rank = std::max(a.rank(), b.rank());
    Dims result = padded_to_rank(a, rank);
    const Dims other = padded_to_rank(b, rank);
    for (int axis = 0; axis < rank; ++axis) {
        if (result[axis] == 1) result[axis] = other[axis];
        require(is_one_of(other[axis], 1, result[axis]), "shapes ", a, " and ", b, " do not broadcast");
    }
    return result;
}

Value* reshape(Value* value, const Dims& dims) {
    require(checked_volume(dims) == volume(value->dims), "shape ", value->dims, " cannot become ", dims);
    Value* source = beneath(Action::reshape, value);
    return source->dims == dims ? source : view(Action::reshape, source, dims);
}

Value* transpose(Value* value, const Dims& order) {
    require(std::ranges::is_permutation(order, identity_order(value->rank())),
            "the order does not name each of ", value->rank(), " axes once");
    Value* source = beneath(Action::transpose, value);
    const Dims whole = source == value ? order : permuted(value->producer->numbers, order);
    return std::ranges::is_sorted(whole)
               ? source
               : view(Action::transpose, source, permuted(source->dims, whole), whole);
}

Value* slice(Value* value, int axis, Dim start, Dim count, Dim step) {
    const Dim size = value->dims[axis];
    const bool inside =
        count == 0 || (start >= 0 && start < size && step > 0 && count - 1 <= (size - 1 - start) / step);
    require(count >= 0 && inside, count, " elements from ", start, " in steps of ", step,
            " do not fit an axis of ", size);
    if (count == size) return value;
    return view(Action::slice, value, value->dims.with(axis, count),
                {axis, count ? start : 0, count > 1 ? step : 1});
}

Value* broadcast(Value* value, const Dims& dims) {
    require(broadcast_dims(value->dims, dims) == dims, "shape ", value->dims, " does not broadcast to ",
            dims);
    Value* source = with_rank(without_broadcast(value), dims.rank());
    return source->dims == dims ? source : view(Action::broadcast, source, dims);
}

Value* without_broadcast(Value* value) { return beneath(Action::broadcast, value); }

Value* with_rank(Value* value, int rank) { return reshape(value, padded_to_rank(value->dims, rank)); }

Value* along_axis(Value* value, int axis, int rank) {
    return reshape(value, Dims::filled(rank, 1).with(axis, volume(value->dims)));
}

Value* move_axis(Value* value, int from, int to) {
    Dims order = identity_order(value->rank()).spliced(from, {});
    order.insert(order.begin() + to, from);
    return transpose(value, order);
}

Value* concat(std::span<Value* const> parts, int axis) {
    constexpr size_t most_sources = DNNL_ARG_MULTIPLE_DST - DNNL_ARG_MULTIPLE_SRC;
    if (parts.size() > most_sources)
        return concat(std::array{concat(parts.first(parts.size() / 2), axis),
                                 concat(parts.subspan(parts.size() / 2), axis)},
                      axis);
    const Value& first = *parts.front();
    Node node{.kind = dnnl_concat, .parameters = {.axis = axis}};
    Dims dims = first.dims.with(axis, 0);
    for (Value* part : parts) {
        require(part->rank() == first.rank() && part->dims.with(axis, 0) == first.dims.with(axis, 0),
                "shapes ", first.dims, " and ", part->dims, " cannot be joined along axis ", axis);
        dims[axis] += part->dims[axis];
        checked_volume(dims);
        if (part->dims[axis] > 0)
            node.inputs.push_back({DNNL_ARG_MULTIPLE_SRC + int(node.inputs.size()), part});
    }
    if (node.inputs.empty()) return parts.front();
    return node.inputs.size() == 1 ? node.source() : first.flow().add(std::move(node), dims, first.type);
}

Value* gather(Value* table, Value* indices, int axis) {
    Node node{.action = Action::gather,
              .inputs = {{DNNL_ARG_SRC, table}, {DNNL_ARG_SRC_1, flat_indices(indices)}},
              .numbers = {axis}};
    Value* rows =
        table->flow().add(std::move(node), table->dims.with(axis, volume(indices->dims)), table->type);
    return reshape(rows, table->dims.spliced(axis, indices->dims));
}

Value* scatter(Value* base, Value* updates, Value* indices, int axis) {
    const Dim count = volume(indices->dims);
    require(updates->rank() == base->rank() && updates->dims.with(axis, 0) == base->dims.with(axis, 0),
            "updates of shape ", updates->dims, " do not fit ", base->dims);
    require(count ? updates->dims[axis] % count == 0 : updates->dims[axis] == 0, count,
            " indices do not divide ", updates->dims[axis], " updates");
    if (volume(updates->dims) == 0) return base;
    Node node{
        .action = Action::scatter,
        .inputs = {{DNNL_ARG_SRC, base}, {DNNL_ARG_SRC_1, flat_indices(indices)}, {DNNL_ARG_SRC_2, updates}},
        .numbers = {axis}};
    return base->flow().add(std::move(node), base->dims, base->type);
}

// Pairs the shortest runs of axes that have equal volumes. The operand must be whole or absent in each.
Value* follow_reshape(Value* operand, const Dims& from, const Dims& to) {
    if (volume(from) == 0) return nullptr;
    Dims result = Dims::filled(to.rank(), 1);
    for (int old_axis = 0, new_axis = 0;;) {
        while (old_axis < from.rank() && from[old_axis] == 1) ++old_axis;
        while (new_axis < to.rank() && to[new_axis] == 1) ++new_axis;
        if (old_axis == from.rank()) return reshape(operand, result);
        const int first_old = old_axis, first_new = new_axis;
        Dim old_volume = from[old_axis++], new_volume = to[new_axis++];
        while (old_volume != new_volume)
            old_volume < new_volume ? old_volume *= from[old_axis++] : new_volume *= to[new_axis++];
        const Dim own = volume(operand->dims.part(first_old, old_axis));
        if (own == old_volume) {
            std::copy(to.begin() + first_new, to.begin() + new_axis, result.begin() + first_new);
        } else if (old_axis - first_old == 1 && new_axis - first_new == 1) {
            result[first_new] = own;
        } else if (own != 1) {
            return nullptr;
        }
    }
}

} // namespace plugdnn::core::graph
