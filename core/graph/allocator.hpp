// Engines whose graph tensors and temporaries come from the application's own functions.
#pragma once

#include <memory>

#include "runtime/stream.hpp"

namespace plugdnn::core::graph {

using Allocator = dnnl_graph_allocator;

// `plain`, but with the allocator's functions if they are for its kind. There is one such engine for each
// pair, and it lasts as long as the process. `plain` is the CPU or an installed device.
Engine& with_allocator(Engine& plain, const Allocator& allocator);

inline bool has_allocator(const Engine& engine) {
    return engine.is_cpu() ? engine.allocator.allocate != nullptr
                           : engine.allocator.allocate_on_device != nullptr;
}

struct Deallocate {
    EngineRef engine;
    const Stream* user = nullptr;
    void operator()(void* memory) const;
};
using Allocation = std::unique_ptr<void, Deallocate>;

// For an engine that has an allocator. A device's gets the memory back with an event for the work that
// `user` has by then.
Allocation allocate_from(Engine& engine, size_t size, const Stream* user = nullptr);

} // namespace plugdnn::core::graph
