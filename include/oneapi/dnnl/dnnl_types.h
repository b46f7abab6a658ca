// The types and constants of the C API. Every name and value is oneDNN 3.13's, so that a program built
// against either library runs on the other.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "oneapi/dnnl/c/arguments.h"
#include "oneapi/dnnl/dnnl_config.h"

// A C caller may pass any int as an enum. With a fixed underlying type, C++ can hold it and reject it.
#ifdef __cplusplus
#define DNNL_ANY_INT : int
#else
#define DNNL_ANY_INT
#endif

// ---- Handles ----

#define DNNL_HANDLE(name)          \
    typedef struct name* name##_t; \
    typedef const struct name* const_##name##_t

DNNL_HANDLE(dnnl_engine);
DNNL_HANDLE(dnnl_stream);
DNNL_HANDLE(dnnl_memory_desc);
DNNL_HANDLE(dnnl_memory);
DNNL_HANDLE(dnnl_post_ops);
DNNL_HANDLE(dnnl_primitive_attr);
DNNL_HANDLE(dnnl_primitive_desc);
DNNL_HANDLE(dnnl_primitive);
DNNL_HANDLE(dnnl_brgemm);
DNNL_HANDLE(dnnl_transform);
DNNL_HANDLE(dnnl_ukernel_attr_params);

#undef DNNL_HANDLE

// One type describes every operation (plugdnn/problem.h defines it). These are its names in oneDNN 2.
typedef const struct plugdnn_problem* const_dnnl_op_desc_t;
typedef struct plugdnn_problem *dnnl_op_desc_t, dnnl_batch_normalization_desc_t, dnnl_binary_desc_t,
    dnnl_convolution_desc_t, dnnl_deconvolution_desc_t, dnnl_eltwise_desc_t, dnnl_inner_product_desc_t,
    dnnl_layer_normalization_desc_t, dnnl_logsoftmax_desc_t, dnnl_lrn_desc_t, dnnl_matmul_desc_t,
    dnnl_pooling_desc_t, dnnl_pooling_v2_desc_t, dnnl_prelu_desc_t, dnnl_reduction_desc_t,
    dnnl_resampling_desc_t, dnnl_rnn_desc_t, dnnl_shuffle_desc_t, dnnl_softmax_desc_t;

// ---- The library, engines and streams ----

typedef enum DNNL_ANY_INT {
    dnnl_success,
    dnnl_out_of_memory,
    dnnl_invalid_arguments,
    dnnl_unimplemented,
    dnnl_last_impl_reached,
    dnnl_runtime_error,
    dnnl_not_required,
    dnnl_invalid_graph,
    dnnl_invalid_graph_op,
    dnnl_invalid_shape,
    dnnl_invalid_data_type,
} dnnl_status_t;

typedef struct {
    int major, minor, patch;
    const char* hash;
    unsigned cpu_runtime, gpu_runtime;
} dnnl_version_t;

typedef enum DNNL_ANY_INT { dnnl_any_engine, dnnl_cpu, dnnl_gpu } dnnl_engine_kind_t;

typedef enum DNNL_ANY_INT {
    dnnl_stream_in_order = 1,
    dnnl_stream_out_of_order = 2,
    dnnl_stream_default_flags = dnnl_stream_in_order,
    dnnl_stream_profiling = 4,
    dnnl_stream_flags_max = 0x7fff,
} dnnl_stream_flags_t;

typedef enum DNNL_ANY_INT {
    dnnl_profiling_data_kind_undef,
    dnnl_profiling_data_kind_time, // In nanoseconds.
    dnnl_profiling_data_max = 0x7fff,
} dnnl_profiling_data_kind_t;

typedef enum DNNL_ANY_INT {
    dnnl_cpu_isa_default = 0x0,
    dnnl_cpu_isa_sse41 = 0x1,
    dnnl_cpu_isa_avx = 0x3,
    dnnl_cpu_isa_avx2 = 0x7,
    dnnl_cpu_isa_avx2_vnni = 0xf,
    dnnl_cpu_isa_avx2_vnni_2 = 0x1f,
    dnnl_cpu_isa_avx512_core = 0x27,
    dnnl_cpu_isa_avx512_core_vnni = 0x67,
    dnnl_cpu_isa_avx512_core_bf16 = 0xe7,
    dnnl_cpu_isa_avx512_core_fp16 = 0x1ef,
    dnnl_cpu_isa_avx512_core_amx = 0xfef,
    dnnl_cpu_isa_avx512_core_amx_fp16 = 0x1fef,
    dnnl_cpu_isa_avx10_2 = 0x201ff,
    dnnl_cpu_isa_avx10_2_amx_2 = 0x22fff,
    dnnl_cpu_isa_avx10_1_512 = dnnl_cpu_isa_avx512_core_fp16,
    dnnl_cpu_isa_avx10_1_512_amx = dnnl_cpu_isa_avx512_core_amx,
    dnnl_cpu_isa_avx10_1_512_amx_fp16 = dnnl_cpu_isa_avx512_core_amx_fp16,
    dnnl_cpu_isa_avx10_2_512 = dnnl_cpu_isa_avx10_2,
    dnnl_cpu_isa_avx10_2_512_amx_2 = dnnl_cpu_isa_avx10_2_amx_2,
} dnnl_cpu_isa_t;

typedef enum DNNL_ANY_INT { dnnl_cpu_isa_no_hints, dnnl_cpu_isa_prefer_ymm } dnnl_cpu_isa_hints_t;

#define DNNL_JIT_PROFILE_NONE 0u
#define DNNL_JIT_PROFILE_VTUNE 1u
#define DNNL_JIT_PROFILE_LINUX_PERFMAP 2u
#define DNNL_JIT_PROFILE_LINUX_JITDUMP 4u
#define DNNL_JIT_PROFILE_LINUX_JITDUMP_USE_TSC 8u
#define DNNL_JIT_PROFILE_LINUX_PERF (DNNL_JIT_PROFILE_LINUX_PERFMAP | DNNL_JIT_PROFILE_LINUX_JITDUMP)

// ---- Memory ----

#define DNNL_MAX_NDIMS 12
typedef int64_t dnnl_dim_t;
typedef dnnl_dim_t dnnl_dims_t[DNNL_MAX_NDIMS];

// In place of a buffer: none for now, or one that the library allocates and owns.
#define DNNL_MEMORY_NONE (NULL)
#define DNNL_MEMORY_ALLOCATE ((void*)SIZE_MAX)

// Values that are known only at execution.
#define DNNL_RUNTIME_DIM_VAL INT64_MIN
#define DNNL_RUNTIME_SIZE_VAL ((size_t)DNNL_RUNTIME_DIM_VAL)
#define DNNL_RUNTIME_S32_VAL INT32_MIN
#define DNNL_RUNTIME_F32_VAL (__builtin_nanf("0xd0"))

typedef enum DNNL_ANY_INT {
    dnnl_data_type_undef,
    dnnl_f16,
    dnnl_bf16,
    dnnl_f32,
    dnnl_s32,
    dnnl_s8,
    dnnl_u8,
    dnnl_f64,
    dnnl_boolean,
    dnnl_f8_e5m2,
    dnnl_f8_e4m3,
    dnnl_s4,
    dnnl_u4,
    dnnl_e8m0,
    dnnl_f4_e2m1,
    dnnl_f4_e3m0,
    dnnl_s64,
    dnnl_data_type_max = 0x7fff,
} dnnl_data_type_t;

typedef enum DNNL_ANY_INT {
    dnnl_format_kind_undef,
    dnnl_format_kind_any,    // the implementation chooses
    dnnl_blocked,            // strides, and perhaps inner blocks
    dnnl_format_kind_opaque, // private to the implementation that chose it
    dnnl_format_kind_sparse,
    dnnl_format_kind_host_scalar,
    dnnl_format_kind_max = 0x7fff,
} dnnl_format_kind_t;

typedef enum DNNL_ANY_INT {
    dnnl_format_tag_undef,
    dnnl_format_tag_any,
#define DNNL_FORMAT_TAG(name) dnnl_##name,
#include "oneapi/dnnl/dnnl_format_tags.def"
#undef DNNL_FORMAT_TAG
    dnnl_format_tag_last,
#define DNNL_FORMAT_ALIAS(name, canonical) dnnl_##name = dnnl_##canonical,
#include "oneapi/dnnl/dnnl_format_aliases.def"
#undef DNNL_FORMAT_ALIAS
} dnnl_format_tag_t;

typedef enum DNNL_ANY_INT {
    dnnl_sparse_encoding_undef,
    dnnl_csr,
    dnnl_packed,
    dnnl_coo,
    dnnl_grouped
} dnnl_sparse_encoding_t;

// How a ukernel's B matrix is stored: by rows, by columns, or with 32 bits of K side by side.
typedef enum DNNL_ANY_INT {
    dnnl_pack_type_undef,
    dnnl_pack_type_no_trans,
    dnnl_pack_type_trans,
    dnnl_pack_type_pack32,
} dnnl_pack_type_t;

typedef enum DNNL_ANY_INT { dnnl_ocl_interop_usm, dnnl_ocl_interop_buffer } dnnl_ocl_interop_memory_kind_t;

// ---- Operations ----

typedef enum DNNL_ANY_INT {
    dnnl_undefined_primitive,
    dnnl_reorder,
    dnnl_shuffle,
    dnnl_concat,
    dnnl_sum,
    dnnl_convolution,
    dnnl_deconvolution,
    dnnl_eltwise,
    dnnl_lrn,
    dnnl_batch_normalization,
    dnnl_inner_product,
    dnnl_rnn,
    dnnl_gemm,
    dnnl_binary,
    dnnl_matmul,
    dnnl_resampling,
    dnnl_pooling,
    dnnl_reduction,
    dnnl_prelu,
    dnnl_softmax,
    dnnl_layer_normalization,
    dnnl_group_normalization,
    dnnl_primitive_kind_max = 0x7fff,
} dnnl_primitive_kind_t;

typedef enum DNNL_ANY_INT {
    dnnl_prop_kind_undef = 0,
    dnnl_forward_training = 64,
    dnnl_forward = dnnl_forward_training,
    dnnl_forward_inference = 96,
    dnnl_backward = 128,
    dnnl_backward_data = 160,
    dnnl_backward_weights = 192,
    dnnl_backward_bias = 193,
} dnnl_prop_kind_t;

typedef enum DNNL_ANY_INT {
    dnnl_alg_kind_undef,
#define DNNL_ALGORITHM(name, value) dnnl_##name = (value),
#include "oneapi/dnnl/dnnl_algorithms.def"
#undef DNNL_ALGORITHM
} dnnl_alg_kind_t;

typedef enum DNNL_ANY_INT {
    dnnl_normalization_flags_none = 0,
    dnnl_use_global_stats = 1, // mean and variance are inputs
    dnnl_use_scale = 2,
    dnnl_use_shift = 4,
    dnnl_fuse_norm_relu = 8,
    dnnl_fuse_norm_add_relu = 16,
    dnnl_rms_norm = 32, // the mean is taken as zero
} dnnl_normalization_flags_t;

typedef enum DNNL_ANY_INT { dnnl_rnn_flags_undef, dnnl_rnn_flags_diff_weights_overwrite } dnnl_rnn_flags_t;

typedef enum DNNL_ANY_INT {
    dnnl_rnn_direction_undef,
    dnnl_unidirectional_left2right,
    dnnl_unidirectional_right2left,
    dnnl_bidirectional_concat,
    dnnl_bidirectional_sum,
} dnnl_rnn_direction_t;

typedef enum DNNL_ANY_INT {
#define DNNL_QUERY(name, value) dnnl_query_##name = (value),
#include "oneapi/dnnl/dnnl_queries.def"
#undef DNNL_QUERY
    dnnl_query_max = 0x7fff,
} dnnl_query_t;

typedef struct {
    int arg;
    dnnl_memory_t memory;
} dnnl_exec_arg_t;

// ---- Attributes ----

// The narrowest type to which f32 inputs may be rounded.
typedef enum DNNL_ANY_INT {
    dnnl_fpmath_mode_strict,
    dnnl_fpmath_mode_bf16,
    dnnl_fpmath_mode_f16,
    dnnl_fpmath_mode_any,
    dnnl_fpmath_mode_tf32,
} dnnl_fpmath_mode_t;

typedef enum DNNL_ANY_INT {
    dnnl_accumulation_mode_strict,
    dnnl_accumulation_mode_relaxed,
    dnnl_accumulation_mode_any,
    dnnl_accumulation_mode_s32,
    dnnl_accumulation_mode_f32,
    dnnl_accumulation_mode_f16,
} dnnl_accumulation_mode_t;

typedef enum DNNL_ANY_INT { dnnl_scratchpad_mode_library, dnnl_scratchpad_mode_user } dnnl_scratchpad_mode_t;

typedef enum DNNL_ANY_INT {
    dnnl_rounding_mode_environment,
    dnnl_rounding_mode_stochastic
} dnnl_rounding_mode_t;

typedef enum DNNL_ANY_INT {
    dnnl_quantization_mode_undef,
    dnnl_quantization_mode_static_sazp,
    dnnl_quantization_mode_dynamic_mx,
    dnnl_quantization_mode_dynamic_fp,
} dnnl_quantization_mode_t;

#undef DNNL_ANY_INT
