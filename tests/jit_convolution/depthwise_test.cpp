// Depthwise convolution against cpu_ref, and how its work is shared.

#include <plugdnn/sdk/layout.hpp>

#include "plan/partition.hpp"
#include "support/agreement.hpp"
#include "support/worked_example.hpp"

namespace plugdnn::harness {
namespace {

const std::string depthwise = "cpu_jit:depthwise*";
const Texts passes{"--dir=fwd_b", "--dir=bwd_d", "--dir=bwd_wb"};
const Texts layouts{"--tag=abx", "--tag=axb:any:axb", "--tag=aBx8b:any:aBx8b"};

TEST(DepthwiseConvolution, TakesAnyGeometry) {
    expect_all_agree(depthwise, {{"conv", "deconv"},
                                 passes,
                                 layouts,
                                 {"g20mb1ic20iw45oc20kw17pw8", "g19mb2ic19ih19iw37oc19kh3ph1",
                                  "g3mb1ic3ih21iw45oc3kh5sh2ph2", "g24mb1ic24ih7oc24kh3dh3ph5",
                                  "g5mb2ic5id4ih5iw18oc5kd3kh2kw3sd2sh3sw1pd1ph1pw1"}});
}

TEST(DepthwiseConvolution, TakesChannelMultipliers) {
    expect_all_agree(
        "cpu_jit", {{"conv"}, passes, layouts, {"g13mb2ic13ih5iw54oc26kh3ph1", "g4mb1ic4ih9iw20oc12kh3ph1"}});
}

TEST(DepthwiseConvolution, FusesAttributesInEveryType) {
    expect_all_agree(depthwise, {{"conv --dir=fwd_i"},
                                 {"--dt=f32", "--dt=bf16", "--dt=f16",
                                  "--dt=u8:s8:u8 --attr-scales=wei:3 --attr-zero-points=src:2"},
                                 layouts,
                                 {"--attr-post-ops=sum+gelu_erf+mul:f32:2 g20mb2ic20ih6iw35oc20kh3ph1"}});
}

// Crowded pixels, short rows and strides get blocks of several vectors.
TEST(DepthwiseConvolution, TakesDeepBlocks) {
    expect_all_agree(depthwise, {{"conv --tag=axb:any:axb"},
                                 passes,
                                 {"g512mb1ic512ih3iw9oc512kh3ph1", "g87mb1ic87ih4iw7oc87kh3ph1",
                                  "g37mb1ic37ih5iw23oc37kh3sh2ph1", "g256mb1ic256iw65oc256kw3dw23pw24"}});
}

// Only a large problem gets bands.
TEST(DepthwiseConvolution, TakesBands) {
    expect_all_agree(depthwise, {{"conv --dir=fwd_b --attr-post-ops=sum+relu", "conv --dir=bwd_wb"},
                                 {"--tag=axb:any:axb g17mb1ic17ih97iw93oc17kh3ph1"}});
    expect_all_agree(depthwise,
                     {{"conv --dir=fwd_i --tag=axb:any:axb"},
                      {"--dt=u8:s8:s32", "--dt=s8:s8:s8 --attr-scales=wei:3 --attr-zero-points=src:2",
                       "--dt=u8:s8:u8 --attr-scales=wei:3 --attr-zero-points=src:0 --attr-post-ops=relu"},
                      {"g17mb1ic17ih49iw47oc17kh3ph1", "g33mb1ic33ih50iw47oc33kh5sh2ph2"}});
}

TEST(DepthwiseConvolution, SumsBytesExactly) {
    testing::expect_values("conv --dir=fwd_i --dt=u8:s8:s32 g17mb1ic17ih16oc17kh16",
                           {{DNNL_ARG_SRC, {255}}, {DNNL_ARG_WEIGHTS, {-127}}},
                           {{DNNL_ARG_DST, {-255 * 127 * 256}}}, 0);
    testing::expect_values("conv --dir=fwd_i --dt=s8:s8:s32 g17mb1ic17ih28oc17kh7",
                           {{DNNL_ARG_SRC, {-128}}, {DNNL_ARG_WEIGHTS, {-128}}},
                           {{DNNL_ARG_DST, {128 * 128 * 49}}}, 0);
    const std::string shifted =
        "conv --dir=fwd_i --dt=u8:s8:s32 --attr-zero-points=src:common g4mb1ic4ih3oc4kh3";
    EXPECT_TRUE(ranked_list(cpu, shifted, depthwise).empty());
}

TEST(DepthwiseConvolution, KeepsTheDigitsOfALongGradient) {
    const Descriptor gradient = from_text(cpu, "conv --dir=bwd_w --tag=axb g2mb16ic2ih200oc2kh1", depthwise);
    const auto tenths = [](int, HostTensor& values) {
        for (Dim position = 0; position < values.size(); ++position) values.set(position, 0.1);
    };
    const Result result = Trial(gradient, {.adjust_input = tenths}).run();
    testing::expect_output(result.at(DNNL_ARG_DIFF_WEIGHTS), {6400}, 3e-5);
}

TEST(DepthwiseConvolution, LeavesATrainingFrameworkItsPlainLayout) {
    const Descriptor chosen = from_text(cpu, "conv --dir=fwd_d g72mb2ic72ih56oc72kh3ph1", depthwise);
    for (const int id : {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST})
        EXPECT_TRUE(is_row_major(problem_of(chosen)[id]));
}

TEST(DepthwiseConvolution, SplitsEvenlyOverManyThreads) {
    using namespace jit;
    using Sizes = std::array<Dim, 3>; // of the channels, the places and what remains
    for (const Sizes& sizes : {Sizes{9, 56, 4}, {60, 7, 1}, {144, 4, 4}, {2, 112, 7}, {32, 1, 190}}) {
        for (const Dim threads : {2, 64}) {
            const auto grid = Grid<3>{{GridAxis{sizes[1]}, {sizes[2]}, {sizes[0]}}}.cut_in_order(threads);
            std::vector<Dim> loads(threads);
            for (Dim number = 0; number < grid.pieces(); ++number) {
                Dim work = 1;
                for (const Range share : grid.box(number)) work *= share.size();
                *std::min_element(loads.begin(), loads.end()) += work;
            }
            EXPECT_EQ(std::reduce(loads.begin(), loads.end()), volume(sizes));
            EXPECT_LE(*std::max_element(loads.begin(), loads.end()) * threads, 1.25 * volume(sizes))
                << sizes[0];
        }
    }
}

} // namespace
} // namespace plugdnn::harness
