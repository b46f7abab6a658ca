// Counting a program's calls for `plugdnn run`. Without PLUGDNN_REPORT, a call pays for one test of a flag.
#pragma once

#include "usage/ledger.hpp"

namespace plugdnn::core {

// True until the environment has been read.
extern std::atomic<bool> may_count;

bool counts_calls();

// That of `plugdnn run`, or else one of this process's own.
Ledger& ledger();

// Adds whole lines to the file that PLUGDNN_REPORT names. Any number of processes can share it.
void append_to_report(const std::string& lines);

// Counts its own lifetime as one call. Whatever its thread calls meanwhile is a part of that call.
class CountedCall {
public:
    explicit CountedCall(std::string_view implementation, std::string_view kernel = {}) {
        if (may_count.load(std::memory_order_relaxed)) [[unlikely]]
            start(implementation, kernel);
    }
    CountedCall(const CountedCall&) = delete;
    CountedCall& operator=(const CountedCall&) = delete;
    ~CountedCall() {
        if (!implementation_.empty()) [[unlikely]]
            finish();
    }

private:
    void start(std::string_view implementation, std::string_view kernel);
    void finish() const;

    std::string_view implementation_; // Empty unless it counts.
    std::string_view kernel_;
    Ledger::Time start_;
};

} // namespace plugdnn::core
