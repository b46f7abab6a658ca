// Winograd convolution: its results, when it is chosen, its weights and its blocking.

#include "convolution/winograd/blocking.hpp"
#include "support/agreement.hpp"
#include "support/machines.hpp"

namespace plugdnn::harness {
namespace {

using dnnl::memory;

const std::string winograd = "cpu_jit:winograd*";

Result run(const Descriptor& descriptor, const std::function<void(int, HostTensor&)>& adjust_input) {
    return Trial(descriptor, {.adjust_input = adjust_input}).run();
}

TEST(Winograd, TakesAnyGeometryInBothPasses) {
    expect_all_agree(winograd,
                     {{"conv --alg=wino"},
                      {"--dir=fwd_b", "--dir=bwd_d"},
                      {"--tag=any", "--tag=abx", "--tag=aBx8b:any:aBx8b"},
                      {"mb2ic19ih13iw22oc70kh3ph1", "mb1ic70ih3oc9kh3ph2", "g2mb1ic10ih11oc36kh5kw2ph1pw0",
                       "mb3ic8iw41oc17kw3pw1", "mb1ic5id4ih6iw9oc20kd3kh3kw4pd1ph0pw2"}});
}

TEST(Winograd, FusesPostOpsInEveryType) {
    expect_all_agree(winograd, {{"conv --alg=wino --attr-post-ops=sum+gelu_erf+add:f32:15"},
                                {"--dt=f32", "--dt=bf16", "--dt=f16"},
                                {"--tag=any", "--tag=abx"},
                                {"mb2ic20ih10iw21oc35kh3ph1"}});
}

TEST(Winograd, IsChosenOnlyOnRequestAndWhereItPays) {
    const auto is_offered = [](const std::string& problem) {
        return !ranked_list(cpu, problem, winograd).empty();
    };
    EXPECT_FALSE(is_offered("conv --alg=direct mb1ic128ih28oc128kh3ph1"));
    EXPECT_FALSE(is_offered("conv --alg=auto mb1ic1ih28oc128kh3ph1"));
    const Descriptor chosen = from_text(cpu, "conv --alg=auto mb1ic128ih28oc128kh3ph1");
    EXPECT_TRUE(std::string(chosen.impl_info_str()).starts_with("cpu_jit:winograd"));
    EXPECT_EQ(chosen.get_algorithm(), dnnl::algorithm::convolution_winograd);
}

// As a share of the largest result.
double error_of(const std::string& problem, const std::string& backends,
                const std::function<void(int, HostTensor&)>& adjust_input) {
    const Result expected = run(from_text(cpu, problem, "cpu_ref"), adjust_input),
                 actual = run(from_text(cpu, problem, backends), adjust_input);
    const HostTensor &want = expected.at(DNNL_ARG_DST).values, &got = actual.at(DNNL_ARG_DST).values;
    double error = 0, largest = 0;
    for (Dim i = 0; i < want.size(); ++i) {
        error = std::max(error, std::abs(got[i] - want[i]));
        largest = std::max(largest, std::abs(want[i]));
    }
    return error / largest;
}

double scattered(Dim i) { return std::sin(double(i * i % 9973)); }

// The source is positive, as after a ReLU, so the transforms cancel large terms.
TEST(Winograd, ErrsByLessThanAHundredThousandth) {
    const auto rectify = [](int id, HostTensor& values) {
        for (Dim i = 0; id != DNNL_ARG_BIAS && i < values.size(); ++i)
            values.set(i, scattered(i) + (id == DNNL_ARG_SRC));
    };
    EXPECT_LT(error_of("conv --alg=wino mb1ic256ih24oc16kh3ph1", winograd, rectify), 1e-5);
}

// Each filter sums to zero, so the offset must cancel.
TEST(Winograd, LosesNoMoreToAnOffsetThanTheDirectKernel) {
    const auto offset = [](int id, HostTensor& values) {
        for (Dim i = 0; i < values.size(); ++i)
            values.set(i, scattered(i) + (id == DNNL_ARG_SRC ? 1000 : -scattered(i / 9 * 9 + (i + 1) % 9)));
    };
    const std::string sizes = " --dir=fwd_i mb1ic64ih26oc16kh3ph0";
    EXPECT_LT(error_of("conv --alg=wino" + sizes, winograd, offset),
              2 * error_of("conv --alg=direct" + sizes, "cpu_jit:direct*", offset));
}

TEST(Winograd, LosesNeitherNaNNorInfinity) {
    const Descriptor descriptor = from_text(cpu, "conv --alg=wino mb1ic1ih12oc1kh3ph1", winograd);
    for (const double special : {double(NAN), double(INFINITY)}) {
        for (Dim place = 0; place < 144; place += 5) {
            const Result result = run(descriptor, [&](int id, HostTensor& values) {
                if (id == DNNL_ARG_SRC) values.set(place, special);
            });
            for (Dim output = 0; output < 144; ++output) {
                const Dim distance =
                    std::max(std::abs(output / 12 - place / 12), std::abs(output % 12 - place % 12));
                const bool is_finite = std::isfinite(result.at(DNNL_ARG_DST).values[output]);
                ASSERT_TRUE(is_finite == (distance > 1)) << place << " " << output;
            }
        }
    }
}

// Only some channels are spoiled, and not the first. Taps on padding are skipped, so their borders stay
// finite.
TEST(Winograd, GivesWhatTheDefinitionDoesForExtremeValues) {
    const std::vector<std::function<void(int, HostTensor&)>> extremes{
        [](int id, HostTensor& values) {
            if (id != DNNL_ARG_WEIGHTS) return;
            values.set(3 * 5 * 9, INFINITY);
            values.set(17 * 5 * 9 + 13, -INFINITY);
            values.set(18 * 5 * 9 + 8, NAN);
        },
        // The transforms overflow, though no sum does.
        [](int id, HostTensor& values) {
            for (Dim i = 0; i < values.size(); ++i)
                values.set(i, id == DNNL_ARG_WEIGHTS && i / 45 == 7 ? (i % 45 == 4 ? 3e38 : 0)
                              : i % 2                               ? 1
                                                                    : -1);
        }};
    for (const std::string weights : {"any", "abx"}) {
        const std::string problem = "conv --dir=fwd_d --alg=wino --wtag=" + weights + " mb1ic5ih13oc20kh3ph1";
        for (const auto& extreme : extremes) {
            const Result expected = run(from_text(cpu, problem, "cpu_ref"), extreme);
            for (const Descriptor& candidate : ranked_list(cpu, problem, winograd)) {
                const Result actual = run(candidate, extreme);
                const HostTensor &want = expected.at(DNNL_ARG_DST).values,
                                 &got = actual.at(DNNL_ARG_DST).values;
                for (Dim i = 0; i < want.size(); ++i) {
                    const double tolerance = std::isfinite(want[i]) ? 1e-4 * (1 + std::abs(want[i])) : 0;
                    ASSERT_TRUE(got[i] == want[i] || std::abs(got[i] - want[i]) < tolerance ||
                                (std::isnan(got[i]) && std::isnan(want[i])))
                        << candidate.impl_info_str() << " at " << i << ": " << got[i] << " for " << want[i];
                }
            }
        }
    }
}

using Adjustment = std::function<void(int, HostTensor&)>;

// Outputs are near one, unless they read an outlier.
void expect_outliers_stay_in_place(const std::string& problem, const Adjustment& plant) {
    const Result expected = run(from_text(cpu, problem, "cpu_ref"), plant);
    for (const Descriptor& candidate : ranked_list(cpu, problem, winograd)) {
        const Result actual = run(candidate, plant);
        const HostTensor &want = expected.begin()->second.values, &got = actual.begin()->second.values;
        const double rounding = want.tensor().type == dnnl_f32 ? 0 : 1.0 / 128;
        for (Dim i = 0; i < want.size(); ++i) {
            if (std::abs(want[i]) > 4) continue;
            ASSERT_NEAR(got[i], want[i], 1e-3 + rounding * std::abs(want[i])) << problem << " at " << i;
        }
    }
}

const Texts outlier_problems{"conv --alg=auto --dir=fwd_i mb1ic64ih14oc64kh3ph1",
                             "conv --alg=wino --dir=bwd_d --tag=abx mb1ic35ih11oc20kh3ph1",
                             "conv --alg=wino --dir=fwd_i --dt=bf16 g2mb1ic16id3ih9oc6kd3kh5pd1ph2",
                             "conv --alg=wino --dir=fwd_i mb2ic16iw50oc70kw3pw1"};

TEST(Winograd, KeepsAnOutlierOfTheDataInItsOwnWindows) {
    for (const std::string& problem : outlier_problems) {
        Dim place = 0;
        for (const double outlier : {3e2, -3e3, 1e4, 3e4, -1e5, 1e6, 1e9, -1e20, 1e37}) {
            place += 37;
            expect_outliers_stay_in_place(problem, [&](int id, HostTensor& values) {
                if (is_one_of(id, DNNL_ARG_SRC, DNNL_ARG_DIFF_DST)) values.set(place, outlier);
            });
        }
    }
}

// Half of the data is zero, as after a ReLU, and so hides the weight from half of its channel's outputs.
TEST(Winograd, KeepsAnOutlierOfTheWeightsFromOutputsThatMultiplyItByZero) {
    for (const std::string& problem : outlier_problems) {
        for (const double outlier : {1e2, -1e3, 1e4, 1e9, 1e37}) {
            expect_outliers_stay_in_place(problem, [&](int id, HostTensor& values) {
                for (Dim i = 0; i < values.size(); ++i) {
                    if (id != DNNL_ARG_WEIGHTS) values.set(i, std::max(values[i], 0.0));
                    if (id == DNNL_ARG_WEIGHTS && is_one_of(i, 4, values.size() - 1)) values.set(i, outlier);
                }
            });
        }
    }
}

TEST(Winograd, KeepsAnOutlierOutOfABlankImage) {
    for (const std::string& problem : outlier_problems) {
        expect_outliers_stay_in_place(problem, [](int id, HostTensor& values) {
            for (Dim i = 0; id != DNNL_ARG_WEIGHTS && i < values.size(); ++i)
                values.set(i, i == 92 ? 1e9 : 0);
        });
    }
}

TEST(Winograd, GivesItsWeightsBackExactlyAndTakesThemForAnotherImage) {
    const auto describe_for = [](Dim size, const memory::desc& weights) {
        const memory::desc data({1, 20, size, size}, memory::data_type::f32, memory::format_tag::any);
        return dnnl::convolution_forward::primitive_desc(cpu, dnnl::prop_kind::forward_inference,
                                                         dnnl::algorithm::convolution_winograd, data, weights,
                                                         data, {1, 1}, {1, 1}, {1, 1});
    };
    const auto weights_in = [](memory::format_tag tag) {
        return memory::desc({20, 20, 3, 3}, memory::data_type::f32, tag);
    };
    const memory::desc large = describe_for(40, weights_in(memory::format_tag::any)).weights_desc();
    const memory::desc small = describe_for(2, weights_in(memory::format_tag::any)).weights_desc();
    ASSERT_NE(large, small);
    EXPECT_EQ(describe_for(2, large).weights_desc(), large);

    std::vector<float> original(20 * 20 * 9), returned(original.size());
    for (size_t i = 0; i < original.size(); ++i) original[i] = std::tan(float(i));
    const memory::desc plain = weights_in(memory::format_tag::oihw);
    std::array chain{memory(plain, cpu, original.data()), memory(large, cpu), memory(small, cpu),
                     memory(plain, cpu, returned.data())};
    dnnl::stream stream(cpu);
    for (size_t step = 1; step < chain.size(); ++step)
        dnnl::reorder(chain[step - 1], chain[step]).execute(stream, chain[step - 1], chain[step]);
    stream.wait();
    EXPECT_EQ(returned, original);
}

TEST(Winograd, SplitsEvenlyOverManyThreads) {
    using namespace jit;
    for (const std::string sizes :
         {"mb1ic64ih56oc64", "mb1ic256ih14oc256", "mb1ic512ih7oc512", "mb8ic128ih28oc128"}) {
        const Descriptor descriptor = from_text(cpu, "conv " + sizes + "kh3ph1", "cpu_ref");
        const WinogradShape shape{Convolution(problem_of(descriptor))};
        const Tensor weights = any_tensor(shape_of(problem_of(descriptor)[DNNL_ARG_WEIGHTS]), dnnl_f32);
        for (const Machine& machine : {zen3, zen5}) {
            const WinogradBlocking blocking =
                *choose_winograd_blocking(machine.with_cores(64), shape, weights, 2);
            const Dim tiles = shape.tiles(blocking.weights.tile), blocks = blocking.weights.blocks_of_group();
            const Dim heaviest = ceil_div(blocking.tasks.pieces(), blocking.workers) *
                                 blocking.tasks[1].longest() * blocking.tasks[2].longest();
            EXPECT_LE(heaviest * 64, 1.35 * double(tiles * blocks)) << sizes;
        }
    }
}

} // namespace
} // namespace plugdnn::harness
