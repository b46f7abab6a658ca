// Running compiled partitions among the application's own OpenCL commands.
#pragma once

#include "oneapi/dnnl/dnnl_graph.h"
#include "oneapi/dnnl/dnnl_ocl.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef void* (*dnnl_graph_ocl_allocate_f)(size_t size, size_t alignment, cl_device_id device,
                                           cl_context context);
typedef void (*dnnl_graph_ocl_deallocate_f)(void* buffer, cl_device_id device, cl_context context,
                                            cl_event event);

DNNL_API dnnl_status_t dnnl_graph_ocl_interop_allocator_create(dnnl_graph_allocator_t* result,
                                                               dnnl_graph_ocl_allocate_f allocate,
                                                               dnnl_graph_ocl_deallocate_f deallocate);
DNNL_API dnnl_status_t dnnl_graph_ocl_interop_make_engine_with_allocator(
    dnnl_engine_t* result, cl_device_id device, cl_context context, const_dnnl_graph_allocator_t allocator);
DNNL_API dnnl_status_t dnnl_graph_ocl_interop_make_engine_from_cache_blob_with_allocator(
    dnnl_engine_t* result, cl_device_id device, cl_context context, const_dnnl_graph_allocator_t allocator,
    size_t size, const uint8_t* blob);

// These run after `dependencies`. `done`, unless null, gets an event that the caller releases.
DNNL_API dnnl_status_t dnnl_graph_ocl_interop_compiled_partition_execute(
    const_dnnl_graph_compiled_partition_t compiled, dnnl_stream_t stream, size_t input_count,
    const_dnnl_graph_tensor_t* inputs, size_t output_count, const_dnnl_graph_tensor_t* outputs,
    const cl_event* dependencies, int dependency_count, cl_event* done);
DNNL_API dnnl_status_t dnnl_graph_ocl_interop_compiled_partition_execute_v2(
    const_dnnl_graph_compiled_partition_t compiled, dnnl_stream_t stream, size_t input_count,
    const_dnnl_graph_tensor_t* inputs, size_t output_count, const_dnnl_graph_tensor_t* outputs,
    const_dnnl_graph_tensor_t scratchpad, const cl_event* dependencies, int dependency_count, cl_event* done);

#ifdef __cplusplus
}
#endif
