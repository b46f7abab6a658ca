// Chosen problems on every implementation, against cpu_ref. `plugdnn check opencl` has the random ones.
#include <gtest/gtest.h>

#include "harness/trial.hpp"

namespace plugdnn::testing {
namespace {

using namespace harness;

void expect_right(const std::vector<std::string>& problems) {
    const dnnl::engine cpu(dnnl::engine::kind::cpu, 0), gpu(dnnl::engine::kind::gpu, 0);
    for (const std::string& problem : problems) {
        const Result expected = Trial(from_text(cpu, problem, "cpu_ref")).run();
        const std::vector<Descriptor> implementations = ranked_list(gpu, problem, "opencl");
        EXPECT_FALSE(implementations.empty()) << problem;
        for (const Descriptor& implementation : implementations) {
            const Difference difference = compare(expected, Trial(implementation).run());
            EXPECT_TRUE(difference.agrees)
                << implementation.impl_info_str() << ": " << problem << ": " << difference.explanation;
        }
    }
}

// ---- Each kernel and each of its ways to share work, with ragged edges, small enough to simulate ----

TEST(Kernels, Map) {
    expect_right({"eltwise --alg=gelu_erf --tag=nChw8c 1x3x3x3",
                  "eltwise --dir=bwd_d --alg=swish --dt=f16 3x35",
                  "reorder --stag=ab --dtag=ba --dt=f32:bf16 9x11", "reorder --dt=f32:s4 3x6",
                  "reorder --dt=f32:f8_e4m3 21", "binary --alg=mul --sdt=f32:s8 5x17:1x17"});
}

TEST(Kernels, Reduce) {
    expect_right({"softmax 3x137", "reduction --alg=sum 270x19:1x19", "reduction --alg=max 9x2x41:1x2x1",
                  "lnorm --dir=bwd_dw --flags=CH 5x21", "conv --dir=fwd_i g3mb1ic3iw5oc3kw3pw1"});
}

TEST(Kernels, Window) {
    expect_right({"pool --dir=bwd_d --alg=max mb1ic2iw9kw3sw2pw1",
                  "pool --alg=avg_np --tag=nhwc mb1ic19ih3kh2", "resampling --alg=linear mb1ic1ih3oh5"});
}

TEST(Kernels, Product) {
    expect_right({"matmul --attr-post-ops=sum 5x35:35x67",
                  "matmul --dt=u8:s8:s32 --stag=ba --wtag=ba 5x6:6x7",
                  "conv --dir=bwd_d mb1ic3iw7oc3kw3sw2pw1", "rnn --alg=vanilla_lstm t2mb3sic3"});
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
                  "reduction --alg=sum 1x300007:1x1", "reduction --alg=max 40011x7:1x7", "softmax 1x300001"});
}

TEST(RarePaths, LargeTiles) {
    expect_right({"matmul --stag=ab --wtag=ab --attr-post-ops=relu 1020x21:21x1009",
                  "matmul --stag=ba --wtag=ba --dtag=ba --dt=bf16:bf16:f32 509x33:33x500"});
}

TEST(RarePaths, WeightsThatNeedNoPacking) {
    expect_right({"conv --dir=fwd_i mb1ic5ih9oc128kh3ph1", "conv --dir=bwd_d mb1ic64ih9oc5kh3sh2ph1",
                  "matmul 3x7x20:3x20x128", "matmul --wtag=ab 7x20:20x128", "ip mb5ic3ih2oc64"});
}

TEST(RarePaths, MoreWorkGroupsThanOneLaunchTakes) { expect_right({"reduction --alg=sum 70001x8:70001x1"}); }

TEST(RarePaths, GroupsThatStraddleTheBlocksOfALayout) {
    expect_right({"conv --dir=fwd_i --dt=u8:s8:s32 --stag=nChw8c --dtag=nChw8c g4mb1ic12ih5oc20kh3ph1",
                  "conv --dir=bwd_w --stag=nChw8c --dtag=nChw8c g4mb2ic12ih5oc20kh3"});
}

} // namespace
} // namespace plugdnn::testing
