// What plans need to know about caches: where data is likely to be, and which strides suit their sets.
#pragma once

#include <algorithm>
#include <numeric>
#include <plugdnn/sdk/planner.hpp>

#include "machine/machine.hpp"

namespace plugdnn::jit {

enum class Residence : uint8_t { own_caches, last_cache, memory };

// For `bytes` that `workers` share out. Half of the last cache is left to everything else.
inline Residence residence_of(const Machine& machine, Dim bytes, int workers) {
    if (bytes <= machine.caches.l2 * workers) return Residence::own_caches;
    return bytes <= machine.caches.l3 / 2 ? Residence::last_cache : Residence::memory;
}

// How much of the last cache `workers` can count on. A server's hundreds of megabytes are for all of its
// cores, and are no faster to write than memory.
inline Dim share_of_last_cache(const Machine& machine, int workers) {
    return std::min(machine.caches.l3, std::max<Dim>(32 << 20, 2 * machine.caches.l2 * workers));
}

// How many bytes ahead to prefetch a contiguous run that comes from the last cache. The processor's own
// prefetcher does better on one that comes from memory.
inline constexpr int run_lookahead = 2048;

// The first cache has 64 sets on every processor. How many of them do rows reach that are `stride` bytes
// apart?
constexpr Dim sets_reached(Dim stride) {
    constexpr Dim sets = 64;
    return std::min(sets * cache_line / std::gcd(stride, sets * cache_line), sets);
}
// Whether a walk down such rows keeps evicting its own lines.
constexpr bool crowds_cache(Dim stride) { return sets_reached(stride) <= 4; }
// How many such rows the first cache surely holds a line of.
constexpr Dim rows_in_cache(Dim stride) {
    constexpr Dim fewest_ways = 8;
    return fewest_ways * sets_reached(stride);
}
// The stride for rows of `bytes` in a buffer of our own: an odd number of lines, which reaches every set.
constexpr Dim spread_stride(Dim bytes) { return (ceil_div(bytes, cache_line) | 1) * cache_line; }

// The gap after `bytes` that one worker writes all the time. A prefetcher that follows a strided walk runs on
// for tens of kilobytes beyond its end, and must not take the next worker's lines.
inline Dim gap_between_workers(Dim bytes) { return std::clamp<Dim>(4 * bytes, 4 << 10, 64 << 10); }

// Scratch memory with such gaps.
inline ScratchSlot book_apart(const Planner& planner, Dim bytes, int workers) {
    return planner.book_scratch_per_worker(bytes + (workers > 1 ? gap_between_workers(bytes) : 0), workers);
}

// The most that a worker keeps in scratch memory for its own use.
inline constexpr Dim worker_scratch_limit = 3 << 20;

} // namespace plugdnn::jit
