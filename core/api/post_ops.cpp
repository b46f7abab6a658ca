// Chains of post-ops.
#include <oneapi/dnnl/dnnl.h>

#include "api/handles.hpp"
#include "descriptors/attributes.hpp"

using namespace plugdnn;
using namespace plugdnn::core;

namespace {

dnnl_status_t append(dnnl_post_ops_t chain, const PostOpEntry& entry) {
    return guarded([&] { non_null(chain, "the post-ops").append(entry); });
}

dnnl_status_t inspect(const_dnnl_post_ops_t chain, int index, dnnl_primitive_kind_t kind, const auto& read) {
    return guarded([&] {
        require(chain != nullptr, "the post-ops are null");
        require(dnnl_post_ops_get_kind(chain, index) == kind, "there is no post-op of that kind at index ",
                index);
        read(chain->entries[index]);
    });
}

} // namespace

dnnl_status_t dnnl_post_ops_create(dnnl_post_ops_t* result) {
    return answer(result, [] { return new dnnl_post_ops; });
}

dnnl_status_t dnnl_post_ops_clone(dnnl_post_ops_t* result, const_dnnl_post_ops_t chain) {
    return answer(result, [&] { return new dnnl_post_ops(non_null(chain, "the post-ops")); });
}

dnnl_status_t dnnl_post_ops_destroy(dnnl_post_ops_t chain) {
    delete chain;
    return dnnl_success;
}

int dnnl_post_ops_len(const_dnnl_post_ops_t chain) { return chain ? int(chain->entries.size()) : 0; }

dnnl_primitive_kind_t dnnl_post_ops_get_kind(const_dnnl_post_ops_t chain, int index) {
    return index >= 0 && index < dnnl_post_ops_len(chain) ? chain->entries[index].step.kind
                                                          : dnnl_undefined_primitive;
}

dnnl_status_t dnnl_post_ops_append_sum(dnnl_post_ops_t chain, float scale, int32_t zero_point,
                                       dnnl_data_type_t type) {
    return append(chain, {{.kind = dnnl_sum, .scale = scale, .zero_point = zero_point, .type = type}});
}

dnnl_status_t dnnl_post_ops_get_params_sum(const_dnnl_post_ops_t chain, int index, float* scale,
                                           int32_t* zero_point, dnnl_data_type_t* type) {
    return inspect(chain, index, dnnl_sum, [&](const PostOpEntry& entry) {
        store_if_asked(scale, entry.step.scale);
        store_if_asked(zero_point, entry.step.zero_point);
        store_if_asked(type, entry.step.type);
    });
}

dnnl_status_t dnnl_post_ops_append_eltwise(dnnl_post_ops_t chain, dnnl_alg_kind_t algorithm, float alpha,
                                           float beta) {
    return append(chain, {{.kind = dnnl_eltwise, .algorithm = algorithm, .alpha = alpha, .beta = beta}});
}

dnnl_status_t dnnl_post_ops_get_params_eltwise(const_dnnl_post_ops_t chain, int index,
                                               dnnl_alg_kind_t* algorithm, float* alpha, float* beta) {
    return inspect(chain, index, dnnl_eltwise, [&](const PostOpEntry& entry) {
        store_if_asked(algorithm, entry.step.algorithm);
        store_if_asked(alpha, entry.step.alpha);
        store_if_asked(beta, entry.step.beta);
    });
}

dnnl_status_t dnnl_post_ops_append_dw(dnnl_post_ops_t chain, dnnl_data_type_t weights_type,
                                      dnnl_data_type_t bias_type, dnnl_data_type_t dst_type,
                                      dnnl_dim_t kernel, dnnl_dim_t stride, dnnl_dim_t padding) {
    // What does not fit becomes a value that `append` refuses.
    const auto narrow = [](Dim value) { return value == int32_t(value) ? int32_t(value) : -1; };
    return append(chain, {.step = {.kind = dnnl_convolution,
                                   .kernel = narrow(kernel),
                                   .stride = narrow(stride),
                                   .padding = narrow(padding)},
                          .depthwise_weights = weights_type,
                          .depthwise_bias = bias_type,
                          .depthwise_result = dst_type});
}

dnnl_status_t dnnl_post_ops_get_params_dw(const_dnnl_post_ops_t chain, int index,
                                          dnnl_data_type_t* weights_type, dnnl_data_type_t* bias_type,
                                          dnnl_data_type_t* dst_type, dnnl_dim_t* kernel, dnnl_dim_t* stride,
                                          dnnl_dim_t* padding) {
    return inspect(chain, index, dnnl_convolution, [&](const PostOpEntry& entry) {
        store_if_asked(weights_type, entry.depthwise_weights);
        store_if_asked(bias_type, entry.depthwise_bias);
        store_if_asked(dst_type, entry.depthwise_result);
        store_if_asked(kernel, entry.step.kernel);
        store_if_asked(stride, entry.step.stride);
        store_if_asked(padding, entry.step.padding);
    });
}

dnnl_status_t dnnl_post_ops_append_binary(dnnl_post_ops_t chain, dnnl_alg_kind_t algorithm,
                                          const_dnnl_memory_desc_t operand) {
    return dnnl_post_ops_append_binary_v2(chain, algorithm, operand, nullptr);
}

dnnl_status_t dnnl_post_ops_append_binary_v2(dnnl_post_ops_t chain, dnnl_alg_kind_t algorithm,
                                             const_dnnl_memory_desc_t operand,
                                             const_dnnl_memory_desc_t condition) {
    return append(chain, {{.kind = dnnl_binary, .algorithm = algorithm}, operand, condition});
}

dnnl_status_t dnnl_post_ops_get_params_binary(const_dnnl_post_ops_t chain, int index,
                                              dnnl_alg_kind_t* algorithm, const_dnnl_memory_desc_t* operand) {
    return dnnl_post_ops_get_params_binary_v2(chain, index, algorithm, operand, nullptr);
}

dnnl_status_t dnnl_post_ops_get_params_binary_v2(const_dnnl_post_ops_t chain, int index,
                                                 dnnl_alg_kind_t* algorithm,
                                                 const_dnnl_memory_desc_t* operand,
                                                 const_dnnl_memory_desc_t* condition) {
    return inspect(chain, index, dnnl_binary, [&](const PostOpEntry& entry) {
        store_if_asked(algorithm, entry.step.algorithm);
        store_if_asked(operand, entry.operand.get());
        store_if_asked(condition, (entry.condition ? entry.condition : zero_desc()).get());
    });
}

dnnl_status_t dnnl_post_ops_append_prelu(dnnl_post_ops_t chain, int mask) {
    return append(chain, {.step = {.kind = dnnl_prelu}, .prelu_mask = mask});
}

dnnl_status_t dnnl_post_ops_get_params_prelu(const_dnnl_post_ops_t chain, int index, int* mask) {
    return inspect(chain, index, dnnl_prelu,
                   [&](const PostOpEntry& entry) { store_if_asked(mask, entry.prelu_mask); });
}
