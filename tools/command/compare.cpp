// `plugdnn compare`: every candidate on the same inputs, checked and timed.
#include <algorithm>

#include "base/printable.hpp"
#include "command/commands.hpp"
#include "command/html_report.hpp"
#include "command/json_reports.hpp"
#include "command/output.hpp"
#include "command/output_file.hpp"
#include "command/problem_text.hpp"
#include "command/replay.hpp"

namespace plugdnn::command {
namespace {

std::string warm_text(double warm, double seconds) {
    return warm > 0 && warm != seconds ? duration_text(warm) : "";
}

std::string text_of(const Contest& contest) {
    Table table({"implementation", "kernel?", ">time", ">warm?", ">spread", ">vs fastest", "result"});
    const Contestant* fastest = contest.fastest();
    const auto behind = [&](double seconds) {
        return fastest ? formatted("%.2fx", seconds / fastest->seconds) : "";
    };
    for (const Contestant& one : contest.contestants) {
        if (!one.agrees()) {
            table.add({one.implementation, one.kernel, "", "", "", "", one.verdict()});
            continue;
        }
        table.add(
            {one.implementation, one.kernel, duration_text(one.seconds),
             warm_text(one.warm_seconds, one.seconds),
             one.samples > 1 ? formatted("%.0f%%", one.spread * 100) : "once", behind(one.seconds),
             one.implementation == contest.reference ? "reference" : formatted("agrees (%.0e)", one.error)});
    }
    if (const double seconds = contest.seconds_of(recorded); seconds > 0)
        table.add({recorded, contest.entry.recorded_kernel, duration_text(seconds), "", "", behind(seconds)});
    const ProblemText problem(contest.entry.problem);
    return problem.title + " (" + count_text(contest.entry.calls, "call") + ")\n" + problem.details + "\n" +
           table.text("  ") + "\n";
}

std::string lines_of(const std::vector<std::string>& sentences) {
    std::string text;
    for (const std::string& sentence : sentences) text += core::printable(sentence) + "\n";
    return text;
}

std::string totals_text(const Comparison& comparison) {
    std::vector<Total> totals = comparison.totals();
    if (const auto total = comparison.recorded_total()) totals.push_back(*total);
    Table table({"back end", ">calls", ">total time", ">warm?", ">speed vs " + totals.front().plugin, ">mean",
                 ">median", ">worst", "results"});
    for (const Total& total : totals) {
        const Speedup& speedup = total.speedup;
        table.add({total.plugin, std::to_string(total.calls),
                   total.calls ? duration_text(total.seconds) : "-",
                   warm_text(total.warm_seconds, total.seconds), ratio_text(speedup.total),
                   ratio_text(speedup.mean), ratio_text(speedup.median), ratio_text(speedup.worst),
                   total.verdict()});
    }
    return lines_of(comparison.method()) + table.text("  ") + lines_of(comparison.caveats());
}

// Those that it does not run at all come first.
std::string worst_text(const Comparison& comparison, const std::string& plugin, const std::string& baseline,
                       size_t count) {
    std::vector<const Contest*> contests;
    for (const Contest& contest : comparison.contests)
        if (contest.seconds_of(baseline) > 0) contests.push_back(&contest);
    std::ranges::sort(contests, {},
                      [&](const Contest* contest) { return contest->speedup(plugin, baseline); });
    contests.resize(std::min(count, contests.size()));
    Table table({">speed", ">time", "implementation", ">" + baseline, "kernel?", "problem"});
    for (const Contest* contest : contests) {
        const Contestant* own = contest->first_of(plugin);
        const Contestant& base = *contest->first_of(baseline);
        const std::string time = !own            ? "declines"
                                 : own->agrees() ? duration_text(own->seconds)
                                 : own->is_wrong ? "WRONG"
                                                 : "FAILED";
        table.add({ratio_text(contest->speedup(plugin, baseline)), time, own ? own->implementation : "",
                   duration_text(base.seconds), base.kernel, contest->entry.spelling});
    }
    return "\nThe worst of " + plugin + ":\n" + table.text("  ");
}

std::string summary_of(const Comparison& comparison, size_t worst) {
    std::string text = totals_text(comparison);
    const std::vector<Total> totals = comparison.totals();
    for (size_t place = 1; worst > 0 && place < totals.size(); ++place)
        text += worst_text(comparison, totals[place].plugin, totals.front().plugin, worst);
    return text;
}

// Of a page that may be replaced.
void require_report(const std::string& old) {
    if (!old.empty() && !is_html_report(old))
        throw std::runtime_error(
            "it is not an earlier report, and --html takes the name of the page to write");
}

} // namespace

int compare(const Options& options) {
    std::optional<OutputFile> page;
    if (options.html_file)
        page.emplace(*options.html_file, [](const std::string& old) { return require_report(old), ""; });
    const bool prints = !page || !page->is_standard_output();
    const Workload workload = Workload::from_arguments(options.inputs);
    const Comparison comparison = replay(workload, options, [&](const Contest& contest) {
        if (prints && !options.json && options.worst == 0 && contest.skipped.empty()) print(text_of(contest));
    });
    if (prints) print(options.json ? json_of(comparison) : summary_of(comparison, options.worst));
    if (page) page->write([&](const std::string& old) { return require_report(old), html_of(comparison); });
    return exit_status_of(comparison);
}

} // namespace plugdnn::command
