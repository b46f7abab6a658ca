// Where the data of a kernel that streams through it is likely to be, which decides how to prefetch it.
#pragma once

#include "vector/machine.hpp"

namespace plugdnn::jit {

enum class Residence : uint8_t { own_caches, last_cache, memory };

// For `bytes` that `workers` share out. Half of the last cache is left to everything else.
inline Residence residence_of(Dim bytes, int workers) {
    if (bytes <= caches().l2 * workers) return Residence::own_caches;
    return bytes <= caches().l3 / 2 ? Residence::last_cache : Residence::memory;
}

// How many bytes ahead to prefetch a contiguous run that comes from the last cache. The processor's own
// prefetcher does better on one that comes from memory.
inline constexpr int run_lookahead = 2048;

} // namespace plugdnn::jit
