// Descriptors of batch, group and layer normalization.
#include "api/describe.hpp"

using namespace plugdnn;
using namespace plugdnn::core;

namespace {

// A request gives the type of scale and shift through a tensor. Without one they are f32.
Desc tensor_of_type(DataType type) {
    return is_one_of(type, dnnl_f32, dnnl_data_type_undef) ? nullptr
                                                           : desc_with_tag(std::array<Dim, 1>{1}, type, "a");
}

} // namespace

dnnl_status_t dnnl_batch_normalization_forward_primitive_desc_create(dnnl_primitive_desc_t* result,
                                                                     dnnl_engine_t engine,
                                                                     dnnl_prop_kind_t propagation, Md src,
                                                                     Md dst, float epsilon, unsigned flags,
                                                                     const_dnnl_primitive_attr_t attr) {
    PLUGDNN_DESCRIBE(dnnl_batch_normalization, forward_pass(propagation), dnnl_alg_kind_undef,
                     {{DNNL_ARG_SRC, src}, {DNNL_ARG_DST, dst}}, {.epsilon = epsilon, .flags = flags}, attr);
}

dnnl_status_t dnnl_batch_normalization_backward_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation, Md diff_src,
    Md diff_dst, Md src, float epsilon, unsigned flags, const_dnnl_primitive_desc_t hint,
    const_dnnl_primitive_attr_t attr) {
    PLUGDNN_DESCRIBE(dnnl_batch_normalization, backward_pass(propagation), dnnl_alg_kind_undef,
                     {{DNNL_ARG_SRC, src}, {DNNL_ARG_DIFF_SRC, diff_src}, {DNNL_ARG_DIFF_DST, diff_dst}},
                     {.epsilon = epsilon, .flags = flags}, attr, hint);
}

dnnl_status_t dnnl_group_normalization_forward_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation, Md src, Md dst,
    dnnl_dim_t groups, float epsilon, unsigned flags, const_dnnl_primitive_attr_t attr) {
    PLUGDNN_DESCRIBE(dnnl_group_normalization, forward_pass(propagation), dnnl_alg_kind_undef,
                     {{DNNL_ARG_SRC, src}, {DNNL_ARG_DST, dst}},
                     {.group_size = groups, .epsilon = epsilon, .flags = flags}, attr);
}

dnnl_status_t dnnl_group_normalization_backward_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation, Md diff_src,
    Md diff_dst, Md src, dnnl_dim_t groups, float epsilon, unsigned flags, const_dnnl_primitive_desc_t hint,
    const_dnnl_primitive_attr_t attr) {
    PLUGDNN_DESCRIBE(dnnl_group_normalization, backward_pass(propagation), dnnl_alg_kind_undef,
                     {{DNNL_ARG_SRC, src}, {DNNL_ARG_DIFF_SRC, diff_src}, {DNNL_ARG_DIFF_DST, diff_dst}},
                     {.group_size = groups, .epsilon = epsilon, .flags = flags}, attr, hint);
}

dnnl_status_t dnnl_layer_normalization_forward_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation, Md src, Md dst,
    Md statistics, float epsilon, unsigned flags, const_dnnl_primitive_attr_t attr) {
    return dnnl_layer_normalization_forward_primitive_desc_create_v2(
        result, engine, propagation, src, dst, statistics, dnnl_f32, epsilon, flags, attr);
}

dnnl_status_t dnnl_layer_normalization_forward_primitive_desc_create_v2(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation, Md src, Md dst,
    Md statistics, dnnl_data_type_t scale_type, float epsilon, unsigned flags,
    const_dnnl_primitive_attr_t attr) {
    PLUGDNN_DESCRIBE(dnnl_layer_normalization, forward_pass(propagation), dnnl_alg_kind_undef,
                     {{DNNL_ARG_SRC, src},
                      {DNNL_ARG_DST, dst},
                      {DNNL_ARG_VARIANCE, statistics},
                      {DNNL_ARG_SCALE, tensor_of_type(scale_type).get()}},
                     {.epsilon = epsilon, .flags = flags}, attr);
}

dnnl_status_t dnnl_layer_normalization_backward_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation, Md diff_src,
    Md diff_dst, Md src, Md statistics, float epsilon, unsigned flags, const_dnnl_primitive_desc_t hint,
    const_dnnl_primitive_attr_t attr) {
    return dnnl_layer_normalization_backward_primitive_desc_create_v2(result, engine, propagation, diff_src,
                                                                      diff_dst, src, statistics, dnnl_f32,
                                                                      dnnl_f32, epsilon, flags, hint, attr);
}

dnnl_status_t dnnl_layer_normalization_backward_primitive_desc_create_v2(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation, Md diff_src,
    Md diff_dst, Md src, Md statistics, dnnl_data_type_t diff_scale_type, dnnl_data_type_t scale_type,
    float epsilon, unsigned flags, const_dnnl_primitive_desc_t hint, const_dnnl_primitive_attr_t attr) {
    PLUGDNN_DESCRIBE(dnnl_layer_normalization, backward_pass(propagation), dnnl_alg_kind_undef,
                     {{DNNL_ARG_SRC, src},
                      {DNNL_ARG_VARIANCE, statistics},
                      {DNNL_ARG_SCALE, tensor_of_type(scale_type).get()},
                      {DNNL_ARG_DIFF_SRC, diff_src},
                      {DNNL_ARG_DIFF_DST, diff_dst},
                      {DNNL_ARG_DIFF_SCALE, tensor_of_type(diff_scale_type).get()}},
                     {.epsilon = epsilon, .flags = flags}, attr, hint);
}
