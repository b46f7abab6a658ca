#include "schedule/view.hpp"

#include <numeric>
#include <plugdnn/sdk/host.hpp>

namespace plugdnn::opencl {
namespace {

// Whether the offset of a sum of steps along `axis` is the sum of their offsets.
bool is_additive(const Axis& axis, const std::vector<Walk>& walks) {
    Sizes counts;
    for (const Walk& walk : walks) counts.push_back(walk.count);
    const auto moving = std::count_if(counts.begin(), counts.end(), [](Dim count) { return count > 1; });
    if (!axis.pattern || moving < 2 || volume(counts) == 0) return true;
    if (axis.size > longest_table) return false;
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

Dim apply(const Digit& digit, Dim x) {
    x = std::max<Dim>(x * digit.scale + digit.phase, 0);
    if (digit.divisor > 1) x /= digit.divisor;
    return x < digit.modulus ? x : x % digit.modulus;
}

Dim sum_of_terms(const Digits& digits, Dim position) {
    Dim offset = 0, x = position;
    for (const Digit& digit : digits) {
        x = apply(digit, x);
        offset += x * digit.stride;
        if (digit.stride != 0) x = position;
    }
    return offset;
}

// A term for each block, and one for the whole tiles.
Axis axis_of(const Tensor& tensor, int axis) {
    if (tile_extent(tensor, axis) == 1) return Axis::regular(tensor.dims[axis], tensor.strides[axis]);
    Digits digits;
    Dim unit = 1;
    for (int block = tensor.block_count - 1; block >= 0; --block) {
        if (tensor.block_axes[block] != axis) continue;
        digits.push_back({1, 0, unit, tensor.block_sizes[block], axis_offset(tensor, axis, unit)});
        unit *= tensor.block_sizes[block];
    }
    digits.push_back({1, 0, unit, no_modulus, tensor.strides[axis]});
    std::erase_if(digits, [](const Digit& digit) { return digit.stride == 0; });
    return Axis::of_terms(tensor.dims[axis], std::move(digits), unit);
}

} // namespace

Axis Axis::of_terms(Dim size, Digits digits, Dim period) {
    if (size <= 1 || digits.empty()) return regular(size, 0);
    const Dim first = sum_of_terms(digits, 0);
    Axis axis{size, 0, std::make_shared<Pattern>(Pattern{std::move(digits), -first, period})};
    if (size <= longest_table) axis = axis.listed();
    const Dim stride = axis.offset(1);
    const bool is_regular =
        axis.always(1, [&](Dim position) { return axis.offset(position) == position * stride; });
    return is_regular ? regular(size, stride) : axis;
}

Axis Axis::in_blocks(Dim size, Dim length, Dim stride) {
    return of_terms(size, {{1, 0, 1, length, 1}, {1, 0, length, no_modulus, stride}}, length);
}

Digits Axis::terms_after(const Digit& change) const {
    if (is_constant()) return {};
    if (!pattern) return {{change.scale, change.phase, change.divisor, change.modulus, stride}};
    Digits digits;
    for (const Digit& digit : pattern->digits) {
        if (digits.empty() || digits.back().stride != 0) digits.push_back(change);
        digits.push_back(digit);
    }
    return digits;
}

Axis Axis::listed() const {
    if (pattern && !pattern->table.empty()) return *this;
    Pattern with_table = pattern ? *pattern : Pattern{terms_after({1, 0, 1, no_modulus})};
    with_table.table = tabulate(size, [&](Dim position) { return offset(position); });
    return {size, 0, std::make_shared<Pattern>(std::move(with_table))};
}

Dim Axis::offset(Dim position) const {
    if (!pattern) return position * stride;
    return pattern->table.empty() ? sum_of_terms(pattern->digits, position) + pattern->constant_offset
                                  : pattern->table[position];
}

bool Axis::always(Dim granule, const std::function<bool(Dim)>& holds) const {
    const Dim period = pattern ? pattern->period : 1;
    const Dim telling = period > 0 ? std::min(size, 2 * std::lcm(period, granule)) : size;
    if (telling > longest_table) return false;
    for (Dim position = 0; position < telling; ++position)
        if (!holds(position)) return false;
    return true;
}

Dim Axis::distance(Dim position) const {
    constexpr int counters = 64 - offset_bits;
    return std::abs(offset(position) << counters >> counters);
}

bool Axis::increases() const {
    if (!pattern) return stride > 0;
    return always(1, [&](Dim position) { return position == 0 || offset(position) > offset(position - 1); });
}

View View::of(int argument, const Tensor& tensor) {
    View view{argument, tensor.type};
    for (int axis = 0; axis < tensor.rank; ++axis) view.axes.push_back(axis_of(tensor, axis));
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

View View::select(int axis, Dim count, const Digit& change, Dim period) const {
    const Axis& old = axes[axis];
    View view = *this;
    if (count > 0) view.origin += old.offset(apply(change, 0));
    view.axes[axis] = Axis::of_terms(count, old.terms_after(change), period);
    return view;
}

View View::slice(int axis, Dim start, Dim count, Dim step) const {
    const Axis& old = axes[axis];
    if (old.pattern) return select(axis, count, {step, start, 1, no_modulus}, old.pattern->period);
    View view = *this;
    view.origin += start * old.stride;
    if (old.size != 1 || count == 0)
        view.axes[axis] = Axis::regular(count, count > 1 ? old.stride * step : 0);
    return view;
}

View View::stepping(int axis, Dim start, Dim step) const {
    if (axes[axis].pattern) throw Error(dnnl_unimplemented, "the axis of time has inner blocks");
    View view = at(axis, start);
    view.step_stride = axes[axis].stride * step;
    return view;
}

View View::arranged(const Axes& order) const {
    View view{argument, type, origin, step_stride, {}, padding};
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
            view = view.select(axis, shape[axis], {1, 0, shape[axis] / size, no_modulus});
    }
    return view;
}

std::optional<View> View::walked(const std::vector<Walk>& walks) const {
    for (int axis = 0; axis < rank(); ++axis) {
        std::vector<Walk> along = walks;
        std::erase_if(along, [&](const Walk& walk) { return walk.axis != axis; });
        if (!is_additive(axes[axis], along)) return std::nullopt;
    }
    View view{argument, type, origin, step_stride, {}, padding};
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
