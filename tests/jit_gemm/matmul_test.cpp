// Products that take the paths which `plugdnn check` seldom draws, against the reference.

#include <gtest/gtest.h>

#include "harness/trial.hpp"

namespace plugdnn::harness {
namespace {

void expect_as_reference(const std::string& problem, const TrialOptions& options = {}) {
    const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
    const Result expected = Trial(from_text(engine, problem, "cpu_ref"), options).run();
    const std::vector<Descriptor> implementations = ranked_list(engine, problem, "cpu_jit");
    EXPECT_FALSE(implementations.empty()) << problem;
    for (const Descriptor& descriptor : implementations) {
        const Difference difference = compare(expected, Trial(descriptor, options).run());
        EXPECT_TRUE(difference.agrees)
            << descriptor.impl_info_str() << " on " << problem << ": " << difference.explanation;
    }
}

TEST(Matmul, FinishesSumsThatWereMadeInParts) {
    expect_as_reference("matmul --wtag=ba --attr-post-ops=sum:0.5+gelu_erf 5x20000:20000x6");
    expect_as_reference(
        "matmul --wtag=ab --dt=f32:f32:bf16 --attr-post-ops=add:f32:per_tensor 20x700:700x256");
    expect_as_reference(
        "matmul --dt=u8:s8:u8 --attr-scales=wei:per_oc --attr-zero-points=src:common:3 13x5000:5000x70");
}

TEST(Matmul, FinishesManyRowsOfNarrowTypes) {
    expect_as_reference(
        "matmul --dt=bf16 --attr-post-ops=sum:0.5+gelu_erf+add:bf16:per_tensor 83x131:131x75");
    expect_as_reference("matmul --dt=bf16:bf16:f32 --wtag=acb --attr-post-ops=mul:f32:5 3x49x96:3x96x49");
    expect_as_reference(
        "matmul --dt=s8:s8:u8 --attr-scales=wei:per_oc --attr-zero-points=src:common:3+wei:common:2 "
        "70x200:200x112");
}

TEST(Matmul, SwapsAndJoinsOperands) {
    expect_as_reference("matmul --dtag=ba --wtag=ab --attr-post-ops=mul:f32:2+sum 33x20:20x50");
    expect_as_reference("matmul --wtag=ab --attr-post-ops=add:f32:1 300x40:40x1");
    expect_as_reference("matmul --attr-post-ops=add:f32:7 3x5x20:1x20x50");
    expect_as_reference("matmul --attr-post-ops=add:f32:5 3x5x20:1x20x50");
}

TEST(Matmul, ReadsLargeTransposedWeightsInPlace) {
    expect_as_reference("matmul --wtag=ba --bia-dt=f32 --bia_mask=2 --attr-post-ops=gelu_erf 48x700:700x333");
    expect_as_reference("matmul --wtag=acb --dt=bf16 --attr-post-ops=sum 2x16x4500:1x4500x130");
    expect_as_reference("matmul --wtag=ba --dt=u8:s8:u8 --attr-scales=wei:per_oc 31x900:900x250");
}

TEST(Matmul, TurnsOperandsThatLieLikeATransposedResult) {
    expect_as_reference("matmul --wtag=ba --attr-post-ops=sum 37x1100:1100x333");
    expect_as_reference("matmul --wtag=ba --attr-post-ops=add:bf16:3+sum:0.5+mul:u8:3 70x600:600x131");
    expect_as_reference("matmul --dtag=acb --dt=bf16 --attr-post-ops=sum+relu 3x67x20:3x20x101");
    expect_as_reference("matmul --dtag=ba --dt=u8:s8:s8 --attr-post-ops=sum 150x40:40x75");
}

TEST(Matmul, KeepsIntegersExactThroughAnyPostOpsAndDepth) {
    for (const std::string post_ops :
         {"clip:-70000:3e7", "mul:s32:2+sub:s8:1", "sum:0.5:3", "sum:3+relu:0.25"})
        expect_as_reference(
            "matmul --dt=u8:s8:s32 --bia-dt=s32 --bia_mask=2 --attr-zero-points=src:common:3+dst:common:5 "
            "--attr-post-ops=" +
            post_ops + " 16x515:515x64");
    expect_as_reference(
        "matmul --dt=u8:s8:f32 --attr-scales=src:common:2+wei:per_oc --attr-post-ops=relu 3x70000:70000x20");
    expect_as_reference("matmul --dt=u8:u8:s32 --wtag=acb 2x3x70001:1x70001x5");
    expect_as_reference("ip --dir=fwd_i --dt=u8:s8:u8 --attr-scales=wei:per_oc mb1ic512ih14oc17");
    expect_as_reference("conv --dir=fwd_i --dt=u8:s8:s32 --attr-post-ops=mul:s32:2 g2mb2ic8ih5oc12kh3ph1");
    expect_as_reference("conv --dir=fwd_i --dt=u8:s8:f32 mb1ic8000ih3oc3kh3ph1");
}

TEST(Matmul, TakesNarrowWeightsInEveryLayoutAndForAnyRows) {
    for (const std::string types :
         {"s4:f32 --attr-zero-points=wei:3:s4:64x1", "u4:f32", "u4:f32 --attr-zero-points=wei:3:u4:32x1",
          "u4:f32 --attr-zero-points=wei:0:s32", "s8:bf16", "f8_e4m3:f32"})
        for (const char* layout_and_rows : {"any 1", "any 70", "ab 5", "ba 2", "ba 40"})
            expect_as_reference("matmul --attr-fpmath=bf16:true --attr-scales=wei:3:f16:32x1 --dt=bf16:" +
                                types + " --wtag=" + layout_and_rows + "x256:256x106");
    expect_as_reference("matmul --dt=f8_e5m2:f8_e4m3:f8_e4m3 --attr-post-ops=sum 33x47:47x50");
}

TEST(Matmul, LooksUpTransposedWeightsForFewRows) {
    const std::string scales = " --attr-scales=wei:3:bf16:256x1";
    for (const std::string& weights : {"s4:f32" + scales, "u4:f32 --attr-zero-points=wei:3:u4:256x1" + scales,
                                       std::string("s4:f32 --attr-zero-points=wei:2:s8"),
                                       std::string("f4_e2m1:f32"), std::string("f8_e5m2:bf16")})
        for (const char* rows : {"1", "3"})
            expect_as_reference("matmul --attr-fpmath=bf16:true --wtag=ba --dt=bf16:" + weights + " " + rows +
                                "x1024:1024x46");
}

TEST(Matmul, TakesNibblesThatStartWithinBytes) {
    const std::string start =
        "matmul --dt=f32:u4:f32 --attr-fpmath=strict:true --wtag=ab --attr-scales=wei:3:f32:32x1 ";
    expect_as_reference(start + "--attr-zero-points=wei:3:u4:32x1 5x64:64x33");
    expect_as_reference(start + "--attr-zero-points=wei:3:u4 5x64:64x34");
    expect_as_reference("matmul --dt=u8:s4:s32 --wtag=ba 5x63:63x33");
}

TEST(Matmul, SpreadsScalesThatBlocksOfColumnsShare) {
    expect_as_reference("matmul --dt=bf16:f8_e4m3:f32 --attr-scales=wei:3:f32:128x128 3x256:256x384");
    expect_as_reference(
        "matmul --dt=s8:u8:f32 --attr-scales=wei:7:bf16:32x6 --attr-zero-points=wei:6:u8:64x3 "
        "2x5x64:2x64x18");
    expect_as_reference("matmul --dt=u8:s8:f32 --attr-scales=wei:2:f32:1x4 5x30:30x20");
}

TEST(Matmul, ScalesGroupsOfIntegers) {
    expect_as_reference(
        "matmul --dt=s8:s4:f32 --attr-scales=src:7:bf16:1x64+wei:6:f32:32x1 3x7x256:1x256x70");
    expect_as_reference(
        "matmul --dt=u8:u8:bf16 --attr-scales=src:3:f32:1x32 --attr-zero-points=src:common:3+wei:3:u8:64x1 "
        "19x128:128x33");
}

TEST(Matmul, RoundsToBf16WhereThatIsAllowed) {
    for (const std::string layout : {"any", "ab", "ba"})
        expect_as_reference("matmul --attr-fpmath=bf16 --wtag=" + layout + " 70x301:301x130");
    expect_as_reference("matmul --attr-fpmath=bf16 --wtag=ba 300x310:310x130");
}

TEST(Matmul, CollectsOperandsThatRunAcrossTheResult) {
    expect_as_reference("matmul --attr-post-ops=add:f32:3:ba+mul:s8:3:ba 7x20:20x37");
}

TEST(Matmul, FetchesLargeWeightsAhead) {
    expect_as_reference("matmul --wtag=ab 37x300:300x4096");
    expect_as_reference("matmul 2x1100:1100x1100");
}

TEST(Matmul, DequantizesWhatTheKernelCannot) {
    expect_as_reference("matmul --dt=s8:s8:f32 --attr-scales=src:3:f32:1x32+wei:3:f32:32x1 7x128:128x40");
    expect_as_reference("matmul --dt=u8:s8:f32 --attr-scales=src:1 --attr-zero-points=src:1 7x128:128x40");
    expect_as_reference(
        "matmul --dt=f32:s8:f32 --attr-fpmath=strict:true --attr-scales=wei:7:f32:16x1 2x7x64:2x64x40");
}

TEST(Matmul, AddsAnIntegerBiasExactly) {
    TrialOptions extremes;
    extremes.adjust_input = [](int id, HostTensor& tensor) {
        for (Dim i = 0; i < tensor.size(); ++i)
            tensor.set(i, id == DNNL_ARG_SRC       ? 255
                          : id == DNNL_ARG_WEIGHTS ? 127
                          : i == 3                 ? INT32_MAX
                                                   : double(i));
    };
    expect_as_reference("matmul --dt=u8:s8:s32 --bia-dt=s32 --bia_mask=2 7x1025:1025x20", extremes);
}

} // namespace
} // namespace plugdnn::harness
