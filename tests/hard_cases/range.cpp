// Statistics and norms that f32 can hold, of values whose squares or sums it cannot.
#include "support/worked_example.hpp"

namespace plugdnn::testing {
namespace {

constexpr int src = DNNL_ARG_SRC, dst = DNNL_ARG_DST;

std::vector<double> times(std::vector<double> values, double factor) {
    for (double& value : values) value *= factor;
    return values;
}

// Each population sees a repeating list of four equally often. The larger ones are shared among threads.
const std::string normalizations[] = {"lnorm 3x4",
                                      "lnorm 300x100",
                                      "lnorm 1x200000",
                                      "bnorm mb2ic3iw4",
                                      "bnorm --tag=nwc mb2ic20iw5000",
                                      "gnorm g2mb2ic6iw40",
                                      "gnorm --tag=nwc g2mb1ic20iw8000"};
// Their mean is 2.5, and their variance 1.25.
const std::vector<double> ramp{1, 2, 3, 4}, normal_ramp{-1.341641, -0.447214, 0.447214, 1.341641};

TEST(Range, NormalizationsTakeHugeValues) {
    for (const std::string& problem : normalizations) {
        for (const double size : {1e20, 1e30, 8e37})
            expect_values(problem, {{src, times(ramp, size)}},
                          {{dst, normal_ramp}, {DNNL_ARG_MEAN, {2.5 * size}}}, 1e-4);
        expect_values(problem, {{src, times(ramp, 1e19)}}, {{DNNL_ARG_VARIANCE, {1.25e38}}}, 1e-4);
        expect_mapping(problem, {3e38, 3e38, 3e38, -3e38}, {0.57735, 0.57735, 0.57735, -1.73205}, 1e-4);
    }
    expect_mapping("lnorm --flags=M 2x2", {3e30, -4e30}, {0.848528, -1.131371}, 1e-5);
}

TEST(Range, NormalizationsTakeHugeValuesInPlace) {
    for (const std::string& problem : normalizations)
        expect_values(problem, {{src, times(ramp, 1e30)}}, {{dst, normal_ramp}}, 1e-4, {.in_place = true});
}

TEST(Range, NormalizationsTakeTinyValues) {
    for (const std::string& problem : normalizations)
        for (const double size : {1e-20, 1e-36})
            expect_mapping(problem + " --eps=0", times(ramp, size), normal_ramp, 1e-4);
    for (const std::string& problem : normalizations)
        for (const double size : {0x1p-130, 0x1p-149})
            expect_mapping(problem + " --eps=0", times(ramp, size), normal_ramp, 1e-4);
    expect_mapping("lnorm --flags=M --eps=0 2x2", {3 * 0x1p-149, -4 * 0x1p-149}, {0.848528, -1.131371}, 1e-5);
    expect_mapping("lnorm --flags=M --eps=0 2x2", {3e-30, -4e-30}, {0.848528, -1.131371}, 1e-5);
}

TEST(Range, EqualValuesHaveNoVariance) {
    for (const std::string& problem : normalizations)
        for (const double value : {1.1e9, 7.7e15, -3.3e30})
            expect_values(problem, {{src, {value}}}, {{dst, {0}}, {DNNL_ARG_VARIANCE, {0}}});
}

TEST(Range, EachRowHasItsOwnSize) {
    std::vector<double> rows;
    for (const double size : {1., 1e25, 1e-25, 1., 1e37})
        for (const double value : ramp) rows.push_back(value * size);
    expect_mapping("lnorm --eps=0 1000x4", rows, normal_ramp, 1e-5);
}

TEST(Range, OneHugeValueAmongOrdinaryOnes) {
    std::vector<double> values(1025, 1), results(1025, -1. / 32);
    values.back() = 1e30;
    results.back() = 32;
    expect_mapping("lnorm 2x1025", values, results, 1e-5);
}

// A long population's size may be judged from its first part.
TEST(Range, HugeValuesAtTheEndOfALongPopulation) {
    for (const std::string problem : {"lnorm 1x40401", "bnorm mb1ic1iw40401", "gnorm g1mb1ic1iw40401"}) {
        for (const auto& [usual, huge] : {std::pair{1., 1e20}, {1., 3e38}, {-1e10, -1e30}, {0., 1e25}}) {
            for (const int count : {1, 20000}) {
                const double ratio = std::copysign(std::sqrt((40401. - count) / count), huge);
                std::vector<double> values(40401, usual), results(40401, -1 / ratio);
                std::fill_n(values.rbegin(), count, huge);
                std::fill_n(results.rbegin(), count, ratio);
                const ValuesByArgument outputs{{dst, results}, {DNNL_ARG_MEAN, {huge / 40401 * count}}};
                for (const char* epsilon : {"", " --eps=0"})
                    expect_values(problem + epsilon, {{src, values}}, outputs, 1e-4);
            }
        }
    }
}

TEST(Range, NormalizationGradientsTakeAnyVariance) {
    // The gradient without its parts along the ones and along the ramp, over the deviation.
    for (const double size : {1e18, 1e-18}) {
        const double gradient = size > 1 ? 1e-6 : 1e6;
        const std::vector<double> expected = times({.3, -.4, -.1, .2}, gradient / size / std::sqrt(1.25));
        for (const std::string problem : {"lnorm 1x4", "bnorm mb1ic1iw4", "gnorm g1mb1ic1iw4"}) {
            const ValuesByArgument inputs{{src, times(ramp, size)},
                                          {DNNL_ARG_MEAN, {2.5 * size}},
                                          {DNNL_ARG_VARIANCE, {1.25 * size * size}},
                                          {DNNL_ARG_DIFF_DST, {gradient, 0, 0, 0}}};
            expect_values(problem + " --dir=bwd_d --eps=0", inputs, {{DNNL_ARG_DIFF_SRC, expected}},
                          1e-5 * std::min(gradient / size, 1.));
        }
    }
}

TEST(Range, NormsTakeHugeAndTinyValues) {
    const auto expect_norm = [](const std::string& problem, double size, double norm) {
        expect_values("reduction --alg=norm_lp_sum " + problem, {{src, times({3, -4}, size)}},
                      {{dst, {norm * size}}}, 1e-5 * std::min(norm * size, 1.));
    };
    for (const double size : {1e35, 1e20, 1e-20, 1e-35}) {
        expect_norm("--p=2 70x2:70x1", size, 5);
        expect_norm("--p=2 180000:1", size, 1500);
        expect_norm("--p=2 --stag=ba 20x20000:20x1", size, 500);
        expect_norm("--p=3 70x2:70x1", size, std::cbrt(91));
        expect_norm("--p=7.5 200000:1", size, std::pow(1e5 * (std::pow(3, 7.5) + std::pow(4, 7.5)), 1 / 7.5));
    }
    for (const std::string p : {"2", "3"})
        expect_mapping("reduction --alg=norm_lp_max 3x2:3x1 --p=" + p, {0, 0, INFINITY, 1, NAN, 1e30},
                       {0, INFINITY, NAN});
}

TEST(Range, MeansTakeHugeValues) {
    for (const std::string shapes : {"3x2:3x1", "200000:1", "--stag=ba 20x10000:20x1"})
        expect_mapping("reduction --alg=mean " + shapes, {3e38, 2e38}, {2.5e38}, 1e-5);
}

TEST(Range, MeansTakeTinyValues) {
    for (const std::string shapes : {"3x2:3x1", "200000:1", "--stag=ba 20x100:20x1"})
        for (const double size : {0x1p-145, 0x1p-149})
            expect_mapping("reduction --alg=mean " + shapes, times({1, 3}, size), {2 * size}, 0);
}

TEST(Range, ASumPostOpIsAddedOnce) {
    for (const std::string shapes : {"3x2:3x1", "200000:1"})
        expect_values("reduction --alg=mean --attr-post-ops=sum " + shapes,
                      {{src, {3e38, 2e38}}, {dst, {-2e38}}}, {{dst, {5e37}}}, 1e-4);
}

} // namespace
} // namespace plugdnn::testing
