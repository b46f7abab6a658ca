// A caller's mistake is a status with a cause, never a crash.
#include <oneapi/dnnl/dnnl_debug.h>
#include <oneapi/dnnl/dnnl_threadpool.h>
#include <oneapi/dnnl/dnnl_ukernel.h>

#include "expectations.hpp"

using namespace dnnl;

namespace {

template <class... Parameter>
dnnl_status_t call_with_zeros(dnnl_status_t (*function)(Parameter...)) {
    return function(Parameter{}...);
}

// With a result pointer and an engine, but no tensors.
template <class... Parameter>
dnnl_status_t describe_nothing(dnnl_status_t (*function)(dnnl_primitive_desc_t*, dnnl_engine_t,
                                                         Parameter...)) {
    dnnl_primitive_desc_t result = nullptr;
    const auto plausible = []<class Value>(Value zero) {
        if constexpr (std::is_same_v<Value, dnnl_prop_kind_t>)
            return dnnl_forward_training;
        else
            return zero;
    };
    return function(&result, cpu().get(), plausible(Parameter{})...);
}

void expect_all_invalid(std::initializer_list<dnnl_status_t> statuses) {
    int position = 0;
    for (const dnnl_status_t status : statuses)
        EXPECT_EQ(status, dnnl_invalid_arguments) << "call " << position++;
}

TEST(BadInput, NullPointersAreInvalid) {
    const auto check = [](auto... functions) { expect_all_invalid({call_with_zeros(functions)...}); };
    check(dnnl_engine_create, dnnl_engine_get_kind, dnnl_stream_create, dnnl_stream_get_engine,
          dnnl_stream_wait, dnnl_verbose_profiling_enabled, dnnl_get_default_fpmath_mode,
          dnnl_get_primitive_cache_capacity, dnnl_memory_desc_create_with_tag,
          dnnl_memory_desc_create_with_strides, dnnl_memory_desc_create_host_scalar,
          dnnl_memory_desc_create_with_blob, dnnl_memory_desc_clone, dnnl_memory_desc_create_submemory,
          dnnl_memory_desc_reshape, dnnl_memory_desc_permute_axes, dnnl_memory_desc_query,
          dnnl_memory_desc_query_v2, dnnl_memory_desc_get_blob, dnnl_memory_create, dnnl_memory_create_v2,
          dnnl_memory_get_memory_desc, dnnl_memory_get_engine, dnnl_memory_get_data_handle,
          dnnl_memory_get_data_handle_v2, dnnl_memory_set_data_handle, dnnl_memory_set_data_handle_v2,
          dnnl_memory_map_data, dnnl_memory_map_data_v2, dnnl_memory_unmap_data, dnnl_memory_unmap_data_v2,
          dnnl_memory_create_host_scalar, dnnl_memory_get_host_scalar_value,
          dnnl_memory_set_host_scalar_value, dnnl_primitive_desc_next_impl, dnnl_primitive_desc_clone,
          dnnl_primitive_desc_get_attr, dnnl_primitive_desc_query, dnnl_primitive_create,
          dnnl_primitive_create_from_cache_blob, dnnl_primitive_execute, dnnl_primitive_get_primitive_desc,
          dnnl_primitive_get_cache_blob, dnnl_primitive_attr_create, dnnl_primitive_attr_clone,
          dnnl_primitive_attr_get_scratchpad_mode, dnnl_primitive_attr_set_scratchpad_mode,
          dnnl_primitive_attr_get_fpmath_mode, dnnl_primitive_attr_set_fpmath_mode,
          dnnl_primitive_attr_get_fpmath_mode_v2, dnnl_primitive_attr_set_fpmath_mode_v2,
          dnnl_primitive_attr_get_accumulation_mode, dnnl_primitive_attr_set_accumulation_mode,
          dnnl_primitive_attr_get_deterministic, dnnl_primitive_attr_set_deterministic,
          dnnl_primitive_attr_get_rounding, dnnl_primitive_attr_set_rounding,
          dnnl_primitive_attr_set_scales_mask, dnnl_primitive_attr_set_scales,
          dnnl_primitive_attr_set_scales_v2, dnnl_primitive_attr_set_scales_v3,
          dnnl_primitive_attr_set_zero_points_mask, dnnl_primitive_attr_set_zero_points,
          dnnl_primitive_attr_set_zero_points_v2, dnnl_primitive_attr_get_rnn_data_qparams,
          dnnl_primitive_attr_set_rnn_data_qparams, dnnl_primitive_attr_get_rnn_weights_qparams,
          dnnl_primitive_attr_set_rnn_weights_qparams, dnnl_primitive_attr_get_rnn_weights_projection_qparams,
          dnnl_primitive_attr_set_rnn_weights_projection_qparams, dnnl_primitive_attr_get_post_ops,
          dnnl_primitive_attr_set_post_ops, dnnl_post_ops_create, dnnl_post_ops_clone,
          dnnl_post_ops_append_sum, dnnl_post_ops_get_params_sum, dnnl_post_ops_append_eltwise,
          dnnl_post_ops_get_params_eltwise, dnnl_post_ops_append_binary, dnnl_post_ops_append_binary_v2,
          dnnl_post_ops_get_params_binary, dnnl_post_ops_get_params_binary_v2, dnnl_post_ops_append_prelu,
          dnnl_post_ops_get_params_prelu, dnnl_post_ops_append_dw, dnnl_post_ops_get_params_dw,
          dnnl_brgemm_create, dnnl_brgemm_set_add_C, dnnl_brgemm_set_post_ops, dnnl_brgemm_set_A_scales,
          dnnl_brgemm_set_B_scales, dnnl_brgemm_set_D_scales, dnnl_brgemm_finalize, dnnl_brgemm_generate,
          dnnl_brgemm_get_B_pack_type, dnnl_brgemm_get_scratchpad_size, dnnl_brgemm_is_execute_postops_valid,
          dnnl_brgemm_set_hw_context, dnnl_brgemm_execute, dnnl_brgemm_execute_postops,
          dnnl_ukernel_attr_params_create, dnnl_ukernel_attr_params_set_post_ops_args,
          dnnl_ukernel_attr_params_set_A_scales, dnnl_ukernel_attr_params_set_B_scales,
          dnnl_ukernel_attr_params_set_D_scales, dnnl_transform_create, dnnl_transform_generate,
          dnnl_transform_execute, dnnl_reorder_primitive_desc_create, dnnl_threadpool_interop_stream_create,
          dnnl_threadpool_interop_stream_get_threadpool, dnnl_sgemm, dnnl_gemm_u8s8s32);
}

TEST(BadInput, DescriptorsWithoutTensorsAreInvalid) {
    const auto check = [](auto... functions) {
        expect_all_invalid({call_with_zeros(functions)..., describe_nothing(functions)...});
    };
    check(dnnl_matmul_primitive_desc_create, dnnl_inner_product_forward_primitive_desc_create,
          dnnl_inner_product_backward_data_primitive_desc_create,
          dnnl_inner_product_backward_weights_primitive_desc_create,
          dnnl_convolution_forward_primitive_desc_create,
          dnnl_convolution_backward_data_primitive_desc_create,
          dnnl_convolution_backward_weights_primitive_desc_create,
          dnnl_deconvolution_forward_primitive_desc_create,
          dnnl_deconvolution_backward_data_primitive_desc_create,
          dnnl_deconvolution_backward_weights_primitive_desc_create,
          dnnl_eltwise_forward_primitive_desc_create, dnnl_eltwise_backward_primitive_desc_create,
          dnnl_binary_primitive_desc_create, dnnl_binary_primitive_desc_create_v2,
          dnnl_prelu_forward_primitive_desc_create, dnnl_prelu_backward_primitive_desc_create,
          dnnl_sum_primitive_desc_create, dnnl_softmax_forward_primitive_desc_create,
          dnnl_softmax_backward_primitive_desc_create, dnnl_batch_normalization_forward_primitive_desc_create,
          dnnl_batch_normalization_backward_primitive_desc_create,
          dnnl_group_normalization_forward_primitive_desc_create,
          dnnl_group_normalization_backward_primitive_desc_create,
          dnnl_layer_normalization_forward_primitive_desc_create,
          dnnl_layer_normalization_forward_primitive_desc_create_v2,
          dnnl_layer_normalization_backward_primitive_desc_create,
          dnnl_layer_normalization_backward_primitive_desc_create_v2, dnnl_reduction_primitive_desc_create,
          dnnl_pooling_forward_primitive_desc_create, dnnl_pooling_backward_primitive_desc_create,
          dnnl_lrn_forward_primitive_desc_create, dnnl_lrn_backward_primitive_desc_create,
          dnnl_resampling_forward_primitive_desc_create, dnnl_resampling_backward_primitive_desc_create,
          dnnl_concat_primitive_desc_create, dnnl_shuffle_forward_primitive_desc_create,
          dnnl_shuffle_backward_primitive_desc_create, dnnl_vanilla_rnn_forward_primitive_desc_create,
          dnnl_vanilla_rnn_backward_primitive_desc_create, dnnl_lstm_forward_primitive_desc_create,
          dnnl_lstm_backward_primitive_desc_create, dnnl_gru_forward_primitive_desc_create,
          dnnl_gru_backward_primitive_desc_create, dnnl_lbr_gru_forward_primitive_desc_create,
          dnnl_lbr_gru_backward_primitive_desc_create, dnnl_augru_forward_primitive_desc_create,
          dnnl_augru_backward_primitive_desc_create, dnnl_lbr_augru_forward_primitive_desc_create,
          dnnl_lbr_augru_backward_primitive_desc_create);
}

TEST(BadInput, EnumsOutOfRangeAreInvalid) {
    const Desc data = plain({2, 3});
    for (const int value : {-1, 9999, INT32_MAX}) {
        EXPECT_INVALID("", engine(engine::kind(value), 0));
        EXPECT_INVALID("", Desc({2}, Type(value), Tag::a));
        EXPECT_INVALID("", Desc({2}, Type::f32, Tag(value)));
        EXPECT_INVALID("", primitive_attr().set_fpmath_mode(fpmath_mode(value)));
        EXPECT_INVALID("", primitive_attr().set_scratchpad_mode(scratchpad_mode(value)));
        EXPECT_INVALID("", primitive_attr().set_accumulation_mode(accumulation_mode(value)));
        EXPECT_INVALID("", post_ops().append_eltwise(algorithm(value), 0, 0));
        EXPECT_INVALID("propagation", eltwise_forward::primitive_desc(cpu(), prop_kind(value),
                                                                      algorithm::eltwise_relu, data, data));
        EXPECT_INVALID("algorithm", binary::primitive_desc(cpu(), algorithm(value), data, data, data));
        EXPECT_EQ(catalog().front().query_s64(query(value)), 0);
        EXPECT_STREQ(dnnl_dt2str(dnnl_data_type_t(value)), "unknown dt");
        EXPECT_STREQ(dnnl_fmt_tag2str(dnnl_format_tag_t(value)), "unknown fmt_tag");
    }
}

TEST(BadInput, TheErrorNamesTheArgument) {
    EXPECT_INVALID("dst has shape 2x5, expected 2x4",
                   matmul::primitive_desc(cpu(), plain({2, 3}), plain({3, 4}), plain({2, 5})));
    EXPECT_FALSE(
        matmul::primitive_desc(cpu(), plain({2, 3}), plain({3, 4}), plain({2, 5}), primitive_attr(), true));
    const Desc image = plain({1, 1, 4, 4});
    EXPECT_INVALID("per spatial dimension",
                   pooling_forward::primitive_desc(cpu(), prop_kind::forward, algorithm::pooling_max, image,
                                                   image, {1}, {1}, {0}, {0}, {0}));
    EXPECT_INVALID("empty", matmul(matmul::primitive_desc()).get());
}

TEST(BadInput, WrongArgumentsWriteNothing) {
    const Desc large = plain({1 << 20});
    const eltwise_forward exp({cpu(), prop_kind::forward_inference, algorithm::eltwise_exp, large, large});
    std::vector<float> small(16, 5);
    const memory too_small(plain({16}), cpu(), small.data()), fitting(large, cpu());
    const stream queue(cpu());
    EXPECT_INVALID("dst has 64 bytes",
                   exp.execute(queue, {{DNNL_ARG_SRC, fitting}, {DNNL_ARG_DST, too_small}}));
    EXPECT_INVALID("src is missing", exp.execute(queue, {{DNNL_ARG_DST, fitting}}));
    EXPECT_EQ(small, std::vector<float>(16, 5));
}

TEST(Execution, TakesMoreArgumentsThanFitOnTheStack) {
    constexpr int count = 40;
    float one = 1, total = 0;
    const Desc single = plain({1});
    std::unordered_map<int, memory> arguments{{DNNL_ARG_DST, memory(single, cpu(), &total)}};
    for (int source = 0; source < count; ++source)
        arguments[DNNL_ARG_MULTIPLE_SRC + source] = memory(single, cpu(), &one);
    sum({cpu(), std::vector<float>(count, 1), std::vector<Desc>(count, single)})
        .execute(stream(cpu()), arguments);
    EXPECT_EQ(total, count);
}

} // namespace
