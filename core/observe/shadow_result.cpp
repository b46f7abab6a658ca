#include "observe/shadow_result.hpp"

#include <cstdio>

#include "base/error.hpp"
#include "base/printable.hpp"
#include "platform/settings.hpp"
#include "usage/counting.hpp"

namespace plugdnn::core {
namespace {

std::string line_of(const auto&... fields) {
    std::string line = (... + (printable(join(fields)) + "\t"));
    line.back() = '\n';
    return line;
}

std::string sentence_of(const ShadowResult& result) {
    const std::string outcome =
        result.skipped.empty()
            ? join(" ", result.seconds * 1e6, " us, ", result.other, " ", result.other_seconds * 1e6,
                   " us, difference ", result.difference, result.agrees ? "" : " (the results DIFFER)")
            : join(", skipped (", result.skipped, ")");
    return printable(join("plugdnn: shadow: ", result.implementation, outcome, ": ", result.problem)) + "\n";
}

} // namespace

void record_shadow(const ShadowResult& result) {
    if (settings().report_file.empty()) {
        std::fputs(sentence_of(result).c_str(), stderr);
    } else if (result.skipped.empty()) {
        append_to_report(line_of("shadow", result.row, result.problem, result.implementation, result.seconds,
                                 result.other, result.other_seconds, result.difference, int(result.agrees)));
    } else {
        append_to_report(
            line_of("skipped", result.row, result.problem, result.implementation, result.skipped));
    }
}

} // namespace plugdnn::core
