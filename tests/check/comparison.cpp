// The tolerance is wide enough for right results, as the bundled plugins show. These show that it is no
// wider.
#include <gtest/gtest.h>

#include "harness/trial.hpp"

namespace plugdnn::harness {
namespace {

Result result_of(const std::string& problem) {
    return Trial(from_text(dnnl::engine(dnnl::engine::kind::cpu, 0), problem, "cpu_ref")).run();
}

// Whether the result still agrees once its first `count` elements have been changed.
bool survives(const std::string& problem, Dim count, double (*change)(double)) {
    const Result exact = result_of(problem);
    Result changed = exact;
    HostTensor& values = changed.at(DNNL_ARG_DST).values;
    for (Dim position = 0; position < count; ++position) values.set(position, change(values[position]));
    return compare(exact, changed).agrees;
}

TEST(Comparison, AllowsOnlyTheErrorOfSinglePrecision) {
    EXPECT_TRUE(survives("matmul 20x1000:1000x20", 400, [](double x) { return x + 1e-5; }));
    EXPECT_FALSE(survives("matmul 20x1000:1000x20", 1, [](double x) { return x + 2e-4; }));
    EXPECT_FALSE(survives("matmul 20x1000:1000x20", 1, [](double) { return double(NAN); }));
    EXPECT_FALSE(survives("softmax 2x5000", 10000, [](double x) { return x * 1.001; }));
}

TEST(Comparison, CopiesAndIntegerProductsAreExact) {
    EXPECT_FALSE(survives("reorder --dtag=ba 20x20", 1, [](double x) { return x * (1 + 2e-7); }));
    EXPECT_FALSE(survives("matmul --dt=u8:s8:s32 20x300:300x20", 1, [](double x) { return x + 1; }));
}

TEST(Comparison, OnlyAFewElementsMayRoundTheOtherWay) {
    const auto next = [](double x) { return x + step_at(dnnl_bf16, x); };
    EXPECT_TRUE(survives("matmul --dt=bf16 20x30:30x20", 2, next));
    EXPECT_FALSE(survives("matmul --dt=bf16 20x30:30x20", 200, next));
}

TEST(Comparison, InputsDoNotDependOnLayouts) {
    const std::string problem = "conv --attr-post-ops=sum+add:f32:2 mb2ic5ih6oc7kh3";
    EXPECT_EQ(compare(result_of(problem + " --tag=abx"),
                      result_of(problem + " --stag=aBx8b --wtag=cdba --dtag=axb"))
                  .error,
              0);
}

TEST(Comparison, ASubmemoryGetsTheSameInputs) {
    const auto relu = [](const std::string& flags) {
        return result_of("eltwise,,forward_inference,data:f32::blocked:ab:9x1:" + flags + ",,alg:relu,3x5");
    };
    EXPECT_EQ(compare(relu("f0"), relu("f0_offset4")).error, 0);
}

} // namespace
} // namespace plugdnn::harness
