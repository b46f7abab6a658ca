// Memory descriptors (a tensor's shape, type and layout) and memory objects (a descriptor with a buffer).
//
// The `_v2` calls take the index of a buffer. A dense tensor has only buffer 0.
#pragma once

#include "oneapi/dnnl/dnnl_types.h"

#ifdef __cplusplus
extern "C" {
#endif

DNNL_API size_t dnnl_data_type_size(dnnl_data_type_t type);

// ---- Descriptors ----

DNNL_API dnnl_status_t dnnl_memory_desc_create_with_tag(dnnl_memory_desc_t* result, int ndims,
                                                        const dnnl_dims_t dims, dnnl_data_type_t type,
                                                        dnnl_format_tag_t tag);
// Null strides mean dense and row-major.
DNNL_API dnnl_status_t dnnl_memory_desc_create_with_strides(dnnl_memory_desc_t* result, int ndims,
                                                            const dnnl_dims_t dims, dnnl_data_type_t type,
                                                            const dnnl_dims_t strides);
DNNL_API dnnl_status_t dnnl_memory_desc_create_host_scalar(dnnl_memory_desc_t* result, dnnl_data_type_t type);
DNNL_API dnnl_status_t dnnl_memory_desc_create_with_blob(dnnl_memory_desc_t* result, const uint8_t* blob);
DNNL_API dnnl_status_t dnnl_memory_desc_clone(dnnl_memory_desc_t* result, const_dnnl_memory_desc_t desc);
DNNL_API dnnl_status_t dnnl_memory_desc_destroy(dnnl_memory_desc_t desc);

// Other views of the same bytes.
DNNL_API dnnl_status_t dnnl_memory_desc_create_submemory(dnnl_memory_desc_t* result,
                                                         const_dnnl_memory_desc_t parent,
                                                         const dnnl_dims_t dims, const dnnl_dims_t offsets);
DNNL_API dnnl_status_t dnnl_memory_desc_reshape(dnnl_memory_desc_t* result, const_dnnl_memory_desc_t desc,
                                                int ndims, const dnnl_dims_t dims);
// Axis i of `desc` becomes axis permutation[i].
DNNL_API dnnl_status_t dnnl_memory_desc_permute_axes(dnnl_memory_desc_t* result,
                                                     const_dnnl_memory_desc_t desc, const int* permutation);

DNNL_API int dnnl_memory_desc_equal(const_dnnl_memory_desc_t left, const_dnnl_memory_desc_t right);
// In bytes, padding included.
DNNL_API size_t dnnl_memory_desc_get_size(const_dnnl_memory_desc_t desc);
DNNL_API size_t dnnl_memory_desc_get_size_v2(const_dnnl_memory_desc_t desc, int index);
DNNL_API dnnl_status_t dnnl_memory_desc_query(const_dnnl_memory_desc_t desc, dnnl_query_t what, void* result);
DNNL_API dnnl_status_t dnnl_memory_desc_query_v2(const_dnnl_memory_desc_t desc, dnnl_query_t what, int index,
                                                 void* result);
// With a null blob, gives only its size.
DNNL_API dnnl_status_t dnnl_memory_desc_get_blob(uint8_t* blob, size_t* size, const_dnnl_memory_desc_t desc);

// Sparse matrices. The buffers of CSR are values, column indices and row pointers. Those of COO are values,
// row indices and column indices, sorted by row. A packed descriptor is like `any`: make a matmul with it,
// and ask that for the descriptor of its weights.
DNNL_API dnnl_status_t dnnl_memory_desc_create_with_csr_encoding(dnnl_memory_desc_t* result, int ndims,
                                                                 const dnnl_dims_t dims,
                                                                 dnnl_data_type_t type, dnnl_dim_t nonzeros,
                                                                 dnnl_data_type_t index_type,
                                                                 dnnl_data_type_t pointer_type);
DNNL_API dnnl_status_t dnnl_memory_desc_create_with_coo_encoding(dnnl_memory_desc_t* result, int ndims,
                                                                 const dnnl_dims_t dims,
                                                                 dnnl_data_type_t type, dnnl_dim_t nonzeros,
                                                                 dnnl_data_type_t index_type);
DNNL_API dnnl_status_t dnnl_memory_desc_create_with_packed_encoding(dnnl_memory_desc_t* result, int ndims,
                                                                    const dnnl_dims_t dims,
                                                                    dnnl_data_type_t type,
                                                                    dnnl_dim_t nonzeros);
// A matrix that is cut into groups along one axis, which is its outermost. Its buffers are the values, and
// the position along that axis at which each group ends.
DNNL_API dnnl_status_t dnnl_memory_desc_create_with_grouped_encoding(dnnl_memory_desc_t* result, int ndims,
                                                                     const dnnl_dims_t dims,
                                                                     dnnl_data_type_t type, int axis,
                                                                     dnnl_dim_t groups,
                                                                     dnnl_data_type_t offset_type);

// ---- Memory objects ----

// `buffer` is the caller's own, DNNL_MEMORY_ALLOCATE or DNNL_MEMORY_NONE.
DNNL_API dnnl_status_t dnnl_memory_create(dnnl_memory_t* result, const_dnnl_memory_desc_t desc,
                                          dnnl_engine_t engine, void* buffer);
DNNL_API dnnl_status_t dnnl_memory_create_v2(dnnl_memory_t* result, const_dnnl_memory_desc_t desc,
                                             dnnl_engine_t engine, int count, void** buffers);
DNNL_API dnnl_status_t dnnl_memory_destroy(dnnl_memory_t memory);

DNNL_API dnnl_status_t dnnl_memory_get_memory_desc(const_dnnl_memory_t memory,
                                                   const_dnnl_memory_desc_t* desc);
DNNL_API dnnl_status_t dnnl_memory_get_engine(const_dnnl_memory_t memory, dnnl_engine_t* engine);
DNNL_API dnnl_status_t dnnl_memory_get_data_handle(const_dnnl_memory_t memory, void** buffer);
DNNL_API dnnl_status_t dnnl_memory_get_data_handle_v2(const_dnnl_memory_t memory, void** buffer, int index);
DNNL_API dnnl_status_t dnnl_memory_set_data_handle(dnnl_memory_t memory, void* buffer);
DNNL_API dnnl_status_t dnnl_memory_set_data_handle_v2(dnnl_memory_t memory, void* buffer, int index);

// Mapping lets the host read and write a buffer on any engine.
DNNL_API dnnl_status_t dnnl_memory_map_data(const_dnnl_memory_t memory, void** mapped);
DNNL_API dnnl_status_t dnnl_memory_map_data_v2(const_dnnl_memory_t memory, void** mapped, int index);
DNNL_API dnnl_status_t dnnl_memory_unmap_data(const_dnnl_memory_t memory, void* mapped);
DNNL_API dnnl_status_t dnnl_memory_unmap_data_v2(const_dnnl_memory_t memory, void* mapped, int index);

// A host scalar keeps a copy of one value, and belongs to no engine.
DNNL_API dnnl_status_t dnnl_memory_create_host_scalar(dnnl_memory_t* result, const_dnnl_memory_desc_t desc,
                                                      void* value);
DNNL_API dnnl_status_t dnnl_memory_get_host_scalar_value(const_dnnl_memory_t memory, void* value);
DNNL_API dnnl_status_t dnnl_memory_set_host_scalar_value(dnnl_memory_t memory, const void* value);

#ifdef __cplusplus
}
#endif
