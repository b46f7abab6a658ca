#include "command/run_report.hpp"

#include <algorithm>
#include <array>

#include "command/output.hpp"
#include "command/problem_text.hpp"

namespace plugdnn::command {
namespace {

constexpr const char* never_called =
    "plugdnn: the program never ran a primitive through the library. Either it uses neither oneDNN nor a\n"
    "shared BLAS, or its products are tiny or in double precision, or it has those libraries linked in\n"
    "statically. In the last case record a trace, and replay it:\n"
    "    ONEDNN_VERBOSE=1 MKL_VERBOSE=1 COMMAND > trace.log\n"
    "    plugdnn compare trace.log\n";

std::string usage_text(const RunReport& report) {
    constexpr double small_share = 0.1;
    const core::Usage total = report.total();
    Table table({"implementation", "kernel?", ">calls", ">time", ">share"});
    for (const core::Usage& one : report.usage)
        table.add({one.implementation, one.kernel, std::to_string(one.calls), duration_text(one.seconds),
                   share_text(one.seconds / total.seconds)});
    const bool is_small = report.share_of(report.program_seconds) < small_share;
    return "plugdnn: " + count_text(total.calls, "call") + " in " + duration_text(total.seconds) + ": " +
           share_text(report.share_of(report.program_seconds)) + " of the program's " +
           duration_text(report.program_seconds) + ", and " +
           share_text(report.share_of(report.active_seconds)) + " from the first call to the last\n" +
           table.text("  ") +
           (is_small ? "  Most of the program's time is spent elsewhere, where no back end can change it.\n"
                     : "");
}

std::string lost_trials_text(const RunReport& report) {
    return "plugdnn: not clearly faster than the program's BLAS in " +
           count_text(report.lost_blas_trials, "trial") +
           ", so such calls stayed there.\n  PLUGDNN_LOG=info shows the trials, and --backends '*' serves "
           "every call.\n";
}

std::string shadow_table(std::vector<RunReport::Shadow> shadows) {
    std::ranges::sort(shadows, std::greater(),
                      [](const RunReport::Shadow& one) { return one.seconds * double(one.calls); });
    constexpr size_t most_rows = 30; // Of those that agree, and again of those that do not.
    std::array<size_t, 2> rows{};
    size_t left_out = 0;
    Table table({"implementation", "kernel?", ">time", "shadow", "kernel?", ">time", ">difference", ">calls",
                 "problem"});
    for (const RunReport::Shadow& one : shadows) {
        const std::string problem = ProblemText(one.problem).title;
        const std::string calls = std::to_string(one.calls);
        if (++rows[one.agrees] > most_rows) {
            ++left_out;
        } else if (one.skipped.empty()) {
            table.add({one.implementation, one.kernel, duration_text(one.seconds), one.other,
                       one.other_kernel, duration_text(one.other_seconds),
                       formatted("%s%.0e", one.agrees ? "" : "DIFFERS ", one.difference), calls, problem});
        } else {
            table.add({one.implementation, one.kernel, "", "skipped", "", "", "", calls,
                       problem + " (" + one.skipped + ")"});
        }
    }
    return table.text("  ") + (left_out ? formatted("  and %zu more, which --json lists\n", left_out) : "");
}

std::string shadow_text(const RunReport& report) {
    std::string text = "plugdnn: shadowed " + count_text(report.shadows.size(), "problem") + "\n" +
                       shadow_table(report.shadows);
    if (const Speedup speedup = report.shadow_speedup(); speedup.problems > 0) {
        text += "  Speed over the shadow, with both warm: " + ratio_text(speedup.total) +
                " weighted by calls, " + ratio_text(speedup.median) + " in the median, " +
                ratio_text(speedup.worst) + " at worst.\n";
        if (speedup.carriers > 0) text += "  " + speedup.caveat() + "\n";
    }
    if (const size_t count = report.differing_shadows())
        text +=
            "  The results DIFFER on " + count_text(count, "problem") + ", by more than rounding explains.\n";
    return text;
}

} // namespace

core::Usage RunReport::total() const {
    core::Usage sum;
    for (const core::Usage& one : usage) {
        sum.calls += one.calls;
        sum.seconds += one.seconds;
    }
    return sum;
}

double RunReport::share_of(double seconds) const {
    const double served = total().seconds;
    return served > 0 ? served / std::max(seconds, served) : 0;
}

Speedup RunReport::shadow_speedup() const {
    std::vector<Speedup::Times> times;
    for (const Shadow& one : shadows)
        if (one.skipped.empty() && one.agrees)
            times.push_back({one.other_seconds * double(one.calls), one.seconds * double(one.calls)});
    return Speedup(std::move(times));
}

size_t RunReport::differing_shadows() const { return std::ranges::count(shadows, false, &Shadow::agrees); }

std::string RunReport::text() const {
    if (usage.empty()) return lost_blas_trials > 0 ? lost_trials_text(*this) : never_called;
    return usage_text(*this) + (lost_blas_trials > 0 ? lost_trials_text(*this) : "") +
           (shadows.empty() ? "" : shadow_text(*this));
}

} // namespace plugdnn::command
