// A problem together with everything else that decides its ranked list. It is the cache key.
#pragma once

#include "problem/problem.hpp"
#include "registry/selection.hpp"
#include "runtime/engine.hpp"
#include "threads/threads.hpp"

namespace plugdnn::core {

struct Request {
    Problem problem;
    EngineRef engine;
    // A reorder between a CPU and a device runs on the device. These say which side is on the CPU.
    bool source_on_host = false;
    bool destination_on_host = false;
    // A backward pass without a hint, such as one read from text, plans a forward pass of its own.
    bool plans_own_forward = false;
    bool threads_are_limited = has_planning_limit(); // Then a larger pool changes nothing.
    int threads = planning_threads();
    const char* default_backends = backends_override.load(std::memory_order_acquire);
    Plugin* owner = nullptr; // The only plugin to ask, such as the one that wrote the workspace.
    int workspace_format = 0;
    const Implementation* preferred = nullptr;

    uint64_t hash() const {
        Hasher hasher;
        problem.add_to(hasher);
        hasher.add(reinterpret_cast<uintptr_t>(engine.get()) + uint64_t(threads) * 4 +
                   int(source_on_host) * 2 + int(plans_own_forward));
        hasher.add(reinterpret_cast<uintptr_t>(owner) + reinterpret_cast<uintptr_t>(preferred) +
                   workspace_format);
        hasher.add(reinterpret_cast<uintptr_t>(default_backends) + int(threads_are_limited));
        return hasher.value();
    }

    bool operator==(const Request&) const = default;
};

// Either side may be on the CPU while the other is on a device.
Request reorder_request(const Desc& from, Engine& from_engine, const Desc& to, Engine& to_engine);

} // namespace plugdnn::core
