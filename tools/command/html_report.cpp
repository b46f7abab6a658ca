#include "command/html_report.hpp"

#include <algorithm>
#include <cmath>

#include "command/output.hpp"
#include "command/problem_text.hpp"
#include "page_assets.hpp"

namespace plugdnn::command {
namespace {

// Every string that is not a literal of this file goes through here.
std::string escaped(const std::string& text) {
    std::string html;
    for (const char letter : printable(text)) {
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
std::string row(const std::string& cells) { return "<tr>" + cells + "</tr>\n"; }

std::string problem_cell(const Contest& contest) {
    const ProblemText problem(contest.entry.problem);
    return "<td>" + escaped(problem.title) + "<small>" + escaped(problem.details) + "</small></td>";
}

// A heading that starts with '>' is over numbers.
std::string table(const char* style, const std::vector<std::string>& headings, const std::string& rows) {
    std::string html = formatted("<table class=\"%s\"><thead><tr>", style);
    for (const std::string& heading : headings) {
        const bool numeric = heading.starts_with('>');
        html += (numeric ? "<th class=\"number\"><button>" : "<th><button>") +
                escaped(heading.substr(numeric ? 1 : 0)) + "</button></th>";
    }
    return html + "</tr></thead><tbody>\n" + rows + "</tbody></table>\n";
}

std::string totals_section(const Comparison& comparison, const std::vector<Total>& totals) {
    std::string rows;
    for (const Total& total : totals) {
        rows += row(text_cell(total.plugin) + count_cell(total.calls) + time_cell(total.seconds) +
                    number_cell(total.speedup, ratio_text(total.speedup)) +
                    (total.wrong_problems
                         ? text_cell("wrong on " + count_text(total.wrong_problems, "problem"), "wrong")
                         : text_cell("all agree")));
    }
    return formatted(
               "<p>Replayed %zu of %zu calls, in %zu distinct problems. Totals are weighted by calls.</p>\n",
               comparison.replayed_calls(), comparison.calls(), comparison.contests.size()) +
           table("", {"back end", ">calls", ">total time", ">speed vs " + totals.front().plugin, "results"},
                 rows);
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
                            text_cell(one.fault, "wrong"));
    }
    return "<h2>Errors</h2>\n" +
           (rows.empty() ? "<p>None.</p>\n" : table("wide", {"where", "what", "why"}, rows));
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
            if (bars.empty()) first_ratio = ratio;
            bars += formatted("<div class=\"bar %s\"><i style=\"--series:%zu;width:%.1f%%\"></i><span>",
                              ratio >= 1 ? "faster" : "slower", series - 1,
                              50 * std::abs(std::log2(ratio)) / widest) +
                    escaped(totals[series].plugin) + " " + ratio_text(ratio) + "</span></div>";
        }
        if (bars.empty()) continue;
        rows += row(problem_cell(contest) + count_cell(contest.entry.calls) +
                    time_cell(contest.first_of(baseline)->seconds) +
                    formatted("<td class=\"chart\" data-value=\"%g\">", first_ratio) + bars + "</td>");
    }
    if (rows.empty()) return {};
    return "<h2>Speed-up per problem</h2>\n" +
           table("wide",
                 {"problem", ">calls", ">" + baseline,
                  "slower or faster than " + baseline + ", on a log scale"},
                 rows);
}

std::string results_section(const Comparison& comparison) {
    std::string rows;
    for (const Contest& contest : comparison.contests) {
        for (const Contestant& one : contest.contestants) {
            rows +=
                row(problem_cell(contest) + text_cell(one.implementation) + count_cell(contest.entry.calls) +
                    time_cell(one.seconds) + time_cell(one.seconds * double(contest.entry.calls)) +
                    number_cell(one.spread, one.samples > 1 ? formatted("%.0f%%", one.spread * 100) : "-") +
                    number_cell(one.error, one.agrees() ? formatted("%.0e", one.error)
                                                        : "<span class=\"wrong\">wrong</span>"));
        }
    }
    return "<h2>All results</h2>\n" +
           table("wide", {"problem", "implementation", ">calls", ">time", ">total", ">spread", ">error"},
                 rows);
}

} // namespace

std::string html_of(const Comparison& comparison) {
    const std::vector<Total> totals = comparison.totals();
    return std::string(
               "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
               "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
               "<title>plugdnn compare</title>\n<style>\n") +
           page_style + "</style></head><body>\n<h1>plugdnn compare</h1>\n" +
           totals_section(comparison, totals) + errors_section(comparison) +
           chart_section(comparison, totals) + results_section(comparison) + "<script>\n" + page_script +
           "</script></body></html>\n";
}

} // namespace plugdnn::command
