// Descriptors of the matrix products and the sliding windows.
#include "api/describe.hpp"

using namespace plugdnn;
using namespace plugdnn::core;

namespace {

Parameters window(Md data, const Dim* strides, const Dim* dilations, const Dim* before, const Dim* after) {
    const int axes = spatial_rank(data);
    Parameters parameters{};
    std::copy_n(&non_null(strides, "the strides"), axes, parameters.strides);
    std::copy_n(&non_null(before, "the padding"), axes, parameters.padding_left);
    std::copy_n(after ? after : before, axes, parameters.padding_right);
    if (dilations) std::copy_n(dilations, axes, parameters.dilations);
    return parameters;
}

Parameters pooling_window(Md data, const Dim* strides, const Dim* kernel, const Dim* dilations,
                          const Dim* before, const Dim* after) {
    Parameters parameters = window(data, strides, dilations, before, after);
    std::copy_n(&non_null(kernel, "the kernel"), spatial_rank(data), parameters.kernel);
    return parameters;
}

} // namespace

dnnl_status_t dnnl_convolution_forward_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
    dnnl_alg_kind_t algorithm, Md src, Md weights, Md bias, Md dst, const dnnl_dims_t strides,
    const dnnl_dims_t dilations, const dnnl_dims_t before, const dnnl_dims_t after,
    const_dnnl_primitive_attr_t attr) {
    PLUGDNN_DESCRIBE(
        dnnl_convolution, forward_pass(propagation), algorithm,
        {{DNNL_ARG_SRC, src}, {DNNL_ARG_DST, dst}, {DNNL_ARG_WEIGHTS, weights}, {DNNL_ARG_BIAS, bias}},
        window(src, strides, dilations, before, after), attr);
}

dnnl_status_t dnnl_convolution_backward_data_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_alg_kind_t algorithm, Md diff_src, Md weights,
    Md diff_dst, const dnnl_dims_t strides, const dnnl_dims_t dilations, const dnnl_dims_t before,
    const dnnl_dims_t after, const_dnnl_primitive_desc_t hint, const_dnnl_primitive_attr_t attr) {
    PLUGDNN_DESCRIBE(
        dnnl_convolution, dnnl_backward_data, algorithm,
        {{DNNL_ARG_WEIGHTS, weights}, {DNNL_ARG_DIFF_SRC, diff_src}, {DNNL_ARG_DIFF_DST, diff_dst}},
        window(diff_src, strides, dilations, before, after), attr, hint);
}

dnnl_status_t dnnl_convolution_backward_weights_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_alg_kind_t algorithm, Md src, Md diff_weights,
    Md diff_bias, Md diff_dst, const dnnl_dims_t strides, const dnnl_dims_t dilations,
    const dnnl_dims_t before, const dnnl_dims_t after, const_dnnl_primitive_desc_t hint,
    const_dnnl_primitive_attr_t attr) {
    PLUGDNN_DESCRIBE(dnnl_convolution, dnnl_backward_weights, algorithm,
                     {{DNNL_ARG_SRC, src},
                      {DNNL_ARG_DIFF_DST, diff_dst},
                      {DNNL_ARG_DIFF_WEIGHTS, diff_weights},
                      {DNNL_ARG_DIFF_BIAS, diff_bias}},
                     window(src, strides, dilations, before, after), attr, hint);
}

dnnl_status_t dnnl_deconvolution_forward_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
    dnnl_alg_kind_t algorithm, Md src, Md weights, Md bias, Md dst, const dnnl_dims_t strides,
    const dnnl_dims_t dilations, const dnnl_dims_t before, const dnnl_dims_t after,
    const_dnnl_primitive_attr_t attr) {
    PLUGDNN_DESCRIBE(
        dnnl_deconvolution, forward_pass(propagation), algorithm,
        {{DNNL_ARG_SRC, src}, {DNNL_ARG_DST, dst}, {DNNL_ARG_WEIGHTS, weights}, {DNNL_ARG_BIAS, bias}},
        window(src, strides, dilations, before, after), attr);
}

dnnl_status_t dnnl_deconvolution_backward_data_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_alg_kind_t algorithm, Md diff_src, Md weights,
    Md diff_dst, const dnnl_dims_t strides, const dnnl_dims_t dilations, const dnnl_dims_t before,
    const dnnl_dims_t after, const_dnnl_primitive_desc_t hint, const_dnnl_primitive_attr_t attr) {
    PLUGDNN_DESCRIBE(
        dnnl_deconvolution, dnnl_backward_data, algorithm,
        {{DNNL_ARG_WEIGHTS, weights}, {DNNL_ARG_DIFF_SRC, diff_src}, {DNNL_ARG_DIFF_DST, diff_dst}},
        window(diff_src, strides, dilations, before, after), attr, hint);
}

dnnl_status_t dnnl_deconvolution_backward_weights_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_alg_kind_t algorithm, Md src, Md diff_weights,
    Md diff_bias, Md diff_dst, const dnnl_dims_t strides, const dnnl_dims_t dilations,
    const dnnl_dims_t before, const dnnl_dims_t after, const_dnnl_primitive_desc_t hint,
    const_dnnl_primitive_attr_t attr) {
    PLUGDNN_DESCRIBE(dnnl_deconvolution, dnnl_backward_weights, algorithm,
                     {{DNNL_ARG_SRC, src},
                      {DNNL_ARG_DIFF_DST, diff_dst},
                      {DNNL_ARG_DIFF_WEIGHTS, diff_weights},
                      {DNNL_ARG_DIFF_BIAS, diff_bias}},
                     window(src, strides, dilations, before, after), attr, hint);
}

dnnl_status_t dnnl_inner_product_forward_primitive_desc_create(dnnl_primitive_desc_t* result,
                                                               dnnl_engine_t engine,
                                                               dnnl_prop_kind_t propagation, Md src,
                                                               Md weights, Md bias, Md dst,
                                                               const_dnnl_primitive_attr_t attr) {
    PLUGDNN_DESCRIBE(
        dnnl_inner_product, forward_pass(propagation), dnnl_alg_kind_undef,
        {{DNNL_ARG_SRC, src}, {DNNL_ARG_DST, dst}, {DNNL_ARG_WEIGHTS, weights}, {DNNL_ARG_BIAS, bias}}, {},
        attr);
}

dnnl_status_t dnnl_inner_product_backward_data_primitive_desc_create(dnnl_primitive_desc_t* result,
                                                                     dnnl_engine_t engine, Md diff_src,
                                                                     Md weights, Md diff_dst,
                                                                     const_dnnl_primitive_desc_t hint,
                                                                     const_dnnl_primitive_attr_t attr) {
    PLUGDNN_DESCRIBE(
        dnnl_inner_product, dnnl_backward_data, dnnl_alg_kind_undef,
        {{DNNL_ARG_WEIGHTS, weights}, {DNNL_ARG_DIFF_SRC, diff_src}, {DNNL_ARG_DIFF_DST, diff_dst}}, {}, attr,
        hint);
}

dnnl_status_t dnnl_inner_product_backward_weights_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, Md src, Md diff_weights, Md diff_bias, Md diff_dst,
    const_dnnl_primitive_desc_t hint, const_dnnl_primitive_attr_t attr) {
    PLUGDNN_DESCRIBE(dnnl_inner_product, dnnl_backward_weights, dnnl_alg_kind_undef,
                     {{DNNL_ARG_SRC, src},
                      {DNNL_ARG_DIFF_DST, diff_dst},
                      {DNNL_ARG_DIFF_WEIGHTS, diff_weights},
                      {DNNL_ARG_DIFF_BIAS, diff_bias}},
                     {}, attr, hint);
}

dnnl_status_t dnnl_matmul_primitive_desc_create(dnnl_primitive_desc_t* result, dnnl_engine_t engine, Md src,
                                                Md weights, Md bias, Md dst,
                                                const_dnnl_primitive_attr_t attr) {
    PLUGDNN_DESCRIBE(
        dnnl_matmul, dnnl_prop_kind_undef, dnnl_alg_kind_undef,
        {{DNNL_ARG_SRC, src}, {DNNL_ARG_DST, dst}, {DNNL_ARG_WEIGHTS, weights}, {DNNL_ARG_BIAS, bias}}, {},
        attr);
}

dnnl_status_t dnnl_pooling_forward_primitive_desc_create(dnnl_primitive_desc_t* result, dnnl_engine_t engine,
                                                         dnnl_prop_kind_t propagation,
                                                         dnnl_alg_kind_t algorithm, Md src, Md dst,
                                                         const dnnl_dims_t strides, const dnnl_dims_t kernel,
                                                         const dnnl_dims_t dilations,
                                                         const dnnl_dims_t before, const dnnl_dims_t after,
                                                         const_dnnl_primitive_attr_t attr) {
    PLUGDNN_DESCRIBE(dnnl_pooling, forward_pass(propagation), algorithm,
                     {{DNNL_ARG_SRC, src}, {DNNL_ARG_DST, dst}},
                     pooling_window(src, strides, kernel, dilations, before, after), attr);
}

dnnl_status_t dnnl_pooling_backward_primitive_desc_create(dnnl_primitive_desc_t* result, dnnl_engine_t engine,
                                                          dnnl_alg_kind_t algorithm, Md diff_src, Md diff_dst,
                                                          const dnnl_dims_t strides, const dnnl_dims_t kernel,
                                                          const dnnl_dims_t dilations,
                                                          const dnnl_dims_t before, const dnnl_dims_t after,
                                                          const_dnnl_primitive_desc_t hint,
                                                          const_dnnl_primitive_attr_t attr) {
    PLUGDNN_DESCRIBE(dnnl_pooling, dnnl_backward_data, algorithm,
                     {{DNNL_ARG_DIFF_SRC, diff_src}, {DNNL_ARG_DIFF_DST, diff_dst}},
                     pooling_window(diff_src, strides, kernel, dilations, before, after), attr, hint);
}
