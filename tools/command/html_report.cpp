#include "command/html_report.hpp"

#include <algorithm>
#include <cmath>

#include "base/printable.hpp"
#include "command/output.hpp"
#include "command/problem_text.hpp"
#include "page_assets.hpp"

namespace plugdnn::command {
namespace {

constexpr std::string_view page_start =
    "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<title>plugdnn compare</title>\n";

// Every string that is not a literal of this file goes through here.
std::string escaped(const std::string& text) {
    std::string html;
    for (const char letter : core::printable(text)) {
        if (std::string_view("<>&\"'").find(letter) == std::string_view::npos) {
            html += letter;
        } else {
            html += formatted("&#%d;", letter);
        }
    }
    return html;
}

std::string text_cell(const std::string& text, const char* style = "name") {
    return formatted("<td class=\"%s\">", style) + escaped(text) + "</td>";
}
std::string number_cell(double value, const std::string& text) {
    return formatted("<td data-value=\"%g\">", value) + text + "</td>";
}
std::string count_cell(size_t count) { return number_cell(double(count), std::to_string(count)); }
std::string time_cell(double seconds) {
    return number_cell(seconds, seconds > 0 ? duration_text(seconds) : "-");
}
std::string ratio_cell(double ratio) { return number_cell(ratio, ratio_text(ratio)); }
std::string row(const std::string& cells) { return "<tr>" + cells + "</tr>\n"; }

std::string problem_cell(const Contest& contest) {
    const ProblemText problem(contest.entry.problem);
    return "<td>" + escaped(problem.title) + "<small>" + escaped(problem.details) + "</small></td>";
}

std::string implementation_cell(const std::string& implementation, const std::string& kernel) {
    return "<td class=\"name\">" + escaped(implementation) + "<small>" + escaped(kernel) + "</small></td>";
}

std::string paragraph(const std::vector<std::string>& sentences, const char* style) {
    std::string html;
    for (const std::string& sentence : sentences) html += (html.empty() ? "" : "<br>\n") + escaped(sentence);
    return html.empty() ? "" : formatted("<p class=\"%s\">", style) + html + "</p>\n";
}

// A heading that starts with '>' is over numbers, and an empty one is left out.
std::string table(const char* style, const std::vector<std::string>& headings, const std::string& rows) {
    std::string html = formatted("<table class=\"%s\"><thead><tr>", style);
    for (const std::string& heading : headings) {
        if (heading.empty()) continue;
        const bool numeric = heading.starts_with('>');
        html += (numeric ? "<th class=\"number\"><button>" : "<th><button>") +
                escaped(heading.substr(numeric ? 1 : 0)) + "</button></th>";
    }
    return html + "</tr></thead><tbody>\n" + rows + "</tbody></table>\n";
}

std::string totals_section(const Comparison& comparison, std::vector<Total> totals) {
    if (const auto total = comparison.recorded_total()) totals.push_back(*total);
    const bool has_cold_times = comparison.has_cold_times();
    std::string rows;
    for (const Total& total : totals) {
        const Speedup& speedup = total.speedup;
        rows += row(text_cell(total.plugin) + count_cell(total.calls) + time_cell(total.seconds) +
                    (has_cold_times ? time_cell(total.warm_seconds) : "") + ratio_cell(speedup.total) +
                    ratio_cell(speedup.mean) + ratio_cell(speedup.median) + ratio_cell(speedup.worst) +
                    text_cell(total.verdict(), total.agrees() ? "name" : "wrong"));
    }
    return paragraph(comparison.method(), "method") +
           table("",
                 {"back end", ">calls", ">total time", has_cold_times ? ">warm" : "",
                  ">speed vs " + totals.front().plugin, ">mean", ">median", ">worst", "results"},
                 rows) +
           paragraph(comparison.caveats(), "caveat");
}

std::string errors_section(const Comparison& comparison) {
    std::string rows;
    for (const auto& [origin, reason, lines] : comparison.rejections)
        rows += row(text_cell(origin, "") + text_cell(count_text(lines, "line") + " not replayed") +
                    text_cell(reason, ""));
    for (const Contest& contest : comparison.contests) {
        if (!contest.skipped.empty())
            rows += row(problem_cell(contest) + text_cell("not replayed") + text_cell(contest.skipped, ""));
        for (const Contestant& one : contest.contestants)
            if (!one.agrees())
                rows += row(problem_cell(contest) + text_cell(one.implementation) +
                            text_cell(one.verdict(), "wrong"));
    }
    return "<h2>Errors</h2>\n" +
           (rows.empty() ? "<p>None.</p>\n" : table("wide", {"where", "what", "why"}, rows));
}

// By the first implementation that gets it right.
double time_spent(const Contest& contest) {
    const auto first = std::ranges::find_if(contest.contestants, &Contestant::agrees);
    return first == contest.contestants.end() ? 0 : first->seconds * double(contest.entry.calls);
}

// On a logarithmic scale, so that twice as fast and twice as slow are equally long.
std::string chart_section(const Comparison& comparison, const std::vector<Total>& totals) {
    const std::string& baseline = totals.front().plugin;
    double widest = 1;
    for (const Contest& contest : comparison.contests)
        for (const Total& total : totals)
            if (const double ratio = contest.speedup(total.plugin, baseline); ratio > 0)
                widest = std::max(widest, std::abs(std::log2(ratio)));
    std::string rows;
    for (const Contest& contest : comparison.contests) {
        std::string bars;
        double first_ratio = 0;
        for (size_t series = 1; series < totals.size(); ++series) {
            const double ratio = contest.speedup(totals[series].plugin, baseline);
            if (ratio == 0) continue;
            const std::string& kernel = contest.first_of(totals[series].plugin)->kernel;
            if (bars.empty()) first_ratio = ratio;
            bars += formatted("<div class=\"bar %s\"><i style=\"--series:%zu;width:%.1f%%\"></i><span>",
                              ratio >= 1 ? "faster" : "slower", series - 1,
                              50 * std::abs(std::log2(ratio)) / widest) +
                    escaped(totals[series].plugin) + " " + ratio_text(ratio) +
                    escaped(kernel.empty() ? "" : " (" + kernel + ")") + "</span></div>";
        }
        if (bars.empty()) continue;
        const Contestant& base = *contest.first_of(baseline);
        rows += row(problem_cell(contest) + count_cell(contest.entry.calls) +
                    number_cell(base.seconds,
                                duration_text(base.seconds) + "<small>" + escaped(base.kernel) + "</small>") +
                    time_cell(time_spent(contest)) +
                    formatted("<td class=\"chart\" data-value=\"%g\">", first_ratio) + bars + "</td>");
    }
    if (rows.empty()) return {};
    return "<h2>Speed-up per problem</h2>\n" +
           table("wide", {"problem", ">calls", ">" + baseline, ">in all", "slower or faster, on a log scale"},
                 rows);
}

std::string results_section(const Comparison& comparison) {
    const bool has_cold_times = comparison.has_cold_times();
    std::string rows;
    for (const Contest& contest : comparison.contests) {
        const auto add = [&](const Contestant& one, const std::string& error) {
            rows +=
                row(problem_cell(contest) + implementation_cell(one.implementation, one.kernel) +
                    count_cell(contest.entry.calls) + time_cell(one.seconds) +
                    (has_cold_times ? time_cell(one.warm_seconds) : "") +
                    time_cell(one.seconds * double(contest.entry.calls)) +
                    number_cell(one.spread, one.samples > 1 ? formatted("%.0f%%", one.spread * 100) : "-") +
                    number_cell(one.error, error));
        };
        for (const Contestant& one : contest.contestants)
            add(one, one.agrees()
                         ? formatted("%.0e", one.error)
                         : formatted("<span class=\"wrong\">%s</span>", one.is_wrong ? "wrong" : "failed"));
        if (const double seconds = contest.seconds_of(recorded); seconds > 0)
            add({.implementation = recorded, .kernel = contest.entry.recorded_kernel, .seconds = seconds},
                "-");
    }
    return "<h2>All results</h2>\n" + table("wide",
                                            {"problem", "implementation", ">calls", ">time",
                                             has_cold_times ? ">warm" : "", ">total", ">spread", ">error"},
                                            rows);
}

} // namespace

std::string html_of(const Comparison& comparison) {
    const std::vector<Total> totals = comparison.totals();
    Comparison by_time = comparison;
    std::ranges::sort(by_time.contests, std::greater(), time_spent);
    return std::string(page_start) + "<style>\n" + page_style +
           "</style></head><body>\n<h1>plugdnn compare</h1>\n" + totals_section(comparison, totals) +
           errors_section(comparison) + chart_section(by_time, totals) + results_section(by_time) +
           "<script>\n" + page_script + "</script></body></html>\n";
}

bool is_html_report(std::string_view text) { return text.starts_with(page_start); }

} // namespace plugdnn::command
