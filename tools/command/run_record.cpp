// The files behind a report: the ledger of calls, and a line for each shadow run.
#include <algorithm>
#include <cstring>
#include <fstream>
#include <memory>
#include <sstream>

#include "command/run_report.hpp"
#include "harness/message_fields.hpp"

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
        harness::Message fields;
        std::istringstream cells(line + "\t");
        for (std::string cell; std::getline(cells, cell, '\t');) fields.push_back(cell);
        RunReport::Shadow shadow;
        if (fields[0] != "shadow" || fields.size() != 1 + std::tuple_size_v<decltype(shadow.fields())>)
            continue;
        harness::read_message({fields.begin() + 1, fields.end()}, shadow.fields());
        shadow.calls = std::max<size_t>(ledger.problem_calls(shadow.row), 1);
        shadows.push_back(std::move(shadow));
    }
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
        } else if (usage.implementation == core::lost_trial_account) {
            report.lost_blas_trials += usage.calls;
        } else if (usage.implementation != core::rehearsal_account) {
            report.usage.push_back(usage);
        }
    }
    return report;
}

} // namespace plugdnn::command
