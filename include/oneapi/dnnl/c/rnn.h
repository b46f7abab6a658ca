// Primitive descriptors of recurrent networks, one pair of calls per cell.
//
// States (`_iter`), the bias, and an LSTM's peephole and projection weights may be null. A backward pass
// takes the forward tensors, then the gradient of each in the same order.
#pragma once

#include "oneapi/dnnl/dnnl_types.h"

#ifdef __cplusplus
extern "C" {
#endif

DNNL_API dnnl_status_t dnnl_vanilla_rnn_forward_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
    dnnl_alg_kind_t activation, dnnl_rnn_direction_t direction, const_dnnl_memory_desc_t src_layer,
    const_dnnl_memory_desc_t src_iter, const_dnnl_memory_desc_t weights_layer,
    const_dnnl_memory_desc_t weights_iter, const_dnnl_memory_desc_t bias, const_dnnl_memory_desc_t dst_layer,
    const_dnnl_memory_desc_t dst_iter, unsigned flags, float alpha, float beta,
    const_dnnl_primitive_attr_t attr);
DNNL_API dnnl_status_t dnnl_vanilla_rnn_backward_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
    dnnl_alg_kind_t activation, dnnl_rnn_direction_t direction, const_dnnl_memory_desc_t src_layer,
    const_dnnl_memory_desc_t src_iter, const_dnnl_memory_desc_t weights_layer,
    const_dnnl_memory_desc_t weights_iter, const_dnnl_memory_desc_t bias, const_dnnl_memory_desc_t dst_layer,
    const_dnnl_memory_desc_t dst_iter, const_dnnl_memory_desc_t diff_src_layer,
    const_dnnl_memory_desc_t diff_src_iter, const_dnnl_memory_desc_t diff_weights_layer,
    const_dnnl_memory_desc_t diff_weights_iter, const_dnnl_memory_desc_t diff_bias,
    const_dnnl_memory_desc_t diff_dst_layer, const_dnnl_memory_desc_t diff_dst_iter, unsigned flags,
    float alpha, float beta, const_dnnl_primitive_desc_t forward_hint, const_dnnl_primitive_attr_t attr);

DNNL_API dnnl_status_t dnnl_lstm_forward_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
    dnnl_rnn_direction_t direction, const_dnnl_memory_desc_t src_layer, const_dnnl_memory_desc_t src_iter,
    const_dnnl_memory_desc_t src_iter_c, const_dnnl_memory_desc_t weights_layer,
    const_dnnl_memory_desc_t weights_iter, const_dnnl_memory_desc_t weights_peephole,
    const_dnnl_memory_desc_t weights_projection, const_dnnl_memory_desc_t bias,
    const_dnnl_memory_desc_t dst_layer, const_dnnl_memory_desc_t dst_iter,
    const_dnnl_memory_desc_t dst_iter_c, unsigned flags, const_dnnl_primitive_attr_t attr);
DNNL_API dnnl_status_t dnnl_lstm_backward_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
    dnnl_rnn_direction_t direction, const_dnnl_memory_desc_t src_layer, const_dnnl_memory_desc_t src_iter,
    const_dnnl_memory_desc_t src_iter_c, const_dnnl_memory_desc_t weights_layer,
    const_dnnl_memory_desc_t weights_iter, const_dnnl_memory_desc_t weights_peephole,
    const_dnnl_memory_desc_t weights_projection, const_dnnl_memory_desc_t bias,
    const_dnnl_memory_desc_t dst_layer, const_dnnl_memory_desc_t dst_iter,
    const_dnnl_memory_desc_t dst_iter_c, const_dnnl_memory_desc_t diff_src_layer,
    const_dnnl_memory_desc_t diff_src_iter, const_dnnl_memory_desc_t diff_src_iter_c,
    const_dnnl_memory_desc_t diff_weights_layer, const_dnnl_memory_desc_t diff_weights_iter,
    const_dnnl_memory_desc_t diff_weights_peephole, const_dnnl_memory_desc_t diff_weights_projection,
    const_dnnl_memory_desc_t diff_bias, const_dnnl_memory_desc_t diff_dst_layer,
    const_dnnl_memory_desc_t diff_dst_iter, const_dnnl_memory_desc_t diff_dst_iter_c, unsigned flags,
    const_dnnl_primitive_desc_t forward_hint, const_dnnl_primitive_attr_t attr);

// Each GRU has a linear-before-reset (lbr) twin with the same parameters.
typedef dnnl_status_t dnnl_gru_forward_call(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
    dnnl_rnn_direction_t direction, const_dnnl_memory_desc_t src_layer, const_dnnl_memory_desc_t src_iter,
    const_dnnl_memory_desc_t weights_layer, const_dnnl_memory_desc_t weights_iter,
    const_dnnl_memory_desc_t bias, const_dnnl_memory_desc_t dst_layer, const_dnnl_memory_desc_t dst_iter,
    unsigned flags, const_dnnl_primitive_attr_t attr);
typedef dnnl_status_t dnnl_gru_backward_call(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
    dnnl_rnn_direction_t direction, const_dnnl_memory_desc_t src_layer, const_dnnl_memory_desc_t src_iter,
    const_dnnl_memory_desc_t weights_layer, const_dnnl_memory_desc_t weights_iter,
    const_dnnl_memory_desc_t bias, const_dnnl_memory_desc_t dst_layer, const_dnnl_memory_desc_t dst_iter,
    const_dnnl_memory_desc_t diff_src_layer, const_dnnl_memory_desc_t diff_src_iter,
    const_dnnl_memory_desc_t diff_weights_layer, const_dnnl_memory_desc_t diff_weights_iter,
    const_dnnl_memory_desc_t diff_bias, const_dnnl_memory_desc_t diff_dst_layer,
    const_dnnl_memory_desc_t diff_dst_iter, unsigned flags, const_dnnl_primitive_desc_t forward_hint,
    const_dnnl_primitive_attr_t attr);
typedef dnnl_status_t dnnl_augru_forward_call(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
    dnnl_rnn_direction_t direction, const_dnnl_memory_desc_t src_layer, const_dnnl_memory_desc_t src_iter,
    const_dnnl_memory_desc_t attention, const_dnnl_memory_desc_t weights_layer,
    const_dnnl_memory_desc_t weights_iter, const_dnnl_memory_desc_t bias, const_dnnl_memory_desc_t dst_layer,
    const_dnnl_memory_desc_t dst_iter, unsigned flags, const_dnnl_primitive_attr_t attr);
typedef dnnl_status_t dnnl_augru_backward_call(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
    dnnl_rnn_direction_t direction, const_dnnl_memory_desc_t src_layer, const_dnnl_memory_desc_t src_iter,
    const_dnnl_memory_desc_t attention, const_dnnl_memory_desc_t weights_layer,
    const_dnnl_memory_desc_t weights_iter, const_dnnl_memory_desc_t bias, const_dnnl_memory_desc_t dst_layer,
    const_dnnl_memory_desc_t dst_iter, const_dnnl_memory_desc_t diff_src_layer,
    const_dnnl_memory_desc_t diff_src_iter, const_dnnl_memory_desc_t diff_attention,
    const_dnnl_memory_desc_t diff_weights_layer, const_dnnl_memory_desc_t diff_weights_iter,
    const_dnnl_memory_desc_t diff_bias, const_dnnl_memory_desc_t diff_dst_layer,
    const_dnnl_memory_desc_t diff_dst_iter, unsigned flags, const_dnnl_primitive_desc_t forward_hint,
    const_dnnl_primitive_attr_t attr);

DNNL_API dnnl_gru_forward_call dnnl_gru_forward_primitive_desc_create;
DNNL_API dnnl_gru_backward_call dnnl_gru_backward_primitive_desc_create;
DNNL_API dnnl_gru_forward_call dnnl_lbr_gru_forward_primitive_desc_create;
DNNL_API dnnl_gru_backward_call dnnl_lbr_gru_backward_primitive_desc_create;
DNNL_API dnnl_augru_forward_call dnnl_augru_forward_primitive_desc_create;
DNNL_API dnnl_augru_backward_call dnnl_augru_backward_primitive_desc_create;
DNNL_API dnnl_augru_forward_call dnnl_lbr_augru_forward_primitive_desc_create;
DNNL_API dnnl_augru_backward_call dnnl_lbr_augru_backward_primitive_desc_create;

#ifdef __cplusplus
}
#endif
