#include "threads/allowance.hpp"

#include <algorithm>
#include <atomic>
#include <climits>
#include <ctime>

#include "platform/allotment.hpp"
#include "platform/settings.hpp"

namespace plugdnn::core {
namespace {

std::atomic<int> most_processors_seen = 0;
// Of several runtimes, the one from whose regions we are called is the one that the application works with.
std::atomic<decltype(OpenMp::parallel)> busy_runtime = nullptr;

[[gnu::constructor]] void count_processors_at_load() { most_processors_seen = allowed_processor_count(); }

int64_t nanoseconds(clockid_t clock) {
    timespec now{};
    clock_gettime(clock, &now);
    return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

// What a thread found when it last looked, which takes about a microsecond.
struct Surroundings {
    const LoadedRuntimes* runtimes = nullptr;
    int64_t time = 0;
    int64_t tick = 0; // Of the coarse clock, which is several times quicker to read.
    int quota = 0;
    int default_threads = 0; // Without OpenMP.
    int tbb_limit = 0;
    bool is_narrowed = false;

    bool is_as_fresh_as(Freshness freshness) const {
        constexpr int64_t a_moment = 100'000;
        if (!runtimes || freshness == Freshness::exact) return false;
        // A plan for too many threads runs on fewer, but one for too few stays slow. So a limit must not
        // linger.
        if (freshness == Freshness::microseconds || is_narrowed)
            return nanoseconds(CLOCK_MONOTONIC) - time < a_moment;
        return nanoseconds(CLOCK_MONOTONIC_COARSE) == tick;
    }
};

thread_local Surroundings surroundings;

int tbb_limit(const LoadedRuntimes& runtimes, int (Tbb::*limit)() const) {
    int least = INT_MAX;
    for (const Tbb& tbb : runtimes.tbb)
        if (!tbb.origin.is_before_a_fork()) least = std::min(least, (tbb.*limit)());
    return least;
}

Surroundings look_around() {
    const LoadedRuntimes& runtimes = loaded_runtimes();
    const int processors = allowed_processor_count();
    if (processors > most_processors_seen) most_processors_seen = processors;
    const int quota = settings().threads ? INT_MAX : processor_quota();
    const int limit = tbb_limit(runtimes, &Tbb::global_limit);
    return {.runtimes = &runtimes,
            .time = nanoseconds(CLOCK_MONOTONIC),
            .tick = nanoseconds(CLOCK_MONOTONIC_COARSE),
            .quota = quota,
            .default_threads = settings().threads.value_or(std::min(processors, quota)),
            .tbb_limit = limit,
            .is_narrowed = processors < most_processors_seen};
}

// A count that the application has set wins, and of two the lower.
Allowance from_openmp(const Surroundings& seen) {
    Allowance set{INT_MAX, nullptr}, unset{};
    for (const OpenMp& runtime : seen.runtimes->openmp) {
        const int threads = runtime.max_threads();
        if (threads != runtime.default_threads) {
            if (threads < set.threads) set = {threads, &runtime};
        } else if (!unset.openmp || runtime.parallel == busy_runtime.load(std::memory_order_relaxed)) {
            unset = {std::min(threads, seen.quota), &runtime};
        }
    }
    return set.openmp ? set : unset;
}

} // namespace

Allowance allowance(Freshness freshness) {
    Surroundings& seen = surroundings;
    if (!seen.is_as_fresh_as(freshness)) [[unlikely]]
        seen = look_around();
    Allowance allowed =
        seen.runtimes->openmp.empty() ? Allowance{seen.default_threads, nullptr} : from_openmp(seen);
    if (seen.runtimes->tbb.empty()) return allowed;
    // This question takes a lock in oneTBB.
    if (seen.tbb_limit != INT_MAX || freshness != Freshness::milliseconds)
        seen.tbb_limit = tbb_limit(*seen.runtimes, &Tbb::global_limit);
    allowed.threads =
        std::min({allowed.threads, seen.tbb_limit, tbb_limit(*seen.runtimes, &Tbb::arena_limit)});
    return allowed;
}

bool in_openmp_region() {
    const LoadedRuntimes* runtimes = surroundings.runtimes;
    if (!runtimes) return false;
    for (const OpenMp& runtime : runtimes->openmp) {
        if (!runtime.in_parallel()) continue;
        if (busy_runtime.load(std::memory_order_relaxed) != runtime.parallel) busy_runtime = runtime.parallel;
        return true;
    }
    return false;
}

} // namespace plugdnn::core
