// Reading a tensor's shape and layout. To make or change a layout, see layout.hpp.
#pragma once

#include <plugdnn/problem.h>

#include <algorithm>
#include <array>
#include <plugdnn/sdk/types.hpp>
#include <span>

namespace plugdnn {

using Tensor = plugdnn_tensor;
using Shape = std::span<const Dim>;
using Index = std::array<Dim, DNNL_MAX_NDIMS>;
using AxisOrder = std::array<int, DNNL_MAX_NDIMS>;

inline Shape shape_of(const Tensor& tensor) { return {tensor.dims, size_t(tensor.rank)}; }
inline Shape padded_shape_of(const Tensor& tensor) { return {tensor.padded_dims, size_t(tensor.rank)}; }

inline Dim volume(Shape shape) {
    Dim product = 1;
    for (const Dim dim : shape) product *= dim;
    return product;
}

inline Dim volume(const Tensor& tensor) { return tensor.rank ? volume(shape_of(tensor)) : 0; }

// One bit for each axis along which a tensor of this shape is not broadcast.
inline int varying_axes(Shape shape) {
    int mask = 0;
    for (size_t axis = 0; axis < shape.size(); ++axis) mask |= int(shape[axis] != 1) << axis;
    return mask;
}

inline bool same_shape(const Tensor& a, const Tensor& b) {
    return a.rank == b.rank && std::equal(a.dims, a.dims + a.rank, b.dims);
}

inline bool is_any(const Tensor& tensor) { return tensor.format == dnnl_format_kind_any; }
inline bool is_opaque(const Tensor& tensor) { return tensor.format == dnnl_format_kind_opaque; }
inline bool is_blocked(const Tensor& tensor) { return tensor.format == dnnl_blocked; }
// Whether strides alone describe the layout.
inline bool is_strided(const Tensor& tensor) { return is_blocked(tensor) && tensor.block_count == 0; }

inline bool has_padding(const Tensor& tensor) {
    return is_blocked(tensor) && !std::equal(tensor.dims, tensor.dims + tensor.rank, tensor.padded_dims);
}

// The extent of the inner tile along an axis.
inline Dim tile_extent(const Tensor& tensor, int axis) {
    Dim extent = 1;
    for (int block = 0; block < tensor.block_count; ++block)
        if (tensor.block_axes[block] == axis) extent *= tensor.block_sizes[block];
    return extent;
}

inline Dim tile_volume(const Tensor& tensor) {
    return volume({tensor.block_sizes, size_t(tensor.block_count)});
}
inline Dim tile_count(const Tensor& tensor, int axis) {
    return tensor.padded_dims[axis] / tile_extent(tensor, axis);
}

// An element's offset is the sum of this over its axes, in every blocked layout.
inline Dim axis_offset(const Tensor& tensor, int axis, Dim position) {
    Dim offset = 0;
    Dim step = 1;
    for (int block = tensor.block_count - 1; block >= 0; --block) {
        const Dim size = tensor.block_sizes[block];
        if (tensor.block_axes[block] == axis) {
            offset += position % size * step;
            position /= size;
        }
        step *= size;
    }
    return offset + position * tensor.strides[axis];
}

inline Dim offset_of(const Tensor& tensor, const Index& index) {
    Dim offset = 0;
    for (int axis = 0; axis < tensor.rank; ++axis) offset += axis_offset(tensor, axis, index[axis]);
    return offset;
}

// Steps to the next index of `shape` in row-major order. False once it wraps around.
inline bool advance(Index& index, Shape shape) {
    for (size_t axis = shape.size(); axis-- > 0; index[axis] = 0)
        if (++index[axis] < shape[axis]) return true;
    return false;
}

// The index of the element that is `position`-th in row-major order.
inline Index unravel(Dim position, Shape shape) {
    Index index{};
    for (size_t axis = shape.size(); axis-- > 0; position /= shape[axis])
        index[axis] = position % shape[axis];
    return index;
}

// The elements from the first to the last, gaps and padding included.
inline Dim element_span(const Tensor& tensor) {
    if (volume(tensor) == 0) return 0;
    Dim span = tile_volume(tensor);
    for (int axis = 0; axis < tensor.rank; ++axis)
        span += (tile_count(tensor, axis) - 1) * tensor.strides[axis];
    return span;
}

// The bytes that a kernel may touch.
inline Dim byte_span(const Tensor& tensor) {
    if (is_opaque(tensor)) return Dim(tensor.opaque.size);
    return is_blocked(tensor) ? bytes_of(tensor.type, element_span(tensor)) : 0;
}

// Whether the elements, with their padding, leave no gaps.
inline bool is_dense(const Tensor& tensor) {
    return is_blocked(tensor) && element_span(tensor) == volume(padded_shape_of(tensor));
}

// The axes from the largest stride to the smallest. An axis of one tile sorts after its equals.
inline AxisOrder axis_order(const Tensor& tensor) {
    const auto precedes = [&](int a, int b) {
        if (tensor.strides[a] != tensor.strides[b]) return tensor.strides[a] > tensor.strides[b];
        return tile_count(tensor, a) > 1 && tile_count(tensor, b) <= 1;
    };
    AxisOrder order{};
    for (int axis = 0; axis < tensor.rank; ++axis) {
        int place = axis;
        for (; place > 0 && precedes(axis, order[place - 1]); --place) order[place] = order[place - 1];
        order[place] = axis;
    }
    return order;
}

// Whether both have the same shape and put every element in the same place. Types may differ.
inline bool same_layout(const Tensor& a, const Tensor& b) {
    if (!same_shape(a, b) || a.format != b.format) return false;
    if (is_opaque(a)) {
        return a.opaque.size == b.opaque.size &&
               std::equal(a.opaque.owner, std::end(a.opaque.owner), b.opaque.owner) &&
               std::equal(a.opaque.parameters, std::end(a.opaque.parameters), b.opaque.parameters);
    }
    if (!is_blocked(a)) return true;
    if (a.block_count != b.block_count) return false;
    for (int block = 0; block < a.block_count; ++block)
        if (a.block_sizes[block] != b.block_sizes[block] || a.block_axes[block] != b.block_axes[block])
            return false;
    for (int axis = 0; axis < a.rank; ++axis) {
        if (a.padded_dims[axis] != b.padded_dims[axis]) return false;
        if (a.strides[axis] != b.strides[axis] && tile_count(a, axis) > 1) return false;
    }
    return true;
}

} // namespace plugdnn
