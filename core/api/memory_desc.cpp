// Memory descriptors.
#include <oneapi/dnnl/dnnl.h>

#include "api/handles.hpp"
#include "descriptors/encodings.hpp"
#include "descriptors/views.hpp"
#include "registry/desc_blob.hpp"

using namespace plugdnn;
using namespace plugdnn::core;

namespace {

const dnnl_memory_desc& concrete(const_dnnl_memory_desc_t desc) {
    require_support(!non_null(desc, "the descriptor").has_runtime_values,
                    "the descriptor has run-time dimensions");
    require_support(!is_encoded(desc->tensor), "sparse and grouped memory has no other views");
    return *desc;
}

void query(const dnnl_memory_desc& desc, dnnl_query_t what, int index, void* result) {
    static constexpr dnnl_dims_t zeros{};
    const Tensor& tensor = desc.tensor;
    const auto reply = [&](auto value) { *static_cast<decltype(value)*>(result) = value; };
    if (is_one_of(what, dnnl_query_strides, dnnl_query_inner_nblks_s32, dnnl_query_inner_blks,
                  dnnl_query_inner_idxs))
        require(is_blocked(tensor), "only a blocked layout has strides and blocks");
    if (is_one_of(what, dnnl_query_sparse_encoding, dnnl_query_nnz_s64))
        require(is_encoded(tensor), "the descriptor is not sparse");
    require(index >= 0 && index < buffer_count(tensor), "the descriptor has no buffer ", index);
    switch (what) {
        case dnnl_query_ndims_s32: return reply(tensor.rank);
        case dnnl_query_dims: return reply(&tensor.dims);
        case dnnl_query_data_type: return reply(index == 0 ? tensor.type : index_buffer(tensor, index).type);
        case dnnl_query_submemory_offset_s64: return reply(desc.offset);
        case dnnl_query_padded_dims: return reply(&tensor.padded_dims);
        case dnnl_query_padded_offsets: return reply(&zeros);
        case dnnl_query_format_kind: return reply(tensor.format);
        case dnnl_query_strides: return reply(&tensor.strides);
        case dnnl_query_inner_nblks_s32: return reply(tensor.block_count);
        case dnnl_query_inner_blks: return reply(&tensor.block_sizes);
        case dnnl_query_inner_idxs: return reply(&tensor.block_axes);
        case dnnl_query_num_handles_s32: return reply(buffer_count(tensor));
        case dnnl_query_sparse_encoding: return reply(encoding_of(tensor));
        case dnnl_query_nnz_s64: return reply(is_grouped(tensor) ? volume(tensor) : nonzeros_of(tensor));
        default: fail(dnnl_invalid_arguments, "query ", int(what), " does not apply to a memory descriptor");
    }
}

dnnl_status_t create_encoded(dnnl_memory_desc_t* result, int ndims, const dnnl_dims_t dims, DataType type,
                             const Encoding& encoding) {
    return answer(result,
                  [&] { return hand_over(desc_with_encoding(shape_from(dims, ndims), type, encoding)); });
}

} // namespace

size_t dnnl_data_type_size(dnnl_data_type_t type) { return bytes_of(type); }

dnnl_status_t dnnl_memory_desc_create_with_tag(dnnl_memory_desc_t* result, int ndims, const dnnl_dims_t dims,
                                               dnnl_data_type_t type, dnnl_format_tag_t tag) {
    return answer(result, [&] {
        if (ndims == 0 || tag == dnnl_format_tag_undef) return hand_over(zero_desc());
        const char* letters = tag_letters(tag);
        require(letters != nullptr, "format tag ", int(tag), " is not valid");
        return hand_over(desc_with_tag(shape_from(dims, ndims), type, letters));
    });
}

dnnl_status_t dnnl_memory_desc_create_with_strides(dnnl_memory_desc_t* result, int ndims,
                                                   const dnnl_dims_t dims, dnnl_data_type_t type,
                                                   const dnnl_dims_t strides) {
    return answer(result, [&] {
        const Shape shape = shape_from(dims, ndims);
        return hand_over(desc_with_strides(shape, type, strides ? Shape(strides, shape.size()) : Shape()));
    });
}

dnnl_status_t dnnl_memory_desc_create_host_scalar(dnnl_memory_desc_t* result, dnnl_data_type_t type) {
    return answer(result, [&] { return hand_over(host_scalar_desc(type)); });
}

dnnl_status_t dnnl_memory_desc_create_with_csr_encoding(dnnl_memory_desc_t* result, int ndims,
                                                        const dnnl_dims_t dims, dnnl_data_type_t type,
                                                        dnnl_dim_t nonzeros, dnnl_data_type_t index_type,
                                                        dnnl_data_type_t pointer_type) {
    return create_encoded(result, ndims, dims, type, {dnnl_csr, nonzeros, {index_type, pointer_type}});
}

dnnl_status_t dnnl_memory_desc_create_with_coo_encoding(dnnl_memory_desc_t* result, int ndims,
                                                        const dnnl_dims_t dims, dnnl_data_type_t type,
                                                        dnnl_dim_t nonzeros, dnnl_data_type_t index_type) {
    return create_encoded(result, ndims, dims, type, {dnnl_coo, nonzeros, {index_type}});
}

dnnl_status_t dnnl_memory_desc_create_with_packed_encoding(dnnl_memory_desc_t* result, int ndims,
                                                           const dnnl_dims_t dims, dnnl_data_type_t type,
                                                           dnnl_dim_t nonzeros) {
    return create_encoded(result, ndims, dims, type, {dnnl_packed, nonzeros});
}

dnnl_status_t dnnl_memory_desc_create_with_grouped_encoding(dnnl_memory_desc_t* result, int ndims,
                                                            const dnnl_dims_t dims, dnnl_data_type_t type,
                                                            int axis, dnnl_dim_t groups,
                                                            dnnl_data_type_t offset_type) {
    return create_encoded(result, ndims, dims, type, {dnnl_grouped, groups, {offset_type}, axis});
}

dnnl_status_t dnnl_memory_desc_create_with_blob(dnnl_memory_desc_t* result, const uint8_t* blob) {
    return answer(result, [&] { return hand_over(desc_from_blob(&non_null(blob, "the blob"))); });
}

dnnl_status_t dnnl_memory_desc_get_blob(uint8_t* blob, size_t* size, const_dnnl_memory_desc_t desc) {
    return guarded([&] {
        const std::string bytes = blob_of(non_null(desc, "the descriptor"));
        // Here the size is only a result: a caller that has asked for it may pass it on, or not.
        size_t capacity = bytes.size();
        copy_out(bytes, blob ? &capacity : size, blob);
    });
}

dnnl_status_t dnnl_memory_desc_clone(dnnl_memory_desc_t* result, const_dnnl_memory_desc_t desc) {
    return answer(result, [&] { return hand_over(&non_null(desc, "the descriptor")); });
}

dnnl_status_t dnnl_memory_desc_destroy(dnnl_memory_desc_t desc) {
    if (desc) intrusive_ptr_release(desc);
    return dnnl_success;
}

dnnl_status_t dnnl_memory_desc_create_submemory(dnnl_memory_desc_t* result, const_dnnl_memory_desc_t parent,
                                                const dnnl_dims_t dims, const dnnl_dims_t offsets) {
    return answer(result, [&] {
        const int rank = concrete(parent).tensor.rank;
        return hand_over(submemory(*parent, shape_from(dims, rank), shape_from(offsets, rank, "offsets")));
    });
}

dnnl_status_t dnnl_memory_desc_reshape(dnnl_memory_desc_t* result, const_dnnl_memory_desc_t desc, int ndims,
                                       const dnnl_dims_t dims) {
    return answer(result, [&] { return hand_over(reshaped(concrete(desc), shape_from(dims, ndims))); });
}

dnnl_status_t dnnl_memory_desc_permute_axes(dnnl_memory_desc_t* result, const_dnnl_memory_desc_t desc,
                                            const int* permutation) {
    return answer(result, [&] { return hand_over(permuted(concrete(desc), permutation)); });
}

int dnnl_memory_desc_equal(const_dnnl_memory_desc_t left, const_dnnl_memory_desc_t right) {
    return left == right || (left && right && equivalent(*left, *right));
}

size_t dnnl_memory_desc_get_size(const_dnnl_memory_desc_t desc) { return desc ? desc->size : 0; }

size_t dnnl_memory_desc_get_size_v2(const_dnnl_memory_desc_t desc, int index) {
    if (!desc || index < 0 || index >= buffer_count(desc->tensor)) return 0;
    return index == 0 ? desc->size : byte_span(index_buffer(desc->tensor, index));
}

dnnl_status_t dnnl_memory_desc_query(const_dnnl_memory_desc_t desc, dnnl_query_t what, void* result) {
    return dnnl_memory_desc_query_v2(desc, what, 0, result);
}

dnnl_status_t dnnl_memory_desc_query_v2(const_dnnl_memory_desc_t desc, dnnl_query_t what, int index,
                                        void* result) {
    return guarded([&] {
        require(result != nullptr, "the result pointer is null");
        query(non_null(desc, "the descriptor"), what, index, result);
    });
}
