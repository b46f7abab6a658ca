// Viewing a tensor's memory under another shape, or a part of it.
#pragma once

#include <plugdnn/sdk/layout.hpp>

namespace plugdnn {

namespace detail {

// Gives axes [to, to_end) of `result` the memory of axes [from, from_end) of `original`.
inline bool regroup_axes(const Tensor& original, int from, int from_end, Tensor& result, int to, int to_end) {
    const int inner = from_end - 1;
    for (int axis = from, next = from + 1; axis < inner; axis = next++) {
        while (next < inner && original.padded_dims[next] == 1) ++next;
        if (tile_extent(original, axis) > 1) return false;
        if (original.strides[axis] != original.strides[next] * tile_count(original, next)) return false;
    }
    const Dim extent = tile_extent(original, inner);
    const int last = to_end - 1;
    if (from == inner && to == last) {
        result.padded_dims[last] = original.padded_dims[inner];
    } else if (original.dims[inner] % extent != 0 || result.dims[last] % extent != 0) {
        return false;
    }
    for (int block = 0; block < original.block_count; ++block)
        if (original.block_axes[block] == inner) result.block_axes[block] = last;
    result.strides[last] = original.strides[inner];
    for (int axis = last - 1; axis >= to; --axis)
        result.strides[axis] =
            result.strides[axis + 1] * result.padded_dims[axis + 1] / (axis + 1 == last ? extent : 1);
    return true;
}

} // namespace detail

// The same elements in the same row-major order under a shape of the same volume. Empty if the axes to
// be joined do not follow each other in memory, or if a block stands in the way.
inline std::optional<Tensor> reshape(const Tensor& original, Shape shape) {
    Tensor result = any_tensor(shape, original.type);
    if (is_any(original)) return result;
    if (!is_blocked(original)) return std::nullopt;
    if (volume(original) == 0) return row_major(result);
    result.format = dnnl_blocked;
    result.block_count = original.block_count;
    std::copy_n(original.block_sizes, original.block_count, result.block_sizes);

    // From the innermost axis outwards, pair the shortest runs of axes that have equal volumes.
    Dim outer_stride = tile_volume(original);
    int from = original.rank;
    int to = result.rank;
    while (from > 0 || to > 0) {
        const bool from_unit = from > 0 && original.dims[from - 1] == 1;
        const bool to_unit = to > 0 && result.dims[to - 1] == 1;
        if (from_unit && !to_unit) {
            if (original.padded_dims[--from] != 1) return std::nullopt;
        } else if (to_unit && (!from_unit || (original.padded_dims[from - 1] == 1 && to > from))) {
            result.strides[--to] = outer_stride;
        } else if (from_unit && original.padded_dims[from - 1] == 1 && from > to) {
            --from;
        } else {
            const int from_end = from--;
            const int to_end = to--;
            Dim from_volume = original.dims[from];
            Dim to_volume = result.dims[to];
            while (from_volume != to_volume) {
                if (from_volume < to_volume) {
                    from_volume *= original.dims[--from];
                } else {
                    to_volume *= result.dims[--to];
                }
            }
            if (!detail::regroup_axes(original, from, from_end, result, to, to_end)) return std::nullopt;
            outer_stride = result.strides[to] * tile_count(result, to);
        }
    }
    return result;
}

struct Slice {
    Tensor tensor;
    Dim offset; // In elements, from the start of the whole.
};

// The box of size `shape` at `start`. Empty if it cuts through a tile anywhere but at the tensor's end.
inline std::optional<Slice> slice(const Tensor& whole, Shape shape, const Index& start) {
    Tensor part = whole;
    for (int axis = 0; axis < whole.rank; ++axis) {
        const Dim extent = tile_extent(whole, axis);
        const bool reaches_end = start[axis] + shape[axis] == whole.dims[axis];
        if (start[axis] % extent != 0 || (!reaches_end && shape[axis] % extent != 0)) return std::nullopt;
        part.dims[axis] = shape[axis];
        part.padded_dims[axis] = round_up(shape[axis], extent);
    }
    return Slice{part, offset_of(whole, start)};
}

} // namespace plugdnn
