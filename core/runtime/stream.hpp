// A stream. On the CPU, calls are done when they return. On a device it is an in-order queue.
#pragma once

#include "runtime/buffer.hpp"

struct dnnl_stream {
    // `native_queue` is the application's own queue, or null.
    explicit dnnl_stream(plugdnn::core::Engine& owner, void* native_queue = nullptr);
    dnnl_stream(const dnnl_stream&) = delete;
    dnnl_stream& operator=(const dnnl_stream&) = delete;
    ~dnnl_stream();

    const plugdnn::core::EngineRef engine;
    void* queue = nullptr;
    void* pool = nullptr;          // The application's `threadpool_iface`.
    plugdnn::core::Buffer scratch; // On a device. The queue is in order, so all calls can share it.

    void wait() const;
};

namespace plugdnn::core {
using Stream = dnnl_stream;
}
