// Problems large or odd enough to take each path of the streaming scheduler, and the digits they must keep.

#include "check/examination.hpp"
#include "plan/caches.hpp"
#include "support/worked_example.hpp"

namespace plugdnn::testing {
namespace {

constexpr int src = DNNL_ARG_SRC, dst = DNNL_ARG_DST;

// Everything that the conformance kit asks, of each instruction set.
void examine(std::initializer_list<std::string> problems) {
    for (const std::string& problem : problems) {
        const auto implementations =
            harness::ranked_list(dnnl::engine(dnnl::engine::kind::cpu, 0), problem, "cpu_jit");
        EXPECT_FALSE(implementations.empty()) << problem;
        check::Examination examination(problem, 0, [](const char*) {});
        for (const harness::Descriptor& implementation : implementations)
            EXPECT_NO_THROW(examination.examine(implementation))
                << implementation.impl_info_str() << ": " << problem;
    }
}

TEST(Streaming, StagesShareBlocks) {
    examine({"softmax 301x131", "softmax --alg=logsoftmax 3x21x1100", "softmax --dir=BWD_D 700x37",
             "lnorm --flags=CH 9x5000", "lnorm --dir=BWD_DW --flags=CH 500x100",
             "bnorm --flags=CHR mb4ic40ih15", "gnorm --dir=BWD_DW --flags=CH g4mb3ic24ih21"});
}

TEST(Streaming, PiecesKeepPartialResults) {
    examine({"softmax 1x70001", "softmax --axis=0 3000x20", "bnorm --tag=nhwc --flags=CH mb2ic20ih41",
             "bnorm --dir=BWD_DW --tag=nhwc --flags=CH mb2ic20ih41",
             "gnorm --tag=nhwc --flags=CH g5mb2ic20ih50", "reduction --alg=max 5x3x5000:1x3x1",
             "prelu --dir=BWD_DW 3000x19:1x19"});
}

// The kit runs each problem several times, and the results must repeat bit for bit.
TEST(Streaming, LargeTensorsAreGoneThroughBothWays) {
    const std::string rows =
        std::to_string(std::min<Dim>(jit::host_machines().front().caches.l2 / 1500, 1500));
    examine({"eltwise --alg=relu " + rows + "x333", "binary --alg=add 7x" + rows + "x47:7x1x47",
             "softmax " + rows + "x333", "reduction --alg=sum " + rows + "x700:1x700",
             "reorder --dtag=ba " + rows + "x333", "concat --axis=1 " + rows + "x300:" + rows + "x33"});
}

// The kit's buffers end at a page, so only some of these rows lie alike within their cache lines.
TEST(Streaming, CopiesSuitTheirRows) {
    examine({"reorder 3x4096", "reorder --dt=u8 20001", "concat --axis=1 3x2064:3x2052",
             "concat --axis=1 --stag=nhwc --dtag=nhwc 2x19x9x9:2x0x9x9:2x45x9x9:2x1x9x9",
             "concat --axis=1 --dt=bf16 --stag=aBcd16b --dtag=aBcd16b 40x16x3x3:40x32x3x3"});
}

TEST(Streaming, BlockedShufflesGoInSlices) {
    examine({"shuffle --group=3 --tag=aBcd16b 3x57x14x23", "shuffle --group=2 --dt=bf16 --tag=aBc8b 50x24x37",
             "shuffle --dir=BWD_D --group=4 --tag=ABcd4a4b 7x12x19x19"});
}

TEST(Streaming, ShortRowsShareVectors) {
    examine({"bnorm --tag=nhwc --flags=CH mb1ic3ih67",
             "bnorm --dir=BWD_DW --tag=aBcd8b --flags=CH mb2ic16ih23",
             "binary --alg=mul --dt=bf16 3001x5:3001x1", "reduction --alg=min 1501x7:1x7"});
}

TEST(Streaming, AwkwardLayoutsAreCopied) {
    examine({"softmax 2001x3", "softmax 301x5x3", "softmax --tag=aBcd8b 2x21x9x9",
             "gnorm --tag=aBcd16b g4mb1ic40ih9", "binary --stag=nhwc:nchw 2x19x9x9:2x19x9x9",
             "eltwise --alg=tanh --strides=200x2:200x2 50x90"});
}

TEST(Streaming, PaddingEndsAsZeros) {
    examine({"eltwise --alg=relu --tag=aBcd16b 2x19x9x9", "eltwise --alg=exp --tag=aBcd16b 2x31x15x15",
             "bnorm --tag=aBcd16b --flags=CH mb2ic17ih13", "eltwise --alg=exp --tag=ABcd4a4b 7x9x5x5"});
}

TEST(Streaming, OperandsOutnumberRegisters) {
    std::string post_ops = "relu", scales = "1", types = "f32";
    for (int count = 0; count < 20; ++count) {
        post_ops += "+add:f32:" + std::to_string(count % 4);
        scales += ":0.5";
        types += ":bf16";
    }
    examine({"binary --attr-post-ops=" + post_ops + " 9x150:9x150",
             "sum --sdt=" + types + " --scales=" + scales + " 9x150"});
}

TEST(Streaming, LongSumsKeepTheirDigits) {
    for (const std::string shapes :
         {"3000000:1", "1500000x2:1x2", "100000x20:1x20", "--stag=aBx8b 1x9x200000:1x9x1"})
        expect_mapping("reduction --alg=mean " + shapes, {1.1}, {1.1}, 1e-5);
}

TEST(Streaming, VarianceSurvivesAMisleadingStart) {
    // The first thirty-second, which gives the pivot, lies as far from the mean as it can.
    std::vector<double> values(32768, 41000);
    std::fill_n(values.begin(), 1024, 40000);
    const double share = 1. / 32, variance = 1e6 * share * (1 - share);
    for (const std::string problem :
         {"lnorm 1x32768", "bnorm mb1ic1iw32768", "bnorm mb32768ic1", "gnorm --tag=nwc g1mb1ic1iw32768"})
        expect_values(problem, {{src, values}},
                      {{DNNL_ARG_MEAN, {41000 - 1000 * share}}, {DNNL_ARG_VARIANCE, {variance}}}, 1e-4);
}

TEST(Streaming, IntegersStayExact) {
    constexpr double odd = 16777217, most = INT32_MAX, least = INT32_MIN;
    const ValuesByArgument pairs{{src, {odd, most, least, 46341}}, {DNNL_ARG_SRC_1, {2, 1, 1, -46341}}};
    expect_values("binary --dt=s32 --alg=add 4:4", pairs, {{dst, {odd + 2, most, least + 1, 0}}}, 0);
    expect_values("binary --dt=s32 --alg=sub 4:4", pairs, {{dst, {odd - 2, most - 1, least, 92682}}}, 0);
    expect_values("binary --dt=s32 --alg=mul 4:4", pairs, {{dst, {odd * 2, most, least, least}}}, 0);
    expect_values("binary --dt=s32 --alg=gt 1:1", {{src, {odd}}, {DNNL_ARG_SRC_1, {odd - 1}}}, {{dst, {1}}},
                  0);
    expect_mapping("eltwise --dt=s32 --alg=relu 2", {odd, -odd}, {odd, 0}, 0);
    expect_mapping("reduction --dt=s32 --alg=max 2:1", {odd, odd - 1}, {odd}, 0);
    expect_mapping("reduction --dt=u8:s32 --alg=sum 100001:1", {255}, {255 * 100001}, 0);
}

TEST(Streaming, HugeOutputsBypassTheCaches) {
    const Dim rows = jit::share_of_last_cache(jit::host_machines().front(), 3) / 1024 / 4;
    for (const Dim length : {1024, 1001}) {
        const std::string row = "x" + std::to_string(length);
        const std::string problem =
            "binary --alg=add " + std::to_string(rows).append(row).append(":1").append(row);
        const auto count_up = [&](int, harness::HostTensor& values) {
            auto* floats = reinterpret_cast<float*>(values.bytes().data());
            for (Dim index = 0; index < values.size(); ++index) floats[index] = float(index % length);
        };
        const harness::Result result =
            harness::Trial(implementations_of(problem).front(), {.adjust_input = count_up}).run();
        const auto* values = reinterpret_cast<const float*>(result.at(dst).values.bytes().data());
        Dim right = 0;
        for (Dim index = 0; index < rows * length; ++index)
            right += values[index] == float(index % length * 2);
        EXPECT_EQ(right, rows * length);
    }
}

} // namespace
} // namespace plugdnn::testing
