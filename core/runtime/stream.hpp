// A stream. On the CPU, calls are done when they return. On a device it is an in-order queue.
#pragma once

#include <atomic>
#include <mutex>

#include "runtime/buffer.hpp"
#include "runtime/profile.hpp"

struct dnnl_stream {
    // `native_queue` is the application's own queue, or null.
    explicit dnnl_stream(plugdnn::core::Engine& owner, void* native_queue = nullptr);
    dnnl_stream(const dnnl_stream&) = delete;
    dnnl_stream& operator=(const dnnl_stream&) = delete;
    ~dnnl_stream();

    const plugdnn::core::EngineRef engine;
    void* queue = nullptr;
    void* pool = nullptr;                            // The application's `threadpool_iface`.
    std::unique_ptr<plugdnn::core::Profile> profile; // Null unless it was asked for.

    // On a device, all calls share one scratch buffer, so the commands of each must stay together.
    plugdnn::core::Buffer scratch;
    std::mutex scratch_mutex;
    // Whether commands that read or write host memory may be waiting in the queue.
    mutable std::atomic<bool> touches_host_memory = false;

    void wait() const;
};

namespace plugdnn::core {
using Stream = dnnl_stream;
}
