// The functions that oneDNN exports and plugdnn does not implement.
//
// When the library is preloaded, oneDNN itself stays mapped, and a symbol that was missing here would hand
// our objects to its code. This file includes no declarations of them: a function that reads none of its
// arguments need not declare any.
#include "base/error.hpp"

#define PLUGDNN_UNSUPPORTED(name, feature)                                  \
    extern "C" DNNL_API dnnl_status_t dnnl_##name() {                       \
        plugdnn::core::set_last_error("plugdnn does not support " feature); \
        return dnnl_unimplemented;                                          \
    }

PLUGDNN_UNSUPPORTED(impl_notify_profiling_complete, "oneDNN's internal test interface")
PLUGDNN_UNSUPPORTED(impl_zero_pad, "oneDNN's internal test interface")
PLUGDNN_UNSUPPORTED(memory_desc_create_with_string_tag, "oneDNN's internal test interface")
PLUGDNN_UNSUPPORTED(memory_desc_set_data_type, "oneDNN's internal test interface")

PLUGDNN_UNSUPPORTED(graph_sycl_interop_allocator_create, "SYCL")
PLUGDNN_UNSUPPORTED(graph_sycl_interop_compiled_partition_execute, "SYCL")
PLUGDNN_UNSUPPORTED(graph_sycl_interop_compiled_partition_execute_v2, "SYCL")
PLUGDNN_UNSUPPORTED(graph_sycl_interop_make_engine_with_allocator, "SYCL")
