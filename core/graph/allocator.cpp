#include "graph/allocator.hpp"

#include <deque>

#include "base/error.hpp"
#include "base/forever.hpp"
#include "base/fork.hpp"

namespace plugdnn::core::graph {
namespace {

struct AllocatingEngine : Engine {
    explicit AllocatingEngine(const Allocator& functions) : allocator(functions) {}
    const Allocator allocator;
};

} // namespace

Engine& cpu_engine_with(const Allocator& allocator) {
    if (!allocator.allocate) return cpu_engine();
    static auto& mutex = forever<Mutex>();
    static auto& engines = forever<std::deque<AllocatingEngine>>();
    const std::lock_guard lock(mutex);
    const auto found = std::ranges::find(engines, allocator, &AllocatingEngine::allocator);
    return found != engines.end() ? *found : engines.emplace_back(allocator);
}

Allocation allocate_from(const Engine& engine, size_t size) {
    constexpr size_t cache_line = 64;
    const Allocator& allocator = static_cast<const AllocatingEngine&>(engine).allocator;
    Allocation memory(allocator.allocate(size, cache_line), {allocator.deallocate});
    if (!memory) fail(dnnl_out_of_memory, "the application's allocator gave no ", size, " bytes");
    return memory;
}

} // namespace plugdnn::core::graph
