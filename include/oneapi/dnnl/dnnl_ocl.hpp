// The OpenCL interop of dnnl_ocl.h.
#pragma once

#include "oneapi/dnnl/dnnl.hpp"
#include "oneapi/dnnl/dnnl_ocl.h"

namespace dnnl::ocl_interop {

enum class memory_kind { usm = dnnl_ocl_interop_usm, buffer = dnnl_ocl_interop_buffer };

constexpr auto convert_to_c(memory_kind value) { return dnnl_ocl_interop_memory_kind_t(value); }

inline engine make_engine(cl_device_id device, cl_context context) {
    return engine(
        detail::create("cannot create an OpenCL engine", dnnl_ocl_interop_engine_create, device, context));
}
inline engine make_engine(cl_device_id device, cl_context context, const std::vector<uint8_t>& cache_blob) {
    return engine(detail::create("cannot create an OpenCL engine",
                                 dnnl_ocl_interop_engine_create_from_cache_blob, device, context,
                                 cache_blob.size(), cache_blob));
}
inline cl_context get_context(const engine& of) {
    return detail::fetch("cannot get the OpenCL context", dnnl_ocl_interop_engine_get_context, of);
}
inline cl_device_id get_device(const engine& of) {
    return detail::fetch("cannot get the OpenCL device", dnnl_ocl_interop_get_device, of);
}
inline std::vector<uint8_t> get_engine_cache_blob_id(cl_device_id device) {
    return detail::fetch_bytes("cannot get the cache blob's ID", dnnl_ocl_interop_engine_get_cache_blob_id,
                               device);
}
inline std::vector<uint8_t> get_engine_cache_blob(const engine& of) {
    return detail::fetch_bytes("cannot get the cache blob", dnnl_ocl_interop_engine_get_cache_blob, of);
}

inline stream make_stream(const engine& on, cl_command_queue queue) {
    return stream(
        detail::create("cannot create an OpenCL stream", dnnl_ocl_interop_stream_create, on, queue));
}
inline cl_command_queue get_command_queue(const stream& of) {
    return detail::fetch("cannot get the OpenCL queue", dnnl_ocl_interop_stream_get_command_queue, of);
}

// Without buffers, the library allocates.
inline memory make_memory(const memory::desc& tensor, const engine& on, memory_kind kind,
                          std::vector<void*> buffers = {}) {
    if (buffers.empty()) buffers.assign(tensor.get_num_handles(), DNNL_MEMORY_ALLOCATE);
    return memory(detail::create("cannot create an OpenCL memory", dnnl_ocl_interop_memory_create_v2, tensor,
                                 on, kind, buffers.size(), buffers.data()));
}
inline memory make_memory(const memory::desc& tensor, const engine& on, memory_kind kind, void* buffer) {
    return make_memory(tensor, on, kind, std::vector<void*>{buffer});
}
inline memory make_memory(const memory::desc& tensor, const engine& on, const std::vector<cl_mem>& buffers) {
    return make_memory(tensor, on, memory_kind::buffer, std::vector<void*>(buffers.begin(), buffers.end()));
}
inline memory make_memory(const memory::desc& tensor, const engine& on, cl_mem buffer) {
    return make_memory(tensor, on, memory_kind::buffer, buffer);
}
inline memory_kind get_memory_kind(const memory& of) {
    return memory_kind(
        detail::fetch("cannot get the memory's kind", dnnl_ocl_interop_memory_get_memory_kind, of));
}
inline cl_mem get_mem_object(const memory& of) {
    return detail::fetch("cannot get the OpenCL buffer", dnnl_ocl_interop_memory_get_mem_object, of);
}
inline void set_mem_object(memory& of, cl_mem buffer) {
    detail::check("cannot set the OpenCL buffer", dnnl_ocl_interop_memory_set_mem_object, of, buffer);
}

// Runs after `dependencies`. The caller releases the event.
inline cl_event execute(const primitive& operation, const stream& on,
                        const std::unordered_map<int, memory>& args,
                        const std::vector<cl_event>& dependencies = {}) {
    return detail::fetch("cannot execute the primitive", dnnl_ocl_interop_primitive_execute, operation, on,
                         args.size(), detail::argument_list(args).data(), dependencies, dependencies.size());
}

} // namespace dnnl::ocl_interop
