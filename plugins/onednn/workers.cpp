#include "workers.hpp"

#include <pthread.h>
#include <sched.h>

#include <atomic>
#include <chrono>

#include "library.hpp"

namespace plugdnn::onednn {
namespace {

using Clock = std::chrono::steady_clock;

// Workers spin for longer than this before they sleep.
constexpr std::chrono::milliseconds short_pause{1};
thread_local Clock::time_point last_call;

// Null in a build without OpenMP.
struct OpenMp {
    void (*set_num_threads)(int) =
        reinterpret_cast<decltype(set_num_threads)>(find_symbol("omp_set_num_threads"));
    int (*get_num_threads)() =
        reinterpret_cast<decltype(get_num_threads)>(find_symbol("omp_get_num_threads"));
    void (*parallel)(void (*)(void*), void*, unsigned,
                     unsigned) = reinterpret_cast<decltype(parallel)>(find_symbol("GOMP_parallel"));
};

const OpenMp& openmp() {
    static const OpenMp functions;
    return functions;
}

struct RollCall {
    pthread_t caller = pthread_self();
    int processor = sched_getcpu();
    std::atomic<int> present{0};
};

void step_aside(int processor) {
    cpu_set_t allowed{};
    sched_getaffinity(0, sizeof allowed, &allowed);
    cpu_set_t others = allowed;
    CPU_CLR(processor, &others);
    if (sched_setaffinity(0, sizeof others, &others) == 0) sched_setaffinity(0, sizeof allowed, &allowed);
}

void answer(void* argument) {
    RollCall& roll = *static_cast<RollCall*>(argument);
    const bool is_caller = pthread_equal(pthread_self(), roll.caller);
    if (!is_caller && sched_getcpu() == roll.processor) step_aside(roll.processor);
    ++roll.present;
    while (is_caller && roll.present < openmp().get_num_threads()) sched_yield();
}

} // namespace

void set_thread_count(int threads) {
    if (openmp().set_num_threads) openmp().set_num_threads(threads);
}

AwakeWorkers::AwakeWorkers(int threads) {
    if (!openmp().parallel || threads == 1 || Clock::now() - last_call < short_pause) return;
    RollCall roll;
    openmp().parallel(answer, &roll, threads, 0);
}

AwakeWorkers::~AwakeWorkers() { last_call = Clock::now(); }

} // namespace plugdnn::onednn
