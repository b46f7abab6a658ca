// The MX and NVFP4 formats: f4, e8m0, and scales that a matmul finds for its own result.
#include <oneapi/dnnl/dnnl_threadpool.h>

#include "support/agreement.hpp"
#include "support/worked_example.hpp"

namespace plugdnn::testing {
namespace {

constexpr int src = DNNL_ARG_SRC, weights = DNNL_ARG_WEIGHTS, dst = DNNL_ARG_DST;

TEST(BlockScales, E3m0HasPowersOfTwoFromAQuarterToSixteen) {
    expect_mapping("reorder --dt=f32:f4_e3m0 2x8", {.1, .2, .375, .75, -3, 5, 12, 1000},
                   {0, .25, .5, .5, -2, 4, 8, 16}, 0);
    expect_values("matmul --dt=bf16:f4_e3m0:f32 1x4:4x2",
                  {{DNNL_ARG_SRC, {1}}, {DNNL_ARG_WEIGHTS, {16, -.25}}}, {{DNNL_ARG_DST, {64, -1}}});
}

TEST(BlockScales, ConvolutionsTakeFourBitFloatsInEveryPass) {
    for (const std::string type : {"f4_e2m1", "f4_e3m0"}) {
        const std::string problem = "conv --dt=" + type + " mb1ic2iw2oc2kw1 --dir=";
        const ValuesByArgument inputs{
            {DNNL_ARG_SRC, {.5}}, {DNNL_ARG_WEIGHTS, {2}}, {DNNL_ARG_DIFF_DST, {1}}};
        expect_values(problem + "FWD_I", inputs, {{DNNL_ARG_DST, {2}}});
        expect_values(problem + "BWD_D", inputs, {{DNNL_ARG_DIFF_SRC, {4}}});
        expect_values(problem + "BWD_W", inputs, {{DNNL_ARG_DIFF_WEIGHTS, {1}}});
    }
}

TEST(BlockScales, FourBitConvolutionsRunOnGeneratedCode) {
    for (const std::string pass :
         {"FWD_I --dt=f4_e2m1:f4_e2m1:f32", "FWD_I --dt=f4_e2m1 --attr-post-ops=relu", "BWD_D --dt=f4_e2m1",
          "BWD_W --dt=f4_e2m1:f32:f4_e2m1"})
        for (const char* sizes :
             {" mb2ic20ih9oc34kh3ph1", " --stag=nhwc --dtag=nhwc mb1ic3ih7oc5kh3sh2", " g6mb1ic6iw9oc6kw3"})
            harness::expect_agreement("cpu_jit", "conv --dir=" + pass + sizes);
}

// On one thread, a copy of these weights exceeds the scratch limit. Each half then has rows of scales with
// gaps.
TEST(BlockScales, BlocksOfColumnsSurviveACutBetweenThem) {
    int own_threads = 0;
    dnnl_threadpool_interop_get_max_concurrency(&own_threads);
    dnnl_threadpool_interop_set_max_concurrency(1);
    harness::expect_agreement(
        "cpu_jit",
        "matmul --dt=bf16:f8_e4m3:f32 --wtag=ABx8b8a --attr-scales=wei:3:f32:128x128 1x2048:2048x2304");
    dnnl_threadpool_interop_set_max_concurrency(own_threads);
}

TEST(BlockScales, ReordersConvertTheirTypes) {
    for (const std::string layout : {"ab", "ba"}) {
        // Ties go to even codes. f4 has nothing beyond 6, and e8m0 drops the sign and the fraction.
        expect_mapping("reorder --dt=f32:f4_e2m1 --dtag=" + layout + " 6x24",
                       {.25, .26, .75, -2.5, 3.5, 1000}, {0, .5, 1, -2, 4, 6}, 0);
        expect_mapping("reorder --dt=f4_e2m1:bf16 --dtag=" + layout + " 6x24", {-6, -.5, 0, 1.5, 3, 4},
                       {-6, -.5, 0, 1.5, 3, 4}, 0);
        expect_mapping("reorder --dt=f32:e8m0 --dtag=" + layout + " 6x24", {1.9, -4, 0, INFINITY},
                       {1, 4, 0x1p-127, NAN}, 0);
        expect_mapping("reorder --dt=e8m0:f32 --dtag=" + layout + " 6x24", {0x1p127, 0x1p-127, NAN},
                       {0x1p127, 0x1p-127, NAN}, 0);
    }
}

TEST(BlockScales, AProductAppliesThem) {
    expect_values("matmul --dt=f4_e2m1:f4_e2m1:f32 --attr-scales=src:3:e8m0:1x32+wei:3:e8m0:32x1 5x64:64x40",
                  {{src, {1.5}}, {weights, {-6}}, {scales_of(src), {4, .5}}, {scales_of(weights), {.25}}},
                  {{dst, {32 * 1.5 * -6 * (4 + .5) * .25}}});
}

// Each row of the result is one of `sizes` times 1, -0.3, 1, -0.3 and so on.
void expect_scaled(const std::string& attributes, const std::vector<double>& sizes,
                   const std::vector<double>& scales, const std::vector<std::pair<double, double>>& elements,
                   Dim columns) {
    std::vector<double> results;
    for (const auto& [even, odd] : elements)
        for (Dim column = 0; column < columns; ++column) results.push_back(column % 2 == 0 ? even : odd);
    for (const char* layout : {" --dtag=ab ", " --dtag=ba "})
        expect_values("matmul " + attributes + layout + std::to_string(100 * sizes.size()) + "x1:1x" +
                          std::to_string(columns),
                      {{src, sizes}, {weights, {1, -.3}}}, {{scales_of(dst), scales}, {dst, results}}, 0);
}

TEST(BlockScales, MxScalesMatchTheLargestExponent) {
    expect_scaled("--dt=f32:f32:f8_e4m3 --attr-scales=dst:3:e8m0:1x32:dynamic_mx", {0, 1, 3.9, NAN},
                  {0x1p-127, 0x1p-8, 0x1p-7, NAN}, {{0, 0}, {256, -80}, {448, -144}, {NAN, NAN}}, 32);
    expect_scaled("--dt=f32:f32:f4_e2m1 --attr-scales=dst:3:e8m0:1x32:dynamic_mx", {1, 500}, {.25, 64},
                  {{4, -1}, {6, -2}}, 32);
}

TEST(BlockScales, Nvfp4ScalesMatchTheLargestValue) {
    expect_scaled("--dt=f32:f32:f4_e2m1 --attr-scales=dst:3:f8_e4m3:1x16:dynamic_fp", {0, 1, 500, 1e-30},
                  {1, .171875, 80, 0x1p-9}, {{0, 0}, {6, -1.5}, {6, -2}, {0, 0}}, 16);
}

TEST(BlockScales, DynamicOnesFollowBiasAndPostOps) {
    expect_values(
        "matmul --dt=f32:f32:f8_e5m2 --bia-dt=f32 --attr-post-ops=linear:2:0 "
        "--attr-scales=wei:0+dst:7:e8m0:1x32:dynamic_mx 2x3x4:2x4x64",
        {{src, {1}}, {weights, {1}}, {scales_of(weights), {.5}}, {DNNL_ARG_BIAS, {1}}},
        {{scales_of(dst), {0x1p-13}}, {dst, {6 * 0x1p13}}}, 0);
}

TEST(BlockScales, ALargeResultIsScaledInParts) {
    const std::string problem =
        "matmul --dt=f32:f32:f4_e2m1 --attr-scales=dst:7:e8m0:1x32:dynamic_mx 3x50001x1:1x1x32";
    expect_values(problem, {{src, {1, 500, 2}}, {weights, {1}}}, {{scales_of(dst), {.25, 64, .5}}}, 0);
    const harness::Descriptor first = implementations_of(problem).front();
    EXPECT_TRUE(std::string_view(first.impl_info_str()).starts_with("cpu_jit"));
}

TEST(BlockScales, BothPluginsTakeThemAndOtherFormsAreRefused) {
    const std::string scales = "matmul --attr-scales=dst:3:e8m0:1x32:dynamic_mx ";
    EXPECT_GE(implementations_of(scales + "--dt=f32:f32:f8_e4m3 4x8:8x64").size(), 2U);
    EXPECT_TRUE(implementations_of(scales + "--dt=f32:f32:bf16 4x8:8x64").empty());
    EXPECT_TRUE(implementations_of(scales + "--dt=f32:f32:f8_e4m3 --attr-post-ops=sum 4x8:8x64").empty());
}

} // namespace
} // namespace plugdnn::testing
