// Making tensors, giving them layouts, and viewing the same memory under other axes.
#pragma once

#include <initializer_list>
#include <numeric>
#include <optional>
#include <plugdnn/sdk/tensor.hpp>
#include <string_view>

namespace plugdnn {

struct Block {
    int axis;
    Dim size;
};

// A tensor whose layout is yet to be chosen.
inline Tensor any_tensor(Shape shape, DataType type) {
    Tensor tensor{.rank = int(shape.size()), .type = type, .format = dnnl_format_kind_any};
    std::copy(shape.begin(), shape.end(), tensor.dims);
    std::copy(shape.begin(), shape.end(), tensor.padded_dims);
    return tensor;
}

inline AxisOrder row_major_order() {
    AxisOrder order{};
    std::iota(order.begin(), order.end(), 0);
    return order;
}

// The tensor laid out without gaps: axes from outermost to innermost, then the inner blocks.
inline Tensor with_order(const Tensor& original, const AxisOrder& order, std::span<const Block> blocks = {}) {
    Tensor tensor = any_tensor(shape_of(original), original.type);
    tensor.format = dnnl_blocked;
    for (const Block& block : blocks) {
        tensor.block_axes[tensor.block_count] = block.axis;
        tensor.block_sizes[tensor.block_count++] = block.size;
    }
    Dim stride = tile_volume(tensor);
    for (int place = tensor.rank - 1; place >= 0; --place) {
        const int axis = order[place];
        const Dim extent = tile_extent(tensor, axis);
        tensor.padded_dims[axis] = round_up(tensor.dims[axis], extent);
        tensor.strides[axis] = stride;
        stride *= std::max<Dim>(tensor.padded_dims[axis] / extent, 1);
    }
    return tensor;
}

inline Tensor row_major(const Tensor& tensor) { return with_order(tensor, row_major_order()); }
inline Tensor row_major(Shape shape, DataType type) { return row_major(any_tensor(shape, type)); }
inline Tensor row_major(std::initializer_list<Dim> shape, DataType type) {
    return row_major(Shape(shape), type);
}

inline Tensor channels_last(const Tensor& tensor) {
    AxisOrder order = row_major_order();
    if (tensor.rank > 2) std::rotate(&order[1], &order[2], order.data() + tensor.rank);
    return with_order(tensor, order);
}

inline bool is_row_major(const Tensor& tensor) { return same_layout(tensor, row_major(tensor)); }
inline bool is_channels_last(const Tensor& tensor) { return same_layout(tensor, channels_last(tensor)); }

// The tensor with the axis order and blocks of `model`, which has the same rank.
inline Tensor with_layout_of(const Tensor& tensor, const Tensor& model) {
    std::array<Block, DNNL_MAX_NDIMS> blocks{};
    for (int block = 0; block < model.block_count; ++block)
        blocks[block] = {int(model.block_axes[block]), model.block_sizes[block]};
    return with_order(tensor, axis_order(model), {blocks.data(), size_t(model.block_count)});
}

// The tensor in the layout that a tag such as "acdb" or "aBcd16b" names, if the tag fits its rank.
inline std::optional<Tensor> with_tag(const Tensor& tensor, std::string_view tag) {
    constexpr Dim largest_tile = Dim{1} << 30;
    AxisOrder order{};
    std::array<Block, DNNL_MAX_NDIMS> blocks{};
    size_t block_count = 0;
    int axis_count = 0;
    unsigned seen = 0;
    Dim size = 0;
    Dim tile = 1;
    for (const char letter : tag) {
        if (letter >= '0' && letter <= '9') {
            size = size * 10 + (letter - '0');
            if (size == 0 || size * tile > largest_tile) return std::nullopt;
            continue;
        }
        const int axis = letter >= 'a' ? letter - 'a' : letter - 'A';
        if (axis < 0 || axis >= tensor.rank) return std::nullopt;
        if (size > 0) {
            if (block_count == blocks.size()) return std::nullopt;
            blocks[block_count++] = {axis, size};
            tile *= size;
            size = 0;
        } else {
            if (seen >> axis & 1) return std::nullopt;
            seen |= 1U << axis;
            order[axis_count++] = axis;
        }
    }
    if (axis_count != tensor.rank || size > 0) return std::nullopt;
    return with_order(tensor, order, {blocks.data(), block_count});
}

inline Tensor with_strides(const Tensor& original, Shape strides) {
    Tensor tensor = any_tensor(shape_of(original), original.type);
    tensor.format = dnnl_blocked;
    std::copy(strides.begin(), strides.end(), tensor.strides);
    return tensor;
}

inline Tensor with_type(Tensor tensor, DataType type) {
    tensor.type = type;
    return tensor;
}

// The tensor in a layout private to this plugin. `parameters` tell its layouts apart.
inline Tensor with_opaque_layout(const Tensor& original, size_t size,
                                 std::initializer_list<int64_t> parameters) {
    Tensor tensor = any_tensor(shape_of(original), original.type);
    tensor.format = dnnl_format_kind_opaque;
    tensor.opaque.size = size;
    std::copy(parameters.begin(), parameters.end(), tensor.opaque.parameters);
    return tensor;
}

// The same memory, with axis `i` renamed to `destination[i]`.
inline Tensor permute_axes(const Tensor& original, const AxisOrder& destination) {
    Tensor tensor = original;
    for (int axis = 0; axis < tensor.rank; ++axis) {
        tensor.dims[destination[axis]] = original.dims[axis];
        tensor.padded_dims[destination[axis]] = original.padded_dims[axis];
        tensor.strides[destination[axis]] = original.strides[axis];
    }
    for (int block = 0; block < tensor.block_count; ++block)
        tensor.block_axes[block] = destination[original.block_axes[block]];
    return tensor;
}

inline Tensor swap_axes(const Tensor& tensor, int a, int b) {
    AxisOrder destination = row_major_order();
    std::swap(destination[a], destination[b]);
    return permute_axes(tensor, destination);
}

// The same memory, with a new axis of size one at `axis`.
inline Tensor insert_axis(Tensor tensor, int axis) {
    const int last = tensor.rank;
    const Dim stride =
        axis < last ? tensor.strides[axis] * std::max<Dim>(tile_count(tensor, axis), 1) : tile_volume(tensor);
    tensor.dims[last] = tensor.padded_dims[last] = 1;
    tensor.strides[last] = is_blocked(tensor) ? stride : 0;
    ++tensor.rank;
    AxisOrder destination = row_major_order();
    std::rotate(&destination[axis], destination.data() + axis + 1, destination.data() + tensor.rank);
    return permute_axes(tensor, destination);
}

// The same memory, without an axis of size one that no block pads.
inline Tensor remove_axis(const Tensor& original, int axis) {
    AxisOrder destination = row_major_order();
    std::rotate(&destination[axis], &destination[original.rank - 1], destination.data() + original.rank);
    Tensor tensor = permute_axes(original, destination);
    const int last = --tensor.rank;
    tensor.dims[last] = tensor.padded_dims[last] = tensor.strides[last] = 0;
    return tensor;
}

} // namespace plugdnn
