// Keeps a team's helpers on processors of their own, without pinning them.
//
// The OS tends to wake a thread beside its waker, and takes milliseconds to separate two busy threads. Until
// then, every job waits for the one that is not running. So a helper that finds its processor taken moves to
// one that the team does not use.
#pragma once

#include <sched.h>

#include <array>
#include <atomic>

namespace plugdnn::core {

// For each processor, whether a helper is on it.
using Seating = std::array<std::atomic<bool>, CPU_SETSIZE>;

// One helper's place, for as long as it attends.
class Seat {
public:
    explicit Seat(Seating& seating) : seating_(seating) {}
    Seat(const Seat&) = delete;
    Seat& operator=(const Seat&) = delete;
    ~Seat() { give_up(); }

    // Costs a few nanoseconds unless this thread or the caller has moved since the last call.
    void keep_apart(int callers_processor);

private:
    bool take(int processor);
    void give_up();
    bool move_to_vacant_processor() const;

    Seating& seating_;
    int processor_ = -1, callers_processor_ = -1;
    bool is_taken_ = false;
};

} // namespace plugdnn::core
