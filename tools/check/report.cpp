#include "check/report.hpp"

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/printable.hpp"
#include "command/output.hpp"

namespace plugdnn::check {
namespace {

std::string shell_word(const std::string& text) {
    std::string word = "'";
    for (const char character : text)
        word += character == '\'' ? std::string("'\\''") : std::string{character};
    return word + "'";
}

std::string command_for(const CheckOptions& options, const Failure& failure) {
    return "plugdnn check " + shell_word(failure.implementation) + " --seed " + std::to_string(options.seed) +
           " --problem " + shell_word(failure.problem);
}

// The reason given most often.
std::string main_refusal(const Coverage& coverage) {
    const auto found = std::max_element(coverage.refusals.begin(), coverage.refusals.end(),
                                        [](const auto& a, const auto& b) { return a.second < b.second; });
    return found == coverage.refusals.end() ? "" : found->first;
}

const char* verdict_of(const Report& report) {
    if (report.passed()) return "passed";
    if (!report.failures.empty()) return "FAILED";
    if (report.was_interrupted) return "was interrupted";
    return report.unchecked > 0 ? "was not checked in full, for lack of memory"
                                : "accepted nothing, so nothing was checked";
}

} // namespace

int Coverage::declined() const {
    int count = 0;
    for (const auto& [reason, times] : refusals) count += times;
    return count;
}

int Report::accepted() const {
    int count = 0;
    for (const auto& [name, counts] : coverage) count += counts.accepted;
    return count;
}

void print_failure(const CheckOptions& options, const Failure& failure) {
    const std::string account =
        core::join("FAILED ", failure.implementation, ", ", failure.stage, ": ", failure.fault);
    command::print(core::printable(account) + "\n  " + core::printable(command_for(options, failure)) + "\n");
}

void print_summary(const CheckOptions& options, const Report& report) {
    command::Table table(
        {"primitive", "implementation", ">accepted", ">failed", ">declined", "most often because"});
    for (const auto& [name, counts] : report.coverage)
        table.add({name.first, name.second, std::to_string(counts.accepted), std::to_string(counts.failed),
                   std::to_string(counts.declined()), main_refusal(counts)});
    command::print(core::join(table.text(), core::printable(options.plugin), " ", verdict_of(report), ": ",
                              report.problems, " problems, ", report.accepted(), " accepted runs, ",
                              report.failures.size(), " failures (seed ", options.seed, ")\n"));
}

void print_json(const CheckOptions& options, const Report& report) {
    using Json = nlohmann::ordered_json;
    Json coverage = Json::array();
    for (const auto& [name, counts] : report.coverage) {
        coverage.push_back({{"primitive", name.first},
                            {"implementation", name.second},
                            {"accepted", counts.accepted},
                            {"failed", counts.failed},
                            {"declined", counts.declined()},
                            {"refusals", counts.refusals}});
    }
    Json failures = Json::array();
    for (const Failure& failure : report.failures) {
        failures.push_back({{"implementation", failure.implementation},
                            {"problem", failure.problem},
                            {"stage", failure.stage},
                            {"fault", failure.fault},
                            {"command", command_for(options, failure)}});
    }
    const Json whole{{"plugin", options.plugin},    {"seed", options.seed}, {"passed", report.passed()},
                     {"problems", report.problems}, {"coverage", coverage}, {"failures", failures}};
    command::print(whole.dump(2, ' ', true, Json::error_handler_t::replace) + "\n");
}

} // namespace plugdnn::check
