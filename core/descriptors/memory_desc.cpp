#include "descriptors/memory_desc.hpp"

#include "base/error.hpp"
#include "base/forever.hpp"
#include "base/hash.hpp"
#include "descriptors/encodings.hpp"

namespace plugdnn::core {
namespace {

// Far above any real tensor, and low enough that no sum or product of offsets overflows.
constexpr double most_elements = 0x1p56;

void check_shape(Shape shape, DataType type) {
    require(shape.size() <= DNNL_MAX_NDIMS, "a tensor has at most ", DNNL_MAX_NDIMS, " dimensions");
    require(bit_width(type) > 0, "data type ", int(type), " is not valid");
    double elements = 1;
    for (const Dim dim : shape) {
        require(dim >= 0 || is_runtime(dim), "the shape ", shape, " has a negative dimension");
        elements *= double(std::max<Dim>(dim, 1));
    }
    require(elements <= most_elements, "the shape ", shape, " has too many elements");
}

void check_blocks(const Tensor& tensor) {
    require(tensor.block_count >= 0 && tensor.block_count <= DNNL_MAX_NDIMS, "invalid number of blocks");
    double tile = 1;
    for (int block = 0; block < tensor.block_count; ++block) {
        const Dim axis = tensor.block_axes[block];
        require(axis >= 0 && axis < tensor.rank && tensor.block_sizes[block] > 0, "invalid block");
        tile *= double(tensor.block_sizes[block]);
    }
    require(tile <= most_elements, "the blocks are too large");
    for (int axis = 0; axis < tensor.rank; ++axis)
        require(tensor.padded_dims[axis] == (is_runtime(tensor.dims[axis])
                                                 ? DNNL_RUNTIME_DIM_VAL
                                                 : round_up(tensor.dims[axis], tile_extent(tensor, axis))),
                "invalid padding");
}

// A stride of zero repeats elements, which an input may do. Any other overlap is a mistake.
void check_strides(const Tensor& tensor) {
    const Shape strides(tensor.strides, tensor.rank);
    require(std::all_of(strides.begin(), strides.end(), [](Dim stride) { return stride >= 0; }),
            "the strides ", strides, " include a negative one");
    if (volume(tensor) == 0) return;
    const AxisOrder order = axis_order(tensor);
    auto covered = double(tile_volume(tensor));
    for (int place = tensor.rank - 1; place >= 0; --place) {
        const auto stride = double(tensor.strides[order[place]]);
        const auto count = double(tile_count(tensor, order[place]));
        if (count == 1 || stride == 0) continue;
        require(stride >= covered, "the strides ", strides, " make elements of ", shape_of(tensor),
                " overlap");
        require(stride * count <= most_elements, "the strides ", strides, " are too large");
        covered += stride * (count - 1);
    }
}

bool any_runtime(const Dim* values, int count) { return std::any_of(values, values + count, is_runtime); }

bool has_runtime_values(const Tensor& tensor) {
    return any_runtime(tensor.dims, tensor.rank) || any_runtime(tensor.strides, tensor.rank);
}

// oneDNN counts the gap after the last row too.
size_t allocation_size(const Tensor& tensor) {
    Dim elements = element_span(tensor);
    for (int axis = 0; axis < tensor.rank && elements > 0; ++axis)
        if (tile_count(tensor, axis) > 1)
            elements = std::max(elements, tile_count(tensor, axis) * tensor.strides[axis]);
    return bytes_of(tensor.type, elements);
}

// A stride is known only at run time if it changes with the value of a run-time dimension.
Tensor with_runtime_tag(Shape shape, DataType type, std::string_view tag) {
    const auto tagged = [&](const Tensor& example) {
        const auto laid_out = with_tag(example, tag);
        require(laid_out.has_value(), "the format tag ", tag, " does not fit the shape ", shape);
        return *laid_out;
    };
    Tensor tensor = any_tensor(shape, type);
    std::replace_if(tensor.dims, tensor.dims + tensor.rank, is_runtime, 1);
    const Tensor smallest = tagged(tensor);
    tensor = smallest;
    for (int grown = 0; grown < tensor.rank; ++grown) {
        if (!is_runtime(shape[grown])) continue;
        Tensor larger = smallest;
        larger.dims[grown] = 2 * tile_extent(smallest, grown);
        larger = tagged(larger);
        tensor.dims[grown] = tensor.padded_dims[grown] = DNNL_RUNTIME_DIM_VAL;
        for (int axis = 0; axis < tensor.rank; ++axis)
            if (larger.strides[axis] != smallest.strides[axis]) tensor.strides[axis] = DNNL_RUNTIME_DIM_VAL;
    }
    return tensor;
}

} // namespace

const Desc& zero_desc() {
    static const Desc& zero = forever<Desc>(new dnnl_memory_desc(Tensor{}, 0));
    return zero;
}

Desc make_desc(const Tensor& tensor, Dim offset) {
    if (tensor.rank == 0) return zero_desc();
    require(tensor.rank > 0 && tensor.rank <= DNNL_MAX_NDIMS, "invalid number of dimensions");
    check_shape(shape_of(tensor), tensor.type);
    require(is_blocked(tensor) || is_any(tensor) || is_opaque(tensor) || is_encoded(tensor) ||
                tensor.format == dnnl_format_kind_host_scalar,
            "invalid format kind");
    require(offset >= 0 && double(offset) <= most_elements, "invalid offset");
    require_support(bit_width(tensor.type) != 4 || offset % 2 == 0,
                    "a 4-bit tensor must start on a whole byte");
    if (is_blocked(tensor)) {
        check_blocks(tensor);
        if (!has_runtime_values(tensor)) check_strides(tensor);
    } else {
        require(tensor.block_count == 0, "only a blocked layout has blocks");
    }
    if (is_opaque(tensor))
        require(tensor.opaque.owner[PLUGDNN_NAME_CAPACITY - 1] == 0 &&
                    double(tensor.opaque.size) <= most_elements,
                "invalid opaque layout");
    if (is_encoded(tensor))
        require(offset == 0 && same_bytes(tensor, with_encoding(tensor, Encoding::of(tensor))),
                "invalid sparse layout");
    return new dnnl_memory_desc(tensor, offset);
}

Desc desc_with_tag(Shape shape, DataType type, std::string_view tag) {
    if (shape.empty()) return zero_desc();
    check_shape(shape, type);
    return make_desc(tag == "any" ? any_tensor(shape, type) : with_runtime_tag(shape, type, tag));
}

Desc desc_with_strides(Shape shape, DataType type, Shape strides) {
    if (strides.empty())
        return desc_with_tag(shape, type, std::string_view("abcdefghijkl").substr(0, shape.size()));
    check_shape(shape, type);
    require(strides.size() == shape.size(), "the strides ", strides, " do not fit the shape ", shape);
    return make_desc(with_strides(any_tensor(shape, type), strides));
}

Desc host_scalar_desc(DataType type) {
    return make_desc(
        {.rank = 1, .type = type, .format = dnnl_format_kind_host_scalar, .dims = {1}, .padded_dims = {1}});
}

bool equivalent(const dnnl_memory_desc& a, const dnnl_memory_desc& b) {
    if (&a == &b) return true;
    if (a.tensor.type != b.tensor.type || a.offset != b.offset) return false;
    if (a.has_runtime_values || b.has_runtime_values || is_encoded(a.tensor))
        return same_bytes(a.tensor, b.tensor);
    return same_layout(a.tensor, b.tensor);
}

bool identical(const Desc& a, const Desc& b) {
    return a == b ||
           (a && b && a->hash == b->hash && a->offset == b->offset && same_bytes(a->tensor, b->tensor));
}

} // namespace plugdnn::core

dnnl_memory_desc::dnnl_memory_desc(const plugdnn::Tensor& described, plugdnn::Dim first_element)
    : tensor(described),
      offset(first_element),
      has_runtime_values(plugdnn::core::has_runtime_values(described)) {
    using namespace plugdnn;
    core::Hasher hasher;
    hasher.add(uint64_t(tensor.type) << 32 | uint64_t(tensor.format) << 8 | uint64_t(tensor.block_count));
    hasher.add(offset + tensor.opaque.size);
    for (int axis = 0; axis < tensor.rank; ++axis)
        hasher.add(uint64_t(tensor.dims[axis]) << 32 ^ tensor.strides[axis]);
    for (int block = 0; block < tensor.block_count; ++block)
        hasher.add(tensor.block_sizes[block] << 4 | tensor.block_axes[block]);
    hash = hasher.value();

    if (has_runtime_values) {
        size = DNNL_RUNTIME_SIZE_VAL;
    } else if (tensor.format == dnnl_format_kind_host_scalar) {
        size = needed_bytes = bytes_of(tensor.type);
    } else if (is_encoded(tensor)) {
        size = needed_bytes = tensor.opaque.size;
    } else if (const size_t span = byte_span(tensor); span > 0) {
        byte_offset = bytes_of(tensor.type, offset);
        needed_bytes = byte_offset + span;
        size = is_opaque(tensor) ? span : std::max(needed_bytes, core::allocation_size(tensor));
    }
}
