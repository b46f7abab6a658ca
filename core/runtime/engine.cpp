#include "runtime/engine.hpp"

#include <map>

#include "base/error.hpp"
#include "base/forever.hpp"
#include "base/fork.hpp"

using namespace plugdnn::core;

dnnl_engine::dnnl_engine(Plugin& device_provider, const plugdnn_device& opened, bool is_counted)
    : provider(&device_provider), device(opened), counted(is_counted) {}

dnnl_engine::~dnnl_engine() {
    if (queue_) api().close_queue(queue_);
    if (provider) api().close(&device);
}

void dnnl_engine::check(dnnl_status_t status) const { plugdnn::core::check(status, provider->name()); }

void dnnl_engine::with_queue(const std::function<void(void*)>& work) {
    const std::lock_guard lock(queue_mutex_);
    if (!queue_) check(api().open_queue(&device, &queue_));
    work(queue_);
}

namespace plugdnn::core {
namespace {

Engine& open_engine(Plugin& provider, size_t index) {
    static auto& mutex = forever<Mutex>();
    static auto& engines = forever<std::map<std::pair<Plugin*, size_t>, Engine*>>();
    const std::lock_guard lock(mutex);
    Engine*& engine = engines[{&provider, index}];
    if (!engine) {
        plugdnn_device device{};
        check(provider.devices()->open(index, &device), provider.name());
        engine = &forever<Engine>(provider, device, false);
        engine->name = provider.devices()->name(index);
    }
    return *engine;
}

} // namespace

Engine& cpu_engine() {
    static auto& engine = forever<Engine>();
    return engine;
}

size_t device_count(Plugin& plugin) {
    const ForkDelay delay;
    return plugin.runs_on_device() && plugin.devices() ? plugin.devices()->count() : 0;
}

size_t gpu_count() {
    size_t count = 0;
    for (Plugin* plugin : installed_plugins()) count += device_count(*plugin);
    return count;
}

Engine& gpu_engine(size_t index) {
    size_t remaining = index;
    for (Plugin* plugin : installed_plugins()) {
        const size_t count = device_count(*plugin);
        if (remaining < count) return open_engine(*plugin, remaining);
        remaining -= count;
    }
    fail(dnnl_invalid_arguments, "there is no gpu engine ", index, ": there are ", index - remaining,
         "; `plugdnn list` shows the devices");
}

Plugin& provider_of(std::string_view runtime) {
    for (Plugin* plugin : installed_plugins())
        if (plugin->manifest().runtime == runtime && plugin->devices()) return *plugin;
    fail(dnnl_unimplemented, "no plugin provides ", runtime, " devices");
}

Engine& first_engine_of(std::string_view runtime) {
    Plugin& provider = provider_of(runtime);
    if (device_count(provider) == 0) fail(dnnl_unimplemented, "there is no device: ", last_error());
    return open_engine(provider, 0);
}

EngineRef adopt_engine(std::string_view runtime, void* device, void* context) {
    require(device && context, "the device or its context is null");
    Plugin& provider = provider_of(runtime);
    plugdnn_device adopted{device, context};
    check(provider.devices()->adopt(&adopted), provider.name());
    return new Engine(provider, adopted, true);
}

} // namespace plugdnn::core
