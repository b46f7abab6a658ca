// Which device is used, and what happens without one. Each case is a process of its own.
#include <gtest/gtest.h>

#include <filesystem>

#include "support/process.hpp"

namespace plugdnn::testing {
namespace {

const Environment first_device{{"PLUGDNN_OPENCL_DEVICE", "0"}};

Finished command(std::vector<std::string> words, Environment environment) {
    words.insert(words.begin(), PLUGDNN_COMMAND);
    // PoCL is the one platform, whatever else this machine has.
    environment.emplace("OCL_ICD_VENDORS", "pocl.icd");
    return run_program(words, environment);
}

// The reason shows in the list, and the processor's plugins go on working.
void expect_no_engine(const Environment& environment, const std::string& reason) {
    const Finished list = command({"list"}, environment);
    EXPECT_EQ(list.status, 0);
    EXPECT_CONTAINS(list.out, reason);
    EXPECT_LACKS(list.out, "gpu 0");
    const Finished compared = command({"compare", "eltwise", "--alg=relu", "64"}, environment);
    EXPECT_EQ(compared.status, 0) << compared.err;
    EXPECT_CONTAINS(compared.out, "cpu_ref:naive");
}

TEST(Devices, AProcessorCountsOnlyWhenNamed) { expect_no_engine({}, "set PLUGDNN_OPENCL_DEVICE"); }

TEST(Devices, ADeviceIsNamedByIndexOrByPartOfItsName) {
    const std::string listed = command({"list"}, first_device).out;
    const size_t line = listed.find("gpu 0: ");
    ASSERT_NE(line, std::string::npos) << listed;
    EXPECT_EQ(command({"list"}, {{"PLUGDNN_OPENCL_DEVICE", listed.substr(line + 8, 4)}}).out, listed);
}

TEST(Devices, AWrongNameIsReportedWithTheRightOnes) {
    expect_no_engine({{"PLUGDNN_OPENCL_DEVICE", "abacus"}}, "abacus matches none of the devices: 0 (");
    expect_no_engine({{"PLUGDNN_OPENCL_DEVICE", "99"}}, "99 matches none of the devices: 0 (");
}

TEST(Faults, NoPlatform) {
    const TemporaryFolder no_vendors;
    expect_no_engine({{"OCL_ICD_VENDORS", no_vendors.path()}}, "no OpenCL platform is installed");
}

TEST(Faults, NoDevice) { expect_no_engine({{"POCL_DEVICES", "none"}}, "no OpenCL platform has a device"); }

TEST(Faults, NoLoader) {
    const TemporaryFolder libraries;
    libraries.write("libOpenCL.so.1", "");
    expect_no_engine({{"LD_LIBRARY_PATH", libraries.path()}}, "libOpenCL.so.1");
}

TEST(Faults, AFailedBuildDeclinesWithTheCompilersLog) {
    const TemporaryFolder cache;
    const Finished explained =
        command({"explain", "eltwise", "--alg=relu", "64"}, {{"PLUGDNN_OPENCL_DEVICE", "0"},
                                                             {"PLUGDNN_OPENCL_CACHE", ""},
                                                             {"POCL_CACHE_DIR", cache.path()},
                                                             {"POCL_EXTRA_BUILD_FLAGS", "-Dtile_items=1"}});
    EXPECT_CONTAINS(explained.out, "the kernel map did not build");
    EXPECT_CONTAINS(explained.out, "index.cl:");
    EXPECT_CONTAINS(explained.out, "cpu_ref:naive");
}

TEST(Faults, ABrokenDriverIsNamedWhenItsDeviceOpens) {
    const Environment broken{{"PLUGDNN_OPENCL_DEVICE", "0"},
                             {"PLUGDNN_OPENCL_CACHE", ""},
                             {"POCL_EXTRA_BUILD_FLAGS", "-cl-finite-math-only"}};
    const Finished explained = command({"explain", "eltwise", "--alg=relu", "64"}, broken);
    EXPECT_CONTAINS(explained.err, "is broken: it has no infinities or NaN");
    EXPECT_CONTAINS(explained.out, "cpu_ref:naive");
    const Finished checked = command({"check", "opencl"}, broken);
    EXPECT_NE(checked.status, 0);
    EXPECT_CONTAINS(checked.out + checked.err, "is broken");
}

TEST(DiskCache, ALaterProcessLoadsAProgramUnlessItsFileIsDamaged) {
    const TemporaryFolder cache;
    const auto log = [&] {
        const Finished client =
            run_program({MOCK_PLUGINS "/client", "rank"}, {{"PLUGDNN_OPENCL_DEVICE", "0"},
                                                           {"PLUGDNN_BACKENDS", "opencl"},
                                                           {"PLUGDNN_OPENCL_CACHE", cache.path()},
                                                           {"PLUGDNN_LOG", "debug"}});
        EXPECT_EQ(client.status, 0) << client.err;
        return client.err;
    };
    EXPECT_CONTAINS(log(), "compiled the general map");
    EXPECT_CONTAINS(log(), "loaded the general map");
    for (const auto& file : std::filesystem::directory_iterator(cache.path()))
        std::filesystem::resize_file(file, file.file_size() / 2);
    EXPECT_CONTAINS(log(), "compiled the general map");
    EXPECT_CONTAINS(log(), "loaded the general map");
}

TEST(Offload, ACpuEngineRunsOnTheDeviceOnlyWhenAsked) {
    const std::vector<std::string> client{MOCK_PLUGINS "/client", "rank"};
    EXPECT_LACKS(run_program(client, first_device).out, "opencl");
    const Finished offloaded =
        run_program(client, {{"PLUGDNN_OPENCL_DEVICE", "0"}, {"PLUGDNN_BACKENDS", "opencl,*"}});
    EXPECT_EQ(offloaded.status, 0) << offloaded.err;
    EXPECT_TRUE(offloaded.out.starts_with("opencl:map")) << offloaded.out;
}

} // namespace
} // namespace plugdnn::testing
