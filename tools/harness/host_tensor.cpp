#include "harness/host_tensor.hpp"

#include <plugdnn/plugdnn.h>

#include <cstring>
#include <plugdnn/sdk/sparse.hpp>

namespace plugdnn::harness {
namespace {

// Calls `visit(position, offset)` for each element, with its place in row-major order and in the layout.
template <class Visit>
void for_each_element(const Tensor& layout, const Visit& visit) {
    std::array<std::vector<Dim>, DNNL_MAX_NDIMS> offsets;
    for (int axis = 0; axis < layout.rank; ++axis)
        for (Dim position = 0; position < layout.dims[axis]; ++position)
            offsets[axis].push_back(axis_offset(layout, axis, position));
    const int last = layout.rank - 1;
    Index line{};
    for (Dim position = 0, count = volume(layout); position < count;
         advance(line, shape_of(layout).first(last))) {
        Dim start = 0;
        for (int axis = 0; axis < last; ++axis) start += offsets[axis][line[axis]];
        for (const Dim offset : offsets[last]) visit(position++, start + offset);
    }
}

enum class Way { into_layout, out_of_layout };

void copy_elements(const Tensor& layout, const std::byte* from, std::byte* to, Way way) {
    const auto copy_with = [&](auto copy) {
        for_each_element(layout, [=](Dim position, Dim offset) {
            way == Way::into_layout ? copy(position, offset) : copy(offset, position);
        });
    };
    const DataType type = layout.type;
    if (const Dim width = bytes_of(type); bit_width(type) < 8) {
        copy_with(
            [=](Dim source, Dim target) { store_value(to, type, target, load_value(from, type, source)); });
    } else if (is_row_major(layout)) {
        std::copy_n(from, volume(layout) * width, to);
    } else if (width == 4) {
        copy_with([=](Dim source, Dim target) { std::memcpy(to + 4 * target, from + 4 * source, 4); });
    } else {
        copy_with(
            [=](Dim source, Dim target) { std::memcpy(to + width * target, from + width * source, width); });
    }
}

// Only its owner can read or write an opaque layout, whichever back ends are selected.
void reorder_by_owner(const Tensor& opaque, const dnnl::memory& from, const dnnl::memory& to) {
    const dnnl::primitive_attr attributes;
    dnnl::error::wrap_c_api(plugdnn_primitive_attr_set_backends(attributes.get(), opaque.opaque.owner),
                            "cannot select a layout's owner");
    dnnl::stream stream(from.get_engine());
    dnnl::reorder(from, to, attributes).execute(stream, {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
    stream.wait();
}

// Only the CPU has kernels for such memory.
EncodedBuffers buffers_of(const dnnl::memory& memory) {
    return {memory.get_data_handle(0), memory.get_data_handle(1), memory.get_data_handle(2)};
}

} // namespace

std::span<std::byte> Mapping::bytes() const {
    const dnnl::memory::desc desc = memory_.get_desc();
    return std::span(data_, desc.get_size())
        .subspan(bytes_of(DataType(desc.get_data_type()), desc.get_submemory_offset()));
}

dnnl::memory::desc row_major_desc(const Tensor& model) {
    return {{model.dims, model.dims + model.rank}, dnnl::memory::data_type(model.type), dnnl::memory::dims()};
}

void scatter(const HostTensor& values, const Tensor& layout, std::byte* data) {
    copy_elements(layout, values.bytes().data(), data, Way::into_layout);
}

HostTensor gather(const Tensor& layout, const std::byte* data) {
    HostTensor values(layout);
    copy_elements(layout, data, values.bytes().data(), Way::out_of_layout);
    return values;
}

void upload(const HostTensor& values, const Tensor& layout, const dnnl::memory& memory) {
    if (is_sparse(layout)) return upload(values, values.tensor(), memory);
    if (is_encoded(layout)) {
        std::vector<std::byte> dense(byte_span(decoded(layout)));
        scatter(values, decoded(layout), dense.data());
        return encode(layout, dense.data(), buffers_of(memory));
    }
    if (values.size() == 0) return;
    if (is_opaque(layout)) {
        const dnnl::memory plain(row_major_desc(layout), memory.get_engine());
        upload(values, values.tensor(), plain);
        return reorder_by_owner(layout, plain, memory);
    }
    const Mapping mapping(memory);
    const std::span<std::byte> bytes = mapping.bytes();
    if (std::ssize(bytes) > std::ssize(values.bytes()) || bit_width(layout.type) < 8)
        std::fill(bytes.begin(), bytes.end(), has_padding(layout) ? std::byte{0} : poison);
    scatter(values, layout, bytes.data());
}

HostTensor download(const Tensor& layout, const dnnl::memory& memory) {
    if (volume(layout) == 0) return HostTensor(layout);
    if (is_encoded(layout)) {
        std::vector<std::byte> dense(byte_span(decoded(layout)));
        decode(layout, buffers_of(memory), dense.data());
        return gather(decoded(layout), dense.data());
    }
    if (!is_opaque(layout)) return gather(layout, Mapping(memory).bytes().data());
    const dnnl::memory plain(row_major_desc(layout), memory.get_engine());
    reorder_by_owner(layout, memory, plain);
    return download(row_major(layout), plain);
}

} // namespace plugdnn::harness
