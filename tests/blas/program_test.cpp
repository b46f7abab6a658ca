// Who gets the BLAS calls of a program under `plugdnn run`. plugdnn's product of squares of ones gives their
// size, and each framework's own BLAS gives minus its number: slow 1, instant 2 and wide 3.
#include <gtest/gtest.h>

#include "support/process.hpp"

namespace plugdnn::testing {
namespace {

using Words = std::vector<std::string>;

constexpr const char* slow = PROGRAMS "/slow.so";
constexpr const char* instant = PROGRAMS "/instant.so";
constexpr const char* wide = PROGRAMS "/wide.so";

Finished run(Words options, const Words& steps, const Environment& environment = {}) {
    options.insert(options.begin(), {COMMAND, "run"});
    options.insert(options.end(), {"--", PROGRAMS "/blas_client"});
    options.insert(options.end(), steps.begin(), steps.end());
    Finished finished = run_program(options, environment);
    EXPECT_EQ(finished.status, 0) << finished.err;
    return finished;
}

TEST(Referee, ServesWhatItWinsAndPassesOnTheRest) {
    if (sanitized) GTEST_SKIP() << "plugdnn may lose any trial";
    const Finished finished = run({}, {slow, "4", "100", "100", instant, "4", "100", slow, "101"});
    EXPECT_EQ(finished.out, "-1 100 100 -2 -2 101 ");
    EXPECT_CONTAINS(finished.err, "3 calls");
    EXPECT_CONTAINS(finished.err, "program's BLAS in 1 trial,");
}

TEST(Referee, TriesEachKindOnce) {
    const Finished finished = run({}, {instant, "100", "101", "100", "200"}, {{"PLUGDNN_LOG", "info"}});
    EXPECT_EQ(occurrences(finished.err, "threads 1: passed on"), 2) << finished.err;
    EXPECT_CONTAINS(finished.err, "instant.so");
}

TEST(Referee, StopsPlanningEverNewSizesAndNeverChangesItsMind) {
    if (sanitized) GTEST_SKIP() << "plugdnn may lose any trial";
    // Each beta makes a problem of its own.
    Words steps{slow, "40"};
    for (int beta = 100; beta < 500; ++beta) steps.push_back("40." + std::to_string(beta) + "1");
    const std::string once = run({}, steps).out;
    EXPECT_GT(occurrences(once, "40 "), 200);
    EXPECT_GT(occurrences(once, "-1 "), 100);
    // Large calls fill the allowance again.
    Words twice = steps;
    twice.insert(twice.end(), 20, "400");
    twice.insert(twice.end(), steps.begin(), steps.end());
    twice.emplace_back("41");
    EXPECT_TRUE(run({}, twice).out.ends_with("400 " + once + "41 "));
}

TEST(Referee, IsSetAsideByWhoeverSteers) {
    const Words steps{instant, "4", "100"};
    EXPECT_EQ(run({"--backends", "*"}, steps).out, "4 100 ");
    EXPECT_EQ(run({"--shadow", "cpu_ref"}, steps).out, "4 100 ");
    EXPECT_EQ(occurrences(run({}, steps, {{"ONEDNN_VERBOSE", "1"}}).out, ",matmul,"), 2);
}

TEST(EntryPoints, LeaveWhatNoBackEndTakesToTheProgramAndSaySo) {
    const Finished finished = run({"--backends", "cpu_jit:winograd"}, {instant, "100", "100"});
    EXPECT_EQ(finished.out, "-2 -2 ");
    EXPECT_EQ(occurrences(finished.err, "left to the program's own library"), 1) << finished.err;
}

TEST(EntryPoints, ReadIntegersAsEachLibraryDoes) {
    EXPECT_EQ(run({"--backends", "*"}, {slow, "-5", wide, "-5", "5"}).out, "5 -3 5 ");
}

TEST(EntryPoints, AreLeftOutOnRequest) {
    EXPECT_EQ(run({"--no-blas", "--backends", "*"}, {slow, "100"}).out, "-1 ");
}

TEST(BlasPlugin, CallsTheLibraryThatEachCallWasMeantFor) {
    const Finished finished = run({"--backends", "blas,*"}, {slow, "8", instant, "8", wide, "8"});
    EXPECT_EQ(finished.out, "-1 -2 -3 ");
    EXPECT_CONTAINS(finished.err, "blas:gemm");
}

TEST(BlasPlugin, CallsTheLibraryThatIsNamed) {
    EXPECT_EQ(run({"--backends", "blas"}, {slow, "8"}, {{"PLUGDNN_BLAS", instant}}).out, "-2 ");
    const Finished missing = run_program({COMMAND, "explain", "--backends", "blas", "matmul", "8x8:8x8"},
                                         {{"PLUGDNN_BLAS", "/no/such/blas.so"}});
    EXPECT_CONTAINS(missing.out, "/no/such/blas.so");
}

TEST(OnednnPlugin, SaysHowToGetALibrary) {
    if (sanitized) GTEST_SKIP() << "the library's own namespace would start a second sanitizer";
    const Environment no_onednn{{"PLUGDNN_ONEDNN", instant}};
    const Finished listed = run_program({COMMAND, "list"}, no_onednn);
    EXPECT_CONTAINS(listed.out, "instant.so is not oneDNN");
    EXPECT_CONTAINS(listed.out, "conda install");
    EXPECT_LACKS(listed.err, "onednn");
    EXPECT_CONTAINS(run({"--backends", "onednn,*"}, {}, no_onednn).err, "conda install");
}

TEST(Run, KeepsFreedMemoryUnlessTheUserHasTunedTheAllocator) {
    const auto variables = [](const Environment& environment) {
        return run_program({COMMAND, "run", "--", "env"}, environment).out;
    };
    EXPECT_CONTAINS(variables({}), "MALLOC_MMAP_THRESHOLD_=");
    EXPECT_CONTAINS(variables({}), "MALLOC_TRIM_THRESHOLD_=");
    const std::string tuned = variables({{"MALLOC_TRIM_THRESHOLD_", "1234"}});
    EXPECT_CONTAINS(tuned, "MALLOC_TRIM_THRESHOLD_=1234\n");
    EXPECT_LACKS(tuned, "MALLOC_MMAP_THRESHOLD_=");
    EXPECT_LACKS(variables({{"GLIBC_TUNABLES", "glibc.malloc.mmap_threshold=4096"}}), "_THRESHOLD_=");
}

} // namespace
} // namespace plugdnn::testing
