#include "threads/pool.hpp"

#include <algorithm>
#include <atomic>
#include <memory>
#include <oneapi/dnnl/dnnl_threadpool_iface.hpp>
#include <thread>

#include "base/forever.hpp"
#include "platform/settings.hpp"

namespace plugdnn::core {
namespace {

using Pool = dnnl::threadpool_interop::threadpool_iface;

struct SerialPool : Pool {
    int get_num_threads() const override { return 1; }
    bool get_in_parallel() const override { return false; }
    void parallel_for(int count, const std::function<void(int, int)>& body) override {
        for (int index = 0; index < count; ++index) body(index, count);
    }
    uint64_t get_flags() const override { return 0; }
    void wait() override {}
};

Pool* serial_pool() {
    static Pool& pool = forever<SerialPool>();
    return &pool;
}

Pool& interface_of(void* pool) { return *static_cast<Pool*>(pool); }

bool is_asynchronous(const Pool& pool) { return (pool.get_flags() & Pool::ASYNCHRONOUS) != 0; }

// An asynchronous pool returns before its tasks have run, and they may start after the job is over.
void run_on_asynchronous_pool(const Job& job, Pool& pool, int threads) {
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

} // namespace

void* pool_or_serial(void* pool) { return pool ? pool : serial_pool(); }

void* applications_pool(void* pool) { return pool == serial_pool() ? nullptr : pool; }

int pool_threads(void* pool) {
    return interface_of(pool).get_in_parallel()
               ? 1
               : std::clamp(interface_of(pool).get_num_threads(), 1, most_threads);
}

void wait_for_pool(void* pool) {
    Pool& given = interface_of(pool);
    // One of its own tasks would be waiting for itself.
    if (is_asynchronous(given) && !given.get_in_parallel()) given.wait();
}

void run_on_pool(const Job& job, void* pool) {
    const int threads = std::min(job.workers, pool_threads(pool));
    if (threads <= 1) return job.run_share(0, 1);
    Pool& given = interface_of(pool);
    if (is_asynchronous(given)) return run_on_asynchronous_pool(job, given, threads);
    given.parallel_for(threads, [&job](int thread, int count) { job.run_share(thread, count); });
}

} // namespace plugdnn::core
