// One call per operation and pass, each of which makes a primitive descriptor on the first implementation
// in rank that accepts it.
//
// `attr` and optional tensors such as a bias may be null. A backward pass takes the forward descriptor as a
// hint, so that both agree on layouts and on the workspace. A dilation of zero means none.
#pragma once

#include "oneapi/dnnl/dnnl_types.h"

#ifdef __cplusplus
extern "C" {
#endif

// ---- Products ----

DNNL_API dnnl_status_t dnnl_matmul_primitive_desc_create(dnnl_primitive_desc_t* result, dnnl_engine_t engine,
                                                         const_dnnl_memory_desc_t src,
                                                         const_dnnl_memory_desc_t weights,
                                                         const_dnnl_memory_desc_t bias,
                                                         const_dnnl_memory_desc_t dst,
                                                         const_dnnl_primitive_attr_t attr);

DNNL_API dnnl_status_t dnnl_inner_product_forward_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
    const_dnnl_memory_desc_t src, const_dnnl_memory_desc_t weights, const_dnnl_memory_desc_t bias,
    const_dnnl_memory_desc_t dst, const_dnnl_primitive_attr_t attr);
DNNL_API dnnl_status_t dnnl_inner_product_backward_data_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, const_dnnl_memory_desc_t diff_src,
    const_dnnl_memory_desc_t weights, const_dnnl_memory_desc_t diff_dst,
    const_dnnl_primitive_desc_t forward_hint, const_dnnl_primitive_attr_t attr);
DNNL_API dnnl_status_t dnnl_inner_product_backward_weights_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, const_dnnl_memory_desc_t src,
    const_dnnl_memory_desc_t diff_weights, const_dnnl_memory_desc_t diff_bias,
    const_dnnl_memory_desc_t diff_dst, const_dnnl_primitive_desc_t forward_hint,
    const_dnnl_primitive_attr_t attr);

// A convolution and a deconvolution take the same parameters.
typedef dnnl_status_t dnnl_convolution_forward_call(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
    dnnl_alg_kind_t algorithm, const_dnnl_memory_desc_t src, const_dnnl_memory_desc_t weights,
    const_dnnl_memory_desc_t bias, const_dnnl_memory_desc_t dst, const dnnl_dims_t strides,
    const dnnl_dims_t dilations, const dnnl_dims_t padding_left, const dnnl_dims_t padding_right,
    const_dnnl_primitive_attr_t attr);
typedef dnnl_status_t dnnl_convolution_backward_data_call(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_alg_kind_t algorithm,
    const_dnnl_memory_desc_t diff_src, const_dnnl_memory_desc_t weights, const_dnnl_memory_desc_t diff_dst,
    const dnnl_dims_t strides, const dnnl_dims_t dilations, const dnnl_dims_t padding_left,
    const dnnl_dims_t padding_right, const_dnnl_primitive_desc_t forward_hint,
    const_dnnl_primitive_attr_t attr);
typedef dnnl_status_t dnnl_convolution_backward_weights_call(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_alg_kind_t algorithm,
    const_dnnl_memory_desc_t src, const_dnnl_memory_desc_t diff_weights, const_dnnl_memory_desc_t diff_bias,
    const_dnnl_memory_desc_t diff_dst, const dnnl_dims_t strides, const dnnl_dims_t dilations,
    const dnnl_dims_t padding_left, const dnnl_dims_t padding_right, const_dnnl_primitive_desc_t forward_hint,
    const_dnnl_primitive_attr_t attr);

DNNL_API dnnl_convolution_forward_call dnnl_convolution_forward_primitive_desc_create;
DNNL_API dnnl_convolution_backward_data_call dnnl_convolution_backward_data_primitive_desc_create;
DNNL_API dnnl_convolution_backward_weights_call dnnl_convolution_backward_weights_primitive_desc_create;
DNNL_API dnnl_convolution_forward_call dnnl_deconvolution_forward_primitive_desc_create;
DNNL_API dnnl_convolution_backward_data_call dnnl_deconvolution_backward_data_primitive_desc_create;
DNNL_API dnnl_convolution_backward_weights_call dnnl_deconvolution_backward_weights_primitive_desc_create;

// ---- Element by element ----

DNNL_API dnnl_status_t dnnl_eltwise_forward_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
    dnnl_alg_kind_t algorithm, const_dnnl_memory_desc_t src, const_dnnl_memory_desc_t dst, float alpha,
    float beta, const_dnnl_primitive_attr_t attr);
// `data` is dst for the algorithms named use_dst_for_bwd, and src for the others.
DNNL_API dnnl_status_t dnnl_eltwise_backward_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_alg_kind_t algorithm,
    const_dnnl_memory_desc_t diff_src, const_dnnl_memory_desc_t diff_dst, const_dnnl_memory_desc_t data,
    float alpha, float beta, const_dnnl_primitive_desc_t forward_hint, const_dnnl_primitive_attr_t attr);

DNNL_API dnnl_status_t dnnl_binary_primitive_desc_create(dnnl_primitive_desc_t* result, dnnl_engine_t engine,
                                                         dnnl_alg_kind_t algorithm,
                                                         const_dnnl_memory_desc_t src0,
                                                         const_dnnl_memory_desc_t src1,
                                                         const_dnnl_memory_desc_t dst,
                                                         const_dnnl_primitive_attr_t attr);
// `src2` is the condition of a select.
DNNL_API dnnl_status_t dnnl_binary_primitive_desc_create_v2(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_alg_kind_t algorithm,
    const_dnnl_memory_desc_t src0, const_dnnl_memory_desc_t src1, const_dnnl_memory_desc_t src2,
    const_dnnl_memory_desc_t dst, const_dnnl_primitive_attr_t attr);

DNNL_API dnnl_status_t dnnl_prelu_forward_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
    const_dnnl_memory_desc_t src, const_dnnl_memory_desc_t weights, const_dnnl_memory_desc_t dst,
    const_dnnl_primitive_attr_t attr);
DNNL_API dnnl_status_t dnnl_prelu_backward_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, const_dnnl_memory_desc_t src,
    const_dnnl_memory_desc_t weights, const_dnnl_memory_desc_t diff_src,
    const_dnnl_memory_desc_t diff_weights, const_dnnl_memory_desc_t diff_dst,
    const_dnnl_primitive_desc_t forward_hint, const_dnnl_primitive_attr_t attr);

DNNL_API dnnl_status_t dnnl_sum_primitive_desc_create(dnnl_primitive_desc_t* result, dnnl_engine_t engine,
                                                      const_dnnl_memory_desc_t dst, int count,
                                                      const float* scales,
                                                      const const_dnnl_memory_desc_t* sources,
                                                      const_dnnl_primitive_attr_t attr);

// ---- Normalizations and reductions ----

DNNL_API dnnl_status_t dnnl_softmax_forward_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
    dnnl_alg_kind_t algorithm, const_dnnl_memory_desc_t src, const_dnnl_memory_desc_t dst, int axis,
    const_dnnl_primitive_attr_t attr);
DNNL_API dnnl_status_t dnnl_softmax_backward_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_alg_kind_t algorithm,
    const_dnnl_memory_desc_t diff_src, const_dnnl_memory_desc_t diff_dst, const_dnnl_memory_desc_t dst,
    int axis, const_dnnl_primitive_desc_t forward_hint, const_dnnl_primitive_attr_t attr);

DNNL_API dnnl_status_t dnnl_batch_normalization_forward_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
    const_dnnl_memory_desc_t src, const_dnnl_memory_desc_t dst, float epsilon, unsigned flags,
    const_dnnl_primitive_attr_t attr);
DNNL_API dnnl_status_t dnnl_batch_normalization_backward_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
    const_dnnl_memory_desc_t diff_src, const_dnnl_memory_desc_t diff_dst, const_dnnl_memory_desc_t src,
    float epsilon, unsigned flags, const_dnnl_primitive_desc_t forward_hint,
    const_dnnl_primitive_attr_t attr);

DNNL_API dnnl_status_t dnnl_group_normalization_forward_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
    const_dnnl_memory_desc_t src, const_dnnl_memory_desc_t dst, dnnl_dim_t groups, float epsilon,
    unsigned flags, const_dnnl_primitive_attr_t attr);
DNNL_API dnnl_status_t dnnl_group_normalization_backward_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
    const_dnnl_memory_desc_t diff_src, const_dnnl_memory_desc_t diff_dst, const_dnnl_memory_desc_t src,
    dnnl_dim_t groups, float epsilon, unsigned flags, const_dnnl_primitive_desc_t forward_hint,
    const_dnnl_primitive_attr_t attr);

// Without `_v2`, scale and shift are f32.
DNNL_API dnnl_status_t dnnl_layer_normalization_forward_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
    const_dnnl_memory_desc_t src, const_dnnl_memory_desc_t dst, const_dnnl_memory_desc_t statistics,
    float epsilon, unsigned flags, const_dnnl_primitive_attr_t attr);
DNNL_API dnnl_status_t dnnl_layer_normalization_forward_primitive_desc_create_v2(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
    const_dnnl_memory_desc_t src, const_dnnl_memory_desc_t dst, const_dnnl_memory_desc_t statistics,
    dnnl_data_type_t scale_type, float epsilon, unsigned flags, const_dnnl_primitive_attr_t attr);
DNNL_API dnnl_status_t dnnl_layer_normalization_backward_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
    const_dnnl_memory_desc_t diff_src, const_dnnl_memory_desc_t diff_dst, const_dnnl_memory_desc_t src,
    const_dnnl_memory_desc_t statistics, float epsilon, unsigned flags,
    const_dnnl_primitive_desc_t forward_hint, const_dnnl_primitive_attr_t attr);
DNNL_API dnnl_status_t dnnl_layer_normalization_backward_primitive_desc_create_v2(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
    const_dnnl_memory_desc_t diff_src, const_dnnl_memory_desc_t diff_dst, const_dnnl_memory_desc_t src,
    const_dnnl_memory_desc_t statistics, dnnl_data_type_t diff_scale_type, dnnl_data_type_t scale_type,
    float epsilon, unsigned flags, const_dnnl_primitive_desc_t forward_hint,
    const_dnnl_primitive_attr_t attr);

DNNL_API dnnl_status_t dnnl_reduction_primitive_desc_create(dnnl_primitive_desc_t* result,
                                                            dnnl_engine_t engine, dnnl_alg_kind_t algorithm,
                                                            const_dnnl_memory_desc_t src,
                                                            const_dnnl_memory_desc_t dst, float p,
                                                            float epsilon, const_dnnl_primitive_attr_t attr);

// ---- Sliding windows ----

DNNL_API dnnl_status_t dnnl_pooling_forward_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
    dnnl_alg_kind_t algorithm, const_dnnl_memory_desc_t src, const_dnnl_memory_desc_t dst,
    const dnnl_dims_t strides, const dnnl_dims_t kernel, const dnnl_dims_t dilations,
    const dnnl_dims_t padding_left, const dnnl_dims_t padding_right, const_dnnl_primitive_attr_t attr);
DNNL_API dnnl_status_t dnnl_pooling_backward_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_alg_kind_t algorithm,
    const_dnnl_memory_desc_t diff_src, const_dnnl_memory_desc_t diff_dst, const dnnl_dims_t strides,
    const dnnl_dims_t kernel, const dnnl_dims_t dilations, const dnnl_dims_t padding_left,
    const dnnl_dims_t padding_right, const_dnnl_primitive_desc_t forward_hint,
    const_dnnl_primitive_attr_t attr);

DNNL_API dnnl_status_t dnnl_lrn_forward_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
    dnnl_alg_kind_t algorithm, const_dnnl_memory_desc_t src, const_dnnl_memory_desc_t dst,
    dnnl_dim_t local_size, float alpha, float beta, float k, const_dnnl_primitive_attr_t attr);
DNNL_API dnnl_status_t dnnl_lrn_backward_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_alg_kind_t algorithm,
    const_dnnl_memory_desc_t diff_src, const_dnnl_memory_desc_t diff_dst, const_dnnl_memory_desc_t src,
    dnnl_dim_t local_size, float alpha, float beta, float k, const_dnnl_primitive_desc_t forward_hint,
    const_dnnl_primitive_attr_t attr);

// Either `factors` or `dst` may be null.
DNNL_API dnnl_status_t dnnl_resampling_forward_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
    dnnl_alg_kind_t algorithm, const float* factors, const_dnnl_memory_desc_t src,
    const_dnnl_memory_desc_t dst, const_dnnl_primitive_attr_t attr);
DNNL_API dnnl_status_t dnnl_resampling_backward_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_alg_kind_t algorithm, const float* factors,
    const_dnnl_memory_desc_t diff_src, const_dnnl_memory_desc_t diff_dst,
    const_dnnl_primitive_desc_t forward_hint, const_dnnl_primitive_attr_t attr);

// ---- Moving data ----

DNNL_API dnnl_status_t dnnl_reorder_primitive_desc_create(
    dnnl_primitive_desc_t* result, const_dnnl_memory_desc_t src, dnnl_engine_t src_engine,
    const_dnnl_memory_desc_t dst, dnnl_engine_t dst_engine, const_dnnl_primitive_attr_t attr);

DNNL_API dnnl_status_t dnnl_concat_primitive_desc_create(dnnl_primitive_desc_t* result, dnnl_engine_t engine,
                                                         const_dnnl_memory_desc_t dst, int count, int axis,
                                                         const const_dnnl_memory_desc_t* sources,
                                                         const_dnnl_primitive_attr_t attr);

DNNL_API dnnl_status_t dnnl_shuffle_forward_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
    const_dnnl_memory_desc_t src, const_dnnl_memory_desc_t dst, int axis, dnnl_dim_t group_size,
    const_dnnl_primitive_attr_t attr);
DNNL_API dnnl_status_t dnnl_shuffle_backward_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, const_dnnl_memory_desc_t diff_src,
    const_dnnl_memory_desc_t diff_dst, int axis, dnnl_dim_t group_size,
    const_dnnl_primitive_desc_t forward_hint, const_dnnl_primitive_attr_t attr);

#ifdef __cplusplus
}
#endif
