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
        relax();
    }
    sched_yield();
    return false;
}

} // namespace

Team::Team(int helpers, Spawn spawn) : mailboxes_(helpers), reserved_(helpers), spawn_(spawn) {
    for (Mailbox& mailbox : mailboxes_) mailbox.seating = &seating_;
}

void Team::Mailbox::offer(const Job& offered, int number, int processor) {
    job = offered;
    worker = number;
    caller_processor.store(processor, std::memory_order_relaxed);
    state.store(State::offered, std::memory_order_release);
}

void Team::Mailbox::run_if_offered() {
    State expected = State::offered;
    if (state.load(std::memory_order_relaxed) != expected) return;
    if (!state.compare_exchange_strong(expected, State::running)) return;
    job.run(worker);
    state.store(State::idle, std::memory_order_release);
}

bool Team::await_offer(const Mailbox& mailbox, Seat& seat) {
    const auto wait_a_little = [&] {
        seat.keep_apart(mailbox.caller_processor.load(std::memory_order_relaxed));
        return spin_until([&] { return mailbox.state.load(std::memory_order_relaxed) == State::offered; });
    };
    if (wait_a_little()) return true;
    const auto deadline = std::chrono::steady_clock::now() + linger;
    while (std::chrono::steady_clock::now() < deadline)
        if (wait_a_little()) return true;
    return false;
}

void Team::attend(void* argument) {
    Mailbox& mailbox = *static_cast<Mailbox*>(argument);
    Seat seat(*mailbox.seating);
    // The caller set this before it spawned us.
    for (bool attending = mailbox.attended; attending;) {
        while (await_offer(mailbox, seat)) mailbox.run_if_offered();
        mailbox.attended = false;
        // An offer may have come just as we gave up.
        attending = mailbox.state == State::offered && !mailbox.attended.exchange(true);
    }
}

void Team::summon(Mailbox& mailbox) {
    if (mailbox.attended.load(std::memory_order_relaxed) || mailbox.attended.exchange(true)) return;
    // Without a thread to be had, the caller does the work.
    if (guarded([&] { spawn_(attend, &mailbox); }) != dnnl_success) mailbox.attended = false;
}

void Team::collect(std::span<Mailbox* const> engaged) {
    const auto all_idle = [&] {
        int busy = 0;
        for (const Mailbox* mailbox : engaged)
            busy += mailbox->state.load(std::memory_order_acquire) != State::idle;
        return busy == 0;
    };
    if (all_idle()) return;
    for (Mailbox* mailbox : engaged) mailbox->run_if_offered();
    while (!spin_until(all_idle)) {
    }
}

void Team::run(const Job& job, int helpers) {
    boost::container::small_vector<Mailbox*, 256> engaged;
    engaged.reserve(job.workers);
    const size_t usable = std::min<size_t>(helpers, mailboxes_.size());
    for (size_t helper = 0; helper < usable && std::ssize(engaged) + 1 < job.workers; ++helper)
        if (!reserved_[helper].exchange(true, std::memory_order_acquire))
            engaged.push_back(&mailboxes_[helper]);

    const int processor = sched_getcpu();
    int worker = 1;
    for (Mailbox* mailbox : engaged) mailbox->offer(job, worker++, processor);
    for (Mailbox* mailbox : engaged) summon(*mailbox);
    job.task(job.context, 0);
    for (; worker < job.workers; ++worker) job.task(job.context, worker);
    collect({engaged.data(), engaged.size()});
    for (const Mailbox* mailbox : engaged)
        reserved_[mailbox - mailboxes_.data()].store(false, std::memory_order_release);
}

} // namespace plugdnn::core
