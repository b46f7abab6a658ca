// Engines (a device), streams (a queue of work on one) and the settings of the whole process.
#pragma once

#include "oneapi/dnnl/dnnl_types.h"

#ifdef __cplusplus
extern "C" {
#endif

DNNL_API size_t dnnl_engine_get_count(dnnl_engine_kind_t kind);
DNNL_API dnnl_status_t dnnl_engine_create(dnnl_engine_t* result, dnnl_engine_kind_t kind, size_t index);
DNNL_API dnnl_status_t dnnl_engine_get_kind(dnnl_engine_t engine, dnnl_engine_kind_t* kind);
DNNL_API dnnl_status_t dnnl_engine_destroy(dnnl_engine_t engine);

DNNL_API dnnl_status_t dnnl_stream_create(dnnl_stream_t* result, dnnl_engine_t engine, unsigned flags);
DNNL_API dnnl_status_t dnnl_stream_get_engine(const_dnnl_stream_t stream, dnnl_engine_t* engine);
DNNL_API dnnl_status_t dnnl_stream_wait(dnnl_stream_t stream);
DNNL_API dnnl_status_t dnnl_stream_destroy(dnnl_stream_t stream);

// A stream made with `dnnl_stream_profiling` has an entry for each primitive that it ran since the last
// reset. Without `data`, the query sets `count`. With it, `count` also says how many entries there is room
// for.
DNNL_API dnnl_status_t dnnl_reset_profiling(dnnl_stream_t stream);
DNNL_API dnnl_status_t dnnl_query_profiling_data(dnnl_stream_t stream, dnnl_profiling_data_kind_t kind,
                                                 int* count, uint64_t* data);

DNNL_API const dnnl_version_t* dnnl_version(void);
DNNL_API dnnl_status_t dnnl_set_verbose(int level);
DNNL_API dnnl_status_t dnnl_verbose_profiling_enabled(int* enabled);
DNNL_API dnnl_status_t dnnl_get_default_fpmath_mode(dnnl_fpmath_mode_t* mode);
DNNL_API dnnl_status_t dnnl_set_default_fpmath_mode(dnnl_fpmath_mode_t mode);
DNNL_API dnnl_status_t dnnl_get_primitive_cache_capacity(int* capacity);
DNNL_API dnnl_status_t dnnl_set_primitive_cache_capacity(int capacity);

// The instruction set can be limited only until something has depended on it.
DNNL_API dnnl_status_t dnnl_set_max_cpu_isa(dnnl_cpu_isa_t isa);
DNNL_API dnnl_cpu_isa_t dnnl_get_effective_cpu_isa(void);
DNNL_API dnnl_status_t dnnl_set_cpu_isa_hints(dnnl_cpu_isa_hints_t hints);
DNNL_API dnnl_cpu_isa_hints_t dnnl_get_cpu_isa_hints(void);

DNNL_API dnnl_status_t dnnl_set_jit_dump(int enable);
DNNL_API dnnl_status_t dnnl_set_jit_profiling_flags(unsigned flags);
DNNL_API dnnl_status_t dnnl_set_jit_profiling_jitdumpdir(const char* directory);

// Not in oneDNN: the cause of this thread's last failed call. Never null; valid until its next failure.
DNNL_API const char* plugdnn_last_error(void);

#ifdef __cplusplus
}
#endif
