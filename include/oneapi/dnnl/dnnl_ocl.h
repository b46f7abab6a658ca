// Sharing devices, queues and buffers between the gpu engine and the application's own OpenCL code.
#pragma once

#include "oneapi/dnnl/dnnl.h"

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#include <CL/cl.h>

#ifdef __cplusplus
extern "C" {
#endif

DNNL_API dnnl_status_t dnnl_ocl_interop_engine_create(dnnl_engine_t* result, cl_device_id device,
                                                      cl_context context);
DNNL_API dnnl_status_t dnnl_ocl_interop_engine_get_context(dnnl_engine_t engine, cl_context* context);
DNNL_API dnnl_status_t dnnl_ocl_interop_get_device(dnnl_engine_t engine, cl_device_id* device);

DNNL_API dnnl_status_t dnnl_ocl_interop_engine_get_cache_blob_id(cl_device_id device, size_t* size,
                                                                 uint8_t* id);
DNNL_API dnnl_status_t dnnl_ocl_interop_engine_get_cache_blob(dnnl_engine_t engine, size_t* size,
                                                              uint8_t* blob);
DNNL_API dnnl_status_t dnnl_ocl_interop_engine_create_from_cache_blob(dnnl_engine_t* result,
                                                                      cl_device_id device, cl_context context,
                                                                      size_t size, const uint8_t* blob);

DNNL_API dnnl_status_t dnnl_ocl_interop_stream_create(dnnl_stream_t* result, dnnl_engine_t engine,
                                                      cl_command_queue queue);
DNNL_API dnnl_status_t dnnl_ocl_interop_stream_get_command_queue(dnnl_stream_t stream,
                                                                 cl_command_queue* queue);

DNNL_API dnnl_status_t dnnl_ocl_interop_memory_create(dnnl_memory_t* result, const_dnnl_memory_desc_t desc,
                                                      dnnl_engine_t engine,
                                                      dnnl_ocl_interop_memory_kind_t kind, void* buffer);
DNNL_API dnnl_status_t dnnl_ocl_interop_memory_create_v2(dnnl_memory_t* result, const_dnnl_memory_desc_t desc,
                                                         dnnl_engine_t engine,
                                                         dnnl_ocl_interop_memory_kind_t kind, int count,
                                                         void** buffers);
DNNL_API dnnl_status_t dnnl_ocl_interop_memory_get_memory_kind(const_dnnl_memory_t memory,
                                                               dnnl_ocl_interop_memory_kind_t* kind);
DNNL_API dnnl_status_t dnnl_ocl_interop_memory_get_mem_object(const_dnnl_memory_t memory, cl_mem* buffer);
DNNL_API dnnl_status_t dnnl_ocl_interop_memory_set_mem_object(dnnl_memory_t memory, cl_mem buffer);

// Runs after `dependencies`. `done`, unless null, gets an event that the caller releases.
DNNL_API dnnl_status_t dnnl_ocl_interop_primitive_execute(const_dnnl_primitive_t primitive,
                                                          dnnl_stream_t stream, int count,
                                                          const dnnl_exec_arg_t* args,
                                                          const cl_event* dependencies, int dependency_count,
                                                          cl_event* done);

#ifdef __cplusplus
}
#endif
