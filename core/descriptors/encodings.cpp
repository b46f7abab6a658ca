#include "descriptors/encodings.hpp"

#include "base/error.hpp"

namespace plugdnn::core {
namespace {

// Plugins never see a grouped tensor, so this follows the parameters that they know.
constexpr int axis_parameter = plugdnn_encoding_type_2 + 1;

void check_encoding(const Tensor& tensor, const Encoding& encoding) {
    constexpr Dim largest_count = Dim{1} << 52;
    require(encoding.kind >= dnnl_csr && encoding.kind <= dnnl_grouped, "invalid sparse encoding");
    require_support(std::none_of(tensor.dims, tensor.dims + tensor.rank, is_runtime),
                    "sparse and grouped memory takes no run-time dimensions");
    if (encoding.kind == dnnl_grouped) {
        require(encoding.count > 0 && encoding.count <= largest_count, "there cannot be ", encoding.count,
                " groups");
        require(encoding.axis >= 0 && encoding.axis < tensor.rank, "the variable dimension ", encoding.axis,
                " is outside the shape ", shape_of(tensor));
    } else {
        require(encoding.count >= 0 && encoding.count <= largest_count, "there cannot be ", encoding.count,
                " nonzeros");
    }
    for (const DataType type : encoding.index_types)
        require(is_integer(type) && bit_width(type) >= 8,
                "indices and offsets must be integers of whole bytes");
    if (encoding.kind == dnnl_packed) {
        require_support(tensor.rank >= 2 && is_byte(tensor.type), "only matrices of s8 or u8 can be packed");
    } else {
        require_support(tensor.rank == 2, "sparse and grouped memory has two dimensions, not ", tensor.rank);
    }
}

} // namespace

Encoding Encoding::of(const Tensor& tensor) {
    if (!is_encoded(tensor)) return {};
    const auto& values = tensor.opaque.parameters;
    return {encoding_of(tensor),
            values[plugdnn_encoding_count],
            {DataType(values[plugdnn_encoding_type_1]), DataType(values[plugdnn_encoding_type_2])},
            int(values[axis_parameter])};
}

Tensor with_encoding(const Tensor& tensor, Encoding encoding) {
    if (encoding.kind == dnnl_packed) encoding.index_types = {dnnl_s64, dnnl_s64};
    if (is_one_of(encoding.kind, dnnl_coo, dnnl_grouped)) encoding.index_types[1] = encoding.index_types[0];
    check_encoding(tensor, encoding);
    const bool has_groups = encoding.kind == dnnl_grouped;
    Tensor encoded =
        with_opaque_layout(tensor, bytes_of(tensor.type, has_groups ? volume(tensor) : encoding.count),
                           {encoding.kind, encoding.count, encoding.index_types[0], encoding.index_types[1],
                            has_groups ? encoding.axis : 0});
    encoded.format = dnnl_format_kind_sparse;
    return encoded;
}

Desc desc_with_encoding(Shape shape, DataType type, const Encoding& encoding) {
    if (shape.empty()) return zero_desc();
    return make_desc(with_encoding(desc_with_tag(shape, type, "any")->tensor, encoding));
}

Tensor ungrouped(const Tensor& tensor) {
    if (!is_grouped(tensor)) return tensor;
    const int axis = Encoding::of(tensor).axis;
    return with_order(tensor, {axis, 1 - axis});
}

int buffer_count(const Tensor& tensor) {
    if (!is_encoded(tensor)) return 1;
    return is_grouped(tensor) ? 2 : 3;
}

Tensor index_buffer(const Tensor& tensor, int index) {
    const Encoding encoding = Encoding::of(tensor);
    Dim size = encoding.count;
    if (encoding.kind == dnnl_csr && index == 2) size = tensor.dims[0] + 1;
    if (encoding.kind == dnnl_packed) {
        const Packing packing(tensor);
        size = packing.panels() * (index == 2 ? packing.tiles_of_panel : 1);
    }
    return row_major({size}, encoding.index_types.at(index - 1));
}

} // namespace plugdnn::core
