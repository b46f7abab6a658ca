// A tuning entry is applied only where it holds, and one that is passed over gets a warning.
#include <gtest/gtest.h>

#include <regex>

#include "support/process.hpp"

namespace plugdnn::testing {
namespace {

class TuningFile : public ::testing::Test {
protected:
    void tune(const Environment& environment) const {
        ASSERT_EQ(
            run_program({PLUGDNN_COMMAND, "tune", "--backends", "cpu_ref", "-o", file, problem}, environment)
                .status,
            0);
    }

    Finished explain(Environment environment) const {
        environment["PLUGDNN_TUNING"] = file;
        return run_program({PLUGDNN_COMMAND, "explain", problem}, environment);
    }

    static bool is_applied(const Finished& explained) {
        return explained.out.find("cpu_ref") < explained.out.find("cpu_jit");
    }

    void expect_applied(const Environment& environment) const {
        const Finished explained = explain(environment);
        EXPECT_TRUE(is_applied(explained)) << explained.out;
        EXPECT_EQ(explained.err, "");
    }

    void expect_passed_over(const Environment& environment, const std::string& reason) const {
        const Finished explained = explain(environment);
        EXPECT_FALSE(is_applied(explained)) << explained.out;
        EXPECT_EQ(occurrences(explained.err, reason), 1) << explained.err;
    }

    const std::string problem = "eltwise --alg=relu 64";
    const TemporaryFolder folder;
    const std::string file = folder.path() / "tuning.json";
};

TEST_F(TuningFile, AnotherThreadCountGetsOneWarning) {
    tune({{"OMP_NUM_THREADS", "2"}});
    expect_applied({{"OMP_NUM_THREADS", "2"}});
    expect_passed_over({{"OMP_NUM_THREADS", "3"}}, "tuned at a thread count of 2, not 3");
}

TEST_F(TuningFile, ItHoldsOnlyForItsInstructionSet) {
    const Environment capped{{"ONEDNN_MAX_CPU_ISA", "SSE41"}};
    tune(capped);
    expect_passed_over({}, "tuned for the instruction set");
    tune({});
    expect_applied({});
    EXPECT_EQ(occurrences(read_text(file), "\"isa\""), 2);
}

TEST_F(TuningFile, AnEntryWithoutAnInstructionSetHoldsUntilItIsTunedAgain) {
    tune({});
    folder.write("tuning.json", std::regex_replace(read_text(file), std::regex("\"isa\".*\n"), ""));
    expect_applied({});
    tune({});
    EXPECT_EQ(occurrences(read_text(file), "\"problem\""), 1);
}

} // namespace
} // namespace plugdnn::testing
