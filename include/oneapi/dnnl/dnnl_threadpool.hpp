// The thread pool interop of dnnl_threadpool.h.
#pragma once

#include "oneapi/dnnl/dnnl.hpp"
#include "oneapi/dnnl/dnnl_threadpool.h"
#include "oneapi/dnnl/dnnl_threadpool_iface.hpp"

namespace dnnl::threadpool_interop {

inline stream make_stream(const engine& on, threadpool_iface* pool) {
    return stream(detail::create("cannot create a thread pool stream", dnnl_threadpool_interop_stream_create,
                                 on, pool));
}
inline threadpool_iface* get_threadpool(const stream& of) {
    return static_cast<threadpool_iface*>(detail::fetch("cannot get the stream's thread pool",
                                                        dnnl_threadpool_interop_stream_get_threadpool, of));
}

// The parameters of c/gemm.h, then the pool.
inline constexpr auto& sgemm = detail::scoped<dnnl_threadpool_interop_sgemm, threadpool_iface*>::call;
inline constexpr auto& gemm_u8s8s32 =
    detail::scoped<dnnl_threadpool_interop_gemm_u8s8s32, threadpool_iface*>::call;
inline constexpr auto& gemm_s8s8s32 =
    detail::scoped<dnnl_threadpool_interop_gemm_s8s8s32, threadpool_iface*>::call;

} // namespace dnnl::threadpool_interop
