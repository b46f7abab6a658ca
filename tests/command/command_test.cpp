// The subcommands, run as a user runs them.
#include "command/command.hpp"

namespace plugdnn::testing {
namespace {

TEST(Command, BadUsageExitsWithTwoAndNamesTheCause) {
    const std::pair<std::vector<std::string>, const char*> mistakes[] = {
        {{}, "subcommand"},
        {{"compare"}, "nothing to run"},
        {{"compare", "missing.log"}, "cannot open missing.log"},
        {{"compare", "--bakends", "cpu_ref", relu}, "--bakends"},
        {{"compare", "--backends", "cpu_rfe", relu}, "'cpu_rfe' matches no installed plugin"},
        {{"explain", "matmul", "2x3:4x5"}, "2x3"},
        {{"run", "--shadow", "cpu_rfe", "--", client}, "cpu_rfe"},
        {{"run"}, "COMMAND"}};
    for (const auto& [words, cause] : mistakes) {
        const Finished finished = command(words);
        EXPECT_EQ(finished.status, 2) << cause;
        EXPECT_CONTAINS(finished.err, cause);
    }
}

TEST(Command, EveryHelpHasAnExample) {
    for (const std::string name : {"list", "explain", "compare", "tune", "check", "run"})
        EXPECT_CONTAINS(command({name, "--help"}).out, "  plugdnn " + name);
    EXPECT_TRUE(command({"--version"}).out.starts_with("plugdnn "));
}

TEST(List, GivesVersionsAndPriorities) {
    const json first = json::parse(command({"list", "--json"}, with_mocks).out)["plugins"][0];
    EXPECT_EQ(first["name"], "shy");
    EXPECT_EQ(first["version"], "1.2.3");
    EXPECT_EQ(first["priority"], 500);
    EXPECT_EQ(first["opt_in"], true);
}

TEST(Explain, GivesTheRankedListAndTheRefusals) {
    const json answer = json::parse(
        command({"explain", "--json", "--backends", "acme,cpu_ref", relu}, with_mocks).out)["problems"][0];
    EXPECT_EQ(answer["ranked"].size(), 3U);
    EXPECT_EQ(answer["ranked"][0]["implementation"], "acme:relu:fast");
    EXPECT_EQ(answer["declined"],
              json::parse(R"([{"implementation": "acme:picky", "reason": "only on <b>Tuesdays</b>"}])"));
    EXPECT_CONTAINS(
        command({"explain", "--backends", "acme", "eltwise --attr-post-ops=relu 4"}, with_mocks).out,
        "does not take an eltwise post-op");
}

TEST(Compare, WeightsTotalsByCalls) {
    const json report = json::parse(
        command({"compare", "--json", "--backends", "acme,cpu_ref", relu, relu, "matmul 4x4:4x4"}, with_mocks)
            .out);
    EXPECT_EQ(report["replayed_calls"], 3);
    EXPECT_EQ(report["totals"][0]["plugin"], "acme");
    EXPECT_EQ(report["totals"][0]["calls"], 2);
    EXPECT_DOUBLE_EQ(report["totals"][0]["seconds"],
                     2 * report["problems"][0]["results"][0]["seconds"].get<double>());
    EXPECT_EQ(report["totals"][1]["calls"], 3);
}

TEST(Compare, AWrongResultIsNeverTimedAndExitsWithOne) {
    const Finished finished = command({"compare", "--json", "--backends", "leaky", relu}, with_wrong_plugin);
    EXPECT_EQ(finished.status, 1);
    const json result = json::parse(finished.out)["problems"][0]["results"][0];
    EXPECT_EQ(result["agrees"], false);
    EXPECT_EQ(result["samples"], 0);
}

TEST(Compare, SkipsAProblemThatWouldNotFitInMemory) {
    const Finished finished = command({"compare", "eltwise 1000000x1000000", relu});
    EXPECT_EQ(finished.status, 0);
    EXPECT_CONTAINS(finished.err, "GB of memory");
    EXPECT_CONTAINS(finished.out, "Replayed 1 of 2 calls");
}

TEST(Compare, ThePageKeepsTextFromATraceAsText) {
    const TemporaryFolder folder;
    const std::string trace =
        folder.write("<img src=x>.log", std::string(relu) + "\neltwise --alg=<script>x 4\n");
    const std::string page = folder.path() / "report.html";
    ASSERT_EQ(command({"compare", "--html", page, trace}).status, 0);
    const std::string html = read_text(page);
    EXPECT_CONTAINS(html, "&#60;script&#62;x");
    EXPECT_CONTAINS(html, "Speed-up per problem");
    EXPECT_LACKS(html, "<img");
    EXPECT_EQ(occurrences(html, "<script"), 1U);
}

TEST(Compare, ReplaysTheLibrarysOwnTrace) {
    const TemporaryFolder folder;
    const Finished traced =
        run_program({client}, {{"ONEDNN_VERBOSE", "2"}, {"ONEDNN_VERBOSE_TIMESTAMP", "1"}});
    EXPECT_EQ(occurrences(traced.out, "create:cache_miss"), 2U);
    EXPECT_EQ(occurrences(traced.out, "create:cache_hit"), 2U);
    EXPECT_CONTAINS(command({"compare", folder.write("trace.log", traced.out)}).out,
                    "Replayed 4 of 4 calls, in 2 distinct problems");
}

class Tune : public ::testing::Test {
protected:
    TemporaryFolder folder;
    std::string file = folder.path() / "tuning.json";

    void tune(const std::string& backends, const std::string& problem = relu) {
        ASSERT_EQ(command({"tune", "--backends", backends, problem, "-o", file}, with_mocks).status, 0);
    }

    Finished rank(const std::string& backends = "") const {
        return run_program({client, "rank"},
                           with(with_mocks, {{"PLUGDNN_TUNING", file}, {"PLUGDNN_BACKENDS", backends}}));
    }
};

TEST_F(Tune, TheWinnerRanksFirstWithItsMeasuredTime) {
    tune("zeta:relu:safe");
    EXPECT_TRUE(rank().out.starts_with("zeta:relu:safe cpu_jit"));
    const json explained =
        json::parse(command({"explain", "--json", relu}, with(with_mocks, {{"PLUGDNN_TUNING", file}})).out);
    EXPECT_EQ(explained["problems"][0]["ranked"][0]["estimated_seconds"],
              json::parse(read_text(file))["entries"][0]["seconds"]);
}

TEST_F(Tune, NeverBringsInWhatTheSelectionExcludes) {
    tune("shy");
    EXPECT_LACKS(rank().out, "shy");
    tune("zeta");
    EXPECT_LACKS(rank("-zeta").out, "zeta");
    EXPECT_LACKS(rank("acme,cpu_ref").out, "zeta");
}

TEST_F(Tune, NeverRecordsAWrongImplementation) {
    EXPECT_EQ(command({"tune", "--backends", "leaky,cpu_ref", relu, "-o", file}, with_wrong_plugin).status,
              1);
    EXPECT_EQ(json::parse(read_text(file))["entries"][0]["implementation"], "cpu_ref:naive");
}

TEST_F(Tune, TuningAgainMergesAndLosesNothing) {
    tune("acme:relu:fast");
    json edited = json::parse(read_text(file));
    edited["note"] = "for the web servers";
    edited["entries"].push_back(edited["entries"][0]);
    edited["entries"][1]["processor"] = "another";
    folder.write("tuning.json", edited.dump());
    tune("cpu_ref", "matmul 4x4:4x4");
    tune("zeta:relu:fast");
    const json merged = json::parse(read_text(file));
    EXPECT_EQ(merged["note"], edited["note"]);
    ASSERT_EQ(merged["entries"].size(), 3U);
    EXPECT_EQ(merged["entries"][0]["implementation"], "zeta:relu:fast");
    EXPECT_EQ(merged["entries"][1], edited["entries"][1]);
    EXPECT_EQ(rank().err, "");
}

TEST_F(Tune, AStaleEntryIsIgnoredWithOneWarning) {
    tune("zeta");
    json edited = json::parse(read_text(file));
    edited["entries"][0]["plugin_version"] = "1.0.0";
    folder.write("tuning.json", edited.dump());
    const Finished finished = rank();
    EXPECT_TRUE(finished.out.starts_with("cpu_jit"));
    EXPECT_EQ(occurrences(finished.err, "\n"), 1U);
    EXPECT_CONTAINS(finished.err, "stale");
}

TEST_F(Tune, ADamagedFileIsLeftUntouchedWithOneWarning) {
    for (const std::string& damaged :
         {std::string(R"({"format": "plugdnn-tuning", "version": 1, "entr)"),
          std::string(R"({"format": "plugdnn-tuning", "version": 2, "entries": []})"),
          std::string(100000, '[')}) {
        folder.write("tuning.json", damaged);
        const Finished finished = rank();
        EXPECT_EQ(finished.status, 0);
        EXPECT_EQ(occurrences(finished.err, "\n"), 1U);
        EXPECT_EQ(command({"tune", relu, "-o", file}).status, 2);
        EXPECT_EQ(read_text(file), damaged);
    }
}

TEST_F(Tune, AStoredFileOfVersionOneStillOpens) {
    // Only the machine's part of the key is brought up to date.
    tune("cpu_ref");
    const json here = json::parse(read_text(file))["entries"][0];
    json stored = json::parse(read_text(STORED_FILES "/tuning_v1.json"));
    for (const char* key : {"processor", "threads"}) stored["entries"][0][key] = here[key];
    folder.write("tuning.json", stored.dump());
    EXPECT_TRUE(rank().out.starts_with("zeta:relu:safe"));
}

TEST(Run, PassesOnTheExitStatusAndTheWords) {
    const Finished finished = command({"run", "--", "sh", "-c", "echo \"$0\"; exit 7", "[a,b] --json"});
    EXPECT_EQ(finished.status, 7);
    EXPECT_EQ(finished.out, "[a,b] --json\n");
    EXPECT_CONTAINS(finished.err, "never ran a primitive");
    EXPECT_EQ(command({"run", "--", "sh", "-c", "kill -TERM $$"}).status, 143);
    EXPECT_EQ(command({"run", "--", "no-such-program"}).status, 127);
}

TEST(Run, SumsUpTheCallsOfAllProcesses) {
    const Finished finished = command(
        {"run", "--json", "--backends", "cpu_ref", "--", "sh", "-c", R"("$0" & "$0" & "$0"; wait)", client});
    const json usage = json::parse(finished.err)["implementations"];
    ASSERT_EQ(usage.size(), 1U);
    EXPECT_EQ(usage[0]["implementation"], "cpu_ref:naive");
    EXPECT_EQ(usage[0]["calls"], 12);
}

TEST(Shadow, LeavesInPlaceAndAccumulatedResultsBitIdentical) {
    const Finished finished =
        command({"run", "--json", "--backends", "-leaky", "--shadow", "leaky,cpu_ref", "--", client},
                with_wrong_plugin);
    EXPECT_EQ(finished.out, run_program({client}).out);
    const json shadow = json::parse(finished.err)["shadow"];
    ASSERT_EQ(shadow.size(), 2U);
    EXPECT_EQ(shadow[0]["shadow_implementation"], "leaky:relu:fast");
    EXPECT_NEAR(shadow[0]["difference"], 0.5, 1e-6);
    EXPECT_EQ(shadow[1]["shadow_implementation"], "cpu_ref:naive");
    EXPECT_LT(shadow[1]["difference"], 1e-6);
    EXPECT_GT(shadow[1]["shadow_seconds"], 0);
}

TEST(Shadow, ReportsOnStderrWhenSetByTheVariableAlone) {
    EXPECT_EQ(occurrences(run_program({client}, {{"PLUGDNN_SHADOW", "cpu_ref"}}).err, "cpu_ref:naive"), 2U);
    EXPECT_CONTAINS(run_program({client}, {{"PLUGDNN_SHADOW", "cpu_rfe"}}).err,
                    "'cpu_rfe' matches no installed plugin");
}

} // namespace
} // namespace plugdnn::testing
