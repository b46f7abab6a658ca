// Each dialect of trace reads as the problem that its call was.
#include <gtest/gtest.h>

#include <plugdnn/plugdnn.hpp>
#include <sstream>

#include "command/workload.hpp"
#include "support/process.hpp"

namespace plugdnn::command {
namespace {

Workload read(const std::string& text) {
    std::istringstream input(text);
    Workload workload;
    workload.read(input, "trace");
    return workload;
}

void expect_problem(const std::string& line, const std::string& short_form) {
    const Workload workload = read(line + "\n");
    ASSERT_EQ(workload.calls(), 1U) << line << "\n" << workload.rejections().at(0).reason;
    EXPECT_EQ(workload.entries()[0].problem, canonical_problem(short_form)) << line;
    EXPECT_EQ(canonical_problem(line), canonical_problem(short_form)) << "given as a problem: " << line;
}

void expect_refusal(const std::string& line, const std::string& word) {
    const Workload workload = read(line + "\n");
    ASSERT_EQ(workload.rejections().size(), 1U) << line;
    EXPECT_CONTAINS(workload.rejections()[0].reason, word);
}

std::string version_2(const std::string& fields) { return "onednn_verbose,exec,cpu," + fields + ",0.25"; }
std::string version_3(const std::string& fields) {
    return "onednn_verbose,v1,primitive,exec,cpu," + fields + ",0.25";
}
std::string ukernel(const std::string& fields) {
    return "onednn_verbose,v1,ukernel,exec,cpu," + fields + ",0.25";
}
std::string mkl(const std::string& call) {
    return "MKL_VERBOSE " + call + " 250.00us CNR:OFF Dyn:1 FastMM:1 TID:0  NThr:4";
}

std::string old_product(const std::string& attributes) {
    return version_2(
        "matmul,gemm:jit,undef,src_u8::blocked:ab:f0 wei_s8::blocked:ab:f0 dst_f32::blocked:ab:f0," +
        attributes + " ,,3x5:5x7:3x7");
}

std::string old_function(const std::string& parameters) {
    return version_2("eltwise,jit:avx2,forward_training,data_f32::blocked:a:f0 diff_undef::undef::f0,," +
                     parameters + ",9");
}

TEST(Trace, GemmFunctions) {
    const std::string call =
        "gemm_api,,undef,src_f32::blocked:ba:f0 wei_f32::blocked:ab:f0 dst_f32::blocked:ab:f0,";
    expect_problem(version_2(call + ",3x5:5x7"), "matmul --stag=ba 3x5:5x7");
    expect_problem(version_3(call + ",,3x5:5x7"), "matmul --stag=ba 3x5:5x7");
    expect_problem(version_3(call + "lda:11 ldb:13 attr-scales:src:common:2 attr-post-ops:sum:0.5 ,,3x5:5x7"),
                   "matmul --strides=1x11:13x1: --attr-scales=src:common --attr-post-ops=sum:0.5 3x5:5x7");
    expect_refusal("onednn_verbose,exec,cpu," + call + ",3x5:5x7", "cut short");
}

TEST(Trace, Ukernels) {
    expect_problem(
        ukernel("brgemm,,undef,src:bf16::blocked:ab:12x1:f0 wei:bf16::blocked:ab:48x1:f0 "
                "dst:f32::blocked:ab::f0,,bs:3 beta:1,4x10:10x32"),
        "brgemm,,undef,src:bf16::blocked:ab:12x1:f0 wei:bf16::blocked:Ab2a:96x2:f0 "
        "offsets:s64::blocked:ab::f0 acc:f32::blocked:ab::f0 dst:f32::blocked:ab::f0,,,4x10:10x32:3x2");
    expect_problem(ukernel("transform,pack_B,undef,src:s8::blocked:ba::f0 dst:s8::blocked:ab::f0,,,12x64"),
                   "reorder --dt=s8 --stag=ba --dtag=BA64b4a 12x64");
}

TEST(Trace, MklsProductsAreTransposed) {
    expect_problem(mkl("SGEMM(T,N,7,3,5,0x10,0x20,5,0x30,9,0x40,0x50,7)"),
                   "matmul --strides=9x1:1x5: 3x5:5x7");
    expect_problem(mkl("GEMM_BF16BF16F32(n,t,7,3,5,0x10,0x20,7,0x30,3,0x40,0x50,8)"),
                   "matmul --dt=bf16:bf16:f32 --strides=1x3::8x1 3x5:5x7");
    expect_problem(mkl("SGEMM_BATCH(N,N,7,3,5,0x10,0x20,7,0x30,5,0x40,0x50,7,1,6)"), "matmul 6x3x5:6x5x7");
    expect_problem(mkl("SGEMV(t,5,7,0x10,0x20,5,0x30,1,0x40,0x50,1)"), "matmul --wtag=ba 1x5:5x7");
    expect_problem(mkl("SGEMV(n,7,5,0x10,0x20,7,0x30,-2,0x40,0x50,1)"), "matmul --strides=1x2:: 1x5:5x7");
    expect_refusal(mkl("SDOT(5,0x10,1,0x20,1)"), "SDOT");
    expect_refusal("MKL_VERBOSE SGEMM(T,N,7,3,5,0x10,0x20,5,0x30,9,0x40,0x50,7", "cut short");
    EXPECT_TRUE(
        read("MKL_VERBOSE oneMKL 2025 Product build for Intel(R) 64 architecture\n").rejections().empty());
}

TEST(Trace, FunctionsOfVersion2KeepTheirMeaning) {
    expect_problem(old_function("alg:eltwise_hardswish alpha:0 beta:0"),
                   "eltwise --alg=hardswish --alpha=0.16666667 --beta=0.5 9");
    expect_problem(old_function("alg:eltwise_soft_relu alpha:0 beta:0"),
                   "eltwise --alg=soft_relu --alpha=1 9");
    expect_problem(old_function("alg:eltwise_logsigmoid alpha:0 beta:0"),
                   "eltwise --alg=soft_relu --alpha=-1 9");
    expect_problem(old_function("alg:eltwise_bounded_relu alpha:4 beta:0"),
                   "eltwise --alg=clip_v2 --beta=4 9");
    expect_problem(
        old_product("attr-post-ops:eltwise_hardswish+sum:2+eltwise_bounded_relu:4:0:3"),
        "matmul --dt=u8:s8:f32 --attr-post-ops=hardswish:0.16666667:0.5+sum:2+clip_v2:0:4+linear:3 3x5:5x7");
    EXPECT_LACKS(canonical_problem(canonical_problem("matmul --attr-post-ops=hardswish 3x5:5x7")), "0.5");
}

TEST(Trace, QuantizationOfVersion2) {
    expect_problem(old_product("attr-oscale:2 attr-zero-points:src:0:*+dst:0:4"),
                   "matmul --dt=u8:s8:f32 --attr-scales=wei:2 --attr-zero-points=src:0+dst:0 3x5:5x7");
    expect_problem(
        version_2("inner_product,gemm,forward_inference,src_u8::blocked:ab:f0 wei_s8::blocked:ab:f0 "
                  "bia_undef::undef::f0 dst_u8::blocked:ab:f0,attr-oscale:2 ,,mb3ic5oc7"),
        "ip --dir=FWD_I --dt=u8:s8:u8 --tag=ab --attr-scales=wei:per_oc mb3ic5oc7");
    expect_problem(
        version_2("reorder,jit,undef,src_f32::blocked:a:f0 dst_s8::blocked:a:f0,attr-oscale:0:0.25 ,,9"),
        "reorder --dt=f32:s8 --attr-scales=src:0 9");
}

TEST(Trace, WhatChangesNoOrdinaryResultIsLeftOut) {
    expect_problem(version_3("softmax,jit,forward_training,src:f32::blocked:ab::f0 dst:f32::blocked:ab::f0,,"
                             "alg:softmax_accurate_inf_as_zero axis:1,3x5"),
                   "softmax --dtag=ab 3x5");
    expect_problem(
        version_3("matmul,ref,undef,src:s8::blocked:ab::f0 wei:s8::blocked:ab::f0 dst:f32::blocked:ab::f0,"
                  "attr-precomputed-reductions:src0:3:s32:1x16,,3x32:32x7"),
        "matmul --dt=s8:s8:f32 3x32:32x7");
}

TEST(Trace, ARefusalNamesTheWord) {
    expect_refusal(version_3("teleport,jit,undef,src:f32::blocked:a::f0,,,9"), "'teleport'");
    expect_refusal(old_function("alg:eltwise_wiggle alpha:0 beta:0"), "'eltwise_wiggle'");
    expect_refusal(old_product("attr-post-ops:eltwise_wiggle"), "eltwise_wiggle");
    expect_refusal(old_product("attr-glitter:1"), "'attr-glitter'");
    expect_refusal(old_product("post_ops:'eltwise_relu;';"), "'post_ops'");
}

TEST(Trace, TheRecordedTimeIsTheMedian) {
    std::string trace;
    for (const char* time : {"31.60ms", "12.5us", "900ns", "2.00s", "11us"})
        trace.append("MKL_VERBOSE SGEMM(N,N,7,3,5,0x10,0x20,7,0x30,5,0x40,0x50,7) ")
            .append(time)
            .append(" CNR:OFF\n");
    const Workload workload = read(trace + old_function("alg:eltwise_relu alpha:0 beta:0"));
    ASSERT_EQ(workload.entries().size(), 2U);
    EXPECT_DOUBLE_EQ(workload.entries()[0].recorded_seconds(), 12.5e-6);
    EXPECT_DOUBLE_EQ(workload.entries()[1].recorded_seconds(), 0.25e-3);
    EXPECT_EQ(workload.entries()[1].recorded_kernel, "jit:avx2");
}

} // namespace
} // namespace plugdnn::command
