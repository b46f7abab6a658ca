#include "command/run_report.hpp"

#include <algorithm>

#include "base/split.hpp"
#include "command/output.hpp"
#include "command/problem_text.hpp"

namespace plugdnn::command {
namespace {

constexpr const char* never_called =
    "plugdnn: the program never ran a primitive through the library. Either it does not use oneDNN, or it "
    "has\n"
    "oneDNN linked in statically, as PyTorch's own wheels do. In that case record a trace, and replay it:\n"
    "    ONEDNN_VERBOSE=1 COMMAND > trace.log\n"
    "    plugdnn compare trace.log\n";

std::string usage_text(const std::map<std::string, RunReport::Usage>& usage) {
    std::vector<std::pair<std::string, RunReport::Usage>> by_time(usage.begin(), usage.end());
    std::sort(by_time.begin(), by_time.end(),
              [](const auto& a, const auto& b) { return a.second.seconds > b.second.seconds; });
    RunReport::Usage total;
    for (const auto& [name, one] : by_time) total = {total.calls + one.calls, total.seconds + one.seconds};
    Table table({"implementation", ">calls", ">time", ">share"});
    for (const auto& [name, one] : by_time)
        table.add({name, std::to_string(one.calls), duration_text(one.seconds),
                   formatted("%.0f%%", 100 * one.seconds / total.seconds)});
    return "plugdnn: " + count_text(total.calls, "call") + " in " + duration_text(total.seconds) + "\n" +
           table.text("  ");
}

std::string shadow_text(const std::vector<RunReport::Shadow>& shadows) {
    Table table({"implementation", ">time", "shadow", ">time", ">difference", "problem"});
    for (const RunReport::Shadow& one : shadows) {
        const std::string problem = ProblemText(one.problem).title;
        if (one.skipped.empty()) {
            table.add({one.implementation, duration_text(one.seconds), one.other,
                       duration_text(one.other_seconds), formatted("%.0e", one.difference), problem});
        } else {
            table.add({one.implementation, "", "skipped", "", "", problem + " (" + one.skipped + ")"});
        }
    }
    return "plugdnn: shadowed " + count_text(shadows.size(), "problem") + "\n" + table.text("  ");
}

} // namespace

RunReport::RunReport(std::istream& lines) {
    for (std::string line; std::getline(lines, line);) {
        const std::vector<std::string_view> fields = core::split_list(line, '\t');
        const auto is = [&](std::string_view kind, size_t count) {
            return fields.size() == count && fields[0] == kind;
        };
        const auto text = [&](size_t field) { return std::string(fields[field]); };
        const auto number = [&](size_t field) { return std::strtod(text(field).c_str(), nullptr); };
        if (is("calls", 4)) {
            usage[text(1)].calls += size_t(number(2));
            usage[text(1)].seconds += number(3);
        } else if (is("shadow", 7)) {
            shadows.push_back({text(1), text(2), number(3), text(4), number(5), number(6)});
        } else if (is("skipped", 4)) {
            shadows.push_back({.problem = text(1), .implementation = text(2), .skipped = text(3)});
        }
    }
}

std::string RunReport::text() const {
    if (usage.empty()) return never_called;
    return usage_text(usage) + (shadows.empty() ? "" : shadow_text(shadows));
}

} // namespace plugdnn::command
