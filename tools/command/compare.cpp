// `plugdnn compare`: every candidate on the same inputs, checked and timed.
#include "base/files.hpp"
#include "command/commands.hpp"
#include "command/html_report.hpp"
#include "command/json_reports.hpp"
#include "command/output.hpp"
#include "command/problem_text.hpp"

namespace plugdnn::command {
namespace {

std::string text_of(const Contest& contest) {
    Table table({"implementation", ">time", ">spread", ">vs fastest", "result"});
    for (const Contestant& one : contest.contestants) {
        if (!one.agrees()) {
            table.add({one.implementation, "", "", "", "WRONG: " + one.fault});
            continue;
        }
        table.add(
            {one.implementation, duration_text(one.seconds),
             one.samples > 1 ? formatted("%.0f%%", one.spread * 100) : "once",
             formatted("%.2fx", one.seconds / contest.fastest()->seconds),
             one.implementation == contest.reference ? "reference" : formatted("agrees (%.0e)", one.error)});
    }
    const ProblemText problem(contest.entry.problem);
    return problem.title + " (" + count_text(contest.entry.calls, "call") + ")\n" + problem.details + "\n" +
           table.text("  ") + "\n";
}

std::string totals_text(const Comparison& comparison) {
    const std::vector<Total> totals = comparison.totals();
    Table table({"back end", ">calls", ">total time", ">speed vs " + totals.front().plugin, ">mean", ">worst",
                 "results"});
    for (const Total& total : totals) {
        table.add(
            {total.plugin, std::to_string(total.calls), duration_text(total.seconds),
             ratio_text(total.speedup), ratio_text(total.mean_speedup), ratio_text(total.worst_speedup),
             total.wrong_problems ? "WRONG on " + count_text(total.wrong_problems, "problem") : "all agree"});
    }
    return formatted("Replayed %zu of ", comparison.replayed_calls()) +
           count_text(comparison.calls(), "call") + ", in " +
           count_text(comparison.contests.size(), "distinct problem") + ". Totals are weighted by calls.\n" +
           table.text("  ");
}

} // namespace

int compare(const Options& options) {
    const Workload workload = Workload::from_arguments(options.inputs);
    const Comparison comparison = run_contests(workload, options, [&](const Contest& contest) {
        if (!options.json && contest.skipped.empty()) print(text_of(contest));
    });
    print(options.json ? json_of(comparison) : totals_text(comparison));
    if (!options.html_file.empty()) core::replace_file(options.html_file, html_of(comparison));
    return comparison.all_agree() ? fine : results_differ;
}

} // namespace plugdnn::command
