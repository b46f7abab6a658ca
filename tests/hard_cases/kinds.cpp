// Other members of the kinds in values.cpp: the same faults, reached through other primitives and fusions.
#include "support/worked_example.hpp"

namespace plugdnn::testing {
namespace {

constexpr int src = DNNL_ARG_SRC, weights = DNNL_ARG_WEIGHTS, dst = DNNL_ARG_DST;
constexpr int diff_src = DNNL_ARG_DIFF_SRC, diff_dst = DNNL_ARG_DIFF_DST;
constexpr int operand = post_op_argument(0, DNNL_ARG_SRC_1);
constexpr double nan = NAN, inf = INFINITY;
constexpr double wide = 100'000'001; // No f32 holds it.

TEST(Values, WideIntegersStayExactInStreams) {
    const auto expect = [](const std::string& problem, ValuesByArgument inputs, double result) {
        inputs.insert({{src, {wide}}, {DNNL_ARG_MULTIPLE_SRC, {wide}}});
        expect_values(problem, inputs, {{dst, {result}}}, 0);
    };
    expect("reorder --dt=s32:s32 --dtag=ba 19x37", {}, wide);
    expect("reorder --dt=s32:s32 --attr-post-ops=sum 19x37", {{dst, {2}}}, wide + 2);
    expect("reorder --dt=s32:s8 --attr-zero-points=src:common 37", {{zero_points_of(src), {wide - 1}}}, 1);
    expect("sum --sdt=s32:s32 --ddt=s8 37", {{DNNL_ARG_MULTIPLE_SRC + 1, {1 - wide}}}, 1);
    expect("binary --sdt=s32:s32 --ddt=s32 --attr-post-ops=relu 37:37", {{DNNL_ARG_SRC_1, {2}}}, wide + 2);
    expect("binary --alg=eq --sdt=s32:s32 --ddt=s8 37:37", {{DNNL_ARG_SRC_1, {wide - 1}}}, 0);
    expect("eltwise --alg=abs --dt=s32 37", {}, wide);
    expect("prelu --dt=s32:s32:s32 3x7:1x7", {}, wide);
    expect("pool --dir=fwd_i --dt=s32 mb1ic19ih5kh2", {}, wide);
    expect("reduction --alg=sum --dt=s32:s32 3x7:3x1", {}, 7 * wide);
    expect("reduction --alg=sum --dt=u8:s32 1x70001:1x1", {{src, {255}}}, 70'001 * 255);
}

TEST(Values, BinaryOperationsOnWideIntegersRoundAndSaturate) {
    constexpr double top = INT32_MAX, bottom = INT32_MIN;
    const ValuesByArgument inputs{{src, {wide, top, bottom, -7, -3, 0}},
                                  {DNNL_ARG_SRC_1, {2, top - 1, -1, 2, 0, 0}}};
    const auto expect = [&](const std::string& algorithm, const std::vector<double>& results) {
        expect_values("binary --sdt=s32:s32 --ddt=s32 --alg=" + algorithm + " 36:36", inputs,
                      {{dst, results}}, 0);
    };
    expect("add", {wide + 2, top, bottom, -5, -3, 0});
    expect("sub", {wide - 2, 1, bottom + 1, -9, -3, 0});
    expect("mul", {2 * wide, top, top, -14, 0, 0});
    expect("div", {std::nearbyint(wide / 2), 1, top, -4, bottom, 0});
    expect("max", {wide, top, -1, 2, 0, 0});
    expect("min", {2, top - 1, bottom, -7, -3, 0});
    expect("gt", {1, 1, 0, 0, 0, 0});
    expect("le", {0, 0, 1, 1, 1, 1});
    expect("ne", {1, 1, 1, 1, 1, 0});
}

TEST(Values, WideIntegersStayExactAfterProducts) {
    const ValuesByArgument inputs{
        {src, {255}}, {weights, {127}}, {DNNL_ARG_BIAS, {wide}}, {dst, {wide}}, {operand, {wide}}};
    for (const auto& [sizes, terms] : {std::pair{"matmul 5x1101:1101x19", 1101},
                                       {"conv --dir=fwd_i mb1ic123ih4oc19kh3", 1107},
                                       {"conv --dir=fwd_i g19mb1ic19ih4oc19kh3", 9},
                                       {"deconv --dir=fwd_i g19mb1ic19ih1oc19kh3", 1}}) {
        const double sum = terms * 255 * 127;
        for (const auto& [option, result] : {std::pair{"--bia-dt=s32", sum + wide},
                                             {"--attr-post-ops=sum", sum + wide},
                                             {"--attr-post-ops=relu", sum},
                                             {"--attr-post-ops=max:s32:2", wide},
                                             {"--attr-post-ops=sub:s32:2", sum - wide}})
            expect_values(sizes + std::string(" --dt=u8:s8:s32 ") + option, inputs, {{dst, {result}}}, 0);
    }
}

TEST(Values, LongByteProductsDoNotWrapAround) {
    expect_values("matmul --dt=u8:s8:f32 1x100001:100001x3", {{src, {255}}, {weights, {127}}},
                  {{dst, {100'001.0 * 255 * 127}}});
}

TEST(Values, AMeanThatNoFloatHolds) {
    for (const std::string problem : {"lnorm 1x3", "bnorm mb1ic1iw3", "gnorm g1mb1ic1iw3"})
        expect_mapping(problem + " --eps=0", {40000, 40001, 40003}, {-1.069045, -0.267261, 1.336306}, 1e-5);
}

TEST(Values, FixedStatisticsKeepTheSourceOutOfItsGradient) {
    expect_values("bnorm --dir=bwd_d --flags=G --eps=0 mb1ic1iw3",
                  {{src, {nan, inf, 1}}, {DNNL_ARG_VARIANCE, {4}}, {diff_dst, {6}}}, {{diff_src, {3}}});
}

TEST(Values, SlopesReachTheirLimits) {
    const std::vector<double> far{inf, 1e30, -1e30, -inf};
    for (const std::string name : {"mish", "gelu_erf", "gelu_tanh", "swish --alpha=1"})
        expect_values("eltwise --dir=bwd_d --alg=" + name + " 4", {{src, far}, {diff_dst, {1}}},
                      {{diff_src, {1, 1, 0, 0}}});
}

TEST(Values, ResponseNormalizationOfHugeValues) {
    expect_mapping("lrn --dir=fwd_i mb1ic3iw1", {1e30, 1, nan}, {nan});
    expect_mapping("lrn --dir=fwd_i mb1ic3iw1", {1e30, 1, 1}, {0});
}

TEST(Values, WinogradConfinesWhatIsNotFinite) {
    for (const double special : {nan, inf, -inf}) {
        const std::vector<double> row{special, 1, 1, 1, 1, 1, 1, 1}, forward{special, 9, 9, 9, 9, 9};
        expect_values("conv --dir=fwd_i --alg=wino mb2ic1oc19ih8kh3", {{src, row}, {weights, {1}}},
                      {{dst, forward}}, 1e-5);
    }
}

TEST(Values, HugePoolingWindowsOverLittleData) {
    const std::string sizes = " mb2ic5ih3kh100000sh100000ph50000";
    expect_mapping("pool --alg=max" + sizes, {1, 2, 3}, {3});
    expect_values("pool --alg=max --dir=bwd_d" + sizes, {{src, {1, 2, 3}}, {diff_dst, {7}}},
                  {{diff_src, {0, 0, 7, 0, 0, 0, 0, 0, 0}}});
    expect_values("pool --alg=avg_np --dir=bwd_d" + sizes, {{diff_dst, {9}}}, {{diff_src, {1}}});
}

TEST(Values, LongWindowsKeepTheirDigits) {
    expect_mapping("pool --dir=fwd_i --alg=avg_p mb1ic1iw500001kw500000", {0.1}, {0.1}, 1e-5);
    expect_values("resampling --dir=bwd_d mb1ic1iw1ow500000", {{diff_dst, {0.1}}}, {{diff_src, {50'000}}},
                  1e-5);
}

TEST(Values, PoolingMayLeaveOutItsLastWindows) {
    expect_mapping("pool --padding_r=-1 mb1ic1iw5ow2kw3pw0", {1, 2, 3, 4, 5}, {3, 4});
}

} // namespace
} // namespace plugdnn::testing
