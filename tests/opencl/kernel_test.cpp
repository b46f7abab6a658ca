// Chosen problems on every implementation, against cpu_ref. `plugdnn check opencl` has the random ones.
#include <gtest/gtest.h>

#include <numeric>
#include <oneapi/dnnl/dnnl_ocl.hpp>

#include "harness/trial.hpp"

namespace plugdnn::testing {
namespace {

using namespace harness;

void expect_right(const std::vector<std::string>& problems, const TrialOptions& options = {}) {
    const dnnl::engine cpu(dnnl::engine::kind::cpu, 0), gpu(dnnl::engine::kind::gpu, 0);
    for (const std::string& problem : problems) {
        const Result expected = Trial(from_text(cpu, problem, "cpu_ref"), options).run();
        const std::vector<Descriptor> implementations = ranked_list(gpu, problem, "opencl");
        EXPECT_FALSE(implementations.empty()) << problem;
        for (const Descriptor& implementation : implementations) {
            const Difference difference = compare(expected, Trial(implementation, options).run());
            EXPECT_TRUE(difference.agrees)
                << implementation.impl_info_str() << ": " << problem << ": " << difference.explanation;
        }
    }
}

// The first element of the weights, or of the gradient, meets the padding.
void expect_padding_is_skipped(const std::vector<std::string>& problems) {
    for (const std::string& problem : problems) {
        const bool has_weights = problem.find("bwd_w") == std::string::npos;
        for (const double special : {double(INFINITY), double(NAN)})
            expect_right({problem}, {.adjust_input = [&](int id, HostTensor& values) {
                             if (id == (has_weights ? DNNL_ARG_WEIGHTS : DNNL_ARG_DIFF_DST))
                                 values.set(0, special);
                         }});
    }
}

// ---- Each kernel and each of its ways to share work, with ragged edges, small enough to simulate ----

TEST(Kernels, Map) {
    expect_right({"eltwise --alg=gelu_erf --tag=nChw8c 1x3x3x3",
                  "eltwise --dir=bwd_d --alg=swish --dt=f16 3x35",
                  "reorder --stag=ab --dtag=ba --dt=f32:bf16 9x11", "reorder --dt=f32:s4 3x6",
                  "reorder --dt=f32:f8_e4m3 21", "binary --alg=mul --sdt=f32:s8 5x17:1x17"});
}

TEST(Kernels, MapOfIntegers) {
    expect_right({"binary --alg=div --sdt=s32:s8 --ddt=s32 5x17:1x17",
                  "binary --alg=ge --sdt=s32:s32 --ddt=u8 5x1:1x7",
                  "binary --alg=sub --sdt=u8:s32 --ddt=s8 9x32:9x32"});
}

TEST(Kernels, Reduce) {
    expect_right({"softmax 3x137", "reduction --alg=sum 270x19:1x19", "reduction --alg=max 9x2x41:1x2x1",
                  "lnorm --dir=bwd_dw --flags=CH 5x21", "conv --dir=fwd_i g3mb1ic3iw5oc3kw3pw1"});
}

TEST(Kernels, Window) {
    expect_right({"pool --dir=bwd_d --alg=max mb1ic2iw9kw3sw2pw1",
                  "pool --alg=avg_np --tag=nhwc mb1ic19ih3kh2", "resampling --alg=linear mb1ic1ih3oh5",
                  "pool --alg=avg_p mb2ic3ih3kh3"});
}

TEST(Kernels, Product) {
    expect_right({"matmul --attr-post-ops=sum 5x35:35x67",
                  "matmul --dt=u8:s8:s32 --stag=ba --wtag=ba 5x6:6x7",
                  "conv --dir=bwd_d mb1ic3iw7oc3kw3sw2pw1", "rnn --alg=vanilla_lstm t2mb3sic3"});
}

// ---- From 256 elements on, the simulator's one compute unit takes specialized programs ----

TEST(Kernels, SpecializedMap) {
    expect_right({"binary --alg=add --sdt=bf16:s8 --ddt=u8 9x32:1x32", "eltwise --alg=tanh 7x43",
                  "reorder --stag=ab --dtag=ba 24x13"});
}

TEST(Kernels, SpecializedReduce) {
    expect_right(
        {"lnorm --dir=fwd_d --flags=CH 3x168", "bnorm --dir=bwd_dw --flags=CH --tag=nwc mb3ic5iw19"});
}

TEST(Kernels, SpecializedWindow) {
    expect_right(
        {"pool --alg=max --tag=nchw mb1ic9ih6kh3sh2ph1", "conv --dir=fwd_i g8mb1ic8ih6oc8kh3sh2ph1"});
}

TEST(Kernels, SpecializedProduct) {
    expect_right({"matmul --stag=ab --wtag=ab 124x20:20x132",
                  "matmul --dt=bf16:bf16:f32 --stag=ba --wtag=ba 36x8:8x33",
                  "conv --dir=fwd_i --stag=nchw --dtag=nchw mb1ic3ih10oc5kh3ph1",
                  "conv --dir=bwd_w mb1ic4ih8oc4kh3ph1"});
}

TEST(Kernels, PaddingMeetsNoWeight) {
    expect_padding_is_skipped({"conv --dir=fwd_i mb1ic2iw5oc3kw3pw1", "conv --dir=fwd_i mb1ic4ih8oc4kh3ph1"});
}

TEST(Kernels, Attention) {
    expect_right({"sdpa --dir=fwd_d --flags=CB --mask=pad h2kv1q3s35d3dv2",
                  "sdpa --dt=bf16 --with-lengths=true --flags=Z h2kv1q18s21d8",
                  "sdpa --dt=f32:s4:f32 --attr-scales=key:15:f16:1x4+val:15:f16:1x4 --cap=2 q2s40d8"});
}

TEST(Kernels, Dropout) {
    expect_right({"eltwise --attr-dropout=0.5:7:ab:3 3x23", "softmax --attr-dropout=0.5 4x64"});
}

TEST(Kernels, NarrowWeights) {
    const std::string matmul = "matmul --attr-fpmath=strict:true ";
    expect_right(
        {matmul + "--dt=f32:s4:f32 --attr-scales=wei:3:bf16:32x1 1x64:64x64",
         matmul + "--dt=f32:u8:f32 --attr-scales=wei:3:f32:16x1 --attr-zero-points=wei:3:u8:32x1 7x64:64x64",
         matmul + "--dt=f32:s8:f32 --attr-scales=wei:3:f32:16x1 3x32:32x5"});
}

TEST(Kernels, SpecializedProgramsServeOtherShapesAndConstants) {
    const dnnl::engine gpu(dnnl::engine::kind::gpu, 0);
    from_text(gpu, "eltwise --alg=linear --alpha=2 --beta=3 512", "opencl");
    const std::vector<uint8_t> programs = dnnl::ocl_interop::get_engine_cache_blob(gpu);
    from_text(gpu, "eltwise --alg=linear --alpha=5 --beta=7 4x25x8", "opencl");
    EXPECT_EQ(dnnl::ocl_interop::get_engine_cache_blob(gpu), programs);
}

TEST(Kernels, SubmemoryAtAnOddOffset) {
    using dnnl::memory;
    const dnnl::engine gpu(dnnl::engine::kind::gpu, 0);
    constexpr int length = 512;
    const memory::desc whole({length + 1}, memory::data_type::f32, memory::format_tag::a);
    memory from(whole.submemory_desc({length}, {1}), gpu, DNNL_MEMORY_NONE);
    memory all(whole, gpu), to(whole.submemory_desc({length}, {0}), gpu);
    from.set_data_handle(all.get_data_handle());
    auto* values = all.map_data<float>();
    std::iota(values, values + length + 1, 0.0F);
    all.unmap_data(values);

    dnnl::stream stream(gpu);
    dnnl::reorder(from, to).execute(stream, from, to);
    stream.wait();
    values = to.map_data<float>();
    for (int position = 0; position < length; ++position) ASSERT_EQ(values[position], float(position + 1));
    to.unmap_data(values);
}

TEST(Kernels, ABufferOverHostMemoryAtAnOddAddress) {
    using dnnl::memory;
    const dnnl::engine gpu(dnnl::engine::kind::gpu, 0);
    constexpr int length = 512;
    std::vector<float> values(length + 1, -2);
    const memory::desc desc({length}, memory::data_type::f32, memory::format_tag::a);
    cl_mem buffer = clCreateBuffer(dnnl::ocl_interop::get_context(gpu), CL_MEM_USE_HOST_PTR, desc.get_size(),
                                   &values[1], nullptr);
    const memory data = dnnl::ocl_interop::make_memory(desc, gpu, buffer);
    clReleaseMemObject(buffer);

    dnnl::stream stream(gpu);
    dnnl::primitive(from_text(gpu, "eltwise --alg=abs 512", "opencl"))
        .execute(stream, {{DNNL_ARG_SRC, data}, {DNNL_ARG_DST, data}});
    stream.wait();
    auto* mapped = data.map_data<float>();
    EXPECT_EQ(std::count(mapped, mapped + length, 2.0F), length);
    data.unmap_data(mapped);
}

// ---- Paths that small random problems do not reach ----

TEST(RarePaths, MoreInputsThanAKernelHasBuffers) {
    expect_right(
        {"sum --scales=1:2:3:4:5:6:7:8:9:10:11:12:13:14:15:16 "
         "--sdt=f32:bf16:f16:s8:f32:f32:f32:f32:f32:f32:f32:f32:bf16:f16:s8:u8 --ddt=f32 7x19",
         "matmul --bia-dt=f32 --attr-post-ops=add:f32:1+add:f32:2+add:f32:3+mul:f32:0+add:bf16:1+add:f32:2"
         "+add:s8:3+max:f32:3+add:f32:1+add:f32:2+add:f16:3+sum 9x20:20x21"});
}

TEST(RarePaths, SumsDividedAmongWorkGroups) {
    expect_right({"matmul --attr-post-ops=sum+relu 5x4100:4100x7", "conv --dir=bwd_wb mb4ic3ih40oc5kh3ph1",
                  "matmul --dt=u8:s8:s32 5x4100:4100x7", "matmul --dt=s8:s8:f32 5x4100:4100x7",
                  "reduction --alg=sum 1x300007:1x1", "reduction --alg=max 40011x7:1x7", "softmax 1x300001"});
}

TEST(RarePaths, MeansEstimatedFromASample) {
    expect_right({"bnorm --dir=fwd_d --flags=CH mb9ic3ih65", "gnorm --dir=fwd_d --tag=nhwc g2mb2ic6ih107"});
}

TEST(RarePaths, LargeTiles) {
    expect_right({"matmul --stag=ab --wtag=ab --attr-post-ops=relu 1020x21:21x1009",
                  "matmul --stag=ba --wtag=ba --dtag=ba --dt=bf16:bf16:f32 509x33:33x500"});
}

TEST(RarePaths, PaddingAtAndBeyondTheWidestThatIsReadInPlace) {
    expect_right({"conv --dir=fwd_i mb2ic3id4ih9iw8oc5kd3kh3kw15dd0dh6dw0pd2ph7pw7",
                  "conv --dir=bwd_w mb2ic3ih9oc5kh3dh7ph8", "conv --dir=bwd_d mb2ic3ih20oc5kh15sh2ph1"});
}

TEST(RarePaths, PaddingMeetsNoWeightInAnyPass) {
    for (const std::string pass :
         {"conv --dir=fwd_i --attr-post-ops=sum ", "conv --dir=bwd_d ", "conv --dir=bwd_w ",
          "conv --dir=fwd_i --dt=bf16 --tag=abx ", "deconv --dir=fwd_i "})
        expect_padding_is_skipped({pass + "mb2ic3ih9oc20kh3ph1", pass + "mb1ic2ih20oc3kh17sh2ph8",
                                   pass + "g2mb1ic4iw9oc2kw3pw1", pass + "g8mb1ic8ih5oc8kh3ph1"});
    expect_padding_is_skipped(
        {"conv --dir=bwd_w mb3ic2ih150oc3kh3ph1", "conv --dir=fwd_i mb1ic2000iw3oc3kw3pw1"});
}

TEST(RarePaths, SumsTooLongForATable) {
    expect_right({"conv --dir=bwd_w mb2ic2ih1801iw37oc3kh3kw3ph1pw1",
                  "conv --dir=bwd_w mb2ic2iw70001oc3kw3pw1", "matmul 3x70001:70001x5",
                  "matmul --stag=aB8b --wtag=Ab8a 3x70001:70001x5",
                  "ip --stag=abx --wtag=axb mb3ic1001iw70oc5"});
}

TEST(RarePaths, NarrowWeightsInEveryLayout) {
    for (const std::string type : {"s8", "u8", "s4", "u4"}) {
        const std::string product =
            "matmul --attr-fpmath=strict:true --attr-zero-points=wei:0 --dt=f32:" + type + ":f32 ";
        for (const char* layout : {"--wtag=any", "--wtag=ab", "--wtag=ba"})
            for (const char* shapes : {"1x2112:2112x128", "9x64:64x70"})
                expect_right({product + layout + " --attr-scales=wei:3:bf16:32x1 " + shapes});
        expect_right({product + "--wtag=any --attr-scales=wei:6:bf16:32x1 2x19x96:1x96x64"});
    }
    expect_right({"matmul --dt=bf16 1x70:70x64", "matmul --dt=f16 7x70:70x128"});
}

TEST(RarePaths, WeightsThatNeedNoPacking) {
    expect_right({"conv --dir=fwd_i mb1ic5ih9oc128kh3ph1", "conv --dir=bwd_d mb1ic64ih9oc5kh3sh2ph1",
                  "matmul 3x7x20:3x20x128", "matmul --wtag=ab 7x20:20x128", "ip mb5ic3ih2oc64"});
}

TEST(RarePaths, AxesTooLongForATable) {
    expect_right({"shuffle --group=7 1x70007x2", "shuffle --dir=bwd_d --group=5 --tag=aBx8b 1x70005x2",
                  "reorder --stag=aBx8b --dtag=aBx16b 2x70003x1", "gnorm --dir=fwd_d g5mb1ic70005iw2",
                  "concat --axis=1 --stag=aBx8b --dtag=aBx8b 1x70003x1:1x70001x1", "matmul 3x2:2x70016",
                  "conv --dir=fwd_i mb1ic2iw70001oc3kw3pw1", "conv --dir=bwd_w mb1ic2iw70001oc3kw3pw1",
                  "lrn --alg=across --tag=aBx8b mb1ic70003iw2",
                  "pool --dir=bwd_d --alg=max mb2ic2ih40001iw2kh3kw1sh2"});
}

TEST(RarePaths, EveryRuleOfTaps) {
    for (const std::string pass : {" --dir=fwd_d", " --dir=bwd_d"})
        expect_right({"pool --alg=avg_np mb1ic3iw31kw4sw4dw5pw7" + pass,
                      "pool --alg=max mb1ic3iw31kw5sw3dw1pw4" + pass,
                      "pool --alg=avg_np mb1ic3ih11kh5sh2ph2" + pass,
                      "pool --alg=max mb1ic3iw31kw2sw5pw1" + pass,
                      "resampling --alg=linear mb1ic2ih3iw19oh15ow7" + pass,
                      "resampling --alg=linear mb1ic2ih1iw6oh4ow6" + pass,
                      "resampling --alg=nearest mb1ic2ih4iw18oh14ow6" + pass});
}

TEST(RarePaths, MoreWorkGroupsThanOneLaunchTakes) { expect_right({"reduction --alg=sum 70001x8:70001x1"}); }

TEST(RarePaths, GroupsThatStraddleTheBlocksOfALayout) {
    expect_right({"conv --dir=fwd_i --dt=u8:s8:s32 --stag=nChw8c --dtag=nChw8c g4mb1ic12ih5oc20kh3ph1",
                  "conv --dir=bwd_w --stag=nChw8c --dtag=nChw8c g4mb2ic12ih5oc20kh3"});
}

TEST(Attention, KeysDividedAmongWorkGroups) {
    expect_right({"sdpa --dir=fwd_d --flags=CBZ --with-lengths=true --mask=pad h3kv1q1s3000d64",
                  "sdpa --dir=fwd_d --flags=C --mask=shared --mask-dt=u8 q5s1500d7dv9",
                  "sdpa --flags=B --window=9 q2s1100d16"});
}

TEST(Attention, HeadsOfEverySize) { expect_right({"sdpa s70d65dv128", "sdpa q3s40d256", "sdpa q3s40d257"}); }

TEST(Attention, NeedsNoMemoryForScores) {
    const dnnl::engine gpu(dnnl::engine::kind::gpu, 0);
    const Descriptor fused = from_text(gpu, "sdpa --attr-scratchpad=user h16s65536d64", "opencl");
    EXPECT_EQ(fused.scratchpad_desc().get_size(), 0) << fused.impl_info_str();
}

// These have too many scores to be made at once.
TEST(Attention, ManyQueriesAndManyKeys) {
    expect_right({"sdpa --dir=fwd_d --flags=CB --window=8 --with-lengths=true h2kv1s4200d2",
                  "sdpa --dir=bwd_dw --flags=C --window=8 h2kv1s4200d2", "sdpa --dir=fwd_d q2s100000d4"});
}

} // namespace
} // namespace plugdnn::testing
