#include "observe/shadow_result.hpp"

#include <cstdio>

#include "base/error.hpp"
#include "base/printable.hpp"
#include "platform/settings.hpp"
#include "usage/counting.hpp"

namespace plugdnn::core {
namespace {

std::string sentence_of(const ShadowResult& result) {
    const std::string outcome =
        result.skipped.empty() ? join(" ", result.seconds * 1e6, " us, ", result.other,
                                      result.other_kernel.empty() ? "" : " (" + result.other_kernel + ")",
                                      " ", result.other_seconds * 1e6, " us, difference ", result.difference,
                                      result.agrees ? "" : " (the results DIFFER)")
                               : join(", skipped (", result.skipped, ")");
    return printable(join("plugdnn: shadow: ", result.implementation, outcome, ": ", result.problem)) + "\n";
}

} // namespace

void record_shadow(ShadowResult result) {
    if (settings().report_file.empty()) {
        std::fputs(sentence_of(result).c_str(), stderr);
        return;
    }
    const auto tabbed = [](const auto&... fields) { return (... + ("\t" + printable(join(fields)))); };
    append_to_report("shadow" + std::apply(tabbed, result.fields()) + "\n");
}

} // namespace plugdnn::core
