// The ends of the narrow floating-point types, values that stand for nothing, and the caller's rounding mode.
#include <cfenv>
#include <cfloat>

#include "support/worked_example.hpp"

namespace plugdnn::testing {
namespace {

constexpr int src = DNNL_ARG_SRC, dst = DNNL_ARG_DST;

TEST(Values, OverflowShowsInEveryNarrowType) {
    const auto expect_narrowed = [](const std::string& type, const std::vector<double>& values,
                                    const std::vector<double>& results) {
        expect_mapping("reorder --dt=f32:" + type + " 9x20", values, results, 0);
        expect_mapping("reorder --dt=f32:" + type + " --dtag=ba 9x20", values, results, 0);
        expect_values("binary --alg=add --sdt=f32:f32 --ddt=" + type + " 9x20:1x1",
                      {{src, values}, {DNNL_ARG_SRC_1, {0}}}, {{dst, results}}, 0);
        expect_values("matmul --dt=f32:f32:" + type + " 1x1:1x20", {{src, {1}}, {DNNL_ARG_WEIGHTS, values}},
                      {{dst, results}}, 0);
    };
    // A tie at the very end goes to the even neighbour.
    expect_narrowed("f8_e4m3", {464, 465, -1000, INFINITY}, {448, NAN, NAN, NAN});
    expect_narrowed("f8_e5m2", {61439, 61440, -1e9, NAN}, {57344, INFINITY, -INFINITY, NAN});
    expect_narrowed("f16", {65519, 65520, -1e9, NAN}, {65504, INFINITY, -INFINITY, NAN});
    expect_narrowed("bf16", {0x1.fep127, 0x1.ffp127, -FLT_MAX, NAN}, {0x1.fep127, INFINITY, -INFINITY, NAN});
}

TEST(Values, AnEmptyWindowHasTheLowestValueOfTheResultsType) {
    const std::pair<std::string, double> lowest_values[] = {
        {"f32", -FLT_MAX},         {"bf16", -0x1.fep127}, {"f16", -65504}, {"f8_e5m2", -57344},
        {"f8_e4m3", -448},         {"s32", INT32_MIN},    {"s8", -128},    {"u8", 0},
        {"f32:bf16", -0x1.fep127}, {"s8:f32", -FLT_MAX}};
    for (const auto& [types, lowest] : lowest_values) {
        for (const char* tag : {"abx", "axb", "aBx8b"}) {
            const std::string pool = "pool --alg=max --dir=fwd_i --dt=" + types + " --tag=" + tag;
            expect_mapping(pool + " mb2ic16iw2ow3kw2pw2", {5, 6}, {lowest, 5, 6}, 0);
            expect_mapping(pool + " mb1ic9iw2ow3kw2sw1dw2pw2", {5, 6}, {6, lowest, 5}, 0);
        }
    }
    expect_mapping("pool --alg=max --dir=fwd_d --dt=bf16 mb1ic1iw2ow3kw2pw2", {5, 6}, {-0x1.fep127, 5, 6}, 0);
    expect_mapping(
        "pool --alg=max --dir=fwd_i --dt=f16 --tag=axb --attr-post-ops=linear:0.5 mb1ic16iw2ow3kw2pw2",
        {4, 6}, {-32752, 2, 3}, 0);
}

TEST(Values, PaddingIsZeroInWorkspaces) {
    for (const std::string problem :
         {"lrn --alg=across mb2ic15ih3", "lrn --alg=within mb2ic15ih3", "pool --alg=max mb2ic15ih5kh3ph1",
          "pool --alg=max --attr-post-ops=tanh mb2ic15ih5kh3ph1", "bnorm --flags=CHR mb2ic15ih3"}) {
        for (const harness::Descriptor& implementation :
             implementations_of(problem + " --dir=fwd_d --tag=aBx8b")) {
            harness::Trial trial(implementation);
            if (!trial.arguments().contains(DNNL_ARG_WORKSPACE)) continue;
            const dnnl::memory& workspace = trial.arguments().at(DNNL_ARG_WORKSPACE);
            const dnnl::memory::desc layout = workspace.get_desc();
            if (layout.get_inner_nblks() == 0) continue;
            auto* bytes = static_cast<uint8_t*>(workspace.get_data_handle());
            trial.reset();
            std::fill_n(bytes, layout.get_size(), 1);
            trial.execute();
            // The last element of the last block is padding.
            const size_t size = dnnl::memory::data_type_size(layout.get_data_type());
            EXPECT_EQ(std::count(bytes + layout.get_size() - size, bytes + layout.get_size(), 0), size)
                << implementation.impl_info_str() << ": " << problem;
        }
    }
}

class Rounding : public ::testing::TestWithParam<int> {
protected:
    // The inputs are made, and the results are read, in the default mode.
    static harness::Result run(const harness::Descriptor& implementation, double factor, double shift) {
        const auto spread = [&](int id, harness::HostTensor& values) {
            for (Dim position = 0; position < values.size() && id == src; ++position)
                values.set(position, values[position] * factor + shift);
        };
        harness::Trial trial(implementation, {.adjust_input = spread});
        trial.reset();
        std::fesetround(mode);
        trial.execute();
        EXPECT_EQ(std::fegetround(), mode);
        std::fesetround(FE_TONEAREST);
        return trial.result();
    }

    static void expect_unaffected(const std::string& problem, double factor, double shift = 0) {
        for (const harness::Descriptor& implementation : implementations_of(problem)) {
            mode = FE_TONEAREST;
            const harness::Result usual = run(implementation, factor, shift);
            mode = GetParam();
            const harness::Difference difference = compare(usual, run(implementation, factor, shift));
            EXPECT_TRUE(difference.agrees)
                << implementation.impl_info_str() << ": " << problem << ": " << difference.explanation;
        }
    }

    static inline int mode = FE_TONEAREST;
};

TEST_P(Rounding, BreaksNoFunction) {
    for (const std::string function :
         {"gelu_erf", "gelu_tanh", "exp", "tanh", "logistic", "mish", "elu --alpha=1", "swish --alpha=1",
          "soft_relu --alpha=1", "pow --alpha=1 --beta=5"})
        for (const char* pass : {" --dir=fwd_i", " --dir=bwd_d"})
            expect_unaffected("eltwise --alg=" + function + pass + " 2000", 20);
    expect_unaffected("eltwise --alg=gelu_erf 64", 0, -20);
    for (const std::string problem :
         {"softmax 300x300", "matmul --attr-post-ops=gelu_erf 9x8:8x40",
          "binary --attr-post-ops=gelu_erf 99:99", "conv --attr-post-ops=gelu_erf mb1ic3ih9oc20kh3",
          "pool --attr-post-ops=gelu_erf mb1ic16ih9kh2", "rnn --alg=vanilla_lstm t3mb4sic20",
          "lrn --beta=0.6 mb2ic20ih5"})
        expect_unaffected(problem, 20, -10);
}

TEST_P(Rounding, BreaksNoStatistic) {
    expect_unaffected("lnorm --dir=fwd_i 3x100", 1e30);
    expect_unaffected("reduction --alg=norm_lp_sum --p=2 3x100:3x1", 1e30);
}

TEST_P(Rounding, LeavesNarrowFloatsAtTheNearest) {
    for (const std::string type : {"bf16", "f16", "f8_e5m2", "f8_e4m3"})
        expect_unaffected("reorder --dt=f32:" + type + " 1000", 3.3);
}

TEST_P(Rounding, DecidesConversionsToIntegers) {
    mode = GetParam();
    for (const harness::Descriptor& implementation : implementations_of("reorder --dt=f32:s8 40"))
        expect_output(run(implementation, 0, mode == FE_UPWARD ? 2.25 : 3.75).at(dst), {3}, 0);
}

INSTANTIATE_TEST_SUITE_P(Modes, Rounding, ::testing::Values(FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO));

} // namespace
} // namespace plugdnn::testing
