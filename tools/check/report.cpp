#include "check/report.hpp"

#include <cstdio>
#include <nlohmann/json.hpp>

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
    return report.failures.empty() ? "accepted nothing, so nothing was checked" : "FAILED";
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
    std::printf("FAILED %s, %s: %s\n  %s\n", failure.implementation.c_str(), failure.stage.c_str(),
                failure.fault.c_str(), command_for(options, failure).c_str());
}

void print_summary(const CheckOptions& options, const Report& report) {
    int width = int(std::string_view("implementation").size());
    for (const auto& [name, counts] : report.coverage) width = std::max(width, int(name.second.size()));
    std::printf("%-19s  %-*s  accepted  failed  declined  most often because\n", "primitive", width,
                "implementation");
    for (const auto& [name, counts] : report.coverage) {
        std::printf("%-19s  %-*s  %8d  %6d  %8d  %s\n", name.first.c_str(), width, name.second.c_str(),
                    counts.accepted, counts.failed, counts.declined(), main_refusal(counts).c_str());
    }
    std::printf("%s %s: %d problems, %d accepted runs, %zu failures (seed %s)\n", options.plugin.c_str(),
                verdict_of(report), report.problems, report.accepted(), report.failures.size(),
                std::to_string(options.seed).c_str());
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
    std::puts(whole.dump(2, ' ', false, Json::error_handler_t::replace).c_str());
}

} // namespace plugdnn::check
