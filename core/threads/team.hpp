// Low-latency hand-over to the threads of a task scheduler.
//
// Spawning a task costs microseconds, which is as long as many primitives take. So a helper is spawned
// once, and then lingers at a mailbox for a short while after each job, where the next reaches it in
// the time of a few cache misses. A caller takes back whatever no helper has started, so a job ends
// even if no helper ever comes. Concurrent callers share out the free helpers.
//
// Each touch of a mailbox is a miss in the caller's cache. It neither locks nor waits on one mailbox before
// it turns to the next, so the misses overlap, and many helpers cost little more than one.
#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "threads/job.hpp"
#include "threads/seating.hpp"

namespace plugdnn::core {

class Team {
public:
    // Starts `routine(argument)` on some other thread, at some time.
    using Spawn = void (*)(void (*routine)(void*), void* argument);

    Team(int helpers, Spawn spawn);

    // Uses only the first `helpers`, so that concurrent callers together keep to that limit.
    void run(const Job& job, int helpers);

private:
    enum class State { idle, offered, running };

    struct alignas(128) Mailbox {
        std::atomic<State> state = State::idle;
        std::atomic<bool> attended = false; // Whether a helper watches it, or is on its way.
        int worker = 0;
        std::atomic<int> caller_processor = -1;
        Job job{};
        Seating* seating = nullptr;

        void offer(const Job& offered, int number, int processor);
        void run_if_offered();
    };

    static void attend(void* mailbox);
    static bool await_offer(const Mailbox& mailbox, Seat& seat);
    void summon(Mailbox& mailbox);
    static void collect(std::span<Mailbox* const> engaged);

    std::vector<Mailbox> mailboxes_;
    std::vector<std::atomic<bool>> reserved_; // For each mailbox, but where no helper looks.
    Seating seating_{};
    Spawn spawn_;
};

} // namespace plugdnn::core
