// A view says where a buffer keeps the element at each index: at the sum of one offset per axis.
//
// That covers every blocked layout, and makes slices, transposes, broadcasts, shuffles and a
// convolution's windows changes to the view alone. An axis of size one broadcasts.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <plugdnn/sdk/tensor.hpp>
#include <vector>

#include "runtime/program.hpp"

namespace plugdnn::opencl {

using Sizes = std::vector<Dim>;
using Axes = std::vector<int>;

template <class Function>
Sizes tabulate(Dim count, const Function& value_at) {
    Sizes values(count);
    for (Dim position = 0; position < count; ++position) values[position] = value_at(position);
    return values;
}

// A longer axis has no table: kernels sum its terms, which is slower.
inline constexpr Dim longest_table = 1 << 16;
inline constexpr Dim no_modulus = INT64_MAX;

// Terms, one after another. See kernels/interface.h.
using Digits = std::vector<Digit>;

// The offsets along one axis, from zero: a stride where they are regular, and a sum of terms where not.
struct Axis {
    struct Pattern {
        Digits digits;
        Dim constant_offset;
        Dim period; // After which the offsets repeat but for a shift, or zero if that is not known.
        Sizes table;
    };

    Dim size = 1;
    Dim stride = 0;
    std::shared_ptr<const Pattern> pattern;

    static Axis regular(Dim size, Dim stride) { return {size, size > 1 ? stride : 0}; }
    // The sums of the terms, less that of the first position.
    static Axis of_terms(Dim size, Digits digits, Dim period = 0);
    // Blocks of `length` neighbours, which start `stride` apart.
    static Axis in_blocks(Dim size, Dim length, Dim stride);

    // Its terms, for a position that has first gone through `change`, which has no stride.
    Digits terms_after(const Digit& change) const;
    // With a table even if it is regular, for a kernel's inner loop.
    Axis listed() const;

    Dim offset(Dim position) const;
    // Whether `holds(position)` is known to be true throughout. It may compare the offsets within groups of
    // `granule` positions, or of neighbours.
    bool always(Dim granule, const std::function<bool(Dim)>& holds) const;
    // In memory, from the first position.
    Dim distance(Dim position) const;
    Dim first_step() const { return size > 1 ? distance(1) : 0; }
    bool is_constant() const { return !pattern && stride == 0; }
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
    Padding padding = padding_none;

    static View of(int argument, const Tensor& tensor);

    explicit operator bool() const { return argument != DNNL_ARG_UNDEF; }
    int rank() const { return int(axes.size()); }
    Sizes shape() const;
    View as_type(DataType other) const;

    // With `count` positions along the axis, each the old one that `change` makes of it.
    View select(int axis, Dim count, const Digit& change, Dim period = 0) const;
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
