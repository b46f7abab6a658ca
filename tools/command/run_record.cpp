// The files behind a report: the ledger of calls, and a line for each shadow run.
#include <cstring>
#include <fstream>
#include <memory>

#include "base/split.hpp"
#include "command/run_report.hpp"

namespace plugdnn::command {
namespace {

namespace fs = std::filesystem;

fs::path make_temporary_folder() {
    std::string name = fs::absolute(fs::temp_directory_path()) / "plugdnn-run-XXXXXX";
    if (!mkdtemp(name.data()))
        throw std::runtime_error("cannot create " + name + ": " + std::strerror(errno));
    return name;
}

std::vector<RunReport::Shadow> read_shadows(std::istream&& lines, const core::Ledger& ledger) {
    std::vector<RunReport::Shadow> shadows;
    for (std::string line; std::getline(lines, line);) {
        const std::vector<std::string_view> fields = core::split_list(line, '\t');
        const bool ran = fields.size() == 9 && fields[0] == "shadow";
        if (!ran && !(fields.size() == 5 && fields[0] == "skipped")) continue;
        const auto text = [&](size_t field) { return std::string(fields[field]); };
        const auto number = [&](size_t field) { return std::strtod(text(field).c_str(), nullptr); };
        const auto row = size_t(number(1));
        const core::ShadowResult result =
            ran ? core::ShadowResult{row,     text(2),   text(3),   number(4),
                                     text(5), number(6), number(7), number(8) != 0}
                : core::ShadowResult{.problem = text(2), .implementation = text(3), .skipped = text(4)};
        shadows.push_back({result, std::max<size_t>(ledger.problem_calls(row), 1)});
    }
    std::ranges::stable_sort(shadows, std::greater(),
                             [](const RunReport::Shadow& one) { return one.seconds * double(one.calls); });
    return shadows;
}

} // namespace

RunRecord::RunRecord() : folder_(make_temporary_folder()) {
    // Every byte is written now: a hole in a mapped file would kill the program once the disk is full.
    std::ofstream ledger(path() + core::ledger_suffix);
    if (!(ledger << std::string(sizeof(core::Ledger), '\0') << std::flush)) {
        const std::string cause = std::strerror(errno);
        fs::remove_all(folder_);
        throw std::runtime_error("cannot write in " + folder_.parent_path().string() + ": " + cause);
    }
    start_ = std::chrono::steady_clock::now();
}

RunRecord::~RunRecord() {
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
}

RunReport RunRecord::report() const {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
    const auto ledger = std::make_unique<core::Ledger>();
    std::ifstream(path() + core::ledger_suffix).read(reinterpret_cast<char*>(ledger.get()), sizeof *ledger);
    RunReport report{.shadows = read_shadows(std::ifstream(path()), *ledger),
                     .program_seconds = elapsed.count(),
                     .active_seconds = ledger->active_seconds()};
    for (const core::Usage& usage : ledger->usage()) {
        if (usage.implementation == core::shadow_account) {
            report.program_seconds -= usage.seconds;
            report.active_seconds -= usage.seconds;
        } else {
            report.usage.push_back(usage);
        }
    }
    return report;
}

} // namespace plugdnn::command
