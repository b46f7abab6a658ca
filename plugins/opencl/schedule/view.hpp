// A view says where a buffer keeps the element at each index: at the sum of one offset per axis.
//
// That covers every blocked layout, and makes slices, transposes, broadcasts, shuffles and a
// convolution's windows changes to the view alone. An axis of size one broadcasts.
#pragma once

#include <memory>
#include <optional>
#include <plugdnn/sdk/tensor.hpp>
#include <vector>

namespace plugdnn::opencl {

using Sizes = std::vector<Dim>;
using Axes = std::vector<int>;

template <class Function>
Sizes tabulate(Dim count, const Function& value_at) {
    Sizes values(count);
    for (Dim position = 0; position < count; ++position) values[position] = value_at(position);
    return values;
}

// The offsets along one axis, from zero: a stride where they are regular, and a table where not.
struct Axis {
    Dim size = 1;
    Dim stride = 0;
    std::shared_ptr<const Sizes> table;

    static Axis regular(Dim size, Dim stride) { return {size, size > 1 ? stride : 0}; }
    static Axis listed(Sizes offsets);

    Dim offset(Dim position) const { return table ? (*table)[position] : position * stride; }
    // In memory, from the first position.
    Dim distance(Dim position) const;
    Dim first_step() const { return size > 1 ? distance(1) : 0; }
    bool is_constant() const { return !table && stride == 0; }
    bool increases() const;
    // An axis that broadcasts counts as outermost, where it does not break up contiguous runs.
    bool is_inside(const Axis& other) const {
        return uint64_t(first_step() - 1) < uint64_t(other.first_step() - 1);
    }
};

inline constexpr int new_axis = -1;

// An axis that takes `count` steps along an axis of another view.
struct Walk {
    int axis = new_axis;
    Dim count = 1;
    Dim step = 1;
};

inline constexpr int scratch_argument = DNNL_ARG_SCRATCHPAD;

struct View {
    int argument = DNNL_ARG_UNDEF;
    DataType type = dnnl_f32;
    Dim origin = 0;
    Dim step_stride = 0; // What each step of `Schedule::repeat` adds.
    std::vector<Axis> axes;
    bool has_padding = false; // Its offsets hold the counters of kernels/interface.h.

    static View of(int argument, const Tensor& tensor);

    explicit operator bool() const { return argument != DNNL_ARG_UNDEF; }
    int rank() const { return int(axes.size()); }
    Sizes shape() const;
    View as_type(DataType other) const;

    // Position i of the axis becomes the old position `positions[i]`.
    View select(int axis, const Sizes& positions) const;
    View slice(int axis, Dim start, Dim count, Dim step = 1) const;
    View at(int axis, Dim position) const { return slice(axis, position, 1); }
    View reversed(int axis) const { return slice(axis, axes[axis].size - 1, axes[axis].size, -1); }
    // The one position of the axis that is `start` at first, and moves by `step` with each repetition.
    View stepping(int axis, Dim start, Dim step) const;

    // The listed axes, in that order. Any other stays at its first position.
    View arranged(const Axes& order) const;
    // With axes of size one around it, so that its first is axis `first` of `rank`.
    View placed(int first, int rank) const;
    // With each element of an axis that is shorter than `shape` serving a group of neighbours.
    View stretched(Shape shape) const;
    // With these axes. Several may walk one old axis, unless its blocks make their offsets interfere.
    std::optional<View> walked(const std::vector<Walk>& walks) const;
};

Axes all_axes(int rank);
// The axes from the outermost in the view's memory to the innermost.
Axes memory_order(const View& view, Axes axes);

} // namespace plugdnn::opencl
