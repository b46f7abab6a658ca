#include "threads/threads.hpp"

#include <dlfcn.h>
#include <pthread.h>

#include <memory>
#include <oneapi/dnnl/dnnl_threadpool_iface.hpp>
#include <optional>
#include <thread>

#include "base/forever.hpp"
#include "platform/location.hpp"
#include "platform/log.hpp"
#include "platform/settings.hpp"
#include "threads/team.hpp"

namespace plugdnn::core {
namespace {

using ApplicationPool = dnnl::threadpool_interop::threadpool_iface;

template <class Function>
bool find_symbol(void* library, const char* name, Function*& function) {
    function = reinterpret_cast<Function*>(dlsym(library, name));
    return function != nullptr;
}

// GNU's entry points, which LLVM's and Intel's runtimes have too.
struct OpenMp {
    void (*parallel)(void (*body)(void*), void* data, unsigned threads, unsigned flags);
    int (*max_threads)();
    int (*team_size)();
    int (*thread_number)();
    int (*in_parallel)();

    static std::optional<OpenMp> already_loaded() {
        for (const char* name : {"libiomp5.so", "libomp.so", "libomp.so.5", "libgomp.so.1"}) {
            void* library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
            OpenMp runtime{};
            if (library && find_symbol(library, "GOMP_parallel", runtime.parallel) &&
                find_symbol(library, "omp_get_max_threads", runtime.max_threads) &&
                find_symbol(library, "omp_get_num_threads", runtime.team_size) &&
                find_symbol(library, "omp_get_thread_num", runtime.thread_number) &&
                find_symbol(library, "omp_in_parallel", runtime.in_parallel))
                return runtime;
        }
        return std::nullopt;
    }

    void run(const Job& job) const {
        if (in_parallel()) return job.run_share(0, 1);
        std::pair call{this, job};
        // Always the whole team: resizing it would end and start threads.
        parallel(
            [](void* data) {
                const auto& [runtime, shared_job] = *static_cast<decltype(call)*>(data);
                shared_job.run_share(runtime->thread_number(), runtime->team_size());
            },
            &call, 0, 0);
    }
};

// After `fork`, the threads of OpenMP and oneTBB are gone, but both still count on them.
std::atomic<bool> forked = false;
std::atomic<Team*> shared_team = nullptr;
thread_local int thread_limit = 0;

[[gnu::constructor]] void watch_for_fork() {
    pthread_atfork(nullptr, nullptr, [] {
        forked = true;
        shared_team = nullptr;
    });
}

const std::optional<OpenMp>& openmp() {
    static const std::optional<OpenMp> runtime = OpenMp::already_loaded();
    return runtime;
}

void spawn_thread(void (*routine)(void*), void* argument) { std::thread(routine, argument).detach(); }

// oneTBB comes in through a module, so that preloading us does not load the system's C++ runtime.
Team::Spawn tbb_spawn() {
    const std::string module = bundled_plugin_folder() + "/tbb_threads.so";
    Team::Spawn spawn = nullptr;
    if (void* library = dlopen(module.c_str(), RTLD_NOW);
        library && find_symbol(library, "plugdnn_tbb_spawn", spawn))
        return spawn;
    log_warning("oneTBB did not load, so plain threads are used: ", dlerror());
    return spawn_thread;
}

Team& team() {
    if (Team* existing = shared_team.load(std::memory_order_acquire)) return *existing;
    auto made = std::make_unique<Team>(settings().threads - 1, forked ? spawn_thread : tbb_spawn());
    Team* existing = nullptr;
    return shared_team.compare_exchange_strong(existing, made.get()) ? *made.release() : *existing;
}

// An asynchronous pool returns before its tasks have run, and they may start after the job is over.
void run_on_asynchronous_pool(const Job& job, ApplicationPool& pool, int threads) {
    struct Progress {
        std::atomic<int> started = 0;
        std::atomic<int> finished = 0;
    };
    const auto progress = std::make_shared<Progress>();
    const auto work = [job, progress](int, int) {
        for (int worker = progress->started++; worker < job.workers; worker = progress->started++) {
            job.run(worker);
            ++progress->finished;
        }
    };
    pool.parallel_for(threads, work);
    work(0, 0);
    while (progress->finished < job.workers) std::this_thread::yield();
}

void run_on_pool(const Job& job, ApplicationPool& pool) {
    const int threads = std::min(job.workers, pool.get_num_threads());
    if (threads <= 1 || pool.get_in_parallel()) return job.run_share(0, 1);
    if (pool.get_flags() & ApplicationPool::ASYNCHRONOUS) return run_on_asynchronous_pool(job, pool, threads);
    pool.parallel_for(threads, [&job](int thread, int count) { job.run_share(thread, count); });
}

} // namespace

int planning_threads() {
    if (thread_limit > 0) return thread_limit;
    return openmp() ? openmp()->max_threads() : settings().threads;
}

void limit_planning_threads(int threads) { thread_limit = threads; }

void run_parallel(const Job& job, void* pool) {
    if (job.workers <= 1) return job.run_share(0, 1);
    if (pool) return run_on_pool(job, *static_cast<ApplicationPool*>(pool));
    if (openmp() && !forked) return openmp()->run(job);
    team().run(job);
}

const char* threading_runtime_name() { return openmp() ? "OpenMP" : "TBB"; }

} // namespace plugdnn::core
