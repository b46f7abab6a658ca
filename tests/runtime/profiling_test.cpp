// What profilers and disassemblers are told about generated code.
#include <unistd.h>

#include <bit>
#include <cstring>
#include <filesystem>
#include <plugdnn/plugdnn.hpp>
#include <sstream>

#include "support/new_process.hpp"
#include "support/process.hpp"

namespace plugdnn::testing {
namespace {

namespace fs = std::filesystem;

void generate_a_product() {
    const dnnl::primitive product(from_text({dnnl::engine::kind::cpu, 0}, "matmul 40x50:50x60", "cpu_jit"));
}

fs::path perf_map() { return "/tmp/perf-" + std::to_string(getpid()) + ".map"; }

// The bytes that the map's line for the product points to. Removes the map.
std::string mapped_product() {
    std::istringstream lines(read_text(perf_map()));
    fs::remove(perf_map());
    uintptr_t address = 0;
    size_t size = 0;
    for (std::string name; lines >> std::hex >> address >> size >> name;)
        if (name.starts_with("cpu_jit:brgemm/")) return {std::bit_cast<const char*>(address), size};
    return {};
}

std::vector<std::string> files_under(const fs::path& folder) {
    std::vector<std::string> contents;
    for (const auto& entry : fs::recursive_directory_iterator(folder))
        if (entry.is_regular_file()) contents.push_back(read_text(entry.path()));
    return contents;
}

TEST(Profiling, NothingIsWrittenUnasked) {
    expect_in_new_process([] {
        const TemporaryFolder folder;
        fs::current_path(folder.path());
        fs::remove(perf_map());
        setenv("JITDUMPDIR", folder.path().c_str(), 1);
        generate_a_product();
        EXPECT_FALSE(fs::exists(perf_map()));
        EXPECT_TRUE(fs::is_empty(folder.path()));
    });
}

TEST(Profiling, TheMapAndTheDumpsDescribeTheSameCode) {
    expect_in_new_process([] {
        const TemporaryFolder dumps, jitdumps;
        fs::current_path(dumps.path());
        fs::remove(perf_map());
        setenv("ONEDNN_JIT_PROFILE", "6", 1);
        dnnl::set_jit_dump(1);
        dnnl::set_jit_profiling_jitdumpdir(jitdumps.path());
        generate_a_product();

        const std::string code = mapped_product();
        ASSERT_GT(code.size(), 100);
        EXPECT_GT(std::ranges::count(files_under(dumps.path()), code), 0);

        const std::string jitdump = files_under(jitdumps.path()).at(0);
        EXPECT_TRUE(jitdump.starts_with("DTiJ"));
        bool has_code = false;
        size_t record = 40;
        for (uint32_t size = 0; record < jitdump.size(); record += size) {
            std::memcpy(&size, &jitdump.at(record + 4), sizeof size);
            ASSERT_GT(size, 0);
            has_code |= jitdump.substr(record, size).ends_with(code);
        }
        EXPECT_EQ(record, jitdump.size());
        EXPECT_TRUE(has_code);
    });
}

TEST(Profiling, ALinkInPlaceOfTheMapIsNotFollowed) {
    expect_in_new_process([] {
        const TemporaryFolder folder;
        fs::remove(perf_map());
        setenv("PLUGDNN_LOG", "warn", 1);
        fs::create_symlink(folder.path() / "other", perf_map());
        dnnl::set_jit_profiling_flags(DNNL_JIT_PROFILE_LINUX_PERFMAP);
        ::testing::internal::CaptureStderr();
        generate_a_product();
        const std::string warning = ::testing::internal::GetCapturedStderr();
        fs::remove(perf_map());
        EXPECT_TRUE(fs::is_empty(folder.path()));
        EXPECT_CONTAINS(warning, perf_map().string());
    });
}

TEST(Profiling, UnknownFlagsAreRefused) {
    EXPECT_EQ(dnnl_set_jit_profiling_flags(16), dnnl_invalid_arguments);
}

} // namespace
} // namespace plugdnn::testing
