#include "threads/threads.hpp"

#include <dlfcn.h>
#include <pthread.h>

#include <memory>
#include <thread>

#include "base/fork.hpp"
#include "platform/allotment.hpp"
#include "platform/location.hpp"
#include "platform/log.hpp"
#include "platform/settings.hpp"
#include "threads/allowance.hpp"
#include "threads/team.hpp"

namespace plugdnn::core {
namespace {

std::atomic<Team*> shared_team = nullptr;
thread_local int thread_limit = 0;
std::atomic<bool> any_thread_has_limit = false; // Spares most programs the call that finds a thread-local.

[[gnu::constructor]] void watch_for_fork() {
    pthread_atfork(nullptr, nullptr, [] { shared_team = nullptr; });
}

void spawn_thread(void (*routine)(void*), void* argument) {
    const Unpinned unpinned;
    std::thread(routine, argument).detach();
}

// oneTBB comes in through a module, so that preloading us does not load the system's C++ runtime.
Team::Spawn tbb_spawn() {
    const ForkDelay delay;
    for (const Tbb& tbb : loaded_runtimes().tbb)
        if (tbb.origin.is_before_a_fork()) return spawn_thread;
    const std::string module = bundled_plugin_folder() + "/tbb_threads.so";
    if (void* library = dlopen(module.c_str(), RTLD_NOW))
        if (void* spawn = dlsym(library, "plugdnn_tbb_spawn")) return reinterpret_cast<Team::Spawn>(spawn);
    log_warning("oneTBB did not load, so plain threads are used: ", dlerror());
    return spawn_thread;
}

Team& team(int threads) {
    if (Team* existing = shared_team.load(std::memory_order_acquire)) return *existing;
    const int most = std::max(threads, int(std::thread::hardware_concurrency()));
    auto made = std::make_unique<Team>(most - 1, tbb_spawn());
    Team* existing = nullptr;
    return shared_team.compare_exchange_strong(existing, made.get()) ? *made.release() : *existing;
}

void run_on_openmp(const Job& job, const OpenMp& runtime, int threads) {
    std::pair call{&runtime, job};
    // All the allowed threads, even for fewer workers: resizing the team would end and start threads.
    runtime.parallel(
        [](void* data) {
            const auto& [openmp, shared_job] = *static_cast<decltype(call)*>(data);
            shared_job.run_share(openmp->thread_number(), openmp->team_size());
        },
        &call, threads, 0);
}

void run_on_team(const Job& job, Team& helpers, int threads) {
    if (job.workers <= threads) return helpers.run(job, threads - 1);
    std::pair call{&job, threads};
    const auto run_share = [](void* data, int32_t thread) {
        const auto& [whole, shares] = *static_cast<decltype(call)*>(data);
        whole->run_share(thread, shares);
    };
    helpers.run({run_share, &call, threads}, threads - 1);
}

// Who runs a job. With neither, the caller does.
struct Crew {
    int threads = 1;
    const OpenMp* openmp = nullptr;
    Team* team = nullptr;
};

Crew available_crew() try {
    const auto [threads, openmp] = allowance(Freshness::microseconds);
    if (threads <= 1 || in_openmp_region()) return {};
    if (openmp && !openmp->origin.is_before_a_fork()) return {.threads = threads, .openmp = openmp};
    return {.threads = threads, .team = &team(threads)};
} catch (const std::bad_alloc&) {
    return {}; // Nothing may be thrown at a plugin.
}

int threads_to_plan(Freshness freshness) {
    return std::min(has_planning_limit() ? thread_limit : allowance(freshness).threads, most_threads);
}

} // namespace

int planning_threads() { return threads_to_plan(Freshness::milliseconds); }

int current_planning_threads() { return threads_to_plan(Freshness::exact); }

int threads_now(void* pool) {
    if (pool) return pool_threads(pool);
    // Asked first, since the other questions cost more when all of a region's threads ask them.
    return in_openmp_region() ? 1 : planning_threads();
}

void limit_planning_threads(int threads) {
    thread_limit = threads;
    any_thread_has_limit = true;
}

bool has_planning_limit() { return any_thread_has_limit.load(std::memory_order_relaxed) && thread_limit > 0; }

void run_parallel(const Job& job, void* pool) {
    if (job.workers <= 1) return job.run_share(0, 1);
    if (pool) return run_on_pool(job, pool);
    const Crew crew = available_crew();
    if (crew.team) return run_on_team(job, *crew.team, crew.threads);
    if (crew.openmp) return run_on_openmp(job, *crew.openmp, crew.threads);
    job.run_share(0, 1);
}

const char* threading_runtime_name() { return allowance(Freshness::exact).openmp ? "OpenMP" : "TBB"; }

} // namespace plugdnn::core
