// Attributes: what changes an operation beyond its tensors. Modes, quantization, and the post-ops that are
// applied to its result before that is stored.
#pragma once

#include "oneapi/dnnl/dnnl_types.h"

#ifdef __cplusplus
extern "C" {
#endif

DNNL_API dnnl_status_t dnnl_primitive_attr_create(dnnl_primitive_attr_t* result);
DNNL_API dnnl_status_t dnnl_primitive_attr_clone(dnnl_primitive_attr_t* result,
                                                 const_dnnl_primitive_attr_t attr);
DNNL_API dnnl_status_t dnnl_primitive_attr_destroy(dnnl_primitive_attr_t attr);

// ---- Modes ----

DNNL_API dnnl_status_t dnnl_primitive_attr_get_scratchpad_mode(const_dnnl_primitive_attr_t attr,
                                                               dnnl_scratchpad_mode_t* mode);
DNNL_API dnnl_status_t dnnl_primitive_attr_set_scratchpad_mode(dnnl_primitive_attr_t attr,
                                                               dnnl_scratchpad_mode_t mode);
DNNL_API dnnl_status_t dnnl_primitive_attr_get_fpmath_mode(const_dnnl_primitive_attr_t attr,
                                                           dnnl_fpmath_mode_t* mode);
DNNL_API dnnl_status_t dnnl_primitive_attr_set_fpmath_mode(dnnl_primitive_attr_t attr,
                                                           dnnl_fpmath_mode_t mode);
DNNL_API dnnl_status_t dnnl_primitive_attr_get_fpmath_mode_v2(const_dnnl_primitive_attr_t attr,
                                                              dnnl_fpmath_mode_t* mode, int* apply_to_int);
DNNL_API dnnl_status_t dnnl_primitive_attr_set_fpmath_mode_v2(dnnl_primitive_attr_t attr,
                                                              dnnl_fpmath_mode_t mode, int apply_to_int);
DNNL_API dnnl_status_t dnnl_primitive_attr_get_accumulation_mode(const_dnnl_primitive_attr_t attr,
                                                                 dnnl_accumulation_mode_t* mode);
DNNL_API dnnl_status_t dnnl_primitive_attr_set_accumulation_mode(dnnl_primitive_attr_t attr,
                                                                 dnnl_accumulation_mode_t mode);
DNNL_API dnnl_status_t dnnl_primitive_attr_get_deterministic(const_dnnl_primitive_attr_t attr, int* value);
DNNL_API dnnl_status_t dnnl_primitive_attr_set_deterministic(dnnl_primitive_attr_t attr, int value);
DNNL_API dnnl_status_t dnnl_primitive_attr_get_rounding(dnnl_primitive_attr_t attr, int arg,
                                                        dnnl_rounding_mode_t* mode);
DNNL_API dnnl_status_t dnnl_primitive_attr_set_rounding(dnnl_primitive_attr_t attr, int arg,
                                                        dnnl_rounding_mode_t mode);

// ---- Quantization ----
// Bit d of `mask` says that the values vary along dimension d of argument `arg`. `groups` says how many
// neighbours share a value along the last dimensions. The values themselves arrive at execution.

DNNL_API dnnl_status_t dnnl_primitive_attr_set_scales_mask(dnnl_primitive_attr_t attr, int arg, int mask);
DNNL_API dnnl_status_t dnnl_primitive_attr_set_scales(dnnl_primitive_attr_t attr, int arg, int mask,
                                                      int group_count, const dnnl_dims_t groups,
                                                      dnnl_data_type_t type);
DNNL_API dnnl_status_t dnnl_primitive_attr_set_scales_v2(dnnl_primitive_attr_t attr, int arg, int mask,
                                                         int group_count, const dnnl_dims_t groups,
                                                         dnnl_data_type_t type, int on_host);
DNNL_API dnnl_status_t dnnl_primitive_attr_set_scales_v3(dnnl_primitive_attr_t attr, int arg, int mask,
                                                         int group_count, const dnnl_dims_t groups,
                                                         dnnl_data_type_t type, int on_host,
                                                         dnnl_quantization_mode_t mode);
DNNL_API dnnl_status_t dnnl_primitive_attr_set_zero_points_mask(dnnl_primitive_attr_t attr, int arg,
                                                                int mask);
DNNL_API dnnl_status_t dnnl_primitive_attr_set_zero_points(dnnl_primitive_attr_t attr, int arg, int mask,
                                                           int group_count, const dnnl_dims_t groups,
                                                           dnnl_data_type_t type);
DNNL_API dnnl_status_t dnnl_primitive_attr_set_zero_points_v2(dnnl_primitive_attr_t attr, int arg, int mask,
                                                              int group_count, const dnnl_dims_t groups,
                                                              dnnl_data_type_t type, int on_host);
DNNL_API dnnl_status_t dnnl_primitive_attr_set_precomputed_reductions(dnnl_primitive_attr_t attr, int arg,
                                                                      int mask, int group_count,
                                                                      const dnnl_dims_t groups,
                                                                      dnnl_data_type_t type);

// An int8 RNN takes its values here instead.
DNNL_API dnnl_status_t dnnl_primitive_attr_get_rnn_data_qparams(const_dnnl_primitive_attr_t attr,
                                                                float* scale, float* shift);
DNNL_API dnnl_status_t dnnl_primitive_attr_set_rnn_data_qparams(dnnl_primitive_attr_t attr, float scale,
                                                                float shift);
DNNL_API dnnl_status_t dnnl_primitive_attr_get_rnn_weights_qparams(const_dnnl_primitive_attr_t attr,
                                                                   dnnl_dim_t* count, int* mask,
                                                                   const float** scales);
DNNL_API dnnl_status_t dnnl_primitive_attr_set_rnn_weights_qparams(dnnl_primitive_attr_t attr,
                                                                   dnnl_dim_t count, int mask,
                                                                   const float* scales);
DNNL_API dnnl_status_t dnnl_primitive_attr_get_rnn_weights_projection_qparams(
    const_dnnl_primitive_attr_t attr, dnnl_dim_t* count, int* mask, const float** scales);
DNNL_API dnnl_status_t dnnl_primitive_attr_set_rnn_weights_projection_qparams(dnnl_primitive_attr_t attr,
                                                                              dnnl_dim_t count, int mask,
                                                                              const float* scales);

// ---- Dropout. A zero descriptor asks for no mask. ----

DNNL_API dnnl_status_t dnnl_primitive_attr_get_dropout(const_dnnl_primitive_attr_t attr,
                                                       const_dnnl_memory_desc_t* mask);
DNNL_API dnnl_status_t dnnl_primitive_attr_set_dropout(dnnl_primitive_attr_t attr,
                                                       const_dnnl_memory_desc_t mask);
DNNL_API dnnl_status_t dnnl_primitive_attr_get_dropout_v2(const_dnnl_primitive_attr_t attr,
                                                          const_dnnl_memory_desc_t* mask,
                                                          dnnl_data_type_t* seed_type, int* use_offset,
                                                          int* use_host_scalars);
DNNL_API dnnl_status_t dnnl_primitive_attr_set_dropout_v2(dnnl_primitive_attr_t attr,
                                                          const_dnnl_memory_desc_t mask,
                                                          dnnl_data_type_t seed_type, int use_offset,
                                                          int use_host_scalars);

// ---- Post-ops ----

DNNL_API dnnl_status_t dnnl_primitive_attr_get_post_ops(const_dnnl_primitive_attr_t attr,
                                                        const_dnnl_post_ops_t* ops);
DNNL_API dnnl_status_t dnnl_primitive_attr_set_post_ops(dnnl_primitive_attr_t attr,
                                                        const_dnnl_post_ops_t ops);

DNNL_API dnnl_status_t dnnl_post_ops_create(dnnl_post_ops_t* result);
DNNL_API dnnl_status_t dnnl_post_ops_clone(dnnl_post_ops_t* result, const_dnnl_post_ops_t ops);
DNNL_API dnnl_status_t dnnl_post_ops_destroy(dnnl_post_ops_t ops);
DNNL_API int dnnl_post_ops_len(const_dnnl_post_ops_t ops);
DNNL_API dnnl_primitive_kind_t dnnl_post_ops_get_kind(const_dnnl_post_ops_t ops, int index);

// Adds scale * (what dst held - zero_point), reading dst as `type` unless that is undefined.
DNNL_API dnnl_status_t dnnl_post_ops_append_sum(dnnl_post_ops_t ops, float scale, int32_t zero_point,
                                                dnnl_data_type_t type);
DNNL_API dnnl_status_t dnnl_post_ops_get_params_sum(const_dnnl_post_ops_t ops, int index, float* scale,
                                                    int32_t* zero_point, dnnl_data_type_t* type);

DNNL_API dnnl_status_t dnnl_post_ops_append_eltwise(dnnl_post_ops_t ops, dnnl_alg_kind_t algorithm,
                                                    float alpha, float beta);
DNNL_API dnnl_status_t dnnl_post_ops_get_params_eltwise(const_dnnl_post_ops_t ops, int index,
                                                        dnnl_alg_kind_t* algorithm, float* alpha,
                                                        float* beta);

// `src2` is the condition of a select.
DNNL_API dnnl_status_t dnnl_post_ops_append_binary(dnnl_post_ops_t ops, dnnl_alg_kind_t algorithm,
                                                   const_dnnl_memory_desc_t src1);
DNNL_API dnnl_status_t dnnl_post_ops_append_binary_v2(dnnl_post_ops_t ops, dnnl_alg_kind_t algorithm,
                                                      const_dnnl_memory_desc_t src1,
                                                      const_dnnl_memory_desc_t src2);
DNNL_API dnnl_status_t dnnl_post_ops_get_params_binary(const_dnnl_post_ops_t ops, int index,
                                                       dnnl_alg_kind_t* algorithm,
                                                       const_dnnl_memory_desc_t* src1);
DNNL_API dnnl_status_t dnnl_post_ops_get_params_binary_v2(const_dnnl_post_ops_t ops, int index,
                                                          dnnl_alg_kind_t* algorithm,
                                                          const_dnnl_memory_desc_t* src1,
                                                          const_dnnl_memory_desc_t* src2);

DNNL_API dnnl_status_t dnnl_post_ops_append_prelu(dnnl_post_ops_t ops, int mask);
DNNL_API dnnl_status_t dnnl_post_ops_get_params_prelu(const_dnnl_post_ops_t ops, int index, int* mask);

// A depthwise convolution of the result.
DNNL_API dnnl_status_t dnnl_post_ops_append_dw(dnnl_post_ops_t ops, dnnl_data_type_t weights_type,
                                               dnnl_data_type_t bias_type, dnnl_data_type_t dst_type,
                                               dnnl_dim_t kernel, dnnl_dim_t stride, dnnl_dim_t padding);
DNNL_API dnnl_status_t dnnl_post_ops_get_params_dw(const_dnnl_post_ops_t ops, int index,
                                                   dnnl_data_type_t* weights_type,
                                                   dnnl_data_type_t* bias_type, dnnl_data_type_t* dst_type,
                                                   dnnl_dim_t* kernel, dnnl_dim_t* stride,
                                                   dnnl_dim_t* padding);

#ifdef __cplusplus
}
#endif
