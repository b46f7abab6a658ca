// Stored data opens whole where it still holds, and is passed over or refused, with a reason, where it does
// not.
#include <gtest/gtest.h>

#include <plugdnn/plugdnn.hpp>
#include <regex>

#include "support/process.hpp"

namespace plugdnn::testing {
namespace {

using dnnl::memory;
using Blob = std::vector<uint8_t>;

const dnnl::engine engine(dnnl::engine::kind::cpu, 0);

memory::desc stored_desc(const std::string& name) {
    const std::string bytes = read_text(STORED_FILES "/" + name + ".blob");
    return memory::desc(Blob(bytes.begin(), bytes.end()));
}

TEST(Blobs, ThoseOfTheFirstReleaseOpenWhole) {
    const memory::desc blocked({2, 19, 3, 5}, memory::data_type::bf16, memory::format_tag::nChw8c);
    EXPECT_EQ(stored_desc("blocked"), blocked);
    EXPECT_EQ(stored_desc("part"), blocked.submemory_desc({1, 8, 2, 5}, {1, 8, 1, 0}));
    EXPECT_EQ(stored_desc("run-time"),
              memory::desc({DNNL_RUNTIME_DIM_VAL, 7}, memory::data_type::f32, memory::format_tag::ba));
    const memory::desc winograd = stored_desc("winograd");
    EXPECT_EQ(winograd.get_format_kind(), memory::format_kind::opaque);
    const memory::desc plain({32, 32, 3, 3}, memory::data_type::f32, memory::format_tag::oihw);
    EXPECT_NO_THROW(dnnl::reorder::primitive_desc(engine, winograd, engine, plain));
}

TEST(Blobs, AnOpaqueLayoutIsRefusedOnceItsOwnersHaveChanged) {
    const memory::desc opaque =
        from_text(engine, "matmul --wtag=any 2x3:3x4", "secretive:packed").weights_desc();
    Blob blob = opaque.get_blob();
    EXPECT_EQ(memory::desc(blob), opaque);
    const std::string version = plugdnn_version(); // The plugin's too.
    const auto stamp = std::ranges::search(blob, version);
    ASSERT_FALSE(stamp.empty());
    stamp[0] = '9';
    EXPECT_THROW(memory::desc{blob}, dnnl::error);
    EXPECT_CONTAINS(plugdnn_last_error(),
                    "of the layouts of the plugin secretive, which now has version " + version);
}

class TuningFile : public ::testing::Test {
protected:
    void tune(const Environment& environment) const {
        ASSERT_EQ(
            run_program({COMMAND, "tune", "--backends", "cpu_ref", "-o", file, problem}, environment).status,
            0);
    }

    Finished explain(Environment environment) const {
        environment["PLUGDNN_TUNING"] = file;
        return run_program({COMMAND, "explain", problem}, environment);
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
