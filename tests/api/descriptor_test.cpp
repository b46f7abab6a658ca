// Attributes, queries and the walk over implementations.
#include <plugdnn/plugdnn.hpp>
#include <set>

#include "expectations.hpp"

using namespace dnnl;

namespace {

// The first descriptor of the catalog that is of this kind, pass and, for an RNN, cell.
primitive_desc first(primitive::kind kind, prop_kind pass = prop_kind::forward_training,
                     algorithm cell = algorithm::undef) {
    for (const primitive_desc& desc : catalog())
        if (desc.get_kind() == kind && desc.get_prop_kind() == pass && desc.get_cell_kind() == cell)
            return desc;
    throw std::logic_error("the catalog has no such descriptor");
}

TEST(Attributes, GiveBackWhatWasSet) {
    primitive_attr attr;
    attr.set_scratchpad_mode(scratchpad_mode::user);
    attr.set_fpmath_mode(fpmath_mode::tf32, true);
    attr.set_accumulation_mode(accumulation_mode::f32);
    attr.set_deterministic(true);
    const primitive_attr kept =
        matmul::primitive_desc(cpu(), plain({2, 3}), plain({3, 4}), plain({2, 4}), attr).get_primitive_attr();
    fpmath_mode mode{};
    bool on_integers = false;
    kept.get_fpmath_mode(mode, on_integers);
    EXPECT_TRUE(mode == fpmath_mode::tf32 && on_integers && kept.get_deterministic());
    EXPECT_EQ(kept.get_scratchpad_mode(), scratchpad_mode::user);
    EXPECT_EQ(kept.get_accumulation_mode(), accumulation_mode::f32);

    attr.set_rnn_data_qparams(2, 3);
    attr.set_rnn_weights_qparams(24, {4, 5});
    float scale = 0, shift = 0;
    int mask = 0;
    std::vector<float> scales;
    attr.get_rnn_data_qparams(scale, shift);
    attr.get_rnn_weights_qparams(mask, scales);
    EXPECT_EQ(std::tuple(scale, shift, mask, scales), std::tuple(2.F, 3.F, 24, std::vector<float>{4, 5}));
}

TEST(Attributes, PostOpsGiveBackWhatWasAppended) {
    post_ops appended;
    appended.append_sum(0.5F, 3, Type::s8);
    appended.append_eltwise(algorithm::eltwise_clip, -1, 6);
    appended.append_binary(algorithm::binary_mul, plain({1, 4}));
    appended.append_prelu(2);
    primitive_attr attr;
    attr.set_post_ops(appended);
    const post_ops steps = attr.get_post_ops();
    ASSERT_EQ(steps.len(), 4);
    EXPECT_EQ(steps.kind(2), primitive::kind::binary);

    float alpha = 0, beta = 0;
    int integer = 0;
    Type type{};
    algorithm method{};
    Desc operand;
    steps.get_params_sum(0, alpha, integer, type);
    EXPECT_EQ(std::tuple(alpha, integer, type), std::tuple(0.5F, 3, Type::s8));
    steps.get_params_eltwise(1, method, alpha, beta);
    EXPECT_EQ(std::tuple(method, alpha, beta), std::tuple(algorithm::eltwise_clip, -1.F, 6.F));
    steps.get_params_binary(2, method, operand);
    EXPECT_TRUE(method == algorithm::binary_mul && operand == plain({1, 4}));
    steps.get_params_prelu(3, integer);
    EXPECT_EQ(integer, 2);
    EXPECT_INVALID("", steps.get_params_prelu(0, integer));
    EXPECT_INVALID("no post-op", steps.kind(4));
}

TEST(Queries, GiveTheParametersOfWindows) {
    for (const prop_kind pass :
         {prop_kind::forward_training, prop_kind::backward_data, prop_kind::backward_weights}) {
        const auto convolution = first(primitive::kind::convolution, pass);
        EXPECT_EQ(convolution.get_algorithm(), algorithm::convolution_direct);
        EXPECT_EQ((std::vector{convolution.get_strides(), convolution.get_dilations(),
                               convolution.get_padding_l(), convolution.get_padding_r()}),
                  (std::vector<Dims>{{2, 1}, {0, 1}, {1, 2}, {0, 1}}));
    }
    EXPECT_EQ(first(primitive::kind::pooling).get_kernel(), (Dims{3, 2}));
    EXPECT_EQ(first(primitive::kind::resampling).get_factors().at(0), 2.F);
    const auto lrn = first(primitive::kind::lrn);
    EXPECT_EQ(std::tuple(lrn.get_local_size(), lrn.get_alpha(), lrn.get_beta(), lrn.get_k()),
              std::tuple(3, 0.01F, 0.7F, 2.F));
}

TEST(Queries, GiveScalarParametersOrZero) {
    const auto batch = first(primitive::kind::batch_normalization);
    EXPECT_EQ(batch.get_epsilon(), 1e-3F);
    EXPECT_EQ(batch.get_flags(), unsigned(dnnl_use_scale | dnnl_use_shift | dnnl_fuse_norm_relu));
    EXPECT_EQ(batch.mean_desc(), plain({6}));
    EXPECT_EQ(first(primitive::kind::group_normalization).get_group_size(), 3);
    EXPECT_EQ(first(primitive::kind::softmax).get_axis(), 2);
    EXPECT_EQ(first(primitive::kind::reduction, prop_kind::undef).get_p(), 3.F);
    EXPECT_EQ(batch.get_strides(), Dims{});
    EXPECT_EQ(batch.get_algorithm(), algorithm::undef);
}

TEST(Queries, CountAndDescribeTheArguments) {
    const auto convolution = first(primitive::kind::convolution);
    EXPECT_EQ(convolution.query_s64(query::num_of_inputs_s32), 3);
    EXPECT_EQ(convolution.query_s64(query::num_of_outputs_s32), 1);
    EXPECT_EQ(convolution.src_desc(), plain({2, 6, 9, 7}));
    EXPECT_EQ(convolution.weights_desc(1), plain({4}));
    EXPECT_EQ(convolution.bias_desc(), plain({4}));
    EXPECT_TRUE(convolution.diff_src_desc().is_zero() && convolution.workspace_desc().is_zero());
    EXPECT_EQ(first(primitive::kind::convolution, prop_kind::backward_weights).diff_bias_desc(), plain({4}));
    EXPECT_EQ(first(primitive::kind::concat, prop_kind::undef).src_desc(1), plain({2, 1, 9, 7}));
    EXPECT_EQ(first(primitive::kind::pooling).workspace_desc(),
              first(primitive::kind::pooling, prop_kind::backward_data).workspace_desc());
    EXPECT_TRUE(
        reorder::primitive_desc(first(primitive::kind::reorder, prop_kind::undef).get()).get_dst_engine() ==
        cpu());
}

TEST(Queries, AnswerForEveryPrimitive) {
    for (const primitive_desc& desc : catalog()) {
        SCOPED_TRACE(desc.impl_info_str());
        EXPECT_TRUE(desc.get_engine() == cpu() && desc.scratchpad_engine() == cpu());
        const bool has_known_size = desc.src_desc().get_size() != DNNL_RUNTIME_SIZE_VAL;
        EXPECT_EQ(desc.query_f64(query::time_estimate_f64) > 0, has_known_size);
        EXPECT_GE(desc.query_s64(query::memory_consumption_s64), 0);
        EXPECT_FALSE(desc.get_cache_blob_id().empty());
        for (const query what : {query::src_md, query::weights_md, query::dst_md, query::diff_src_md,
                                 query::diff_weights_md, query::diff_dst_md})
            EXPECT_NE(desc.query_md(what).get_format_kind(), memory::format_kind::any);
        const primitive made(desc);
        EXPECT_EQ(primitive(desc, made.get_cache_blob()).get_kind(), desc.get_kind());
    }
}

TEST(Queries, OperationDescriptorsAnswerOnlyForTheirKind) {
    using enum primitive::kind;
    const std::pair<query, primitive::kind> typed[] = {{query::convolution_d, convolution},
                                                       {query::deconvolution_d, deconvolution},
                                                       {query::shuffle_d, shuffle},
                                                       {query::eltwise_d, eltwise},
                                                       {query::softmax_d, softmax},
                                                       {query::logsoftmax_d, softmax},
                                                       {query::pooling_d, pooling},
                                                       {query::pooling_v2_d, pooling},
                                                       {query::lrn_d, lrn},
                                                       {query::batch_normalization_d, batch_normalization},
                                                       {query::layer_normalization_d, layer_normalization},
                                                       {query::inner_product_d, inner_product},
                                                       {query::rnn_d, rnn},
                                                       {query::gemm_d, undef},
                                                       {query::binary_d, binary},
                                                       {query::matmul_d, matmul},
                                                       {query::resampling_d, resampling},
                                                       {query::reduction_d, reduction},
                                                       {query::prelu_d, prelu}};
    for (const primitive_desc& desc : catalog()) {
        const_dnnl_op_desc_t operation = desc.query_op_desc();
        ASSERT_NE(operation, nullptr);
        EXPECT_EQ(operation->kind, convert_to_c(desc.get_kind()));
        for (const auto& [what, kind] : typed) {
            const_dnnl_op_desc_t answer = nullptr;
            const bool matches = kind == desc.get_kind();
            EXPECT_EQ(dnnl_primitive_desc_query(desc.get(), convert_to_c(what), 0, &answer),
                      matches ? dnnl_success : dnnl_unimplemented);
            EXPECT_EQ(answer, matches ? operation : nullptr);
        }
    }
}

TEST(Queries, SurviveInAClone) {
    auto original = std::make_unique<softmax_forward::primitive_desc>(
        cpu(), prop_kind::forward_inference, algorithm::softmax_accurate, plain({3, 11}), plain({3, 11}), 1);
    const softmax_forward::primitive_desc clone(original->get());
    original.reset();
    EXPECT_EQ(clone.dst_desc(), plain({3, 11}));
    EXPECT_EQ(clone.query_op_desc()->parameters.axis, 1);
    EXPECT_INVALID("another kind", matmul::primitive_desc{clone.get()});
    EXPECT_INVALID("another propagation", softmax_backward::primitive_desc{clone.get()});
}

TEST(RnnQueries, GiveEveryTensorOrAZeroDescriptor) {
    const auto source = first(primitive::kind::rnn, prop_kind::backward, algorithm::vanilla_lstm);
    const rnn_primitive_desc_base lstm(source.get(), prop_kind::backward, algorithm::vanilla_lstm);
    const auto expect_pair = [](const Desc& tensor, const Desc& gradient, const Dims& shape) {
        EXPECT_EQ(std::pair(tensor.get_dims(), gradient.get_dims()), std::pair(shape, shape));
    };
    expect_pair(lstm.src_layer_desc(), lstm.diff_src_layer_desc(), {3, 2, 5});
    expect_pair(lstm.augru_attention_desc(), lstm.diff_augru_attention_desc(), {});
    expect_pair(lstm.src_iter_desc(), lstm.diff_src_iter_desc(), {1, 2, 2, 4});
    expect_pair(lstm.src_iter_c_desc(), lstm.diff_src_iter_c_desc(), {1, 2, 2, 6});
    expect_pair(lstm.weights_layer_desc(), lstm.diff_weights_layer_desc(), {1, 2, 5, 4, 6});
    expect_pair(lstm.weights_iter_desc(), lstm.diff_weights_iter_desc(), {1, 2, 4, 4, 6});
    expect_pair(lstm.weights_peephole_desc(), lstm.diff_weights_peephole_desc(), {1, 2, 3, 6});
    expect_pair(lstm.weights_projection_desc(), lstm.diff_weights_projection_desc(), {1, 2, 6, 4});
    expect_pair(lstm.bias_desc(), lstm.diff_bias_desc(), {1, 2, 4, 6});
    expect_pair(lstm.dst_layer_desc(), lstm.diff_dst_layer_desc(), {3, 2, 8});
    expect_pair(lstm.dst_iter_desc(), lstm.diff_dst_iter_desc(), {1, 2, 2, 4});
    expect_pair(lstm.dst_iter_c_desc(), lstm.diff_dst_iter_c_desc(), {1, 2, 2, 6});
    EXPECT_EQ(lstm.get_direction(), rnn_direction::bidirectional_concat);
    EXPECT_INVALID("another cell",
                   rnn_primitive_desc_base(source.get(), prop_kind::backward, algorithm::lbr_gru));
    EXPECT_INVALID("another propagation", lstm_forward::primitive_desc{source.get()});

    const augru_backward::primitive_desc augru(
        first(primitive::kind::rnn, prop_kind::backward, algorithm::vanilla_augru).get());
    expect_pair(augru.attention_desc(), augru.diff_attention_desc(), {3, 2, 1});
    EXPECT_EQ(first(primitive::kind::rnn, prop_kind::forward_training, algorithm::vanilla_rnn)
                  .get_activation_kind(),
              algorithm::eltwise_relu);
}

TEST(NextImpl, WalksDistinctNamesAndStaysOnTheLast) {
    matmul::primitive_desc desc(cpu(), plain({8, 9}), plain({9, 10}), plain({8, 10}));
    std::set<std::string> names{desc.impl_info_str()};
    while (desc.next_impl()) EXPECT_TRUE(names.insert(desc.impl_info_str()).second);
    EXPECT_FALSE(desc.next_impl());
    EXPECT_TRUE(std::string_view(desc.impl_info_str()).starts_with("cpu_ref:"));
    EXPECT_TRUE(matmul(desc));
}

TEST(Extensions, SelectAndExplainInCode) {
    const auto installed = plugdnn::plugins();
    EXPECT_TRUE(std::any_of(installed.begin(), installed.end(), [](const plugdnn_plugin_info& info) {
        return info.name == std::string_view("cpu_ref");
    }));

    primitive_attr attr;
    plugdnn::set_backends(attr, "cpu_ref");
    const matmul::primitive_desc desc(cpu(), plain({8, 9}), plain({9, 10}), plain({8, 10}), attr);
    const auto verdicts = plugdnn::explain(desc);
    ASSERT_EQ(verdicts.size(), 1U);
    EXPECT_TRUE(verdicts[0].accepts);
    EXPECT_EQ(verdicts[0].implementation, desc.impl_info_str());
    for (const plugdnn::Verdict& verdict : plugdnn::explain(cpu(), "conv --dt=f64 ic2ih3oc2kh1"))
        EXPECT_EQ(verdict.accepts, verdict.refusal.empty()) << verdict.implementation;
}

} // namespace
