// What the library does for the BLAS entry points in blas/. The two are built together, so this is no public
// API.
#pragma once

#include <oneapi/dnnl/dnnl.h>
#include <plugdnn/plugin.h>

#include <atomic>
#include <plugdnn/sdk/lowering/gemm_call.hpp>

namespace plugdnn::core {

struct BlasThreads {
    int count = 1;
    void* pool = nullptr; // A `threadpool_iface`, or null for the library's usual threads.
};

} // namespace plugdnn::core

extern "C" {

// Whether the user has chosen back ends or a tuning file, or asked for a shadow run or a trace. Then no call
// may be kept from the library.
DNNL_API bool plugdnn_blas_is_steered();
// False only while that would be. Whatever might change the answer sets it.
DNNL_API extern std::atomic<bool> plugdnn_blas_may_be_steered;

// For a call that this thread makes now.
DNNL_API int plugdnn_blas_thread_count();

// These return false if no back end takes the call. A rehearsal is in no trace or report.
DNNL_API bool plugdnn_blas_multiply(const plugdnn::GemmCall& call, plugdnn::core::BlasThreads threads);
DNNL_API bool plugdnn_blas_rehearse(const plugdnn::GemmCall& call, plugdnn::core::BlasThreads threads);

DNNL_API void plugdnn_blas_count_lost_trial();
DNNL_API void plugdnn_blas_log(plugdnn_log_level level, const char* message);
}
