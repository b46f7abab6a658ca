// For tests of what a fresh process does, and of the memory that it keeps.
#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

namespace plugdnn::testing {

[[noreturn]] inline void exit_with_verdict() {
    const ::testing::TestResult& result = *::testing::UnitTest::GetInstance()->current_test_info()->result();
    for (int part = 0; part < result.total_part_count(); ++part) std::cerr << result.GetTestPartResult(part);
    _exit(result.Failed() ? 1 : 0);
}

// Runs the test's own program again, so that nothing has been loaded, generated or cached.
void expect_in_new_process(const auto& body) {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    EXPECT_EXIT((body(), exit_with_verdict()), ::testing::ExitedWithCode(0), "");
}

inline size_t resident_megabytes() {
    size_t mapped = 0, resident = 0;
    std::ifstream("/proc/self/statm") >> mapped >> resident;
    return resident * getpagesize() / 1'000'000;
}

} // namespace plugdnn::testing
