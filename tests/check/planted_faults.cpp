// `plugdnn check`, run as a vendor would, on plugins that are right and wrong.
#include <gtest/gtest.h>

#include <cstdio>

namespace {

struct Outcome {
    int status;
    std::string output;
};

Outcome run_command(const std::string& arguments) {
    const std::string command =
        "PLUGDNN_PLUGIN_PATH='" PLUGIN_PATH "' '" COMMAND_PATH "' " + arguments + " 2>&1";
    FILE* pipe =
        popen(command.c_str(), "r"); // NOLINT(bugprone-command-processor): the test is of a command line.
    std::string output;
    for (int character = 0; (character = std::fgetc(pipe)) != EOF;) output += char(character);
    return {WEXITSTATUS(pclose(pipe)), output};
}

void expect(const Outcome& outcome, int status, const std::string& text) {
    EXPECT_EQ(outcome.status, status) << outcome.output;
    EXPECT_NE(outcome.output.find(text), std::string::npos) << "no '" << text << "' in:\n" << outcome.output;
}

Outcome check_relu(const std::string& kernel, const std::string& options = "3x7") {
    return run_command("check faulty:" + kernel + " --problem 'eltwise --attr-scratchpad=user " + options +
                       "'");
}

TEST(Check, PassesARightKernel) {
    expect(check_relu("right"), 0, "passed");
    expect(run_command("check example"), 0, "example passed");
    expect(run_command("check example --problem 'matmul 2x3x4:2x4x5'"), 1, "batches are not supported");
}

TEST(Check, FindsWrongValues) {
    expect(check_relu("tail"), 1, "dst[2,2] is");
    expect(check_relu("inexact"), 1, "1 of 21 elements are wrong");
    expect(check_relu("scratch"), 1, "nan, not");
    expect(check_relu("nan"), 1, "with NaN and infinities");
    expect(check_relu("alias"), 1, "in place");
    expect(check_relu("drift"), 1, "differs from the first call");
    expect(check_relu("race"), 1, "on two threads at once");
}

TEST(Check, FindsWhatOneSmallCallDoesNotShow) {
    expect(run_command("check products:right --cases 40"), 0, "passed");
    expect(run_command("check products:cached_weights --problem 'matmul 3x4:4x5'"), 1,
           "with other data in the same buffers");
    for (const std::string kernel : {"cached_weights", "many_threads", "one_thread", "deep", "large"})
        expect(run_command("check products:" + kernel), 1, "FAILED products:" + kernel);
}

TEST(Check, FindsStrayAccesses) {
    expect(check_relu("overrun"), 1, "ending at a guard page: crashed");
    expect(check_relu("overread"), 1, "ending at a guard page: crashed");
    expect(check_relu("underread"), 1, "starting at a guard page: crashed");
    expect(check_relu("input"), 1, "src is an input, but was changed");
    expect(check_relu("padding", "--tag=aBx8b 3x7"), 1, "the padding of dst is not zero");
    expect(check_relu("gaps", "--strides=2:2 9"), 1, "a gap between the elements of dst");
    expect(check_relu("flush"), 1, "floating-point controls");
}

TEST(Check, GoesOnAfterACrashOrAHang) {
    const std::string two = " --problem 'eltwise 5' --problem 'eltwise 6'";
    expect(run_command("check faulty:crash" + two), 1, "2 failures");
    expect(run_command("check faulty:exit" + two), 1, "ended the process");
    expect(run_command("check faulty:planner_crash" + two), 1, "FAILED faulty:planner_crash, while planning");
    const Outcome hang = run_command("check faulty:hang --timeout 1" + two);
    expect(hang, 1, "hung");
    expect(hang, 1, "2 failures");
}

TEST(Check, PrintsACommandThatRepeatsAFailure) {
    const std::string output = run_command("check faulty:tail --cases 500 --seed 7").output;
    const std::string lead = "\n  plugdnn ";
    const size_t start = output.find(lead);
    ASSERT_NE(start, std::string::npos) << output;
    const size_t arguments = start + lead.size();
    expect(run_command(output.substr(arguments, output.find('\n', arguments) - arguments)), 1,
           output.substr(0, start));
}

TEST(Check, ReportsAsJson) {
    const Outcome outcome = run_command("check faulty:crash --json --problem 'eltwise 5'");
    EXPECT_EQ(outcome.output.front(), '{');
    expect(outcome, 1, R"("passed": false)");
    expect(outcome, 1, R"("implementation": "faulty:crash")");
}

TEST(Check, DoesNotPassAPluginThatAcceptsNothing) {
    expect(run_command("check example --problem 'matmul --dt=bf16 2x2:2x2'"), 1, "nothing was checked");
}

TEST(Check, NamesWhatIsWrongWithItsOptions) {
    expect(run_command("check nobody"), 2, "no plugin is named 'nobody'");
    expect(run_command("check example:nothing"), 2, "matches no installed plugin or implementation");
    expect(run_command("check example --primitive matmull"), 2, "'matmull' is not a primitive");
    expect(run_command("check example --problem 'matmul 2x3:4x5'"), 2, "cannot be multiplied");
}

} // namespace
