/* Scaled dot-product attention as one primitive. `plugdnn/problem.h` defines it, and names its arguments. */
#ifndef PLUGDNN_ATTENTION_H
#define PLUGDNN_ATTENTION_H

#include <oneapi/dnnl/dnnl.h>
#include <plugdnn/problem.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What the forward and the backward pass share. Start from zeros, and set `struct_size`. */
typedef struct plugdnn_attention_desc {
    size_t struct_size;
    const_dnnl_memory_desc_t queries, keys, values, dst;
    /* Each may be null or a zero descriptor. The scale may be a host scalar. */
    const_dnnl_memory_desc_t mask, scale, lengths, statistics;
    unsigned flags;    /* plugdnn_attention_... */
    float soft_cap;    /* Zero for none. */
    dnnl_dim_t window; /* Zero for none. */
} plugdnn_attention_desc;

/* `attr` may give scales and zero points for PLUGDNN_ARG_KEYS and PLUGDNN_ARG_VALUES. */
DNNL_API dnnl_status_t plugdnn_attention_forward_primitive_desc_create(
    dnnl_primitive_desc_t* primitive_desc, dnnl_engine_t engine, dnnl_prop_kind_t prop_kind,
    const plugdnn_attention_desc* attention, const_dnnl_primitive_attr_t attr);

/* It reads the forward pass's `dst` and `statistics`, which any implementation may have written. */
DNNL_API dnnl_status_t plugdnn_attention_backward_primitive_desc_create(
    dnnl_primitive_desc_t* primitive_desc, dnnl_engine_t engine, const plugdnn_attention_desc* attention,
    const_dnnl_memory_desc_t diff_queries, const_dnnl_memory_desc_t diff_keys,
    const_dnnl_memory_desc_t diff_values, const_dnnl_memory_desc_t diff_dst,
    const_dnnl_primitive_attr_t attr);

#ifdef __cplusplus
}
#endif

#endif
