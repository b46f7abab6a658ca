// Finding and loading plugins: old, new, missing and broken ones.
#include <gtest/gtest.h>

#include "support/process.hpp"

namespace plugdnn::testing {
namespace {

namespace fs = std::filesystem;

constexpr const char* client = MOCK_PLUGINS "/client";

std::string line_about(const std::string& plugin, const std::string& listing) {
    const size_t start = listing.find("\n" + plugin + " ");
    return start == std::string::npos ? "" : listing.substr(start, listing.find('\n', start + 1) - start);
}

std::string manifest(const std::string& name, const std::string& library, const std::string& abi = "1.0") {
    return R"({"name": ")" + name + R"(", "version": "7", "abi": ")" + abi + R"(", "library": ")" + library +
           "\"}";
}

TEST(Loading, EachBrokenPluginIsNamedWithItsReasonAndStopsNoOther) {
    const TemporaryFolder folder;
    const std::string whole = read_text(MOCK_PLUGINS "/ranking/libplugdnn_acme.so");
    folder.write("truncated.json",
                 manifest("truncated", folder.write("cut.so", whole.substr(0, whole.size() / 3))));
    folder.write("textual.json", manifest("textual", folder.write("text.so", std::string(4096, 'x'))));
    folder.write("absent.json", manifest("absent", "nowhere.so"));
    folder.write("newer.json", manifest("newer", "nowhere.so", "2.0"));
    folder.write("garbled.json", R"({"name": "garbled", "vers)");
    folder.write("mistyped.json", R"({"name": "mistyped", "priority": "high"})");
    const Environment environment{
        {"PLUGDNN_PLUGIN_PATH", folder.path().string() + ":" MOCK_PLUGINS "/broken"}};

    const Finished listed = run_program({PLUGDNN_COMMAND, "list"}, environment);
    EXPECT_EQ(listed.status, 0);
    const Environment reasons{{"truncated", "is truncated"},
                              {"textual", "invalid ELF header"},
                              {"absent", "nowhere.so"},
                              {"newer", "needs plugin ABI 2.0"},
                              {"garbled", "parse error"},
                              {"mistyped", "\"priority\" has the wrong type"},
                              {"sulky", "its licence has expired"},
                              {"futuristic", "built for plugin ABI 99"},
                              {"symbolless", "does not export plugdnn_plugin_start"},
                              {"exotic", "warp_drive"},
                              {"needy", "libunreachable.so"}};
    for (const auto& [plugin, reason] : reasons)
        EXPECT_CONTAINS(line_about(plugin, listed.out), reason) << listed.out;
    EXPECT_EQ(run_program({client, "rank"}, environment).out, run_program({client, "rank"}).out);
}

TEST(Loading, OthersTextReachesTheTerminalEscaped) {
    const TemporaryFolder folder;
    folder.write("a\x1b[2J\xff.json", "{}");
    folder.write("b.json", manifest("b", R"(é\u001b]0;x\u0007\u009b\u202e\nplugdnn: forged)"));
    const Environment environment{{"PLUGDNN_PLUGIN_PATH", folder.path()}, {"PLUGDNN_LOG", "debug"}};
    const std::string log = run_program({client, "rank"}, environment).err;
    EXPECT_CONTAINS(log, R"(a\x1b[2J\xff.json)");
    EXPECT_CONTAINS(log, R"(é\x1b]0;x\x07\xc2\x9b\xe2\x80\xae\nplugdnn: forged)");
    EXPECT_LACKS(log, "\x1b");
    const Finished refused = run_program({client, "rank"}, {{"PLUGDNN_BACKENDS", "\x1b[2J"}});
    EXPECT_CONTAINS(refused.err, R"(\x1b[2j)");
    EXPECT_LACKS(refused.out + refused.err, "\x1b");
}

TEST(Loading, FeaturesDecideAndNotTheVendor) {
    if (sanitized) GTEST_SKIP() << "QEMU cannot map a sanitizer's shadow memory";
    const auto ranking_on = [](const char* processor) {
        return run_program({"qemu-x86_64", "-cpu", processor, client, "rank"}).out;
    };
    EXPECT_CONTAINS(ranking_on("Dhyana"), "cpu_jit:brgemm:avx2");
    EXPECT_LACKS(ranking_on("Nehalem"), "cpu_jit");
}

TEST(Loading, PluginsForOlderAndNewerMinorVersionsRun) {
    for (const std::string plugin : {"frozen", "grown"}) {
        const Finished finished =
            run_program({PLUGDNN_COMMAND, "compare", "--backends", plugin, "eltwise", "--alg=relu", "5x7"},
                        {{"PLUGDNN_PLUGIN_PATH", MOCK_PLUGINS "/compatible"}});
        EXPECT_EQ(finished.status, 0) << finished.out << finished.err;
        EXPECT_CONTAINS(finished.out, plugin + ":relu:safe");
    }
}

TEST(Loading, APluginForTheFirstAbiTakesScalesAndNests) {
    const Finished finished =
        run_program({PLUGDNN_COMMAND, "compare", "--backends", "veteran", "matmul", "--wtag=acb", "--wdt=s8",
                     "--attr-scales=src:common+wei:per_oc", "2x5x7:1x7x9"},
                    {{"PLUGDNN_PLUGIN_PATH", MOCK_PLUGINS "/compatible"}});
    EXPECT_EQ(finished.status, 0) << finished.out << finished.err;
    EXPECT_CONTAINS(finished.out, "veteran:loops");
}

TEST(Loading, ANestedProblemKeepsItsAttributes) {
    const Finished finished =
        run_program({PLUGDNN_COMMAND, "check", "forwarder", "--cases", "60", "--primitive", "matmul"},
                    {{"PLUGDNN_PLUGIN_PATH", MOCK_PLUGINS "/nesting"}});
    EXPECT_EQ(finished.status, 0) << finished.out << finished.err;
    EXPECT_LACKS(finished.err, "failed to plan");
}

TEST(Loading, AManifestSavedOnWindowsIsRead) {
    const TemporaryFolder folder;
    folder.write("saved.json",
                 "\xEF\xBB\xBF" + manifest("saved", MOCK_PLUGINS "/ranking/libplugdnn_acme.so") + "\r\n");
    EXPECT_CONTAINS(run_program({client, "rank"}, {{"PLUGDNN_PLUGIN_PATH", folder.path()}}).out,
                    "saved:relu:fast");
}

TEST(Loading, ThePathComesBeforeTheBundledPlugins) {
    const TemporaryFolder folder;
    folder.write("cpu_jit.json", manifest("cpu_jit", MOCK_PLUGINS "/ranking/libplugdnn_acme.so"));
    EXPECT_CONTAINS(run_program({client, "rank"}, {{"PLUGDNN_PLUGIN_PATH", folder.path()}}).out,
                    "cpu_jit:relu:fast");
}

TEST(Loading, TheWorkingFolderIsNeverSearched) {
    const std::string folder = MOCK_PLUGINS "/ranking";
    const Finished finished =
        run_program({"env", "-C", folder, client, "rank"}, {{"PLUGDNN_PLUGIN_PATH", "::"}});
    EXPECT_EQ(finished.status, 0);
    EXPECT_LACKS(finished.out, "acme");
}

TEST(Loading, APluginIsOpenedOnlyWhenTheRankingReachesIt) {
    const Finished finished = run_program({client, "compute"}, {{"PLUGDNN_LOG", "info"}});
    EXPECT_CONTAINS(finished.err, "loaded cpu_jit");
    EXPECT_LACKS(finished.err, "loaded cpu_ref");
    EXPECT_LACKS(finished.err, "loaded opencl");
}

TEST(Loading, WithAPluginsFilesRemovedTheOthersServe) {
    const TemporaryFolder prefix;
    fs::copy(LIBRARY_FOLDER, prefix.path(), fs::copy_options::recursive | fs::copy_options::copy_symlinks);
    const Environment environment{{"LD_LIBRARY_PATH", prefix.path()}};
    const std::string by_reference = run_program({client, "compute"}, {{"PLUGDNN_BACKENDS", "cpu_ref"}}).out;

    ASSERT_TRUE(fs::remove(prefix.path() / "plugdnn/libplugdnn_cpu_jit.so"));
    Finished finished = run_program({client, "compute"}, environment);
    EXPECT_EQ(finished.out, by_reference);
    EXPECT_CONTAINS(finished.err, "plugin cpu_jit did not load");

    ASSERT_TRUE(fs::remove(prefix.path() / "plugdnn/cpu_jit.json"));
    finished = run_program({client, "compute"}, environment);
    EXPECT_EQ(finished.out, by_reference);
    EXPECT_EQ(finished.err, "");
}

} // namespace
} // namespace plugdnn::testing
