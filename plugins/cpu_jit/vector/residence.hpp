// Where the data of a kernel that streams through it is likely to be, which decides how to prefetch it.
#pragma once

#include <algorithm>

#include "vector/machine.hpp"

namespace plugdnn::jit {

enum class Residence : uint8_t { own_caches, last_cache, memory };

// For `bytes` that `workers` share out. Half of the last cache is left to everything else.
inline Residence residence_of(Dim bytes, int workers) {
    if (bytes <= caches().l2 * workers) return Residence::own_caches;
    return bytes <= caches().l3 / 2 ? Residence::last_cache : Residence::memory;
}

// How much of the last cache `workers` can count on. A server's hundreds of megabytes are for all of its
// cores, and are no faster to write than memory.
inline Dim share_of_last_cache(int workers) {
    return std::min(caches().l3, std::max<Dim>(32 << 20, 2 * caches().l2 * workers));
}

// How many bytes ahead to prefetch a contiguous run that comes from the last cache. The processor's own
// prefetcher does better on one that comes from memory.
inline constexpr int run_lookahead = 2048;

// The gap after `bytes` that one worker writes all the time. A prefetcher that follows a strided walk runs on
// for tens of kilobytes beyond its end, and must not take the next worker's lines.
inline Dim gap_between_workers(Dim bytes) { return std::clamp<Dim>(4 * bytes, 4 << 10, 64 << 10); }

} // namespace plugdnn::jit
