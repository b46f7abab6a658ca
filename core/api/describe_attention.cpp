// Descriptors of attention.
#include <plugdnn/attention.h>

#include "api/describe.hpp"
#include "base/sized.hpp"

using namespace plugdnn;
using namespace plugdnn::core;

namespace {

Request attention_request(dnnl_engine_t engine, dnnl_prop_kind_t propagation,
                          const plugdnn_attention_desc* theirs, const_dnnl_primitive_attr_t attr) {
    const plugdnn_attention_desc attention = copy_sized(theirs, "the attention's description");
    require(theirs->struct_size > 0, "the attention's description has no struct_size");
    return request_for(
        engine, {plugdnn_attention,
                 propagation,
                 dnnl_alg_kind_undef,
                 {{PLUGDNN_ARG_QUERIES, attention.queries},
                  {PLUGDNN_ARG_KEYS, attention.keys},
                  {PLUGDNN_ARG_VALUES, attention.values},
                  {PLUGDNN_ARG_LENGTHS, attention.lengths},
                  {DNNL_ARG_DST, attention.dst},
                  {PLUGDNN_ARG_STATISTICS, attention.statistics},
                  {PLUGDNN_ARG_MASK, attention.mask},
                  {DNNL_ARG_SCALE, attention.scale}},
                 {.local_size = attention.window, .alpha = attention.soft_cap, .flags = attention.flags},
                 attr});
}

} // namespace

dnnl_status_t plugdnn_attention_forward_primitive_desc_create(dnnl_primitive_desc_t* result,
                                                              dnnl_engine_t engine,
                                                              dnnl_prop_kind_t prop_kind,
                                                              const plugdnn_attention_desc* attention,
                                                              const_dnnl_primitive_attr_t attr) {
    return answer(result, [&] {
        return describe(attention_request(engine, forward_pass(prop_kind), attention, attr));
    });
}

dnnl_status_t plugdnn_attention_backward_primitive_desc_create(
    dnnl_primitive_desc_t* result, dnnl_engine_t engine, const plugdnn_attention_desc* attention,
    Md diff_queries, Md diff_keys, Md diff_values, Md diff_dst, const_dnnl_primitive_attr_t attr) {
    return answer(result, [&] {
        Request request = attention_request(engine, dnnl_backward, attention, attr);
        request.problem.set(PLUGDNN_ARG_DIFF_QUERIES, diff_queries);
        request.problem.set(PLUGDNN_ARG_DIFF_KEYS, diff_keys);
        request.problem.set(PLUGDNN_ARG_DIFF_VALUES, diff_values);
        request.problem.set(DNNL_ARG_DIFF_DST, diff_dst);
        return describe(std::move(request));
    });
}
