// Engines. The CPU and each installed device have one that lasts as long as the process, so making and
// dropping their handles costs nothing. An engine on the application's own context is counted.
#pragma once

#include <atomic>
#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <functional>

#include <mutex>
#include "registry/plugin.hpp"

// The application's functions for the memory of graphs. A null pair stands for the library's own.
struct dnnl_graph_allocator {
    void* (*allocate)(size_t size, size_t alignment) = nullptr;
    void (*deallocate)(void* memory) = nullptr;
    void* (*allocate_on_device)(size_t size, size_t alignment, void* device, void* context) = nullptr;
    void (*deallocate_on_device)(void* memory, void* device, void* context, void* event) = nullptr;

    bool operator==(const dnnl_graph_allocator&) const = default;
};

struct dnnl_engine {
    dnnl_engine() = default;
    // Takes over an open device.
    dnnl_engine(plugdnn::core::Plugin& device_provider, const plugdnn_device& opened, bool is_counted);
    dnnl_engine(const dnnl_engine&) = delete;
    dnnl_engine& operator=(const dnnl_engine&) = delete;
    ~dnnl_engine();

    plugdnn::core::Plugin* const provider = nullptr; // Null for the CPU.
    const plugdnn_device device{};
    const bool counted = false;
    std::string name; // Of an installed device.
    dnnl_graph_allocator allocator;

    bool is_cpu() const { return provider == nullptr; }
    dnnl_engine_kind_t kind() const { return is_cpu() ? dnnl_cpu : dnnl_gpu; }
    std::string_view runtime() const { return is_cpu() ? std::string_view() : provider->manifest().runtime; }
    const plugdnn_device_api& api() const { return *provider->devices(); }
    // Throws the provider's reason for a failed call.
    void check(dnnl_status_t status) const;

    // Whether a buffer of one is a buffer of the other.
    bool shares_memory_with(const dnnl_engine& other) const {
        return provider == other.provider && device.context == other.device.context;
    }

    // Lends the engine's own queue, for work that no stream of the application carries.
    void with_queue(const std::function<void(void* queue)>& work);

    friend void intrusive_ptr_add_ref(dnnl_engine* engine) {
        if (engine->counted) ++engine->references_;
    }
    friend void intrusive_ptr_release(dnnl_engine* engine) {
        if (engine->counted && --engine->references_ == 0) delete engine;
    }

private:
    std::atomic<int> references_ = 0;
    std::mutex queue_mutex_;
    void* queue_ = nullptr;
};

namespace plugdnn::core {

using Engine = dnnl_engine;
using EngineRef = boost::intrusive_ptr<Engine>;

Engine& cpu_engine();

// The gpu engines are the devices of every providing plugin, in the plugins' order.
size_t gpu_count();
Engine& gpu_engine(size_t index);

// The devices that a plugin provides. With none, `last_error` has its reason.
size_t device_count(Plugin& plugin);

// The first gpu engine of a runtime: where a CPU program's work goes when it is offloaded.
Engine& first_engine_of(std::string_view runtime);

Plugin& provider_of(std::string_view runtime);
EngineRef adopt_engine(std::string_view runtime, void* device, void* context);

} // namespace plugdnn::core
