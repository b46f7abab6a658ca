// Inputs on which libraries of this kind have given wrong results, each with its right one.
#include "check/guarded_buffers.hpp"
#include "support/worked_example.hpp"

namespace plugdnn::testing {
namespace {

constexpr int src = DNNL_ARG_SRC, weights = DNNL_ARG_WEIGHTS, bias = DNNL_ARG_BIAS, dst = DNNL_ARG_DST;
constexpr double nan = NAN, inf = INFINITY;

const ValuesByArgument ones{{src, {1}}, {weights, {1}}, {DNNL_ARG_DIFF_DST, {1}}, {bias, {3}}};

TEST(Values, ReluKeepsNaN) {
    expect_mapping("eltwise --alg=relu 5", {nan, -1, 0, 1, inf}, {nan, 0, 0, 1, inf});
    expect_values("matmul --attr-post-ops=relu 3x1:1x1", {{src, {nan, -1, inf}}, {weights, {1}}},
                  {{dst, {nan, 0, inf}}});
}

TEST(Values, MaxPoolingKeepsNaN) {
    expect_mapping("pool --dir=fwd_i --alg=max mb1ic1ih3kh3", {nan}, {nan});
    expect_mapping("pool --alg=max --tag=nhwc mb1ic1ih3kh3", {1, 2, 3, 4, nan, 6, 7, 8, 9}, {nan});
}

TEST(Values, GeluReachesItsLimits) {
    expect_mapping("eltwise --alg=gelu_erf 3", {inf, -inf, 1e30}, {inf, 0, 1e30});
}

TEST(Values, SoftmaxOfHugeNegativeNumbers) { expect_mapping("softmax 1x2", {-1e30}, {0.5}); }

TEST(Values, PairsOfByteProductsDoNotSaturate) {
    expect_values("matmul --dt=u8:s8:s32 8x2:2x8", {{src, {255}}, {weights, {127}}}, {{dst, {64770}}}, 0);
    expect_values("conv --dir=fwd_i --dt=u8:s8:s32 mb1ic2ih3oc8kh1", {{src, {255}}, {weights, {127}}},
                  {{dst, {64770}}}, 0);
}

TEST(Values, AnInfinityKeepsItsSignAcrossZeroPoints) {
    for (const std::string sizes : {" 1x64:64x64", " 3x192:192x16", " 100x128:128x100"})
        expect_values(
            "matmul --dt=bf16:u4:f32 --wtag=any --attr-fpmath=strict:true "
            "--attr-scales=wei:3:f32:32x1 --attr-zero-points=wei:3:u4:32x1" +
                sizes,
            {{src, {1, inf}}, {weights, {3}}, {scales_of(weights), {1}}, {zero_points_of(weights), {8}}},
            {{dst, {-inf}}});
}

TEST(Values, DepthwisePhasesThatNoTapReaches) {
    expect_values("deconv --dir=fwd_i g16mb1ic16oc16id2od5kd1sd4ih1kh1iw1kw1 --stag=ndhwc --dtag=ndhwc",
                  {{src, {1}}, {weights, {0}}}, {{dst, {0}}}, 0);
}

TEST(Values, VarianceSurvivesALargeMean) {
    for (const std::string problem : {"lnorm 1x4", "bnorm mb1ic1iw4", "gnorm g1mb1ic1iw4"})
        expect_mapping(problem + " --eps=1e-5", {40000, 40001, 40002, 40003},
                       {-1.3416, -0.4472, 0.4472, 1.3416}, 1e-4);
}

TEST(Values, FilterThatOnlySeesPadding) {
    expect_values("conv --stag=nhwc --dtag=nhwc mb100ic64ih1iw1oc1kh125kw1sh2sw2ph63pw63oh2ow64", ones,
                  {{dst, {3}}}, 0);
}

TEST(Values, WeightGradientOfAStridedPointwiseFilter) {
    expect_values("conv --dir=bwd_w --stag=nhwc --dtag=nhwc mb32ic4ih32oc8kh1sh2", ones,
                  {{DNNL_ARG_DIFF_WEIGHTS, {8192}}}, 0);
}

TEST(Values, WeightGradientOfAStridedDepthwiseFilter) {
    expect_values("conv --dir=bwd_w g24mb1ic24ih6oc24kh3sh2ph1", ones,
                  {{DNNL_ARG_DIFF_WEIGHTS, {4, 6, 6, 6, 9, 9, 6, 9, 9}}}, 0);
}

TEST(Values, VeryLongFilter) {
    expect_values("conv --dir=fwd_i mb1ic1iw7105oc256kw769sw64", ones, {{dst, {769}}}, 0);
}

TEST(Values, HugeStrides) {
    expect_values("conv --dir=fwd_i mb20ic16iw50oc33kw3sw2147483647", ones, {{dst, {48}}}, 0);

    // One that does not fit in 32 bits is refused, not truncated.
    using dnnl::memory;
    const auto tensor = [](const memory::dims& shape) {
        return memory::desc(shape, memory::data_type::f32, memory::format_tag::abc);
    };
    EXPECT_THROW(dnnl::convolution_forward::primitive_desc(
                     dnnl::engine(dnnl::engine::kind::cpu, 0), dnnl::prop_kind::forward_inference,
                     dnnl::algorithm::convolution_direct, tensor({20, 16, 50}), tensor({33, 16, 3}),
                     tensor({20, 33, 1}), {Dim{1} << 32}, {0}, {0}),
                 dnnl::error);
}

TEST(Values, BroadcastBatchesWithFreeWeights) {
    expect_values("matmul --wtag=any 2x1x40x20:1x1x20x40", ones, {{dst, {20}}}, 0);
}

TEST(Values, EmptySumsAreZero) {
    expect_values("matmul 6x0:0x5", {}, {{dst, {0}}}, 0);
    expect_values("conv --dir=bwd_wb mb0ic3ih5oc4kh3", {},
                  {{DNNL_ARG_DIFF_WEIGHTS, {0}}, {DNNL_ARG_DIFF_BIAS, {0}}}, 0);
}

TEST(Values, BuffersThatEndAtAnUnreadablePage) {
    check::GuardedBuffers buffers(check::Guard::after);
    for (const char* problem : {"matmul 3x7:7x9", "matmul --wtag=ba 1x7:7x9"})
        expect_values(problem, ones, {{dst, {7}}}, 0,
                      {.allocate = std::bind_front(&check::GuardedBuffers::allocate, &buffers)});
}

} // namespace
} // namespace plugdnn::testing
