// How a layer above dispatch gets to watch calls. When nothing watches, a call pays for one test of a
// pointer.
#pragma once

#include "base/error.hpp"
#include "dispatch/primitive.hpp"

namespace plugdnn::core {

struct Observer {
    // These two are called instead of the work, and do it.
    void (*prepare)(const PrimitiveDesc& desc, std::string_view saved);
    void (*execute)(const PrimitiveDesc& desc, Stream& stream, Arguments arguments);

    bool (*wants_refusals)();
    void (*refused)(const Problem& problem, const Implementation& implementation, const char* reason);
    void (*failed_to_describe)(dnnl_primitive_kind_t kind, const Error& error);
};

// Null when nothing watches. That layer defines it, so that it sees the very first call.
extern std::atomic<const Observer*> observer;

inline const Observer* current_observer() { return observer.load(std::memory_order_relaxed); }
inline bool is_observing() { return current_observer() != nullptr; }

} // namespace plugdnn::core
