#include "schedule/view.hpp"

#include <numeric>
#include <plugdnn/sdk/host.hpp>

#include "runtime/program.hpp"

namespace plugdnn::opencl {
namespace {

// Whether the offset of a sum of steps along `axis` is the sum of their offsets.
bool is_additive(const Axis& axis, const std::vector<Walk>& walks) {
    Sizes counts;
    for (const Walk& walk : walks) counts.push_back(walk.count);
    if (!axis.table || walks.size() < 2 || volume(counts) == 0) return true;
    Index index{};
    do {
        Dim position = 0;
        Dim offset = 0;
        for (size_t number = 0; number < walks.size(); ++number) {
            position += index[number] * walks[number].step;
            offset += axis.offset(index[number] * walks[number].step);
        }
        if (offset != axis.offset(position)) return false;
    } while (plugdnn::advance(index, counts));
    return true;
}

} // namespace

Axis Axis::listed(Sizes offsets) {
    const Dim size = std::ssize(offsets);
    for (Dim position = 2; position < size; ++position)
        if (offsets[position] != position * offsets[1])
            return {size, 0, std::make_shared<Sizes>(std::move(offsets))};
    return regular(size, size > 1 ? offsets[1] : 0);
}

Dim Axis::distance(Dim position) const {
    constexpr int counters = 64 - offset_bits;
    return std::abs(offset(position) << counters >> counters);
}

bool Axis::increases() const {
    return table ? std::adjacent_find(table->begin(), table->end(), std::greater_equal()) == table->end()
                 : stride > 0;
}

View View::of(int argument, const Tensor& tensor) {
    View view{argument, tensor.type};
    for (int axis = 0; axis < tensor.rank; ++axis) {
        const auto offset_at = [&](Dim position) { return axis_offset(tensor, axis, position); };
        view.axes.push_back(tile_extent(tensor, axis) == 1
                                ? Axis::regular(tensor.dims[axis], tensor.strides[axis])
                                : Axis::listed(tabulate(tensor.dims[axis], offset_at)));
    }
    return view;
}

Sizes View::shape() const {
    return tabulate(rank(), [&](Dim axis) { return axes[axis].size; });
}

View View::as_type(DataType other) const {
    View view = *this;
    view.type = other;
    return view;
}

View View::select(int axis, const Sizes& positions) const {
    const Axis& old = axes[axis];
    const Dim first = positions.empty() ? 0 : old.offset(positions[0]);
    View view = *this;
    view.origin += first;
    view.axes[axis] = Axis::listed(
        tabulate(std::ssize(positions), [&](Dim i) { return old.offset(positions[i]) - first; }));
    return view;
}

View View::slice(int axis, Dim start, Dim count, Dim step) const {
    const Axis& old = axes[axis];
    if (old.table) return select(axis, tabulate(count, [&](Dim i) { return start + i * step; }));
    View view = *this;
    view.origin += start * old.stride;
    if (old.size != 1 || count == 0)
        view.axes[axis] = Axis::regular(count, count > 1 ? old.stride * step : 0);
    return view;
}

View View::stepping(int axis, Dim start, Dim step) const {
    if (axes[axis].table) throw Error(dnnl_unimplemented, "the axis of time has inner blocks");
    View view = at(axis, start);
    view.step_stride = axes[axis].stride * step;
    return view;
}

View View::arranged(const Axes& order) const {
    View view{argument, type, origin, step_stride, {}, has_padding};
    for (const int axis : order) view.axes.push_back(axis >= 0 && axis < rank() ? axes[axis] : Axis{});
    return view;
}

View View::placed(int first, int rank) const {
    Axes order(rank);
    std::iota(order.begin(), order.end(), -first);
    return arranged(order);
}

View View::stretched(Shape shape) const {
    View view = *this;
    for (int axis = 0; axis < rank(); ++axis) {
        const Dim size = axes[axis].size;
        if (size > 1 && size != shape[axis])
            view = view.select(axis, tabulate(shape[axis], [&](Dim i) { return i / (shape[axis] / size); }));
    }
    return view;
}

std::optional<View> View::walked(const std::vector<Walk>& walks) const {
    for (int axis = 0; axis < rank(); ++axis) {
        std::vector<Walk> along = walks;
        std::erase_if(along, [&](const Walk& walk) { return walk.axis != axis; });
        if (!is_additive(axes[axis], along)) return std::nullopt;
    }
    View view{argument, type, origin, step_stride, {}, has_padding};
    for (const Walk& walk : walks)
        view.axes.push_back(
            walk.axis == new_axis ? Axis{} : slice(walk.axis, 0, walk.count, walk.step).axes[walk.axis]);
    return view;
}

Axes all_axes(int rank) {
    Axes axes(rank);
    std::iota(axes.begin(), axes.end(), 0);
    return axes;
}

Axes memory_order(const View& view, Axes axes) {
    std::sort(axes.begin(), axes.end(), [&](int a, int b) {
        return view.axes[b].is_inside(view.axes[a]) || (a < b && !view.axes[a].is_inside(view.axes[b]));
    });
    return axes;
}

} // namespace plugdnn::opencl
