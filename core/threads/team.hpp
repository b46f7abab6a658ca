// Low-latency hand-over to the threads of a task scheduler.
//
// Spawning a task costs microseconds, which is as long as many primitives take. So a helper is spawned
// once, and then lingers at a mailbox for a short while after each job, where the next reaches it in
// the time of a few cache misses. A caller takes back whatever no helper has started, so a job ends
// even if no helper ever comes. Concurrent callers share out the free helpers.
#pragma once

#include <atomic>
#include <vector>

#include "threads/job.hpp"

namespace plugdnn::core {

class Team {
public:
    // Starts `routine(argument)` on some other thread, at some time.
    using Spawn = void (*)(void (*routine)(void*), void* argument);

    Team(int helpers, Spawn spawn) : mailboxes_(helpers), spawn_(spawn) {}

    void run(const Job& job);

private:
    enum class State { free, reserved, offered, running, done };

    struct alignas(128) Mailbox {
        std::atomic<State> state = State::free;
        std::atomic<bool> attended = false; // Whether a helper watches it, or is on its way.
        int worker = 0;
        std::atomic<int> caller_processor = -1;
        Job job{};

        bool change(State from, State to) {
            return state.load(std::memory_order_relaxed) == from && state.compare_exchange_strong(from, to);
        }
    };

    static void attend(void* mailbox);
    static bool await_offer(const Mailbox& mailbox);
    void offer(Mailbox& mailbox, const Job& job, int worker);
    static void collect(Mailbox& mailbox);

    std::vector<Mailbox> mailboxes_;
    Spawn spawn_;
};

} // namespace plugdnn::core
