// Primitive descriptors (an operation, and the implementation chosen for it) and primitives (ready to run).
#pragma once

#include "oneapi/dnnl/dnnl_types.h"

#ifdef __cplusplus
extern "C" {
#endif

// Moves to the next implementation in rank. After the last it returns dnnl_last_impl_reached and stays there.
DNNL_API dnnl_status_t dnnl_primitive_desc_next_impl(dnnl_primitive_desc_t desc);
DNNL_API dnnl_status_t dnnl_primitive_desc_clone(dnnl_primitive_desc_t* result,
                                                 const_dnnl_primitive_desc_t desc);
DNNL_API dnnl_status_t dnnl_primitive_desc_destroy(dnnl_primitive_desc_t desc);

DNNL_API dnnl_status_t dnnl_primitive_desc_get_attr(const_dnnl_primitive_desc_t desc,
                                                    const_dnnl_primitive_attr_t* attr);
DNNL_API dnnl_status_t dnnl_primitive_desc_query(const_dnnl_primitive_desc_t desc, dnnl_query_t what,
                                                 int index, void* result);
// Short forms of the query, which give null or zero when it fails.
DNNL_API const_dnnl_memory_desc_t dnnl_primitive_desc_query_md(const_dnnl_primitive_desc_t desc,
                                                               dnnl_query_t what, int index);
DNNL_API int dnnl_primitive_desc_query_s32(const_dnnl_primitive_desc_t desc, dnnl_query_t what, int index);

DNNL_API dnnl_status_t dnnl_primitive_create(dnnl_primitive_t* result, const_dnnl_primitive_desc_t desc);
DNNL_API dnnl_status_t dnnl_primitive_create_from_cache_blob(dnnl_primitive_t* result,
                                                             const_dnnl_primitive_desc_t desc, size_t size,
                                                             const uint8_t* blob);
DNNL_API dnnl_status_t dnnl_primitive_destroy(dnnl_primitive_t primitive);

DNNL_API dnnl_status_t dnnl_primitive_execute(const_dnnl_primitive_t primitive, dnnl_stream_t stream,
                                              int count, const dnnl_exec_arg_t* args);
DNNL_API dnnl_status_t dnnl_primitive_get_primitive_desc(const_dnnl_primitive_t primitive,
                                                         const_dnnl_primitive_desc_t* desc);
DNNL_API dnnl_status_t dnnl_primitive_get_cache_blob(const_dnnl_primitive_t primitive, size_t* size,
                                                     uint8_t* blob);

#ifdef __cplusplus
}
#endif
