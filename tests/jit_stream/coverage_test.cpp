// Nothing that `plugdnn check` draws is left to cpu_ref, but for f64.

#include <gtest/gtest.h>

#include "check/generator/generator.hpp"
#include "harness/descriptors.hpp"

namespace plugdnn::check {
namespace {

TEST(Coverage, OnlyF64IsLeftToTheReference) {
    constexpr int problems = 600;
    const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
    for (const Primitive& primitive : generated_primitives()) {
        for (int number = 0; number < problems; ++number) {
            const std::string problem = generate_problem(primitive, 0, number, true);
            const auto ranked = harness::ranked_list(cpu, problem, "cpu_jit,cpu_ref");
            // Only the reference pretends to be Winograd where that does not apply.
            const auto has = [&](const char* part) { return problem.find(part) != std::string::npos; };
            if (ranked.empty() || has("f64") || has("alg:winograd")) continue;
            EXPECT_TRUE(std::string(ranked.front().impl_info_str()).starts_with("cpu_jit")) << problem;
        }
    }
}

} // namespace
} // namespace plugdnn::check
