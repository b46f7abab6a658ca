// Memory descriptors.
#include <oneapi/dnnl/dnnl.h>

#include "api/handles.hpp"
#include "descriptors/views.hpp"
#include "registry/desc_blob.hpp"

using namespace plugdnn;
using namespace plugdnn::core;

namespace {

const dnnl_memory_desc& concrete(const_dnnl_memory_desc_t desc) {
    require_support(!non_null(desc, "the descriptor").has_runtime_values,
                    "the descriptor has run-time dimensions");
    return *desc;
}

void query(const dnnl_memory_desc& desc, dnnl_query_t what, void* result) {
    static constexpr dnnl_dims_t zeros{};
    const Tensor& tensor = desc.tensor;
    const auto reply = [&](auto value) { *static_cast<decltype(value)*>(result) = value; };
    if (is_one_of(what, dnnl_query_strides, dnnl_query_inner_nblks_s32, dnnl_query_inner_blks,
                  dnnl_query_inner_idxs))
        require(is_blocked(tensor), "only a blocked layout has strides and blocks");
    switch (what) {
        case dnnl_query_ndims_s32: return reply(tensor.rank);
        case dnnl_query_dims: return reply(&tensor.dims);
        case dnnl_query_data_type: return reply(tensor.type);
        case dnnl_query_submemory_offset_s64: return reply(desc.offset);
        case dnnl_query_padded_dims: return reply(&tensor.padded_dims);
        case dnnl_query_padded_offsets: return reply(&zeros);
        case dnnl_query_format_kind: return reply(tensor.format);
        case dnnl_query_strides: return reply(&tensor.strides);
        case dnnl_query_inner_nblks_s32: return reply(tensor.block_count);
        case dnnl_query_inner_blks: return reply(&tensor.block_sizes);
        case dnnl_query_inner_idxs: return reply(&tensor.block_axes);
        case dnnl_query_num_handles_s32: return reply(int32_t{1});
        case dnnl_query_sparse_encoding:
        case dnnl_query_nnz_s64: fail(dnnl_invalid_arguments, "the descriptor is not sparse");
        default: fail(dnnl_invalid_arguments, "query ", int(what), " does not apply to a memory descriptor");
    }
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
    return desc && index == 0 ? desc->size : 0;
}

dnnl_status_t dnnl_memory_desc_query(const_dnnl_memory_desc_t desc, dnnl_query_t what, void* result) {
    return dnnl_memory_desc_query_v2(desc, what, 0, result);
}

dnnl_status_t dnnl_memory_desc_query_v2(const_dnnl_memory_desc_t desc, dnnl_query_t what, int index,
                                        void* result) {
    return guarded([&] {
        require(result != nullptr, "the result pointer is null");
        require(index == 0, "a dense descriptor has only index 0");
        query(non_null(desc, "the descriptor"), what, result);
    });
}
