// Chosen problems and hard values against cpu_ref. `plugdnn check` has the random ones.
#include <sys/mman.h>
#include <unistd.h>

#include <cfloat>

#include "support/agreement.hpp"

namespace plugdnn::harness {
namespace {

// The flash kernel, and the lowering on a plugin that knows only ABI 1.0.
constexpr const char* both = "cpu_jit,veteran";

using Adjust = std::function<void(int id, HostTensor& values)>;

void expect_agreement_with(const std::string& backends, const std::string& problem, const Adjust& adjust) {
    SCOPED_TRACE(problem);
    const TrialOptions options{.adjust_input = adjust};
    const Result expected = Trial(from_text(cpu, problem, "cpu_ref"), options).run();
    const std::vector<Descriptor> candidates = ranked_list(cpu, problem, backends);
    ASSERT_FALSE(candidates.empty());
    for (const Descriptor& candidate : candidates) {
        const Difference difference = compare(expected, Trial(candidate, options).run());
        EXPECT_TRUE(difference.agrees) << candidate.impl_info_str() << ": " << difference.explanation;
    }
}

// Sets each element of one argument to `value(row, column, what it was)`.
Adjust setting(int argument, const std::function<double(Dim, Dim, double)>& value) {
    return [=](int id, HostTensor& values) {
        const Shape shape = shape_of(values.tensor());
        for (Dim place = 0; id == argument && place < values.size(); ++place) {
            const Dim rows = shape.size() > 1 ? shape[shape.size() - 2] : 1;
            values.set(place, value(place / shape.back() % rows, place % shape.back(), values[place]));
        }
    };
}

TEST(Attention, ManyBlocksAndTiles) {
    expect_all_agree("cpu_jit", {{"sdpa --dir=fwd_d", "sdpa --dir=bwd_dw"},
                                 {"--dt=f32", "--dt=bf16"},
                                 {"--flags=CB", "--window=100 --mask=shared --flags=Z"},
                                 {"h3kv1q70s1100d24dv17", "b5h1q131s300d32"}});
}

TEST(Attention, FewQueriesShareOutTheKeys) {
    expect_all_agree("cpu_jit", {{"sdpa --with-stats=true --with-lengths=true --flags=CB"},
                                 {"--dt=f32", "--dt=bf16 --tag=acbd", "--dt=f16 --wtag=abdc",
                                  "--dt=bf16:s4:bf16 --attr-scales=key:15:f16:1x32+val:7"},
                                 {"h1q1s4001d64", "h7kv1q1s2500d64", "h8kv2q5s1500d64"}});
}

TEST(Attention, AHundredThousandKeys) {
    expect_all_agree("cpu_jit",
                     {{"sdpa --dir=fwd_d", "sdpa --dt=bf16", "sdpa --dir=bwd_dw"}, {"q3s100000d8"}});
    // Every weight is equal, and the sums only grow.
    expect_agreement_with("cpu_jit", "sdpa --dir=fwd_d q2s100000d4", [](int id, HostTensor& values) {
        for (Dim place = 0; place < values.size(); ++place)
            values.set(place, id == PLUGDNN_ARG_VALUES ? 1.1 : 0);
    });
}

TEST(Attention, RowsThatSeeNoKey) {
    for (const std::string pass : {"sdpa --dir=fwd_d", "sdpa --dir=bwd_dw"}) {
        for (const std::string& problem : {pass + " --flags=CB", pass + " --flags=CBZ"}) {
            expect_agreement(both, problem + " h2q60s20d8");
            expect_agreement_with(both, problem + " --with-lengths=true h2q3s20d8",
                                  setting(PLUGDNN_ARG_LENGTHS, [](Dim, Dim, double) { return 0; }));
            expect_agreement_with(
                both, problem + " --mask=full h2s40d8",
                setting(PLUGDNN_ARG_MASK, [](Dim row, Dim, double) { return row % 3 ? 0 : -HUGE_VAL; }));
        }
    }
}

// Such a row is not empty: all of its scores round to the same number.
TEST(Attention, RowsMaskedWithTheLowestNumberAverageTheirValues) {
    const auto padded_before = [](Dim row, Dim key, double) { return key < 9 || key > row ? -FLT_MAX : 0; };
    for (const std::string pass : {"sdpa --dir=fwd_d", "sdpa --dir=bwd_dw", "sdpa --flags=C"})
        expect_agreement_with(both, pass + " --mask=shared h2s70d8",
                              setting(PLUGDNN_ARG_MASK, padded_before));
}

TEST(Attention, HugeScores) {
    for (const std::string problem :
         {"sdpa --dir=fwd_d h2q30s700d8", "sdpa q1s5000d8", "sdpa --mask=pad q9s70d8"})
        expect_agreement_with(both, problem,
                              setting(PLUGDNN_ARG_QUERIES, [](Dim, Dim, double x) { return x * 1e30; }));
    // Their common part is far beyond the digits of f32 statistics.
    expect_agreement_with(both, "sdpa --dir=bwd_dw --mask=full q60s300d8",
                          setting(PLUGDNN_ARG_MASK, [](Dim, Dim key, double) { return key % 7 ? 0 : 1e30; }));
}

TEST(Attention, AnyScale) {
    for (const double scale : {-0.5, 0.0, 1e-30, double(NAN)})
        expect_agreement_with(both, "sdpa --dir=fwd_d --with-scale=true --flags=C s37d8",
                              setting(DNNL_ARG_SCALE, [=](Dim, Dim, double) { return scale; }));
}

TEST(Attention, NanAndInfinityAreNeverLost) {
    for (const std::string sizes : {"q1s3000d8", "q30s700d8"}) {
        const std::string problem = "sdpa --dir=fwd_d --flags=Z --mask=full " + sizes;
        for (const int id : {PLUGDNN_ARG_KEYS, PLUGDNN_ARG_VALUES, PLUGDNN_ARG_MASK}) {
            const Adjust shows_all = setting(PLUGDNN_ARG_MASK, [](Dim, Dim, double) { return 0; });
            for (const double special : {double(NAN), HUGE_VAL}) {
                expect_agreement_with(both, problem, [&](int argument, HostTensor& values) {
                    shows_all(argument, values);
                    if (argument == id) values.set(values.size() / 3, special);
                });
            }
        }
    }
}

TEST(Attention, LengthsOutsideTheKeysAreClamped) {
    for (const double length : {-5, 1 << 30})
        expect_agreement_with(both, "sdpa --flags=CBZ --with-lengths=true q3s20d8",
                              setting(PLUGDNN_ARG_LENGTHS, [=](Dim, Dim, double) { return length; }));
}

TEST(Attention, WhatLiesBeyondTheLengthReachesNoResult) {
    const auto adjust = [](int id, HostTensor& values) {
        if (id == PLUGDNN_ARG_LENGTHS) values.set(0, 77);
        for (const int cache : {PLUGDNN_ARG_KEYS, PLUGDNN_ARG_VALUES})
            setting(cache, [](Dim key, Dim, double x) { return key < 77 ? x : NAN; })(id, values);
    };
    for (const std::string options : {"--dt=f32", "--dt=bf16", "--dir=bwd_dw", "--dir=bwd_dw --dt=bf16"})
        for (const char* sizes : {" q1s200d16", " q50s200d16"})
            expect_agreement_with(both, "sdpa --with-lengths=true " + options + sizes, adjust);
}

TEST(Attention, TheFlashKernelReadsNothingBeyondTheLength) {
    const Dim page = sysconf(_SC_PAGESIZE), length = 37, row_bytes = 32;
    auto* pages =
        static_cast<std::byte*>(mmap(nullptr, 4 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    ASSERT_EQ(mprotect(pages, page, PROT_READ | PROT_WRITE), 0);
    for (const char* problem : {"q1s200d8", "q50s200d8", "--dt=bf16 q1s200d16", "--dt=bf16 q50s200d16"}) {
        for (const Descriptor& candidate :
             ranked_list(cpu, std::string("sdpa --with-lengths=true ") + problem, "cpu_jit")) {
            Trial trial(candidate, {.adjust_input = setting(PLUGDNN_ARG_LENGTHS,
                                                            [](Dim, Dim, double) { return length; })});
            for (const int id : {PLUGDNN_ARG_KEYS, PLUGDNN_ARG_VALUES})
                trial.arguments().at(id).set_data_handle(pages + page - length * row_bytes);
            EXPECT_EQ(trial.run().at(DNNL_ARG_DST).values[0], 0);
        }
    }
    munmap(pages, 4 * page);
}

TEST(Attention, AMaskMayBeExpandedByStridesOfZero) {
    expect_agreement(
        both,
        "attention,,forward_inference,query:f32::blocked:abcd::f0 key:f32::blocked:abcd::f0 "
        "val:f32::blocked:abcd::f0 dst:f32::blocked:abcd::f0 msk:u8::blocked::40x0x0x1:f0_mask15,,"
        "flags:Z,b2h4kv2q30s40d8");
}

TEST(Attention, MemoryIsLinearInTheLength) {
    for (const std::string pass : {"sdpa --dir=fwd_d", "sdpa --dir=bwd_dw"}) {
        const Descriptor descriptor = from_text(cpu, pass + " s100000d64", "cpu_jit");
        EXPECT_LT(descriptor.query_s64(dnnl::query::memory_consumption_s64), 20 << 20) << pass;
    }
}

TEST(Lowering, TakesManyQueriesAFewAtATime) {
    for (const std::string pass : {"sdpa --dir=fwd_d", "sdpa --dir=bwd_dw"}) {
        const Descriptor descriptor = from_text(cpu, pass + " s20000d64", "veteran");
        EXPECT_LT(descriptor.query_s64(dnnl::query::memory_consumption_s64), 400 << 20) << pass;
    }
}

TEST(Lowering, RanksLastUnlessItsPluginIsNamed) {
    const std::string problem = "sdpa s8d8";
    EXPECT_STREQ(ranked_list(cpu, problem, "*").back().impl_info_str(), "veteran:lowered");
    EXPECT_STREQ(ranked_list(cpu, problem, "veteran,*").front().impl_info_str(), "veteran:lowered");
}

} // namespace
} // namespace plugdnn::harness
