// Problems large or odd enough to take each path of the streaming scheduler, and the digits they must keep.

#include "check/examination.hpp"
#include "plan/caches.hpp"
#include "reorder/primitives.hpp"
#include "stream/pipeline.hpp"
#include "stream/primitives.hpp"
#include "support/machines.hpp"
#include "support/worked_example.hpp"

namespace plugdnn::testing {
namespace {

using namespace jit;
using stream::Pass;
using Phase = stream::Schedule::Phase;

constexpr int src = DNNL_ARG_SRC, dst = DNNL_ARG_DST;

constexpr int threads = 3;

// What cpu_jit makes of a problem on one machine.
class Plan {
public:
    Plan(const std::string& text, const Machine& machine) : descriptor_(implementations_of(text).at(0)) {
        problem_ = *harness::problem_of(descriptor_);
        // The core adds the workspace only after planning.
        if (ProblemView(problem_).is_training() && ProblemView(problem_).has(DNNL_ARG_WORKSPACE))
            --problem_.argument_count;
        kernel_ = planner_of(problem_.kind)(Planner(answer), machine.with_cores(threads));
    }

    ProblemView problem() const { return problem_; }
    const stream::Pipeline& pipeline() const { return dynamic_cast<const stream::Pipeline&>(*kernel_); }
    std::span<const Phase> phases() const { return pipeline().schedules().front().phases(); }
    bool has_phase(bool (*holds)(const Phase&)) const {
        return std::any_of(phases().begin(), phases().end(), holds);
    }
    bool has_pass(bool (*holds)(const Pass&)) const {
        return std::any_of(phases().begin(), phases().end(), [&](const Phase& phase) {
            return std::any_of(phase.passes.begin(), phase.passes.end(), holds);
        });
    }

    plugdnn_plan answer{.struct_size = sizeof answer, .problem = &problem_, .threads = threads};

private:
    static Outcome (*planner_of(dnnl_primitive_kind_t kind))(const Planner&, const Machine&) {
        switch (kind) {
            case dnnl_shuffle: return plan_shuffle;
            case dnnl_softmax: return stream::plan_softmax;
            case dnnl_reduction: return stream::plan_reduction;
            case dnnl_batch_normalization:
            case dnnl_layer_normalization:
            case dnnl_group_normalization: return stream::plan_normalization;
            default: return stream::plan_elementwise;
        }
    }

    harness::Descriptor descriptor_;
    plugdnn_problem problem_{};
    Outcome kernel_;
};

using Texts = std::vector<std::string>;

// On this computer, which is to run the problems, and on others, so that the sizes suit any.
void expect_path(const Texts& problems, const std::function<bool(const Plan&)>& takes_path) {
    std::vector<Machine> machines = host_machines();
    machines.insert(machines.end(), {zen3, zen5, sapphire_rapids});
    for (const std::string& problem : problems)
        for (const Machine& machine : machines)
            EXPECT_TRUE(takes_path(Plan(problem, machine))) << machine.name << ": " << problem;
}

// Everything that the conformance kit asks, of each instruction set.
void examine(const Texts& problems) {
    const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
    const check::CheckOptions options{.plugin = "cpu_jit"};
    const harness::Faults none;
    for (const std::string& problem : problems) {
        EXPECT_FALSE(harness::ranked_list(cpu, problem, options.plugin).empty()) << problem;
        for (const harness::Fault& fault :
             check::Examination(cpu, problem, options, none).run(check::Depth::full))
            ADD_FAILURE() << fault.culprit << ": " << problem << ": " << fault.stage << ": " << fault.what;
    }
}

void examine(const Texts& problems, const std::function<bool(const Plan&)>& takes_path) {
    expect_path(problems, takes_path);
    examine(problems);
}

TEST(Streaming, StagesShareBlocks) {
    examine({"softmax 301x131", "softmax --alg=logsoftmax 12x21x1100", "softmax --dir=BWD_D 700x37",
             "lnorm --flags=CH 19x5000", "lnorm --dir=BWD_DW --flags=CH 500x100",
             "bnorm --flags=CHR mb4ic40ih25", "gnorm --dir=BWD_DW --flags=CH g4mb9ic24ih21"},
            [](const Plan& plan) {
                return plan.has_phase([](const Phase& phase) {
                    return phase.passes.size() > 1 &&
                           (phase.block < phase.grid[1].longest() || phase.grid.pieces() > threads);
                });
            });
}

TEST(Streaming, PiecesKeepPartialResults) {
    examine(
        {"softmax 1x70001", "softmax --axis=0 3000x20", "bnorm --tag=nhwc --flags=CH mb2ic20ih41",
         "bnorm --dir=BWD_DW --tag=nhwc --flags=CH mb2ic20ih41", "gnorm --tag=nhwc --flags=CH g5mb2ic20ih50",
         "reduction --alg=max 6x1x30000:1x1x1", "prelu --dir=BWD_DW 3000x19:1x19"},
        [](const Plan& plan) {
            return plan.has_phase([](const Phase& phase) {
                return std::any_of(phase.shared.begin(), phase.shared.end(),
                                   [](const auto& sums) { return sums.copies > 1; });
            });
        });
}

TEST(Streaming, ALaterPhaseGoesBackwards) {
    examine(
        {"softmax 1x500003", "bnorm --dir=BWD_DW --tag=nhwc --flags=CH mb2ic20ih91"}, [](const Plan& plan) {
            return !plan.phases().front().backwards &&
                   plan.has_phase([](const Phase& phase) { return phase.backwards && phase.turns_blocks; });
        });
}

// The kit's buffers end at a page, so only some of these rows lie alike within their cache lines.
TEST(Streaming, CopiesSuitTheirRows) {
    const auto tile_for = [](Dim length, Dim rows, const Machine& machine) {
        const Tensor from = row_major({rows, length}, dnnl_f32), to = row_major({rows, length + 4}, dnnl_f32);
        return std::get<CopyTile>(Reorder(machine, from, to).boxes().front().tile());
    };
    EXPECT_TRUE(tile_for(2064, 3, zen5).as_strings);
    EXPECT_EQ(tile_for(45, 162, zen5).vectors, 2);
    EXPECT_TRUE(tile_for(4096, 4096, zen5).streaming);
    examine({"reorder 3x4096", "reorder --dt=u8 20001", "concat --axis=1 3x2064:3x2052",
             "concat --axis=1 --stag=nhwc --dtag=nhwc 2x19x9x9:2x0x9x9:2x45x9x9:2x1x9x9",
             "concat --axis=1 --stag=nhwc --dtag=nhwc 2x70x29x9:2x33x29x9",
             "concat --axis=1 --dt=bf16 --stag=aBcd16b --dtag=aBcd16b 40x16x3x3:40x32x3x3"});
}

TEST(Streaming, BlockedShufflesGoInSlices) {
    examine(
        {"shuffle --group=3 --tag=aBcd16b 9x57x14x23", "shuffle --group=2 --dt=bf16 --tag=aBc8b 200x24x37",
         "shuffle --dir=BWD_D --group=4 --tag=ABcd4a4b 7x12x76x19"},
        [](const Plan& plan) {
            const Tensor& whole = *plan.problem().arguments().front().tensor;
            return plan.answer.scratch_size > 0 && Dim(plan.answer.scratch_size) < 2 * Dim(byte_span(whole));
        });
}

TEST(Streaming, ShortRowsShareVectors) {
    examine(
        {"bnorm --tag=nhwc --flags=CH mb1ic3ih67", "bnorm --dir=BWD_DW --tag=aBcd8b --flags=CH mb2ic16ih23",
         "binary --alg=mul --dt=bf16 3001x5:3001x1", "reduction --alg=min 1501x7:1x7"},
        [](const Plan& plan) {
            return plan.has_pass([](const Pass& pass) { return pass.course().short_length > 0; });
        });
}

TEST(Streaming, AwkwardLayoutsAreCopied) {
    examine({"softmax 2001x3", "softmax 301x5x3", "softmax --tag=aBcd8b 2x21x9x9",
             "gnorm --tag=aBcd16b g4mb1ic40ih9", "binary --stag=nhwc:nchw 2x19x9x9:2x19x9x9",
             "eltwise --alg=tanh --strides=200x2:200x2 50x90"},
            [](const Plan& plan) { return plan.pipeline().copy_count() > 0; });
}

TEST(Streaming, PaddingEndsAsZeros) {
    // It is computed like any other elements, cleared by a schedule of its own, or left to the core.
    examine({"eltwise --alg=relu --tag=aBcd16b 2x19x9x9"}, [](const Plan& plan) {
        return plan.answer.zeroes_padding && plan.pipeline().schedules().size() == 1;
    });
    examine({"eltwise --alg=exp --tag=aBcd16b 2x31x15x15", "bnorm --tag=aBcd16b --flags=CH mb2ic17ih13"},
            [](const Plan& plan) {
                return plan.answer.zeroes_padding && plan.pipeline().schedules().size() == 3;
            });
    examine({"eltwise --alg=exp --tag=ABcd4a4b 7x9x5x5"},
            [](const Plan& plan) { return !plan.answer.zeroes_padding; });
}

TEST(Streaming, OperandsOutnumberRegisters) {
    std::string post_ops = "relu", scales = "1", types = "f32";
    for (int count = 0; count < 20; ++count) {
        post_ops += "+add:f32:" + std::to_string(count % 4);
        scales += ":0.5";
        types += ":bf16";
    }
    examine({"binary --attr-post-ops=" + post_ops + " 9x150:9x150",
             "sum --sdt=" + types + " --scales=" + scales + " 9x150"},
            [](const Plan& plan) {
                return plan.has_pass([](const Pass& pass) { return std::popcount(pass.reads()) > 16; });
            });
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

TEST(Streaming, EveryOperationTakesIntegersOfEachWidth) {
    for (const std::string types : {"u8:s8 --ddt=s8", "s32:s32 --ddt=s32"})
        for (const char* algorithm : {"add", "sub", "mul", "max", "min", "ge", "gt", "le", "lt", "eq", "ne"})
            examine({"binary --sdt=" + types + " --alg=" + algorithm + " 3x70:3x70"});
}

TEST(Streaming, FourBitResultsMayEndWithinAByte) {
    examine({"reorder --dt=f32:s4 37", "reorder --dt=u4:u4 1", "reorder --dt=bf16:f4_e2m1 3x5"});
}

TEST(Streaming, OtherIntegerArithmeticTakesDoubles) {
    constexpr double odd = 1000000007, most = INT32_MAX;
    expect_values("binary --dt=s32 --alg=div 300:300", {{src, {odd * 2, most}}, {DNNL_ARG_SRC_1, {2, -1}}},
                  {{dst, {odd, -most}}}, 0);
    expect_values("binary --dt=s32 --alg=add --attr-post-ops=linear:0.5:3 90x3:1x3",
                  {{src, {most}}, {DNNL_ARG_SRC_1, {-1}}}, {{dst, {(most - 1) / 2 + 3}}}, 0);
    expect_values("sum --sdt=s32:s32 --ddt=s32 --scales=3:-2 3x700",
                  {{DNNL_ARG_MULTIPLE_SRC, {odd}}, {DNNL_ARG_MULTIPLE_SRC + 1, {odd + 1}}},
                  {{dst, {odd - 2}}}, 0);
    for (const std::string shapes : {"3x2:3x1", "200000:1", "--stag=ba 20x10000:20x1"})
        expect_mapping("reduction --dt=s32 --alg=mean " + shapes, {odd, odd + 2}, {odd + 1}, 0);
    expect_mapping("reduction --dt=s32 --alg=sum 200000:1", {odd, 1 - odd}, {100000}, 0);
    examine(
        {"reorder --dt=s32:u8 --attr-zero-points=src:2+dst:0 --attr-post-ops=sum:0.5 --dtag=aBx8b 3x21x70",
         "binary --dt=s32 --alg=add --attr-post-ops=gelu_erf+mul:s8:2+prelu:2+tanh+gt:s32:1 90x3:1x3",
         "pool --dt=s32 --alg=max --dir=bwd_d mb2ic3ih13oh7kh3sh2ph1",
         "resampling --dt=s32 --alg=linear mb2ic19ih7oh12", "lnorm --dir=fwd_i --dt=s32:s32 30x400",
         "reduction --dt=s32 --alg=norm_lp_sum --p=3 300x40:1x40"});
    for (const std::string layout : {"ab", "ba"})
        expect_values("reorder --dt=s32 --attr-zero-points=src:0+dst:0 --dtag=" + layout + " 9x700",
                      {{src, {odd}}, {zero_points_of(src), {-most}}, {zero_points_of(dst), {2 - most}}},
                      {{dst, {odd + 2}}}, 0);
}

TEST(Streaming, HugeOutputsBypassTheCaches) {
    const Machine host = host_machines().front();
    const Dim rows = share_of_last_cache(host, threads) / 1024 / 4;
    for (const Dim length : {1024, 1001}) {
        const std::string row = "x" + std::to_string(length);
        const std::string problem =
            "binary --alg=add " + std::to_string(rows).append(row).append(":1").append(row);
        EXPECT_TRUE(Plan(problem, host).has_pass([](const Pass& pass) { return pass.streams(); })) << problem;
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
