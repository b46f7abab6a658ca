// A plugin's fault is named, the rest runs, and what finished is saved.
#include "command/command.hpp"

namespace plugdnn::testing {
namespace {

class Isolation : public ::testing::Test {
protected:
    TemporaryFolder folder;

    Finished run(const std::string& script) const { return shell(folder, script, with_faulty_plugin); }
    json entries() const { return json::parse(read_text(folder.path() / "t.json"))["entries"]; }
};

TEST_F(Isolation, CompareGoesOnWithoutTheCulprit) {
    const std::pair<std::string, const char*> faults[] = {
        {"faulty:crash", "crashed (Illegal instruction) in its first call"},
        {"faulty:exit", "ended the process with status 0 in its first call"},
        {"faulty:hang", "hung in its first call"},
        {"faulty:late_crash", "crashed (Illegal instruction) while being timed"},
        {"faulty:planner_crash", "crashed (Illegal instruction) while planning"}};
    for (const auto& [culprit, fault] : faults) {
        const Finished finished = run("plugdnn compare --json --timeout 2 --html r.html --backends " +
                                      culprit + ",cpu_ref eltwise 5 matmul 2x2:2x2");
        EXPECT_EQ(finished.status, 1);
        const json report = json::parse(finished.out);
        EXPECT_EQ(report["replayed_calls"], 2);
        ASSERT_EQ(report["problems"][0]["results"].size(), 2U);
        for (const json& result : report["problems"][0]["results"]) {
            EXPECT_EQ(result["fault"], result["implementation"] == culprit ? json(fault) : json());
            EXPECT_EQ(result["seconds"] > 0, result["implementation"] != culprit);
        }
        EXPECT_CONTAINS(read_text(folder.path() / "r.html"), fault);
    }
}

TEST_F(Isolation, TuneRecordsTheOthers) {
    const Finished finished =
        run("plugdnn tune --backends faulty:crash,cpu_ref eltwise 5 eltwise 6 -o t.json");
    EXPECT_EQ(finished.status, 1);
    EXPECT_EQ(occurrences(finished.err, "faulty:crash failed on eltwise"), 2U);
    ASSERT_EQ(entries().size(), 2U);
    EXPECT_EQ(entries()[1]["implementation"], "cpu_ref:naive");
}

TEST_F(Isolation, OneThatKeepsHangingIsGivenUp) {
    const Finished finished =
        run("seq -f 'eltwise %g' 40 | plugdnn tune --timeout 1 --rounds 1 --backends faulty:hang,cpu_ref - "
            "-o t.json");
    EXPECT_EQ(occurrences(finished.err, "hung in its first call"), 3U);
    EXPECT_CONTAINS(finished.err, "faulty:hang hung on 3 problems, and is not tried again");
    EXPECT_EQ(entries().size(), 40U);
}

TEST_F(Isolation, AnInterruptionSavesWhatFinished) {
    const std::string work = " --backends faulty:interrupted,cpu_ref matmul 2x2:2x2 eltwise 5 matmul 3x3:3x3";
    const Finished tuned = run("plugdnn tune -o t.json" + work);
    EXPECT_EQ(tuned.status, 130);
    EXPECT_CONTAINS(tuned.err, "interrupted in faulty:interrupted");
    EXPECT_EQ(entries().size(), 1U);

    const Finished compared = run("plugdnn compare --html r.html" + work);
    EXPECT_EQ(compared.status, 130);
    EXPECT_CONTAINS(compared.out, "Replayed 1 of 3 calls");
    EXPECT_CONTAINS(read_text(folder.path() / "r.html"), "Replayed 1 of 3 calls");

    const Finished checked = run("plugdnn check faulty:interrupted --problem 'eltwise 5'");
    EXPECT_EQ(checked.status, 130);
    EXPECT_CONTAINS(checked.out, "was interrupted");
}

TEST_F(Isolation, ACrashWhileLoadingOrPlanningIsNamed) {
    const std::string account = "it crashed (Illegal instruction) while ";
    const Finished listed = run("export FAULTY_START=1; plugdnn list");
    EXPECT_CONTAINS(listed.out, "not loaded: " + account + "loading");
    EXPECT_CONTAINS(listed.out, "cpu_jit");

    const Finished compared =
        run("export FAULTY_START=1; plugdnn compare --backends faulty,cpu_ref eltwise 5");
    EXPECT_EQ(compared.status, 1);
    EXPECT_CONTAINS(compared.err, "faulty is selected, but did not load: " + account + "loading");
    EXPECT_CONTAINS(compared.out, "Replayed 1 of 1 call");

    const Finished explained = run("plugdnn explain --backends faulty:planner_crash,cpu_ref eltwise 5");
    EXPECT_EQ(explained.status, 1);
    EXPECT_CONTAINS(explained.out, "faulty:planner_crash  " + account + "planning");
    EXPECT_CONTAINS(explained.out, "1  cpu_ref:naive");
}

TEST_F(Isolation, ANamedPluginThatCannotRunShowsInTheExitStatus) {
    const Environment broken{{"PLUGDNN_PLUGIN_PATH", MOCK_PLUGINS "/broken"}};
    EXPECT_EQ(command({"compare", "--backends", "sulky,cpu_ref", relu}, broken).status, 2);
    EXPECT_EQ(command({"compare", "--backends", "-sulky", relu}, broken).status, 0);
}

} // namespace
} // namespace plugdnn::testing
