// Scratch memory stays within the larger of the tensors' own size and 4 MB a thread.

#include "compose/scratch_limit.hpp"

#include <plugdnn/sdk/values.hpp>

#include "convolution/primitives.hpp"
#include "harness/descriptors.hpp"
#include "matmul/matmul.hpp"
#include "support/agreement.hpp"
#include "support/machines.hpp"

namespace plugdnn::harness {
namespace {

// The implementations are linked into the test, where they get no services and need none.
class ScratchLimit : public testing::Test {
    void SetUp() override {
        static const plugdnn_host services{};
        detail::host_table = &services;
    }
};

// Each problem that takes one text from every list, with the layouts that cpu_ref chooses.
void for_each_problem(const std::vector<Texts>& choices, const std::function<void(ProblemView)>& visit,
                      const std::string& start = {}) {
    if (choices.empty()) {
        SCOPED_TRACE(start);
        return visit(problem_of(from_text(cpu, start, "cpu_ref")));
    }
    for (const std::string& text : choices.front())
        for_each_problem({choices.begin() + 1, choices.end()}, visit, start + text + " ");
}

// For machines that need not be this one.
void expect_all_within_limit(const std::vector<jit::Implementation>& implementations,
                             const std::vector<Texts>& choices) {
    for_each_problem(choices, [&](ProblemView problem) {
        Dim tensors = 0;
        for (const Argument& argument : problem.arguments()) tensors += byte_span(*argument.tensor);
        for (const jit::Machine& machine : {jit::zen3, jit::zen5}) {
            for (const int threads : {1, 2, 3, 16, 64}) {
                int takers = 0;
                for (const jit::Implementation implementation : implementations) {
                    plugdnn_plan plan{.problem = &*problem, .threads = threads};
                    if (!jit::plan_within(jit::scratch_limit(problem, threads), implementation, Planner(plan),
                                          machine.with_cores(threads)))
                        continue;
                    ++takers;
                    EXPECT_LE(plan.scratch_size, std::max(tensors, threads * Dim{4 << 20}))
                        << int(machine.lanes) << " lanes, " << threads << " threads";
                }
                EXPECT_GT(takers, 0);
            }
        }
    });
}

const Texts layouts{"--stag=abx --dtag=abx", "--stag=axb --dtag=axb", "--stag=aBx8b --dtag=abx"};
const Texts shapes{
    "mb64ic64ih56oc64kh3ph1",       "mb1ic32ih1000oc32kh3ph1",     "mb1ic1ih3000oc1kh3ph1",
    "mb1ic3ih2000oc8kh7sh2ph3",     "mb2ic4096ih3oc2048kh3ph1",    "mb1ic64iw400000oc16kw5sw2pw2",
    "mb1ic16id64ih64oc16kd3pd1",    "mb5ic96ih56oc96kh3ph1",       "g2048mb1ic4096ih7oc4096kh7ph3",
    "g512mb32ic512ih14oc512kh7ph3", "g32mb1ic32ih700oc32kh3sh2ph1"};

TEST_F(ScratchLimit, HoldsForConvolutions) {
    const std::vector implementations{jit::plan_depthwise, jit::plan_direct_convolution};
    expect_all_within_limit(implementations, {{"conv", "deconv"},
                                              {"--dir=fwd_b", "--dir=bwd_d", "--dir=bwd_wb"},
                                              {"--dt=f32", "--dt=bf16"},
                                              layouts,
                                              shapes});
    expect_all_within_limit(implementations,
                            {{"conv --dt=u8:s8:u8 --attr-scales=wei:per_oc"}, layouts, shapes});
}

TEST_F(ScratchLimit, HoldsForWinogradAndChains) {
    const Texts large{"mb16ic64ih112oc64kh3ph1", "mb1ic32ih1000oc192kh3ph1", "mb1ic1024ih14oc1024kh3ph1",
                      "mb1ic3000ih100oc13kh3ph1"};
    expect_all_within_limit({jit::plan_winograd}, {{"conv --alg=wino"}, layouts, large});
    expect_all_within_limit({jit::plan_convolution_chain},
                            {{"conv --attr-post-ops=dw:k3s2p1"}, layouts, large});
}

TEST_F(ScratchLimit, HoldsForMatrixProducts) {
    expect_all_within_limit({jit::plan_matmul},
                            {{"matmul --stag=AB8a8b --wtag=AB8a8b --dtag=AB8a8b 2048x2048:2048x2048",
                              "matmul --dt=s8:s8:f32 --attr-scales=src:per_ocic:f32:1x32 8192x4096:4096x64",
                              "ip --dir=bwd_wb --dt=bf16 --stag=abx --wtag=axb mb64ic512ih7oc1024"}});
}

// Each of these has nothing to halve but what it sums over, or its taps.
TEST_F(ScratchLimit, HoldsForThinProblems) {
    expect_all_within_limit({jit::plan_matmul},
                            {{"matmul --dt=bf16 --wtag=AB2a4b 1x196861:196861x1",
                              "ip --dir=bwd_d --dt=f16 --stag=abx --wtag=acedb mb2ic1id126ih59iw36oc512"}});
    expect_all_within_limit({jit::plan_winograd},
                            {{"conv --alg=wino --tag=axb:dcba:axb mb1ic16384ih4iw5oc15kh3ph1"}});
    expect_all_within_limit({jit::plan_direct_convolution},
                            {{"conv --dir=bwd_w --tag=aBx16b:bcad:aBx16b g2mb1ic31716iw297oc2636kw5sw8",
                              "conv --tag=axb mb1ic1ih3000oc1kh2990"}});
}

TEST(Scratch, KeepsItsLimitWhereNothingCanBeCut) {
    const std::string problem =
        "conv --attr-scratchpad=user --dt=u8:s8:u8 --attr-post-ops=dw:k3s2p1:u8 "
        "--tag=aBx16b:any:aBx16b g3mb1ic9ih2000oc45kh1";
    for (const Descriptor& descriptor : ranked_list(cpu, problem, "cpu_jit"))
        EXPECT_LE(descriptor.scratchpad_desc().get_size(),
                  descriptor.src_desc().get_size() + descriptor.dst_desc().get_size() + (4 << 20));
}

using Buffers = std::vector<std::vector<std::byte>>;

// On one thread, and on small whole numbers, whose sums are exact in any order.
Buffers results_of(ProblemView problem, const jit::Subproblem::Plan& implementation) {
    plugdnn_plan plan{.problem = &*problem, .threads = 1};
    const Outcome kernel = implementation(Planner(plan));
    if (!kernel) return {};
    kernel->prepare();
    Buffers buffers;
    std::vector<void*> data;
    for (const Argument& argument : problem.arguments()) {
        const Tensor& tensor = *argument.tensor;
        data.push_back(buffers.emplace_back(byte_span(tensor)).data());
        for (Dim each = 0; each < volume(tensor); ++each)
            store_value(data.back(), tensor.type, offset_of(tensor, unravel(each, shape_of(tensor))),
                        double(each * (each + argument.id) % 101 % 3));
    }
    struct alignas(64) Line {};
    std::vector<Line> scratch(plan.scratch_size / sizeof(Line) + 1);
    plugdnn_execution call{};
    call.data = data.data();
    call.scratch = scratch.data();
    call.threads = 1;
    kernel->execute(Execution(problem, call));
    return buffers;
}

void expect_every_cut_agrees(jit::Implementation implementation, const std::vector<Texts>& choices) {
    const jit::Machine machine;
    const auto whole = [&](const Planner& planner) { return implementation(planner, machine); };
    for_each_problem(choices, [&](ProblemView problem) {
        const Buffers expected = results_of(problem, whole);
        const std::vector<jit::Cut> cuts = jit::cuts_of(problem);
        ASSERT_FALSE(expected.empty() || cuts.empty());
        for (const jit::Cut& cut : cuts) {
            const auto halves = [&](const Planner& planner) {
                return plan_in_halves(planner, machine, cut, whole);
            };
            EXPECT_TRUE(results_of(problem, halves) == expected) << "cut " << &cut - cuts.data();
        }
    });
}

TEST_F(ScratchLimit, HalvesAgreeWithTheWhole) {
    const Texts small{"mb3ic16ih9iw11oc32kh3kw2sh2sw1ph1pw0", "g2mb2ic6iw23oc10kw4sw3dw1pw2",
                      "mb1ic3id5ih4iw6oc4kd3kh2kw3pd1ph1pw1"};
    expect_every_cut_agrees(jit::plan_direct_convolution,
                            {{"conv", "deconv"},
                             {"--dir=fwd_b --attr-post-ops=sum+mul:f32:6", "--dir=bwd_d", "--dir=bwd_wb",
                              "--dir=bwd_wb --dt=bf16",
                              "--dt=u8:s8:f32 --attr-scales=wei:per_oc --attr-zero-points=src:per_dim_1"},
                             layouts,
                             small});
    expect_every_cut_agrees(
        jit::plan_convolution_chain,
        {{"conv --attr-post-ops=add:f32:2+dw:k3s2p1+mul:f32:15 mb2ic8ih9oc32kh1"}, layouts});
    expect_every_cut_agrees(
        jit::plan_matmul, {{"matmul 4x6x10:1x10x12", "ip --dir=bwd_wb mb6ic4ih3oc10",
                            "ip --dir=bwd_d mb6ic8oc10", "ip --dir=fwd_b mb6ic8ih2oc10",
                            "matmul --dt=u8:s8:s32 --bia-dt=s32 --attr-post-ops=sum+max:s32:2 6x10:10x12"}});
}

} // namespace
} // namespace plugdnn::harness
