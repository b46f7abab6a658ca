#include "descriptors/views.hpp"

#include <plugdnn/sdk/reshape.hpp>

#include "base/error.hpp"

namespace plugdnn::core {
namespace {

// The rest of a block is the parent's data, not padding. So a part that lies within one of the outermost
// blocks is taken from that block alone, in which the axis is a plain one. False if the part does not lie so.
bool enter_outermost_block(Slice& whole, Shape shape, Index& start) {
    Tensor& tensor = whole.tensor;
    const auto axis = int(tensor.block_axes[0]);
    const Dim size = tensor.block_sizes[0];
    if (tile_extent(tensor, axis) != size || start[axis] % size + shape[axis] > size) return false;
    whole.offset += start[axis] / size * tensor.strides[axis];
    start[axis] %= size;
    for (Dim* values : {tensor.block_axes, tensor.block_sizes})
        *std::shift_left(values, values + tensor.block_count, 1) = 0;
    --tensor.block_count;
    tensor.dims[axis] = tensor.padded_dims[axis] = size;
    tensor.strides[axis] = tile_volume(tensor);
    return true;
}

Dim volume_before(const Tensor& tensor, int axis) {
    return std::accumulate(tensor.dims, tensor.dims + axis, Dim{1}, std::multiplies());
}

// The tensor with the listed axes last, in that order. `destination` is set to where each axis went.
Tensor with_axes_last(const Tensor& tensor, const std::vector<int>& axes, AxisOrder& destination) {
    destination = row_major_order();
    int next = 0;
    for (int axis = 0; axis < tensor.rank; ++axis)
        if (std::ranges::find(axes, axis) == axes.end()) destination[axis] = next++;
    for (const int axis : axes) destination[axis] = next++;
    return permute_axes(tensor, destination);
}

// A padded axis of size one cannot vanish, but any axis of size one can carry its padding, wherever it
// stands. So each is given such a partner, and the pairs are set aside while the other axes are regrouped.
std::optional<Tensor> reshape_around_padded_units(const Tensor& original, const Tensor& target) {
    std::vector<int> padded, partners;
    for (int axis = original.rank - 1; axis >= 0; --axis) {
        if (original.dims[axis] != 1 || original.padded_dims[axis] == 1) continue;
        int partner = -1;
        for (int other = 0; other < target.rank; ++other) {
            const bool is_free =
                target.dims[other] == 1 && std::ranges::find(partners, other) == partners.end();
            if (is_free && (partner < 0 || volume_before(target, other) <= volume_before(original, axis)))
                partner = other;
        }
        if (partner < 0) return std::nullopt;
        padded.push_back(axis);
        partners.push_back(partner);
    }
    AxisOrder moved{}, back = row_major_order();
    const Tensor from = with_axes_last(original, padded, moved);
    const Tensor to = with_axes_last(target, partners, moved);
    const auto result = reshape(from, shape_of(to));
    if (!result) return std::nullopt;
    for (int axis = 0; axis < target.rank; ++axis) back[moved[axis]] = axis;
    return permute_axes(*result, back);
}

} // namespace

Desc submemory(const dnnl_memory_desc& parent, Shape shape, Shape origin) {
    Slice whole{parent.tensor, parent.offset};
    require_support(is_blocked(parent.tensor), "only a blocked layout has parts");
    Index start{};
    for (int axis = 0; axis < parent.tensor.rank; ++axis) {
        start[axis] = origin[axis];
        require(shape[axis] >= 0 && start[axis] >= 0 && shape[axis] <= parent.tensor.dims[axis] - start[axis],
                "the part ", shape, " at ", origin, " lies outside ", shape_of(parent.tensor));
    }
    for (;;) {
        if (const auto part = slice(whole.tensor, shape, start))
            return make_desc(part->tensor, whole.offset + part->offset);
        require_support(enter_outermost_block(whole, shape, start), "the part ", shape, " at ", origin,
                        " cuts through a block");
    }
}

Desc reshaped(const dnnl_memory_desc& desc, Shape shape) {
    const Desc target = desc_with_tag(shape, desc.tensor.type, "any");
    require(!target->has_runtime_values && volume(target->tensor) == volume(desc.tensor),
            shape_of(desc.tensor), " cannot be reshaped to ", shape);
    auto result = reshape(desc.tensor, shape);
    if (!result) result = reshape_around_padded_units(desc.tensor, target->tensor);
    require(result.has_value(), "the layout of ", shape_of(desc.tensor), " does not allow the shape ", shape);
    return make_desc(*result, desc.offset);
}

Desc permuted(const dnnl_memory_desc& desc, const int* permutation) {
    const Tensor& tensor = desc.tensor;
    require(is_blocked(tensor) || is_any(tensor), "this layout's axes cannot be permuted");
    AxisOrder destination = row_major_order();
    std::copy_n(&non_null(permutation, "the permutation"), tensor.rank, destination.begin());
    require(std::is_permutation(destination.begin(), destination.end(), row_major_order().begin()),
            "the permutation does not name each axis once");
    return make_desc(permute_axes(tensor, destination), desc.offset);
}

} // namespace plugdnn::core
