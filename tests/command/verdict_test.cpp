// Figures that could mislead come with what it takes to read them.
#include <cmath>
#include <memory>

#include "command/command.hpp"
#include "command/speedup.hpp"
#include "usage/ledger.hpp"

namespace plugdnn::testing {
namespace {

using namespace std::chrono_literals;
using Speedup = plugdnn::command::Speedup;

std::string traced_product(const std::string& sizes, int calls) {
    std::string trace;
    for (int call = 0; call < calls; ++call)
        trace +=
            "onednn_verbose,v1,primitive,exec,cpu,matmul,ref:any,undef,src:f32::blocked:ab::f0 "
            "wei:f32::blocked:ab::f0 dst:f32::blocked:ab::f0,,," +
            sizes + ",2\n";
    return trace;
}

TEST(Speedup, FlagsATotalThatAFewProblemsCarry) {
    const Speedup speedup({{1, 1}, {2, 1}, {2, 1}, {4, 2}, {1000, 1}});
    EXPECT_DOUBLE_EQ(speedup.total, 1009.0 / 6);
    EXPECT_DOUBLE_EQ(speedup.median, 2);
    EXPECT_DOUBLE_EQ(speedup.mean, std::pow(80, 0.2));
    EXPECT_DOUBLE_EQ(speedup.worst, 1);
    EXPECT_EQ(speedup.caveat(), "1 of 5 problems carries the total of 168.17x: on the others it is 1.80x.");

    EXPECT_EQ(Speedup({{1, 1}, {1, 1}, {1, 100}}).carriers, 1U);
    EXPECT_EQ(Speedup({{2, 1}, {2, 1}, {210, 100}}).caveat(), "");
    EXPECT_EQ(Speedup({{400, 1}}).caveat(), "");
}

TEST(Ledger, AMomentCountsOnceHoweverManyCallsSpanIt) {
    const auto ledger = std::make_unique<core::Ledger>();
    const core::Ledger::Time start(1h);
    for (int call = 0; call < 10'000; ++call)
        ledger->add_call("alone", "", 0, start + call * 50us, start + call * 50us + 7us);
    for (int call = 0; call < 10'000; ++call) {
        for (size_t thread = 0; thread < 100; ++thread)
            ledger->add_call("team", "kernel", thread, start + 1s + call * 50us,
                             start + 1s + call * 50us + 40us);
    }
    const std::vector<core::Usage> usage = ledger->usage();
    ASSERT_EQ(usage.size(), 2U);
    EXPECT_EQ(usage[0].kernel, "kernel");
    EXPECT_EQ(usage[0].calls, 1'000'000U);
    EXPECT_NEAR(usage[0].seconds, 0.4, 1e-6);
    EXPECT_NEAR(usage[1].seconds, 0.07, 1e-9);
    EXPECT_NEAR(ledger->active_seconds(), 1.5, 1e-4);
}

TEST(Run, StatesTheShareOfTheProgramThatItServed) {
    const std::vector<std::string> program{"--", "sh", "-c", R"(sleep 0.3; "$0"; kill -KILL $$)", client};
    std::vector<std::string> words{"run", "--json"};
    words.insert(words.end(), program.begin(), program.end());
    const json report = json::parse(command(words).err);
    EXPECT_GT(report["program_seconds"], 0.3);
    EXPECT_GT(report["served_seconds"], 0);
    EXPECT_DOUBLE_EQ(report["share"],
                     report["served_seconds"].get<double>() / report["program_seconds"].get<double>());
    words.erase(words.begin() + 1);
    EXPECT_CONTAINS(command(words).err, "% of the program's ");
}

TEST(Run, TheVariableAloneStillGivesTheCounts) {
    const TemporaryFolder folder;
    const std::string file = folder.write("report", "earlier\n");
    run_program({client}, {{"PLUGDNN_REPORT", file}, {"PLUGDNN_BACKENDS", "cpu_ref"}});
    EXPECT_TRUE(read_text(file).starts_with("earlier\ncalls\tcpu_ref:naive\t4\t")) << read_text(file);
}

TEST(Shadow, FlagsAResultThatDiffersAndCountsOnlyTheProgramsCalls) {
    std::vector<std::string> words{"run", "--backends", "-leaky", "--shadow", "leaky,cpu_ref", "--", client};
    const std::string text = command(words, with_wrong_plugin).err;
    EXPECT_EQ(occurrences(text, "DIFFERS"), 1U);
    EXPECT_CONTAINS(text, "The results DIFFER on 1 problem");
    EXPECT_CONTAINS(text, "plugdnn: 4 calls");
    words.insert(words.begin() + 1, "--json");
    const json shadow = json::parse(command(words, with_wrong_plugin).err)["shadow"];
    EXPECT_EQ(shadow[0]["agrees"], false);
    EXPECT_EQ(shadow[1]["agrees"], true);
    EXPECT_EQ(shadow[1]["calls"], 2);
}

TEST(Compare, ShowsTheKernelBeneathAWrapper) {
    const std::vector<std::string> words{"compare", "--backends", "products:right", "matmul 2x3:3x4"};
    EXPECT_CONTAINS(command(words, with_faulty_plugin).out, "products:right  three loops");
    const std::string program = R"( -- "$0" compare --backends cpu_jit,products:right matmul 2x3:3x4)";
    const TemporaryFolder folder;
    const std::string report =
        shell(folder, "plugdnn run --shadow products:right" + program, with_faulty_plugin).err;
    const size_t shadows = report.find("shadowed");
    EXPECT_CONTAINS(report.substr(0, shadows), "three loops");
    EXPECT_CONTAINS(report.substr(shadows), "three loops");
}

TEST(Compare, TimesATraceWithItsWeightsAsColdAsItImplies) {
    const TemporaryFolder folder;
    const std::string trace = folder.write("trace.log", traced_product("1x256:256x256", 24));
    const auto compare = [&](std::vector<std::string> words) {
        words.insert(words.begin(), {"compare", "--json", "--first", "--backends", "cpu_jit"});
        return json::parse(command(words).out);
    };
    const auto is_warm = [](const json& report) {
        return report["totals"][0]["seconds"] == report["totals"][0]["warm_seconds"];
    };
    const json report = compare({trace});
    EXPECT_EQ(report["setting"]["working_set_bytes"], 24 << 18);
    EXPECT_FALSE(is_warm(report));
    EXPECT_DOUBLE_EQ(report["recorded"]["seconds"], 24 * 2e-3);
    EXPECT_EQ(compare({trace, "--passes", "4"})["setting"]["working_set_bytes"], 6 << 18);
    EXPECT_TRUE(is_warm(compare({trace, "--passes", "24"})));
    EXPECT_TRUE(is_warm(compare({trace, "--warm"})));
    EXPECT_TRUE(is_warm(compare({"matmul 1x256:256x256", "matmul 2x256:256x256"})));
}

TEST(Compare, ThePageGivesTheSettingAndLeadsWithTheLongest) {
    const TemporaryFolder folder;
    folder.write("trace.log", traced_product("2x3:3x4", 1) + traced_product("96x96:96x96", 500));
    EXPECT_CONTAINS(shell(folder, "plugdnn compare --html r.html trace.log").out, "(recorded)");
    const std::string html = read_text(folder.path() / "r.html");
    for (const char* part :
         {"(signature ", " thread", "; plugdnn ", "cpu_jit ", ">mean<", ">median<", ">worst<", "ref:any"})
        EXPECT_CONTAINS(html, part);
    EXPECT_LT(html.find("96x96:96x96"), html.find("2x3:3x4"));
}

TEST(Compare, ASlowFirstCallIsNotTakenForTheTime) {
    const json report = json::parse(
        command({"compare", "--json", "--backends", "faulty:slow_start,cpu_ref", relu}, with_faulty_plugin)
            .out);
    EXPECT_EQ(report["problems"][0]["results"][0]["samples"], 5);
}

TEST(Compare, ListsTheWorstProblems) {
    const std::string text =
        command({"compare", "--backends", "cpu_ref,acme", "--worst", "1", "matmul 2x3:3x4", relu}, with_mocks)
            .out;
    EXPECT_TRUE(text.starts_with("Replayed 2 of 2 calls"));
    EXPECT_CONTAINS(text, "The worst of acme:");
    EXPECT_CONTAINS(text, "declines");
    EXPECT_TRUE(text.ends_with("matmul 2x3:3x4\n"));
}

TEST(Compare, TheBaselineRanksFirstEvenIfItDeclinesTheFirstProblem) {
    const json report = json::parse(
        command({"compare", "--json", "--backends", "acme,cpu_ref", "matmul 2x3:3x4", relu}, with_mocks).out);
    EXPECT_EQ(report["totals"][0]["plugin"], "acme");
}

TEST(Compare, SaysWhyThereIsNothingToRun) {
    const TemporaryFolder folder;
    const std::pair<const char*, const char*> inputs[] = {
        {"", "no trace lines"},
        {"Epoch 1\nloss 0.3\n", "no trace lines"},
        {"onednn_verbose,v1,info,cpu,runtime:OpenMP,nthr:2\n", "records no calls"}};
    for (const auto& [text, cause] : inputs) {
        const Finished finished = command({"compare", folder.write("trace.log", text)});
        EXPECT_EQ(finished.status, 2);
        EXPECT_CONTAINS(finished.err, cause);
        EXPECT_LACKS(finished.err, "UTF");
    }
}

TEST(Retuning, ReportsOnlyWhatChanged) {
    const TemporaryFolder folder;
    const auto tune = [&](const std::string& backends) {
        return shell(folder,
                     "plugdnn tune --rounds 15 -o t.json --backends " + backends + " matmul 96x96:96x96")
            .out;
    };
    EXPECT_CONTAINS(tune("cpu_ref,cpu_jit:*avx2"), "1 now ranks another implementation first");
    EXPECT_CONTAINS(tune("cpu_ref,cpu_jit:*avx2"), "nothing was clearly faster");
    const json entry = json::parse(read_text(folder.path() / "t.json"))["entries"][0];
    EXPECT_CONTAINS(entry["isa"].get<std::string>(), "avx");
}

} // namespace
} // namespace plugdnn::testing
