// What the processes under `plugdnn run` reported, summed.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "command/speedup.hpp"
#include "observe/shadow_result.hpp"
#include "usage/ledger.hpp"

namespace plugdnn::command {

struct RunReport {
    struct Shadow : core::ShadowResult {
        size_t calls = 0;
    };

    std::vector<core::Usage> usage; // The one with the most time first.
    std::vector<Shadow> shadows;
    size_t lost_blas_trials = 0;
    // Neither includes the time of shadow runs.
    double program_seconds = 0;
    double active_seconds = 0; // From the first call to the last.

    core::Usage total() const;
    // The part of `seconds` that the library's calls took.
    double share_of(double seconds) const;
    // Of the implementations in use, over their shadows.
    Speedup shadow_speedup() const;
    size_t differing_shadows() const;

    std::string text() const;
};

// The temporary files that a program reports to, and the clock that times it.
class RunRecord {
public:
    RunRecord();
    RunRecord(const RunRecord&) = delete;
    RunRecord& operator=(const RunRecord&) = delete;
    ~RunRecord();

    // The value for PLUGDNN_REPORT.
    std::string path() const { return folder_ / "report"; }
    // Call it when the program has ended.
    RunReport report() const;

private:
    std::filesystem::path folder_;
    std::chrono::steady_clock::time_point start_;
};

} // namespace plugdnn::command
