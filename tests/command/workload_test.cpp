// Traces as users really save them.
#include "command/workload.hpp"

#include <gtest/gtest.h>

#include <sstream>

#include "support/process.hpp"

namespace plugdnn::command {
namespace {

const std::string matmul_fields =
    "cpu,matmul,jit,undef,src:f32::blocked:ab::f0 wei:f32:a:blocked:ba::f0 "
    "dst:f32::blocked:ab::f0,,,8x16:16x32";
const std::string matmul = "onednn_verbose,v1,primitive,exec," + matmul_fields + ",0.5";
const std::string reorder =
    "onednn_verbose,v1,primitive,exec,cpu,reorder,jit,undef,src:f32::blocked:ab::f0 "
    "dst:f32::blocked:ba::f0,,,16x32,0.01";

Workload read(const std::string& text) {
    std::istringstream input(text);
    Workload workload;
    workload.read(input, "trace");
    return workload;
}

void expect_same_as_clean(const std::string& text) {
    const Workload clean = read(matmul + "\n" + reorder + "\n" + matmul + "\n");
    const Workload saved = read(text);
    EXPECT_TRUE(saved.rejections().empty()) << saved.rejections().front().reason;
    ASSERT_EQ(saved.entries().size(), 2U);
    for (size_t entry = 0; entry < 2; ++entry) {
        EXPECT_EQ(saved.entries()[entry].problem, clean.entries()[entry].problem);
        EXPECT_EQ(saved.entries()[entry].calls, 2 - entry);
    }
}

TEST(Workload, WindowsLineEndsAndAByteOrderMark) {
    expect_same_as_clean("\xEF\xBB\xBF" + matmul + "\r\n" + reorder + "\r\n" + matmul);
}

TEST(Workload, AsPowerShellSavesIt) {
    const std::string narrow = matmul + "\r\n" + reorder + "\r\n" + matmul + "\r\n";
    std::string wide = "\xFF\xFE";
    for (const char letter : narrow) wide += {letter, '\0'};
    expect_same_as_clean(wide);
}

TEST(Workload, MixedWithTheProgramsOutput) {
    expect_same_as_clean("matmul 1x1:1x1\nEpoch 1: 50%|##" + matmul + "\n\n[12:00:01] " + reorder + matmul +
                         "done\n" + std::string(3 << 20, 'x') + "\n");
}

TEST(Workload, TimestampsCreateLinesAndOlderPrefixes) {
    expect_same_as_clean(
        "onednn_verbose,info,cpu,runtime:OpenMP,nthr:2\nonednn_verbose,v1,primitive,create:cache_miss," +
        matmul_fields + ",1\nonednn_verbose,v1,1693533460193.346924,primitive,exec," + matmul_fields +
        ",0.7\n" + reorder + "\ndnnl_verbose,exec," + matmul_fields + ",0.2\n");
}

TEST(Workload, ACutLastLineIsNeverTakenForASmallerProblem) {
    for (size_t kept = matmul.find(",exec,") + 6; kept <= matmul.rfind(','); ++kept) {
        const Workload workload = read(reorder + "\n" + matmul.substr(0, kept));
        EXPECT_EQ(workload.calls(), 1U);
        ASSERT_EQ(workload.rejections().size(), 1U);
        EXPECT_EQ(workload.rejections()[0].origin, "trace:2");
    }
}

TEST(Workload, ABadLineIsReportedWithItsNumberAndTheRestIsRead) {
    std::string mismatched = matmul;
    mismatched.replace(mismatched.find(":16x32"), 6, ":17x32");
    const Workload workload = read(reorder + "\n" + mismatched + "\n" + matmul + "\n" + mismatched + "\n");
    EXPECT_EQ(workload.calls(), 2U);
    ASSERT_EQ(workload.rejections().size(), 1U);
    EXPECT_EQ(workload.rejections()[0].origin, "trace:2");
    EXPECT_EQ(workload.rejections()[0].lines, 2U);
    EXPECT_CONTAINS(workload.rejections()[0].reason, "17");
}

TEST(Workload, AListInShortForm) {
    const Workload workload =
        read("\xEF\xBB\xBF# products\r\nmatmul 2x3:3x4  # small\r\n\r\n  matmul 2x3:3x4\r\nmatmul 2x3\r\n");
    ASSERT_EQ(workload.entries().size(), 1U);
    EXPECT_EQ(workload.calls(), 2U);
    ASSERT_EQ(workload.rejections().size(), 1U);
    EXPECT_EQ(workload.rejections()[0].origin, "trace:5");
}

TEST(Workload, AListWithCarriageReturnsAlone) {
    EXPECT_EQ(read("matmul 2x3:3x4 # small\reltwise 5\r").entries().size(), 2U);
}

TEST(Workload, WordsAreGroupedIntoProblems) {
    const Workload workload = Workload::from_arguments(
        {"matmul", "2x3:3x4", "conv", "--dir=BWD_D", "mb1ic2ih5oc2kh3", "matmul 2x3:3x4", matmul});
    EXPECT_EQ(workload.entries().size(), 3U);
    EXPECT_EQ(workload.calls(), 4U);
}

} // namespace
} // namespace plugdnn::command
