#include "check/generator/generator.hpp"

#include <gtest/gtest.h>
#include <plugdnn/plugdnn.h>

namespace plugdnn::check {
namespace {

TEST(Generator, MakesValidProblemsThatDependOnTheSeed) {
    for (const Primitive& primitive : generated_primitives()) {
        for (int number = 0; number < 500; ++number) {
            const std::string problem = generate_problem(primitive, 5, number, true);
            const char* canonical = nullptr;
            ASSERT_EQ(plugdnn_canonical_problem(problem.c_str(), &canonical), dnnl_success)
                << problem << ": " << plugdnn_last_error();
        }
        EXPECT_EQ(generate_problem(primitive, 1, 0, false), generate_problem(primitive, 1, 0, false));
        EXPECT_NE(generate_problem(primitive, 1, 0, false), generate_problem(primitive, 2, 0, false));
    }
}

} // namespace
} // namespace plugdnn::check
