// Direct convolution against cpu_ref, in every pass, layout and type, on each instruction set.

#include "machine/machine.hpp"
#include "support/agreement.hpp"

namespace plugdnn::harness {
namespace {

void expect_all_right(const std::vector<Texts>& choices) {
    expect_all_agree("cpu_jit:direct*,cpu_jit:chain*", choices);
}

const Texts kinds{"conv", "deconv"};
const Texts passes{"--dir=fwd_b", "--dir=bwd_d", "--dir=bwd_wb"};
const Texts layouts{"--stag=abx --wtag=abx --dtag=abx", "--stag=axb --dtag=axb"};

TEST(DirectConvolution, TakesAnyGeometry) {
    expect_all_right(
        {kinds,
         passes,
         layouts,
         {"mb2ic5iw37oc19kw4sw3pw2", "mb1ic3ih17iw20oc35kh7kw5sh2sw2ph3pw1", "mb2ic18ih9oc17kh3dh1ph2",
          "g3mb2ic6ih8iw35oc9kh3kw2sh1sw2ph1pw0", "mb1ic4id5ih4iw6oc20kd3kh2kw3sd2pd1ph1pw1",
          "mb3ic20ih6oc70kh1", "mb1ic17ih7oc4kh1sh3", "mb1ic2ih12iw40oc3kh2kw5sh2sw2dh1dw2ph1pw3"}});
}

TEST(DirectConvolution, TakesPaddingWiderThanItsKernel) {
    expect_all_right(
        {{"conv"}, passes, layouts, {"mb2ic8ih3oc16kh2ph4", "mb5ic16ih1iw1oc1kh25kw1sh2sw2ph13pw13"}});
}

TEST(DirectConvolution, BlocksWeightsThatOutgrowTheCache) {
    expect_all_right({{"conv"},
                      {"--dir=fwd_i", "--dir=fwd_b", "--dir=fwd_i --wtag=abx"},
                      {"--stag=axb --dtag=axb --attr-post-ops=sum"},
                      {"mb1ic1030ih3oc70kh3ph1"}});
}

TEST(DirectConvolution, ReadsStridedWeightsInPlaceForFewPixels) {
    expect_all_right({{"conv --stag=axb --wtag=axb --dtag=axb --attr-post-ops=sum+relu"},
                      {"mb2ic100ih1oc37kh1", "mb1ic4100ih2oc13kh1", "mb1ic70ih2oc21kh3ph1"}});
}

TEST(DirectConvolution, TakesDotProductsForFewTargetChannels) {
    expect_all_right({{"conv --dir=fwd_i --stag=axb --dtag=axb --attr-post-ops=sum+relu"},
                      {"--dt=f32", "--dt=bf16", "--dt=u8:s8:u8 --attr-scales=wei:per_oc", "--dt=u8:s8:s32"},
                      {"mb1ic515ih9oc6kh1", "mb2ic16ih21oc2kh1", "g2mb1ic400ih5oc6kh3ph1"}});
}

TEST(DirectConvolution, PairsPlainChannelsOfBf16) {
    expect_all_right({{"conv --dir=fwd_b", "conv --dir=bwd_d", "deconv"},
                      {"--dt=bf16 --stag=abx --dtag=abx"},
                      {"--wtag=any", "--wtag=abx"},
                      {"mb2ic66ih19oc10kh1", "mb1ic48ih20iw50oc6kh3kw3sw2ph1pw1", "g2mb1ic12ih33oc4kh2sh3"}});
}

TEST(DirectConvolution, TakesPixelsBeyondWholeVectorsApart) {
    expect_all_right({{"conv --stag=abx --wtag=abx --dtag=abx --attr-post-ops=sum+mul:f32:15:abx"},
                      {"mb2ic520ih7oc100kh1", "mb1ic200ih13oc150kh1sh2"}});
}

TEST(DirectConvolution, UsesBlocksOfChannelsInPlace) {
    const Texts blocks{"--stag=aBx8b --dtag=aBx8b", "--stag=aBx16b --dtag=aBx16b"};
    const Texts shapes{"mb2ic32ih7oc80kh3ph1", "g2mb2ic32ih9oc96kh2sh2", "mb2ic24ih5oc40kh1"};
    expect_all_right({kinds, passes, blocks, shapes});
    expect_all_right(
        {{"conv"},
         {"--attr-post-ops=sum+add:f32:15:aBx16b",
          "--attr-post-ops=mul:bf16:15:aBx8b+tanh+sum+add:f32:15:abx", "--dt=bf16 --attr-post-ops=sum",
          "--dt=u8:s8:u8 --attr-zero-points=src:common --attr-post-ops=sum",
          "--dt=u8:s8:s32 --attr-zero-points=src:per_dim_1"},
         blocks,
         shapes});
    expect_all_right({{"conv --dir=fwd_i"}, blocks, {"mb1ic1040ih3oc80kh3ph1", "mb1ic16ih1oc48kh1"}});
}

// These are large enough for the walk by lines to be worth its code.
TEST(DirectConvolution, WalksByLines) {
    const Texts shapes{"mb2ic16ih30iw29oc16kh3kw3ph1pw1", "g16mb1ic256ih14oc256kh3ph1",
                       "mb1ic100ih7oc70kh3ph1", "mb1ic24ih27oc40kh5sh2ph2",
                       "mb1ic16id4ih9iw14oc32kd3kh3kw3dw1pd1ph1pw2"};
    expect_all_right({{"conv --dir=fwd_b", "conv --dir=bwd_d", "conv --attr-post-ops=sum+mul:f32:14+tanh"},
                      {layouts[0], layouts[1], "--stag=aBx8b --dtag=aBx16b"},
                      shapes});
    expect_all_right({{"deconv --attr-post-ops=sum"}, layouts, {"mb2ic64ih14oc16kh4sh2ph1"}});
}

TEST(DirectConvolution, WalksByLinesWithDotProducts) {
    expect_all_right(
        {{"conv --dt=bf16", "conv --dt=bf16 --dir=bwd_d", "conv --dt=u8:s8:s32 --bia-dt=s32",
          "conv --dt=u8:s8:u8 --attr-scales=wei:per_oc --attr-zero-points=src:0 --attr-post-ops=sum",
          "conv --dt=s8:s8:s32 --attr-zero-points=src:0", "deconv --dt=u8:u8:s32"},
         {"--tag=axb", "--stag=aBx16b --dtag=aBx16b"},
         {"mb1ic1ih30iw50oc16kh7ph3", "g8mb1ic128ih14oc128kh3ph1", "mb1ic1040ih4oc24kh5ph2"}});
}

TEST(DirectConvolution, FoldsTheLinesOfFewChannels) {
    expect_all_right({{"conv --dir=fwd_i --dt=bf16", "conv --dt=u8:s8:s32"},
                      {"--stag=axb --dtag=axb", "--tag=abx"},
                      {"mb1ic1ih40iw51oc20kh7ph3", "mb2ic3ih45oc70kh3sh2ph1", "mb1ic3ih80oc32kh11sh4ph5",
                       "mb9ic5ih80iw4oc16kh2kw5ph0pw4"}});
}

const Texts narrow_shapes{"mb2ic64ih10oc64kh3ph1", "mb2ic3ih30oc20kh5sh2ph2", "g24mb2ic24ih20oc24kh3ph1"};

TEST(DirectConvolution, TakesEightBitFloats) {
    expect_all_agree("cpu_jit", {kinds, passes, {"--dt=f8_e4m3 --tag=abx", "--dt=f8_e5m2"}, narrow_shapes});
    expect_all_agree("cpu_jit", {{"conv --dt=f8_e4m3:f8_e5m2:bf16 --attr-scales=src:common+wei:per_oc",
                                  "conv --dt=f8_e4m3 --bia-dt=f8_e4m3 --attr-post-ops=sum+add:f8_e5m2:2"},
                                 narrow_shapes});
}

// A source just above one rounds to one in bf16, so the sum shows which arithmetic made it.
double sum_of_ones(const std::string& problem) {
    const auto fill = [](int id, HostTensor& values) {
        for (Dim i = 0; i < values.size(); ++i) values.set(i, id == DNNL_ARG_WEIGHTS ? 1 : 1 + 0x1p-10);
    };
    const Result result = Trial(from_text(cpu, problem, "cpu_jit"), {.adjust_input = fill}).run();
    return result.begin()->second.values[0];
}

TEST(DirectConvolution, RoundsToBf16OnlyWhereTheModeAllows) {
    expect_all_right(
        {kinds, passes, {"--attr-fpmath=bf16"}, {"--tag=any", layouts[0], "--tag=axb"}, narrow_shapes});
    const jit::Machine machine = jit::host_machines().front();
    for (const std::string pass : {"fwd_i", "bwd_d", "bwd_w"}) {
        const std::string problem = "conv --stag=axb --dtag=axb --dir=" + pass + " mb4ic64ih16oc64kh3";
        const double strict = sum_of_ones(problem), rounded = sum_of_ones(problem + " --attr-fpmath=bf16");
        EXPECT_NE(strict, std::round(strict)) << pass;
        EXPECT_EQ(sum_of_ones(problem + " --attr-fpmath=tf32"), strict) << pass;
        EXPECT_EQ(rounded == std::round(rounded), machine.bf16_dots || machine.amx) << pass;
    }
}

TEST(DirectConvolution, TakesPlainWeightsInBlocksOfChannels) {
    expect_all_right({{"conv --stag=abx --wtag=abx --dtag=abx --attr-post-ops=sum"},
                      {"mb1ic1024ih7oc601kh1", "mb1ic512ih14oc1030kh1sh2"}});
}

// Where the processor has no AMX, ctest runs this under the emulator too.
TEST(DirectConvolution, MultipliesOnAmx) {
    const Texts shapes{"mb2ic64ih13oc48kh3ph1",
                       "mb1ic3ih40oc32kh7sh2ph3",
                       "g2mb3ic96ih9iw14oc70kh3kw4sh2sw2ph1pw1",
                       "mb1ic64ih14oc64kh1sh2",
                       "mb1ic32id3ih7iw9oc32kd2kh3kw3dh1pd1ph2pw1",
                       "mb2ic70ih9oc33kh1"};
    expect_all_right({kinds, passes, {"--dt=bf16 --stag=axb --dtag=axb"}, shapes});
    expect_all_right({{"conv --dt=f8_e4m3 --attr-post-ops=sum", "conv --attr-fpmath=bf16"},
                      {"--stag=axb --dtag=axb"},
                      {shapes.front()}});
    expect_all_right({kinds,
                      {"--dt=u8:s8:u8 --attr-scales=wei:per_oc+dst:common --attr-post-ops=sum+relu",
                       "--dt=s8:s8:s32 --attr-zero-points=src:common --wtag=abx"},
                      shapes});
}

// No byte of padding can stand for such a zero point.
TEST(DirectConvolution, TakesAZeroPointBeyondItsTypeOnAmx) {
    const Descriptor descriptor = from_text(cpu,
                                            "conv --dir=fwd_i --dt=u8:s8:s32 --attr-zero-points=src:common "
                                            "--stag=axb --wtag=abx --dtag=axb mb1ic64ih14oc64kh3ph1",
                                            "cpu_jit:direct*");
    std::vector<uint8_t> source(64 * 14 * 14, 2), weights(64 * 64 * 9, 1);
    std::vector<int32_t> results(source.size());
    int32_t zero_point = 300;
    const auto memory = [&](int id, void* data) {
        return std::pair(id, dnnl::memory(descriptor.query_md(dnnl::query::exec_arg_md, id), cpu, data));
    };
    dnnl::stream stream(cpu);
    dnnl::primitive(descriptor.get())
        .execute(stream, {memory(DNNL_ARG_SRC, source.data()),
                          memory(DNNL_ARG_WEIGHTS, weights.data()),
                          memory(DNNL_ARG_DST, results.data()),
                          {zero_points_of(DNNL_ARG_SRC),
                           dnnl::memory({{1}, dnnl::memory::data_type::s32, dnnl::memory::format_tag::a}, cpu,
                                        &zero_point)}});
    stream.wait();
    EXPECT_EQ(results.front(), (2 - 300) * 64 * 4);
    EXPECT_EQ(results[64 * 15], (2 - 300) * 64 * 9);
}

TEST(DirectConvolution, CopiesOtherLayouts) {
    expect_all_right({kinds,
                      passes,
                      {"--stag=aBx8b --wtag=ABx8a8b --dtag=aBx16b", "--stag=abx --wtag=xba --dtag=axb"},
                      {"mb2ic19ih6oc21kh3ph1"}});
}

TEST(DirectConvolution, ComputesInLowPrecision) {
    const Texts shapes{"mb1ic3ih14oc20kh5sh2ph2", "mb2ic18ih7oc33kh3ph1", "g4mb1ic12ih5iw33oc8kh3kw3ph1pw1"};
    expect_all_right({kinds, passes, {"--dt=bf16", "--dt=f16"}, layouts, shapes});
    expect_all_right({kinds,
                      {"--dt=u8:s8:u8 --attr-scales=src:common+wei:per_oc+dst:common", "--dt=s8:s8:s32",
                       "--dt=u8:s8:s32 --attr-zero-points=src:per_dim_1",
                       "--dt=u8:s8:s8 --attr-zero-points=src:common+dst:common --attr-scales=wei:common"},
                      layouts,
                      shapes});
}

TEST(DirectConvolution, SubtractsZeroPointsOfTheWeights) {
    expect_all_right({kinds,
                      {"--dt=u8:s8:s32", "--dt=s8:s8:s32"},
                      {"--attr-zero-points=wei:common", "--attr-zero-points=src:common+wei:per_oc",
                       "--attr-zero-points=src:per_dim_1+wei:common:s8"},
                      {"--stag=abx --wtag=abx --dtag=abx", "--stag=aBx8b --dtag=aBx8b"},
                      {"mb1ic3ih14oc20kh5sh2ph2", "mb2ic24ih7oc80kh3ph1", "g4mb1ic4ih5iw33oc8kh3kw3ph1pw1"}});
}

TEST(DirectConvolution, CutsSumsThatCouldOverflow) {
    expect_all_agree("cpu_jit", {kinds,
                                 {"--dt=u8:s8:s32", "--dt=u8:s8:f32 --attr-scales=wei:per_oc --tag=axb"},
                                 {"g3mb2ic24000ih3oc6kh3ph1", "g2mb1ic140000iw2oc4kw1"}});
    expect_all_agree("cpu_jit", {{"conv --dt=u8:s8:s32"}, {"g2mb1ic2iw70002oc2kw70000"}});
}

TEST(DirectConvolution, ReadsAGradientOfOnePanelInPlace) {
    expect_all_right({{"conv --dir=bwd_wb", "deconv --dir=bwd_wb", "conv --dir=bwd_wb --dt=bf16"},
                      {"mb3ic3ih40oc16kh3sh2ph1", "mb2ic16ih37oc16kh3ph1", "mb5ic1ih9oc32kh3"}});
}

TEST(DirectConvolution, FoldsTheGradientOfFewChannels) {
    expect_all_right({{"conv --dir=bwd_wb", "conv --dir=bwd_w --dt=f16"},
                      layouts,
                      {"mb5ic1ih28oc20kh5ph2", "mb2ic3ih41iw37oc70kh3kw3sh2sw2ph1pw1",
                       "mb1ic2ih3iw1500oc16kh2kw3dw1pw2"}});
}

TEST(DirectConvolution, PairsTheImagesOfFewChannels) {
    expect_all_right(
        {{"conv --dir=bwd_wb --dt=bf16"}, layouts, {"mb3ic3ih30oc70kh7sh2ph3", "mb2ic4ih28oc16kh8sh4"}});
}

TEST(DirectConvolution, FusesPostOps) {
    expect_all_right(
        {kinds,
         {"--attr-post-ops=sum:0.5+gelu_erf", "--attr-post-ops=mul:f32:per_oc+add:f32:15:abx+relu",
          "--attr-post-ops=add:f32:4+prelu:per_oc", "--attr-post-ops=sub:bf16:9"},
         layouts,
         {"mb2ic16ih7oc40kh3ph1", "mb2ic8ih9oc20kh1", "g2mb2ic4ih6iw40oc6kh2kw2sh2sw2"}});
}

TEST(DirectConvolution, ChainsADepthwisePostOp) {
    expect_all_right(
        {{"conv"},
         {"--attr-post-ops=relu+dw:k3s1p1+sum", "--attr-post-ops=add:f32:15+dw:k3s2p1+mul:f32:15"},
         {"--dt=f32", "--dt=u8:s8:u8 --attr-scales=wei:per_oc+dst:common"},
         layouts,
         {"mb3ic8ih9oc24kh1"}});
}

TEST(DirectConvolution, DeclinesWhatItWouldGetWrong) {
    for (const std::string options :
         {"--attr-zero-points=src:0", "--dt=u8:s8:u8 --attr-zero-points=src:4",
          "--dt=u8:s8:u8 --attr-zero-points=wei:2", "--attr-post-ops=sum+dw:k3s1p1"})
        EXPECT_TRUE(ranked_list(cpu, "conv " + options + " mb1ic8ih4oc8kh1", "cpu_jit:direct*,cpu_jit:chain*")
                        .empty())
            << options;
    expect_all_agree("cpu_jit", {{"conv --dt=u8:s8:u8 --attr-zero-points=src:0:u8 g8mb1ic8ih4oc8kh3"}});
}

TEST(DirectConvolution, RepeatsAWeightGradientBitForBit) {
    Trial trial(from_text(cpu, "conv --dir=bwd_wb mb8ic16ih28oc32kh3ph1", "cpu_jit:direct*,cpu_jit:chain*"));
    const Result first = trial.run();
    for (int run = 0; run < 10; ++run) {
        for (const auto& [id, output] : trial.run()) {
            const auto expected = first.at(id).values.bytes(), actual = output.values.bytes();
            EXPECT_TRUE(std::equal(expected.begin(), expected.end(), actual.begin(), actual.end()))
                << output.name;
        }
    }
}

} // namespace
} // namespace plugdnn::harness
