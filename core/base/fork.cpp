#include "base/fork.hpp"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <thread>

namespace plugdnn::core {
namespace {

using namespace std::chrono_literals;

// Both waits have a limit, since either side may hold a lock of the application's that the other needs.
constexpr auto longest_wait_for_work = 10s;
constexpr auto longest_wait_for_fork = 100ms;

constexpr int forking = -1;
std::atomic<int> working_threads = 0; // Or `forking`.
std::atomic<int> waiting_forks = 0;

thread_local int depth = 0;
// The handlers may be registered many times over.
thread_local int handlers_entered = 0;
thread_local bool is_forking = false;

void pause_briefly() { std::this_thread::sleep_for(50us); }

bool poll(auto limit, const auto& condition) {
    if (condition()) return true;
    for (const auto end = std::chrono::steady_clock::now() + limit; std::chrono::steady_clock::now() < end;) {
        pause_briefly();
        if (condition()) return true;
    }
    return false;
}

void before_fork() {
    // A plugin that forks in the middle of its own work is starting another program.
    if (handlers_entered++ > 0 || depth > 0) return;
    ++waiting_forks;
    is_forking = poll(longest_wait_for_work, [] {
        int none = 0;
        return working_threads.compare_exchange_strong(none, forking);
    });
    --waiting_forks;
}

void in_parent() {
    if (--handlers_entered > 0 || !is_forking) return;
    is_forking = false;
    working_threads = 0;
}

void in_child() {
    if (--handlers_entered > 0) return;
    is_forking = false;
    working_threads = depth > 0 ? 1 : 0;
    waiting_forks = 0;
}

} // namespace

void ForkDelay::begin() noexcept {
    if (depth++ > 0 || is_forking) return;
    // New work gives way, or busy threads could keep a fork waiting for ever.
    poll(longest_wait_for_fork, [] { return waiting_forks.load(std::memory_order_relaxed) == 0; });
    for (int count = working_threads.load(std::memory_order_relaxed);;) {
        if (count == forking) {
            pause_briefly();
            count = 0;
        }
        if (working_threads.compare_exchange_weak(count, count + 1)) return;
    }
}

void ForkDelay::end() noexcept {
    if (--depth == 0 && !is_forking) --working_threads;
}

[[gnu::constructor]] void wait_before_other_fork_handlers() {
    pthread_atfork(before_fork, in_parent, in_child);
}

} // namespace plugdnn::core
