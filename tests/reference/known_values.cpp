// Small examples that can be worked on paper. They pin down the definitions that all else is compared with.
#include "support/worked_example.hpp"

namespace plugdnn::testing {
namespace {

constexpr int src = DNNL_ARG_SRC, weights = DNNL_ARG_WEIGHTS, bias = DNNL_ARG_BIAS, dst = DNNL_ARG_DST;

TEST(KnownValues, ConvolutionWithStrideDilationAndPadding) {
    expect_values("conv mb1ic1iw5oc1kw2sw2dw1pw1",
                  {{src, {1, 2, 3, 4, 5}}, {weights, {10, 1}}, {bias, {100}}}, {{dst, {102, 124, 140}}});
    expect_values("conv --dir=fwd_i g2mb1ic4iw1oc2kw1", {{src, {1, 2, 3, 4}}, {weights, {1, 10, 100, 1000}}},
                  {{dst, {21, 4300}}});
}

TEST(KnownValues, DeconvolutionSpreadsEachInput) {
    expect_values("deconv --dir=fwd_i mb1ic1iw2oc1kw3sw2", {{src, {1, 10}}, {weights, {1, 2, 3}}},
                  {{dst, {1, 2, 13, 20, 30}}});
}

// Queries of zero weigh all the keys that they see alike.
TEST(KnownValues, AttentionSeesTheRightKeys) {
    const auto expect_means = [](const std::string& options, const std::vector<double>& means) {
        expect_values("sdpa --with-lengths=true q3s5d1 " + options,
                      {{src, {0}}, {PLUGDNN_ARG_VALUES, {10, 20, 30, 40, 1000}}, {PLUGDNN_ARG_LENGTHS, {4}}},
                      {{dst, means}});
    };
    expect_means("", {25, 25, 25});
    expect_means("--flags=C", {10, 15, 20});
    expect_means("--flags=CB", {15, 20, 25});
    expect_means("--flags=CB --window=2", {15, 25, 35});
    expect_means("--window=2", {15, 20, 30});
    expect_values("sdpa --flags=Z --mask=full --mask-dt=u8 h4kv2q1s2d1",
                  {{src, {0}}, {PLUGDNN_ARG_VALUES, {1, 2, 3, 4}}, {bias, {1, 0, 0, 1, 1, 1, 0, 0}}},
                  {{dst, {1, 2, 3.5, 0}}});
}

TEST(KnownValues, AttentionScalesThenCapsThenMasks) {
    // The scores are 0 + 2 and 2 tanh(1000) + 0.
    expect_values("sdpa --with-scale=true --cap=2 --mask=full q1s2d1",
                  {{src, {1}},
                   {PLUGDNN_ARG_KEYS, {0, 1}},
                   {DNNL_ARG_SCALE, {2000}},
                   {bias, {2, 0}},
                   {PLUGDNN_ARG_VALUES, {10, 20}}},
                  {{dst, {15}}});
}

TEST(KnownValues, DepthwisePostOp) {
    const int fused = DNNL_ARG_ATTR_POST_OP_DW;
    expect_values(
        "conv --dir=fwd_i --attr-post-ops=relu+dw:k3s2p1+linear:2 mb1ic1ih3iw3oc1kh1kw1",
        {{src, {1, 2, 3, 4, -5, 6, 7, 8, 9}}, {weights, {1}}, {fused | weights, {1}}, {fused | bias, {0.5}}},
        {{dst, {15, 23, 39, 47}}});
}

TEST(KnownValues, QuantizedProductAddsItsBiasAfterTheScales) {
    // (0.5 * 4 * ((3 - 1) * 2 + (5 - 1) * -3) + 20) / 0.25 + 7
    expect_values(
        "matmul --dt=u8:s8:u8 --bia-dt=f32 --attr-scales=src:0+wei:0+dst:0 --attr-zero-points=src:0+dst:0 "
        "1x2:2x1",
        {{src, {3, 5}},
         {weights, {2, -3}},
         {bias, {20}},
         {scales_of(src), {0.5}},
         {scales_of(weights), {4}},
         {scales_of(dst), {0.25}},
         {zero_points_of(src), {1}},
         {zero_points_of(dst), {7}}},
        {{dst, {23}}});
}

TEST(KnownValues, PaddingIsZeroAfterTheZeroPoint) {
    expect_values("conv --dir=fwd_i --dt=u8:s8:s32 --attr-zero-points=src:0 mb1ic1iw2oc1kw3pw1",
                  {{src, {11, 12}}, {weights, {1}}, {zero_points_of(src), {10}}}, {{dst, {3, 3}}});
}

TEST(KnownValues, GroupsOfWeightsShareAScale) {
    expect_values(
        "matmul --dt=f32:s4:f32 --attr-fpmath=strict:true --attr-scales=wei:3:f32:2x1 1x4:4x2",
        {{src, {1}}, {weights, {1, -1, 2, -2, 3, -3, 4, -8}}, {scales_of(weights), {1, 10, 100, 1000}}},
        {{dst, {703, -11030}}});
}

TEST(KnownValues, PostOpsRunInOrder) {
    expect_values("matmul --dt=s8:s8:s8 --attr-post-ops=sum:2:3+relu+add:f32:2+prelu 1x1:1x2",
                  {{src, {1}},
                   {weights, {1, -9}},
                   {dst, {5, 4}},
                   {post_op_argument(2, DNNL_ARG_SRC_1), {10, -4}},
                   {post_op_argument(3, weights), {0.5}}},
                  {{dst, {15, -2}}});
}

TEST(KnownValues, ConversionsRoundToEvenAndSaturate) {
    expect_mapping("reorder --dt=f32:s8 6", {0.5, 1.5, -2.5, 300, -300, NAN}, {0, 2, -2, 127, -128, 0});
    expect_mapping("reorder --dt=f32:u4 4", {-1, 2.5, 3.5, 99}, {0, 2, 4, 15});
    expect_mapping("reorder --dt=f32:bf16 2", {257, 259}, {256, 260});
    expect_mapping("reorder --dt=f32:f16 3", {2049, 2051, 70000}, {2048, 2052, INFINITY});
    expect_mapping("reorder --dt=f32:f8_e4m3 2", {17, 19}, {16, 20});
}

TEST(KnownValues, Activations) {
    const std::map<std::string, std::vector<double>> at_minus_one_and_two{
        {"relu --alpha=0.5", {-0.5, 2}},
        {"elu --alpha=2", {-1.26424112, 2}},
        {"tanh", {-0.76159416, 0.96402758}},
        {"logistic", {0.26894142, 0.88079708}},
        {"gelu_erf", {-0.15865525, 1.95449974}},
        {"gelu_tanh", {-0.15880801, 1.95459769}},
        {"swish --alpha=1", {-0.26894142, 1.76159416}},
        {"mish", {-0.30340146, 1.94395896}},
        {"soft_relu --alpha=1", {0.31326169, 2.12692801}},
        {"hardswish --alpha=0.25 --beta=0.5", {-0.25, 2}},
        {"pow --alpha=2 --beta=3", {-2, 16}},
        {"clip --alpha=0 --beta=1.5", {0, 1.5}}};
    for (const auto& [function, values] : at_minus_one_and_two)
        expect_mapping("eltwise 2 --alg=" + function, {-1, 2}, values, 1e-5);
}

TEST(KnownValues, StatisticsAreBiased) {
    expect_values("bnorm --eps=4 --flags=CH mb2ic1iw2",
                  {{src, {0, 2, 4, 6}}, {DNNL_ARG_SCALE, {3}}, {DNNL_ARG_SHIFT, {1}}},
                  {{DNNL_ARG_MEAN, {3}}, {DNNL_ARG_VARIANCE, {5}}, {dst, {-2, 0, 2, 4}}});
    expect_values("lnorm --eps=0 --flags=M 1x2", {{src, {1, 7}}},
                  {{DNNL_ARG_VARIANCE, {25}}, {dst, {0.2, 1.4}}});
    expect_values("gnorm --eps=0 g2mb1ic4iw1", {{src, {1, 3, 10, 30}}},
                  {{DNNL_ARG_MEAN, {2, 20}}, {dst, {-1, 1, -1, 1}}});
}

TEST(KnownValues, Softmax) {
    expect_mapping("softmax --axis=0 2x2", {0, 5, std::log(3), 5}, {0.25, 0.5, 0.75, 0.5});
    expect_mapping("softmax --alg=log 1x2", {7, 7}, {-std::log(2)});
}

TEST(KnownValues, PoolingAtTheEdges) {
    expect_mapping("pool --alg=max mb1ic1iw3kw3pw1", {-3, -6, -9}, {-3, -3, -6});
    expect_mapping("pool --alg=avg_p mb1ic1iw3kw3pw1", {3, 6, 9}, {3, 6, 5});
    expect_mapping("pool --alg=avg_np mb1ic1iw3kw3pw1", {3, 6, 9}, {4.5, 6, 7.5});
    expect_values("pool --dir=bwd_d --alg=max mb1ic1iw3kw3", {{src, {1, 5, 5}}, {DNNL_ARG_DIFF_DST, {7}}},
                  {{DNNL_ARG_DIFF_SRC, {0, 7, 0}}});
}

TEST(KnownValues, ResamplingAlignsCentres) {
    expect_mapping("resampling --alg=linear mb1ic1iw2ow4", {0, 4}, {0, 1, 3, 4});
    expect_mapping("resampling --alg=nearest mb1ic1iw4ow2", {1, 2, 3, 4}, {2, 4});
}

TEST(KnownValues, LocalResponseAveragesOverItsWholeWindow) {
    expect_mapping("lrn --alg=across --ls=3 --alpha=3 --beta=1 --k=1 mb1ic3iw1", {1, 2, 3},
                   {1.0 / 6, 2.0 / 15, 3.0 / 14}, 1e-5);
    expect_mapping("lrn --alg=within --ls=3 --alpha=9 --beta=1 --k=2 mb1ic1ih1iw2", {1, 2},
                   {1.0 / 7, 2.0 / 7}, 1e-5);
}

TEST(KnownValues, Reductions) {
    expect_mapping("reduction --alg=mean 2x2:1x2", {1, 2, 3, 6}, {2, 4});
    expect_mapping("reduction --alg=mul 2x2:2x1", {1, 2, 3, 6}, {2, 18});
    expect_mapping("reduction --alg=norm_lp_sum --p=2 --eps=11 2:1", {3, -4}, {6});
    expect_mapping("reduction --alg=norm_lp_power_p_max --p=1 --eps=5 2x2:2x1", {3, -4, 1, 1}, {7, 5});
}

TEST(KnownValues, MovingData) {
    const int first = DNNL_ARG_MULTIPLE_SRC;
    expect_mapping("shuffle --group=3 --axis=0 6", {0, 1, 2, 3, 4, 5}, {0, 3, 1, 4, 2, 5});
    expect_values("concat --axis=1 2x1:2x2", {{first, {1, 2}}, {first + 1, {3, 4, 5, 6}}},
                  {{dst, {1, 3, 4, 2, 5, 6}}});
    expect_values("sum --scales=2:-1 2", {{first, {1, 2}}, {first + 1, {10, 20}}}, {{dst, {-8, -16}}});
    expect_values("binary --alg=select 2x2:1x2",
                  {{src, {1, 2, 3, 4}}, {DNNL_ARG_SRC_1, {10, 20}}, {DNNL_ARG_SRC_2, {1, 0, 0, 1}}},
                  {{dst, {1, 20, 10, 4}}});
}

// With no weights from the input, each gate is its bias. A bias of log(3) opens a gate to 3/4.
TEST(KnownValues, OrderOfGates) {
    const double open = std::log(3), half = std::atanh(0.5);
    const auto with = [](ValuesByArgument values) {
        values.insert(
            {{DNNL_ARG_WEIGHTS_LAYER, {0}}, {DNNL_ARG_WEIGHTS_ITER, {0}}, {DNNL_ARG_SRC_ITER, {2}}});
        return values;
    };
    expect_values("rnn --alg=vanilla_lstm mb1sic1",
                  with({{bias, {open, -open, half, 0}}, {DNNL_ARG_SRC_ITER_C, {2}}}),
                  {{DNNL_ARG_DST_ITER_C, {0.875}}, {dst, {0.5 * std::tanh(0.875)}}}, 1e-5);
    expect_values("rnn --alg=vanilla_gru mb1sic1",
                  with({{bias, {open, -open, 0}}, {DNNL_ARG_WEIGHTS_ITER, {0, 0, 2 * half}}}),
                  {{dst, {1.625}}}, 1e-5);
    expect_values("rnn --alg=lbr_gru mb1sic1", with({{bias, {open, -open, 0, 4 * half}}}), {{dst, {1.625}}},
                  1e-5);
    expect_values("rnn --alg=vanilla_augru mb1sic1",
                  with({{bias, {0, 0, half}}, {DNNL_ARG_AUGRU_ATTENTION, {0.5}}}), {{dst, {0.875}}}, 1e-5);
}

TEST(KnownValues, DirectionsOfARecurrence) {
    const ValuesByArgument running_sum{{src, {1, 10, 100}},
                                       {DNNL_ARG_WEIGHTS_LAYER, {1}},
                                       {DNNL_ARG_WEIGHTS_ITER, {1}},
                                       {bias, {0}},
                                       {DNNL_ARG_SRC_ITER, {0}}};
    const std::string problem = "rnn --alg=vanilla_rnn --activation=relu t3mb1sic1 --direction=";
    expect_values(problem + "right2left", running_sum, {{dst, {111, 110, 100}}});
    expect_values(problem + "concat", running_sum, {{dst, {1, 111, 11, 110, 111, 100}}});
    expect_values(problem + "sum", running_sum, {{dst, {112, 121, 211}}});
}

} // namespace
} // namespace plugdnn::testing
