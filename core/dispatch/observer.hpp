// How a layer above dispatch gets to watch calls. When nothing watches, a call pays for one test of a
// pointer.
#pragma once

#include "dispatch/primitive.hpp"

namespace plugdnn::core {

// Each is called instead of the work, and does it.
struct Observer {
    void (*prepare)(const PrimitiveDesc& desc, std::string_view saved);
    void (*execute)(const PrimitiveDesc& desc, Stream& stream, Arguments arguments);
};

// Null when nothing watches. That layer defines it, so that it sees the very first call.
extern std::atomic<const Observer*> observer;

inline const Observer* current_observer() { return observer.load(std::memory_order_relaxed); }
inline bool is_observing() { return current_observer() != nullptr; }

} // namespace plugdnn::core
