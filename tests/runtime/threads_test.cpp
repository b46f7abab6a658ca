// The application sets the threads, by whichever means it has.
#include <gtest/gtest.h>

#include <sched.h>

#include "support/process.hpp"

namespace plugdnn::testing {
namespace {

namespace fs = std::filesystem;

constexpr const char* gnu_openmp = "libgomp.so.1";
constexpr const char* llvm_openmp = "libomp.so.5";

// The planned count and the process's threads, after a product that is worth many.
std::string threads_under(std::vector<std::string> set_up, const Environment& environment = {}) {
    set_up.insert(set_up.begin(), PROGRAMS "/threads_client");
    if (environment.empty()) set_up.insert(set_up.begin(), {"env", "-u", "OMP_NUM_THREADS"});
    const Finished run = run_program(set_up, environment);
    EXPECT_EQ(run.status, 0) << run.out << run.err;
    return run.out;
}

// Without loading it here, where it would become the tests' own.
std::string file_of(const std::string& library) {
    return run_program(
               {"/bin/sh", "-c",
                "/sbin/ldconfig -p | sed -n 's/^\t" + library + " .*64.*=> //p' | head -n 1 | tr -d '\n'"})
        .out;
}

class Threads : public ::testing::Test {
protected:
    void SetUp() override {
        if (sanitized) GTEST_SKIP() << "the runtimes that these load are not instrumented";
        cpu_set_t allowed;
        sched_getaffinity(0, sizeof allowed, &allowed);
        if (CPU_COUNT(&allowed) < 2) GTEST_SKIP() << "every set-up gives one thread here";
    }

    static int usual_count() { return std::stoi(threads_under({"openmp"})); }
};

TEST_F(Threads, APinnedFirstCallDoesNotDecideForGood) {
    for (const auto& set_up : std::vector<std::vector<std::string>>{{"pinned-call"},
                                                                    {"pinned-thread"},
                                                                    {"pinned-thread", gnu_openmp},
                                                                    {"pinned-thread", llvm_openmp}})
        EXPECT_EQ(std::stoi(threads_under(set_up)), usual_count()) << set_up.back();
}

TEST_F(Threads, AProcessThatIsPinnedLaterRunsOnOne) { EXPECT_EQ(threads_under({"pinned"}), "1 1\n"); }

TEST_F(Threads, AnOpenMpThatIsLoadedAfterUsIsFollowed) {
    const Environment four{{"OMP_NUM_THREADS", "4"}};
    for (const char* runtime : {gnu_openmp, llvm_openmp}) {
        EXPECT_EQ(threads_under({"openmp", runtime, "1"}, four), "1 1\n") << runtime;
        EXPECT_EQ(threads_under({"openmp", runtime, "3"}, four), "3 3\n") << runtime;
    }
    EXPECT_EQ(threads_under({"child", gnu_openmp, "3"}, four), "3 3\n");
}

TEST_F(Threads, OfTwoOpenMpsTheOneThatWasSetDecides) {
    const Environment four{{"OMP_NUM_THREADS", "4"}};
    for (const char* count : {"1", "5"}) {
        const std::string expected = std::string(count) + " " + count + "\n";
        EXPECT_EQ(threads_under({"openmp", gnu_openmp, count, llvm_openmp, "0"}, four), expected);
        EXPECT_EQ(threads_under({"openmp", gnu_openmp, "0", llvm_openmp, count}, four), expected);
    }
}

TEST_F(Threads, ARenamedOpenMpIsFound) {
    std::string library = read_text(file_of(gnu_openmp));
    ASSERT_FALSE(library.empty());
    const std::string name = gnu_openmp, new_name = "libg-ab.so.1";
    for (size_t place = 0; (place = library.find(name, place)) != std::string::npos;)
        library.replace(place, name.size(), new_name);
    const TemporaryFolder folder;
    EXPECT_EQ(threads_under({"openmp", folder.write(new_name, library), "1"}), "1 1\n");
}

TEST_F(Threads, TheLimitsOfTbbHoldWhileTheyLast) {
    for (const char* limit : {"under_global_control", "in_arena"}) {
        const std::string out = threads_under({"tbb", PROGRAMS "/libtbb_limits.so", limit});
        EXPECT_TRUE(out.starts_with("1 1\n" + std::to_string(usual_count()) + " ")) << limit << ": " << out;
    }
}

TEST_F(Threads, AQuotaHoldsUnlessACountIsGiven) {
    using Files = std::map<fs::path, std::string>;
    const Files version_1{{"proc/self/cgroup", "4:memory:/a\n3:cpu,cpuacct:/docker/b\n"},
                          {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n"},
                          {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"}};
    const Files version_2{{"proc/self/cgroup", "0::/pod/box\n"},
                          {"sys/fs/cgroup/pod/cpu.max", "100000 100000\n"},
                          {"sys/fs/cgroup/pod/box/cpu.max", "max 100000\n"}};
    for (const Files& files : {version_1, version_2}) {
        const TemporaryFolder root;
        for (const auto& [name, contents] : files) {
            fs::create_directories(root.path() / name.parent_path());
            root.write(name, contents);
        }
        EXPECT_EQ(threads_under({"quota", root.path()}), "1 1\n");
        EXPECT_EQ(threads_under({"quota", root.path(), gnu_openmp, "0"}), "1 1\n");
        EXPECT_EQ(threads_under({"quota", root.path(), gnu_openmp, "0"}, {{"OMP_NUM_THREADS", "2"}}),
                  "2 2\n");
    }
}

} // namespace
} // namespace plugdnn::testing
