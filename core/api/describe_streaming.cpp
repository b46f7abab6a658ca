// Descriptors of the primitives that pass over their data once.
#include "api/describe.hpp"

using namespace plugdnn;
using namespace plugdnn::core;

namespace {

void add_sources(Problem& problem, int count, const Md* sources) {
    constexpr int most_sources = DNNL_ARG_MULTIPLE_DST - DNNL_ARG_MULTIPLE_SRC;
    require(count > 0 && sources, "there are no sources");
    require_support(count <= most_sources, "a primitive takes at most ", most_sources, " sources");
    for (int source = 0; source < count; ++source) {
        require(sources[source] && sources[source]->tensor.rank > 0, "source ", source, " is missing");
        problem.set(DNNL_ARG_MULTIPLE_SRC + source, sources[source]);
    }
}

Parameters resampling(Md data, const float* factors) {
    Parameters parameters{};
    if (factors) std::copy_n(factors, spatial_rank(data), parameters.factors);
    return parameters;
}

} // namespace

dnnl_status_t dnnl_reorder_primitive_desc_create(dnnl_primitive_desc_t* result, Md src,
                                                 dnnl_engine_t src_engine, Md dst, dnnl_engine_t dst_engine,
                                                 const_dnnl_primitive_attr_t attr) {
    return answer(result, [&] {
        Request request = reorder_request(src, non_null(src_engine, "the source engine"), dst,
                                          non_null(dst_engine, "the destination engine"));
        if (attr) request.problem.attributes = *attr;
        return describe(std::move(request));
    });
}

dnnl_status_t dnnl_concat_primitive_desc_create(dnnl_primitive_desc_t* result, dnnl_engine_t engine, Md dst,
                                                int count, int axis, const Md* sources,
                                                const_dnnl_primitive_attr_t attr) {
    return answer(result, [&] {
        Request request = request_for(engine, {dnnl_concat,
                                               dnnl_prop_kind_undef,
                                               dnnl_alg_kind_undef,
                                               {{DNNL_ARG_DST, dst}},
                                               {.axis = axis},
                                               attr});
        add_sources(request.problem, count, sources);
        return describe(std::move(request));
    });
}

dnnl_status_t dnnl_sum_primitive_desc_create(dnnl_primitive_desc_t* result, dnnl_engine_t engine, Md dst,
                                             int count, const float* scales, const Md* sources,
                                             const_dnnl_primitive_attr_t attr) {
    return answer(result, [&] {
        Request request = request_for(
            engine, {dnnl_sum, dnnl_prop_kind_undef, dnnl_alg_kind_undef, {{DNNL_ARG_DST, dst}}, {}, attr});
        add_sources(request.problem, count, sources);
        require(scales != nullptr, "the scales are null");
        request.problem.sum_scales.assign(scales, scales + count);
        return describe(std::move(request));
    });
}

dnnl_status_t dnnl_shuffle_forward_primitive_desc_create(dnnl_primitive_desc_t* result, dnnl_engine_t engine,
                                                         dnnl_prop_kind_t propagation, Md src, Md dst,
                                                         int axis, dnnl_dim_t group_size,
                                                         const_dnnl_primitive_attr_t attr) {
    PLUGDNN_DESCRIBE(dnnl_shuffle, forward_pass(propagation), dnnl_alg_kind_undef,
                     {{DNNL_ARG_SRC, src}, {DNNL_ARG_DST, dst}}, {.group_size = group_size, .axis = axis},
                     attr);
}

dnnl_status_t dnnl_shuffle_backward_primitive_desc_create(dnnl_primitive_desc_t* result, dnnl_engine_t engine,
                                                          Md diff_src, Md diff_dst, int axis,
                                                          dnnl_dim_t group_size,
                                                          const_dnnl_primitive_desc_t hint,
                                                          const_dnnl_primitive_attr_t attr) {
    PLUGDNN_DESCRIBE(dnnl_shuffle, dnnl_backward_data, dnnl_alg_kind_undef,
                     {{DNNL_ARG_DIFF_SRC, diff_src}, {DNNL_ARG_DIFF_DST, diff_dst}},
                     {.group_size = group_size, .axis = axis}, attr, hint);
}

dnnl_status_t dnnl_eltwise_forward_primitive_desc_create(dnnl_primitive_desc_t* result, dnnl_engine_t engine,
                                                         dnnl_prop_kind_t propagation,
                                                         dnnl_alg_kind_t algorithm, Md src, Md dst,
                                                         float alpha, float beta,
                                                         const_dnnl_primitive_attr_t attr) {
    PLUGDNN_DESCRIBE(dnnl_eltwise, forward_pass(propagation), algorithm,
                     {{DNNL_ARG_SRC, src}, {DNNL_ARG_DST, dst}}, {.alpha = alpha, .beta = beta}, attr);
}

dnnl_status_t dnnl_eltwise_backward_primitive_desc_create(dnnl_primitive_desc_t* result, dnnl_engine_t engine,
                                                          dnnl_alg_kind_t algorithm, Md diff_src, Md diff_dst,
                                                          Md data, float alpha, float beta,
                                                          const_dnnl_primitive_desc_t hint,
                                                          const_dnnl_primitive_attr_t attr) {
    const int data_id = differentiates_from_result(algorithm) ? DNNL_ARG_DST : DNNL_ARG_SRC;
    PLUGDNN_DESCRIBE(dnnl_eltwise, dnnl_backward_data, algorithm,
                     {{data_id, data}, {DNNL_ARG_DIFF_SRC, diff_src}, {DNNL_ARG_DIFF_DST, diff_dst}},
                     {.alpha = alpha, .beta = beta}, attr, hint);
}

dnnl_status_t dnnl_binary_primitive_desc_create(dnnl_primitive_desc_t* result, dnnl_engine_t engine,
                                                dnnl_alg_kind_t algorithm, Md src_0, Md src_1, Md dst,
                                                const_dnnl_primitive_attr_t attr) {
    return dnnl_binary_primitive_desc_create_v2(result, engine, algorithm, src_0, src_1, nullptr, dst, attr);
}

dnnl_status_t dnnl_binary_primitive_desc_create_v2(dnnl_primitive_desc_t* result, dnnl_engine_t engine,
                                                   dnnl_alg_kind_t algorithm, Md src_0, Md src_1, Md src_2,
                                                   Md dst, const_dnnl_primitive_attr_t attr) {
    PLUGDNN_DESCRIBE(
        dnnl_binary, dnnl_prop_kind_undef, algorithm,
        {{DNNL_ARG_SRC_0, src_0}, {DNNL_ARG_SRC_1, src_1}, {DNNL_ARG_SRC_2, src_2}, {DNNL_ARG_DST, dst}}, {},
        attr);
}

dnnl_status_t dnnl_prelu_forward_primitive_desc_create(dnnl_primitive_desc_t* result, dnnl_engine_t engine,
                                                       dnnl_prop_kind_t propagation, Md src, Md weights,
                                                       Md dst, const_dnnl_primitive_attr_t attr) {
    PLUGDNN_DESCRIBE(dnnl_prelu, forward_pass(propagation), dnnl_alg_kind_undef,
                     {{DNNL_ARG_SRC, src}, {DNNL_ARG_DST, dst}, {DNNL_ARG_WEIGHTS, weights}}, {}, attr);
}

dnnl_status_t dnnl_prelu_backward_primitive_desc_create(dnnl_primitive_desc_t* result, dnnl_engine_t engine,
                                                        Md src, Md weights, Md diff_src, Md diff_weights,
                                                        Md diff_dst, const_dnnl_primitive_desc_t hint,
                                                        const_dnnl_primitive_attr_t attr) {
    PLUGDNN_DESCRIBE(dnnl_prelu, dnnl_backward, dnnl_alg_kind_undef,
                     {{DNNL_ARG_SRC, src},
                      {DNNL_ARG_WEIGHTS, weights},
                      {DNNL_ARG_DIFF_SRC, diff_src},
                      {DNNL_ARG_DIFF_DST, diff_dst},
                      {DNNL_ARG_DIFF_WEIGHTS, diff_weights}},
                     {}, attr, hint);
}

dnnl_status_t dnnl_softmax_forward_primitive_desc_create(dnnl_primitive_desc_t* result, dnnl_engine_t engine,
                                                         dnnl_prop_kind_t propagation,
                                                         dnnl_alg_kind_t algorithm, Md src, Md dst, int axis,
                                                         const_dnnl_primitive_attr_t attr) {
    PLUGDNN_DESCRIBE(dnnl_softmax, forward_pass(propagation), algorithm,
                     {{DNNL_ARG_SRC, src}, {DNNL_ARG_DST, dst}}, {.axis = axis}, attr);
}

dnnl_status_t dnnl_softmax_backward_primitive_desc_create(dnnl_primitive_desc_t* result, dnnl_engine_t engine,
                                                          dnnl_alg_kind_t algorithm, Md diff_src, Md diff_dst,
                                                          Md dst, int axis, const_dnnl_primitive_desc_t hint,
                                                          const_dnnl_primitive_attr_t attr) {
    PLUGDNN_DESCRIBE(dnnl_softmax, dnnl_backward_data, algorithm,
                     {{DNNL_ARG_DST, dst}, {DNNL_ARG_DIFF_SRC, diff_src}, {DNNL_ARG_DIFF_DST, diff_dst}},
                     {.axis = axis}, attr, hint);
}

dnnl_status_t dnnl_reduction_primitive_desc_create(dnnl_primitive_desc_t* result, dnnl_engine_t engine,
                                                   dnnl_alg_kind_t algorithm, Md src, Md dst, float p,
                                                   float epsilon, const_dnnl_primitive_attr_t attr) {
    PLUGDNN_DESCRIBE(dnnl_reduction, dnnl_prop_kind_undef, algorithm,
                     {{DNNL_ARG_SRC, src}, {DNNL_ARG_DST, dst}}, {.epsilon = epsilon, .p = p}, attr);
}

dnnl_status_t dnnl_resampling_forward_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, dnnl_prop_kind_t propagation,
    dnnl_alg_kind_t algorithm, const float* factors, Md src, Md dst, const_dnnl_primitive_attr_t attr) {
    PLUGDNN_DESCRIBE(dnnl_resampling, forward_pass(propagation), algorithm,
                     {{DNNL_ARG_SRC, src}, {DNNL_ARG_DST, dst}}, resampling(src, factors), attr);
}

dnnl_status_t dnnl_resampling_backward_primitive_desc_create(dnnl_primitive_desc_t* result,
                                                             dnnl_engine_t engine, dnnl_alg_kind_t algorithm,
                                                             const float* factors, Md diff_src, Md diff_dst,
                                                             const_dnnl_primitive_desc_t hint,
                                                             const_dnnl_primitive_attr_t attr) {
    PLUGDNN_DESCRIBE(dnnl_resampling, dnnl_backward_data, algorithm,
                     {{DNNL_ARG_DIFF_SRC, diff_src}, {DNNL_ARG_DIFF_DST, diff_dst}},
                     resampling(diff_src, factors), attr, hint);
}

dnnl_status_t dnnl_lrn_forward_primitive_desc_create(dnnl_primitive_desc_t* result, dnnl_engine_t engine,
                                                     dnnl_prop_kind_t propagation, dnnl_alg_kind_t algorithm,
                                                     Md src, Md dst, dnnl_dim_t local_size, float alpha,
                                                     float beta, float k, const_dnnl_primitive_attr_t attr) {
    PLUGDNN_DESCRIBE(dnnl_lrn, forward_pass(propagation), algorithm,
                     {{DNNL_ARG_SRC, src}, {DNNL_ARG_DST, dst}},
                     {.local_size = local_size, .alpha = alpha, .beta = beta, .k = k}, attr);
}

dnnl_status_t dnnl_lrn_backward_primitive_desc_create(dnnl_primitive_desc_t* result, dnnl_engine_t engine,
                                                      dnnl_alg_kind_t algorithm, Md diff_src, Md diff_dst,
                                                      Md src, dnnl_dim_t local_size, float alpha, float beta,
                                                      float k, const_dnnl_primitive_desc_t hint,
                                                      const_dnnl_primitive_attr_t attr) {
    PLUGDNN_DESCRIBE(dnnl_lrn, dnnl_backward_data, algorithm,
                     {{DNNL_ARG_SRC, src}, {DNNL_ARG_DIFF_SRC, diff_src}, {DNNL_ARG_DIFF_DST, diff_dst}},
                     {.local_size = local_size, .alpha = alpha, .beta = beta, .k = k}, attr, hint);
}
