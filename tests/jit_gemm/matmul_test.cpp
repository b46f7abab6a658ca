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
