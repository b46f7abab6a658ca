// The counts behind the report of `plugdnn run`. All of a program's threads and processes keep them in one
// mapped file, so a call takes no lock and writes nothing out, and a process that is killed loses nothing.
// A ledger starts as zero bytes, and never grows.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <string>
#include <vector>

namespace plugdnn::core {

// The ledger's file is named after PLUGDNN_REPORT's, with this at the end.
inline constexpr const char* ledger_suffix = ".ledger";
// The account for the time that shadow runs take, which is neither the program's nor an implementation's.
inline constexpr std::string_view shadow_account = "shadow runs";
// The trials of the BLAS entry points: plugdnn's runs in them, and a call for each that it lost.
inline constexpr std::string_view rehearsal_account = "BLAS trials", lost_trial_account = "lost BLAS trials";

struct Usage {
    std::string implementation;
    std::string kernel; // What runs beneath a wrapper, or empty.
    size_t calls = 0;
    double seconds = 0; // On the clock: a moment in which several calls run counts for only one of them.
};

class Ledger {
public:
    using Time = std::chrono::steady_clock::time_point;

    // Threads with different numbers seldom write to the same cache line.
    void add_call(std::string_view implementation, std::string_view kernel, size_t thread, Time start,
                  Time end);
    // The one with the most time first.
    std::vector<Usage> usage() const;
    // From the start of the first call to the end of the last.
    double active_seconds() const;

    static constexpr size_t most_problems = 100'000;
    struct Entry {
        size_t row;
        bool is_new;
    };
    // Finds or makes the row of a shadowed problem. Past `most_problems`, all get row 0, which is never new.
    Entry enter_problem(std::string_view problem);
    bool is_full() const { return problem_count_ >= most_problems; }
    void add_problem_call(size_t row) { problem_calls_[row].fetch_add(1, std::memory_order_relaxed); }
    size_t problem_calls(size_t row) const { return problem_calls_.at(row); }

private:
    using Counter = std::atomic<uint64_t>;
    static constexpr size_t account_count = 256;
    static constexpr size_t problem_rows = size_t{1} << 17;

    struct alignas(64) Share {
        Counter calls;
        Counter nanoseconds;
        Counter ticks;     // That fell within its calls,
        Counter own_ticks; // and those of them that no other call had taken.
        Counter last_end;
    };

    struct Account {
        std::array<char, 96> implementation;
        std::array<char, 96> kernel;
        std::array<Share, 61> shares;
    };

    bool take_tick(uint64_t tick);

    Counter first_start_;
    Counter problem_count_;
    std::array<Counter, account_count> account_keys_;
    std::array<Account, account_count> accounts_;
    std::array<Counter, size_t{1} << 15> taken_ticks_;
    std::array<Counter, problem_rows> problem_keys_;
    std::array<Counter, problem_rows> problem_calls_;
};

} // namespace plugdnn::core
