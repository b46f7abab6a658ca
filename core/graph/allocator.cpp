#include "graph/allocator.hpp"

#include <deque>

#include "base/error.hpp"
#include "base/forever.hpp"
#include "base/fork.hpp"

namespace plugdnn::core::graph {

Engine& with_allocator(Engine& plain, const Allocator& allocator) {
    if (plain.is_cpu() ? !allocator.allocate : !allocator.allocate_on_device) return plain;
    static auto& mutex = forever<Mutex>();
    static auto& engines = forever<std::deque<Engine>>();
    const std::lock_guard lock(mutex);
    for (Engine& engine : engines)
        if (engine.allocator == allocator && engine.shares_memory_with(plain)) return engine;
    // Like `plain`, it is never destroyed, so both can stand for one open device.
    Engine& made =
        plain.is_cpu() ? engines.emplace_back() : engines.emplace_back(*plain.provider, plain.device, false);
    made.name = plain.name;
    made.allocator = allocator;
    return made;
}

void Deallocate::operator()(void* memory) const {
    if (engine->is_cpu()) return engine->allocator.deallocate(memory);
    const plugdnn_device_api& api = engine->api();
    void* done = nullptr;
    if (user && (!api.release_event || api.record_event(user->queue, &done) != dnnl_success))
        api.finish(user->queue);
    engine->allocator.deallocate_on_device(memory, engine->device.device, engine->device.context, done);
    if (done) api.release_event(done);
}

Allocation allocate_from(Engine& engine, size_t size, const Stream* user) {
    constexpr size_t cache_line = 64;
    const Allocator& allocator = engine.allocator;
    void* memory = engine.is_cpu() ? allocator.allocate(size, cache_line)
                                   : allocator.allocate_on_device(size, cache_line, engine.device.device,
                                                                  engine.device.context);
    if (!memory) fail(dnnl_out_of_memory, "the application's allocator gave no ", size, " bytes");
    return {memory, {&engine, user}};
}

} // namespace plugdnn::core::graph
