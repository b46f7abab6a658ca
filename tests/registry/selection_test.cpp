// Each row of the PLUGDNN_BACKENDS table, as a program that walks `next_impl` sees it.
#include <gtest/gtest.h>

#include <sstream>

#include "support/process.hpp"

namespace plugdnn::testing {
namespace {

Finished rank(const std::string& backends) {
    return run_program({MOCK_PLUGINS "/client", "rank"},
                       {{"PLUGDNN_PLUGIN_PATH", MOCK_PLUGINS "/ranking"}, {"PLUGDNN_BACKENDS", backends}});
}

struct Rankings {
    std::string relu;
    std::string matmul;
};

// cpu_jit's entries depend on the processor, so a run of them is given as one "cpu_jit".
std::string with_jit_as_one(const std::string& line) {
    std::istringstream names(line);
    std::string result;
    for (std::string name; names >> name;) {
        if (name.starts_with("cpu_jit:")) name = "cpu_jit";
        if (!result.ends_with(name)) result += (result.empty() ? "" : " ") + name;
    }
    return result;
}

Rankings rankings(const std::string& backends) {
    const Finished finished = rank(backends);
    EXPECT_EQ(finished.status, 0) << finished.out;
    EXPECT_EQ(finished.err, "");
    const size_t newline = finished.out.find('\n');
    return {with_jit_as_one(finished.out.substr(0, newline)), with_jit_as_one(finished.out.substr(newline))};
}

TEST(Selection, DefaultIsByPriorityAndThenByName) {
    const std::string expected =
        "cpu_jit acme:relu:fast acme:relu:safe zeta:relu:fast zeta:relu:safe cpu_ref:naive";
    EXPECT_EQ(rankings("").relu, expected);
    EXPECT_EQ(rankings("*").relu, expected);
    EXPECT_EQ(
        run_program({MOCK_PLUGINS "/client", "rank"}, {{"PLUGDNN_PLUGIN_PATH", MOCK_PLUGINS "/ranking"}}).out,
        rank("*").out);
}

TEST(Selection, AListGivesOnlyThoseInItsOrder) {
    const Rankings ranked = rankings("acme,cpu_jit");
    EXPECT_EQ(ranked.relu, "acme:relu:fast acme:relu:safe cpu_jit");
    EXPECT_EQ(ranked.matmul, "cpu_jit");
}

TEST(Selection, AStarStandsForTheRest) {
    EXPECT_EQ(rankings("zeta,*").relu,
              "zeta:relu:fast zeta:relu:safe cpu_jit acme:relu:fast acme:relu:safe cpu_ref:naive");
    EXPECT_EQ(rankings("*,cpu_jit").matmul, "cpu_ref:naive cpu_jit");
}

TEST(Selection, AMinusLeavesOut) {
    EXPECT_EQ(rankings("-acme:relu:f*,-cpu_jit").relu,
              "acme:relu:safe zeta:relu:fast zeta:relu:safe cpu_ref:naive");
}

TEST(Selection, AGlobPicksImplementations) {
    EXPECT_EQ(rankings("*:safe,acme:relu,cpu_ref").relu,
              "acme:relu:safe zeta:relu:safe acme:relu:fast cpu_ref:naive");
}

TEST(Selection, APrimitiveCanHaveItsOwnList) {
    const Rankings ranked = rankings("matmul=cpu_ref;*");
    EXPECT_EQ(ranked.matmul, "cpu_ref:naive");
    EXPECT_EQ(ranked.relu, rankings("*").relu);
    EXPECT_EQ(rankings("eltwise=zeta:*safe").matmul, "cpu_jit cpu_ref:naive");
}

TEST(Selection, CaseAndSpacesDoNotMatter) {
    EXPECT_EQ(rank(" MatMul = CPU_ref ; Acme , * ").out, rank("matmul=cpu_ref;acme,*").out);
}

TEST(Selection, AnOptInPluginRanksOnlyWhereItIsNamed) {
    EXPECT_LACKS(rankings("*:relu:*,*").relu, "shy");
    EXPECT_TRUE(rankings("shy,*").relu.starts_with("shy:relu:fast shy:relu:safe cpu_jit"));
}

TEST(Selection, ATypoFailsAndNamesThePlugins) {
    for (const std::string typo : {"acne", "acme:reul*", "-cpu_jti"}) {
        const Finished finished = rank(typo + ",*");
        EXPECT_EQ(finished.status, 3);
        EXPECT_CONTAINS(finished.err, typo.substr(1));
        EXPECT_CONTAINS(finished.err, "shy, cpu_jit, acme");
        EXPECT_CONTAINS(finished.out, "matches no installed plugin");
    }
    EXPECT_CONTAINS(rank("matmull=cpu_ref;*").err, "'matmull' is not the name of a primitive");
    EXPECT_CONTAINS(rank("acme;zeta").err, "two lists");
}

TEST(Selection, WhenAllDeclineTheErrorHasTheirReasons) {
    EXPECT_CONTAINS(rank("acme:picky").out, "acme:picky: only on <b>Tuesdays</b>");
}

} // namespace
} // namespace plugdnn::testing
