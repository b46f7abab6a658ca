// CPU engines whose graph tensors and temporaries come from the application's own functions.
#pragma once

#include <oneapi/dnnl/dnnl_graph_types.h>

#include <memory>

#include "runtime/engine.hpp"

// Both are null for the library's own, and for a device, whose memory is its plugin's.
struct dnnl_graph_allocator {
    dnnl_graph_host_allocate_f allocate = nullptr;
    dnnl_graph_host_deallocate_f deallocate = nullptr;

    bool operator==(const dnnl_graph_allocator&) const = default;
};

namespace plugdnn::core::graph {

using Allocator = dnnl_graph_allocator;

// There is one for each pair of functions, and it lasts as long as the process.
Engine& cpu_engine_with(const Allocator& allocator);

inline bool has_allocator(const Engine& engine) { return engine.is_cpu() && &engine != &cpu_engine(); }

struct Deallocate {
    dnnl_graph_host_deallocate_f function;
    void operator()(void* memory) const { function(memory); }
};
using Allocation = std::unique_ptr<void, Deallocate>;

// For an engine that has an allocator.
Allocation allocate_from(const Engine& engine, size_t size);

} // namespace plugdnn::core::graph
