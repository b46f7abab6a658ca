// Dropout and stochastic rounding: their statistics, and that every implementation draws the same numbers.
#include <cstdlib>
#include <numeric>
#include <plugdnn/plugdnn.hpp>
#include <plugdnn/sdk/random.hpp>

#include "support/worked_example.hpp"

namespace plugdnn::testing {
namespace {

using namespace harness;

constexpr int mask = DNNL_ARG_ATTR_DROPOUT_MASK, probability = DNNL_ARG_ATTR_DROPOUT_PROBABILITY;

// The published answers for keys and counters of all zeros and all ones.
static_assert(philox::encrypt({}, 0) == philox::Words{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8});
static_assert(philox::encrypt({~0U, ~0U, ~0U, ~0U}, ~uint64_t{0}) ==
              philox::Words{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd});

// What all implementations write for one output, which must be the same. Each input is one number.
std::vector<double> common_result(const std::string& problem, const std::map<int, double>& inputs,
                                  int output) {
    const auto fill = [&](int id, HostTensor& values) {
        for (Dim place = 0; inputs.contains(id) && place < values.size(); ++place)
            values.set(place, inputs.at(id));
    };
    std::vector<double> common;
    for (const Descriptor& implementation : implementations_of(problem)) {
        const HostTensor values = Trial(implementation, {.adjust_input = fill}).run().at(output).values;
        std::vector<double> own(values.size());
        for (Dim place = 0; place < values.size(); ++place) own[place] = values[place];
        if (common.empty()) common = own;
        EXPECT_TRUE(own == common) << implementation.impl_info_str() << ": " << problem;
    }
    return common;
}

double mean_of(const std::vector<double>& values) {
    return std::accumulate(values.begin(), values.end(), 0.0) / double(values.size());
}

TEST(Dropout, DropsEachElementByItself) {
    const auto kept = common_result("eltwise --attr-dropout=0.25:1 101x397", {{probability, 0.25}}, mask);
    EXPECT_NEAR(mean_of(kept), 0.75, 0.01);
    for (const int distance : {1, 4, 16, 64}) {
        const double both = std::inner_product(kept.begin() + distance, kept.end(), kept.begin(), 0.0);
        EXPECT_NEAR(both / double(kept.size()), 0.75 * 0.75, 0.015) << distance;
    }
}

TEST(Dropout, TheMaskDependsOnTheSeedAndTheOffsetAlone) {
    const auto mask_of = [](const std::string& problem, double seed, double offset) {
        return common_result(
            problem,
            {{probability, 0.5}, {DNNL_ARG_ATTR_DROPOUT_SEED, seed}, {DNNL_ARG_ATTR_DROPOUT_OFFSET, offset}},
            mask);
    };
    const std::string plain = "eltwise --attr-dropout=0.5:7:ab:3 70x91";
    const std::vector<double> usual = mask_of(plain, 7, 3);
    EXPECT_TRUE(usual == mask_of("softmax --tag=ba --attr-dropout=0.5:7:ba:3 70x91", 7, 3));
    EXPECT_TRUE(usual == mask_of("matmul --attr-dropout=0.5:7:any:3 70x5:5x91", 7, 3));
    EXPECT_FALSE(usual == mask_of(plain, 7 + 0x1p32, 3));
    EXPECT_FALSE(usual == mask_of(plain, 7, 3 + 0x1p32));
}

TEST(Dropout, ScalesWhatItKeepsBeforeThePostOps) {
    const std::string problem = "eltwise --attr-dropout=0.5 --attr-post-ops=linear:1:10 300";
    const std::map<int, double> inputs{{DNNL_ARG_SRC, 3}, {probability, 0.5}};
    std::vector<double> expected = common_result(problem, inputs, mask);
    for (double& value : expected) value = value * 6 + 10;
    EXPECT_EQ(common_result(problem, inputs, DNNL_ARG_DST), expected);
    expect_values(problem, {{DNNL_ARG_SRC, {3}}, {probability, {0}}}, {{DNNL_ARG_DST, {13}}, {mask, {1}}});
    expect_values(problem, {{DNNL_ARG_SRC, {3}}, {probability, {1}}}, {{DNNL_ARG_DST, {10}}, {mask, {0}}});
}

TEST(StochasticRounding, GivesNeighboursWhoseMeanIsTheValue) {
    struct Example {
        std::string type;
        double below, step;
    };
    for (const auto& [type, below, step] :
         {Example{"bf16", -3, 0x1p-6}, {"f16", 1, 0x1p-10}, {"f16", 0, 0x1p-24}, {"f8_e5m2", 4, 1}}) {
        const auto results =
            common_result("matmul --ddt=" + type + " --attr-rounding-mode=dst:stochastic 101x1:1x199",
                          {{DNNL_ARG_SRC, below + step / 4}, {DNNL_ARG_WEIGHTS, 1}}, DNNL_ARG_DST);
        EXPECT_EQ(std::ranges::count(results, below) + std::ranges::count(results, below + step),
                  std::ssize(results));
        EXPECT_NEAR(mean_of(results), below + step / 4, step / 50) << type;
    }
}

TEST(StochasticRounding, AppliesToGradients) {
    // Each gradient is 257, which lies halfway between two values of bf16.
    const std::string options = " --dt=bf16 --attr-rounding-mode=diff_src:stochastic+diff_wei:stochastic ";
    const std::map<int, double> ones{{DNNL_ARG_SRC, 1}, {DNNL_ARG_WEIGHTS, 1}, {DNNL_ARG_DIFF_DST, 1}};
    EXPECT_NEAR(
        mean_of(common_result("ip --dir=bwd_w" + options + "mb257ic40oc40", ones, DNNL_ARG_DIFF_WEIGHTS)),
        257, 0.15);
    EXPECT_NEAR(mean_of(common_result("conv --dir=bwd_w" + options + "mb1ic40iw257oc40kw1", ones,
                                      DNNL_ARG_DIFF_WEIGHTS)),
                257, 0.15);
    EXPECT_NEAR(
        mean_of(common_result("conv --dir=bwd_d" + options + "mb1ic40iw40oc257kw1", ones, DNNL_ARG_DIFF_SRC)),
        257, 0.15);
}

// In f32 these results would take over 4 MB for each thread, so they are made in slices.
TEST(Randomness, StaysWithinTheScratchLimit) {
    const char* threads = std::getenv("OMP_NUM_THREADS");
    if (!threads || std::string_view(threads) != "1") GTEST_SKIP() << "needs OMP_NUM_THREADS=1";
    const std::string rounding = " --dt=bf16 --attr-rounding-mode=dst:stochastic ";
    for (const std::string& problem : {"matmul --attr-dropout=0.5" + rounding + "1051x1:1x1001",
                                       "conv --dir=fwd_i" + rounding + "mb3ic1iw11001oc33kw1"}) {
        const Descriptor first = implementations_of(problem).front();
        EXPECT_TRUE(std::string(first.impl_info_str()).starts_with("cpu_jit")) << problem;
        EXPECT_LE(first.query_s64(dnnl::query::memory_consumption_s64), 4 << 20) << problem;
        common_result(problem, {{DNNL_ARG_SRC, 17}, {DNNL_ARG_WEIGHTS, 19}, {probability, 0.5}},
                      DNNL_ARG_DST);
    }
}

TEST(Randomness, ReadsBackFromItsTextAndItsAttributes) {
    const std::string text = canonical_problem(
        "matmul --dt=bf16 --attr-dropout=0.1:5:any:9:true --attr-rounding-mode=dst:stochastic 3x4:4x5");
    EXPECT_NE(text.find("attr-dropout:any:s64:1:1 attr-rounding-mode:dst:stochastic"), std::string::npos)
        << text;
    EXPECT_EQ(canonical_problem(text), text);

    const dnnl::primitive_attr attributes = implementations_of(text).front().get_primitive_attr();
    dnnl::memory::desc chosen;
    attributes.get_dropout(chosen);
    EXPECT_EQ(chosen.get_strides(), (dnnl::memory::dims{5, 1}));
    EXPECT_EQ(attributes.get_rounding_mode(DNNL_ARG_DST), dnnl::rounding_mode::stochastic);
    EXPECT_THROW(dnnl::primitive_attr().set_rounding_mode(DNNL_ARG_SRC, dnnl::rounding_mode::stochastic),
                 dnnl::error);
    EXPECT_THROW(canonical_problem("binary --attr-dropout=0.5 3x4:3x4"), dnnl::error);
}

} // namespace
} // namespace plugdnn::testing
