// The OpenCL interop of dnnl_graph_ocl.h.
#pragma once

#include "oneapi/dnnl/dnnl_graph.hpp"
#include "oneapi/dnnl/dnnl_graph_ocl.h"
#include "oneapi/dnnl/dnnl_ocl.hpp"

namespace dnnl::graph::ocl_interop {

inline allocator make_allocator(dnnl_graph_ocl_allocate_f allocate, dnnl_graph_ocl_deallocate_f deallocate) {
    return allocator(detail::create("cannot create an allocator", dnnl_graph_ocl_interop_allocator_create,
                                    allocate, deallocate));
}

inline engine make_engine_with_allocator(cl_device_id device, cl_context context, const allocator& source) {
    return engine(detail::create("cannot create an OpenCL engine",
                                 dnnl_graph_ocl_interop_make_engine_with_allocator, device, context, source));
}
inline engine make_engine_with_allocator(cl_device_id device, cl_context context, const allocator& source,
                                         const std::vector<uint8_t>& cache_blob) {
    return engine(detail::create("cannot create an OpenCL engine",
                                 dnnl_graph_ocl_interop_make_engine_from_cache_blob_with_allocator, device,
                                 context, source, cache_blob.size(), cache_blob));
}

// Runs after `dependencies`. The caller releases the event.
inline cl_event execute(const compiled_partition& compiled, const stream& on,
                        const std::vector<tensor>& inputs, const std::vector<tensor>& outputs,
                        const tensor& scratchpad, const std::vector<cl_event>& dependencies = {}) {
    return detail::fetch("cannot execute the partition", dnnl_graph_ocl_interop_compiled_partition_execute_v2,
                         compiled, on, inputs.size(), detail::tensor_list(inputs).data(), outputs.size(),
                         detail::tensor_list(outputs).data(), scratchpad, dependencies, dependencies.size());
}
inline cl_event execute(const compiled_partition& compiled, const stream& on,
                        const std::vector<tensor>& inputs, const std::vector<tensor>& outputs,
                        const std::vector<cl_event>& dependencies = {}) {
    return execute(compiled, on, inputs, outputs, tensor(), dependencies);
}

} // namespace dnnl::graph::ocl_interop
