#include "threads/team.hpp"

#include <sched.h>

#include <boost/container/small_vector.hpp>
#include <chrono>

#include "base/error.hpp"

namespace plugdnn::core {
namespace {

// Long enough to bridge the application's own work between two primitives.
constexpr std::chrono::microseconds linger{500};
// About 20 microseconds. After that, a waiting thread lets others have its processor.
constexpr int spins_between_yields = 1000;

bool spin_until(const auto& condition) {
    for (int spin = 0; spin < spins_between_yields; ++spin) {
        if (condition()) return true;
        _mm_pause();
    }
    sched_yield();
    return false;
}

// The OS tends to wake a thread beside its waker, and is slow to separate two busy threads.
void leave_processor(int processor) {
    if (sched_getcpu() != processor) return;
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) < 2) return;
    cpu_set_t elsewhere = allowed;
    CPU_CLR(processor, &elsewhere);
    sched_setaffinity(0, sizeof elsewhere, &elsewhere);
    sched_setaffinity(0, sizeof allowed, &allowed);
}

} // namespace

bool Team::await_offer(const Mailbox& mailbox) {
    const auto offered = [&] { return mailbox.state.load(std::memory_order_relaxed) == State::offered; };
    if (spin_until(offered)) return true;
    const auto deadline = std::chrono::steady_clock::now() + linger;
    while (std::chrono::steady_clock::now() < deadline) {
        leave_processor(mailbox.caller_processor.load(std::memory_order_relaxed));
        if (spin_until(offered)) return true;
    }
    return false;
}

void Team::attend(void* argument) {
    Mailbox& mailbox = *static_cast<Mailbox*>(argument);
    // The caller set this before it spawned us.
    for (bool attending = mailbox.attended; attending;) {
        leave_processor(mailbox.caller_processor.load(std::memory_order_relaxed));
        while (await_offer(mailbox)) {
            if (!mailbox.change(State::offered, State::running)) continue;
            mailbox.job.run(mailbox.worker);
            mailbox.state.store(State::done, std::memory_order_release);
        }
        mailbox.attended = false;
        // An offer may have come just as we gave up.
        attending = mailbox.state == State::offered && !mailbox.attended.exchange(true);
    }
}

void Team::offer(Mailbox& mailbox, const Job& job, int worker) {
    mailbox.job = job;
    mailbox.worker = worker;
    mailbox.caller_processor.store(sched_getcpu(), std::memory_order_relaxed);
    mailbox.state.store(State::offered, std::memory_order_release);
    if (mailbox.attended.load(std::memory_order_relaxed) || mailbox.attended.exchange(true)) return;
    // Without a thread to be had, the caller does the work.
    if (guarded([&] { spawn_(attend, &mailbox); }) != dnnl_success) mailbox.attended = false;
}

void Team::collect(Mailbox& mailbox) {
    if (mailbox.change(State::offered, State::reserved)) {
        mailbox.job.run(mailbox.worker);
    } else {
        while (!spin_until([&] { return mailbox.state.load(std::memory_order_acquire) == State::done; })) {
        }
    }
    mailbox.state.store(State::free, std::memory_order_release);
}

void Team::run(const Job& job) {
    boost::container::small_vector<Mailbox*, 256> engaged;
    engaged.reserve(job.workers);
    int next_worker = 1;
    for (Mailbox& mailbox : mailboxes_) {
        if (next_worker == job.workers) break;
        State expected = State::free;
        if (!mailbox.state.compare_exchange_strong(expected, State::reserved)) continue;
        offer(mailbox, job, next_worker++);
        engaged.push_back(&mailbox);
    }
    job.task(job.context, 0);
    for (; next_worker < job.workers; ++next_worker) job.task(job.context, next_worker);
    for (Mailbox* mailbox : engaged) collect(*mailbox);
}

} // namespace plugdnn::core
