// Which way to go through tensors that a core's caches cannot hold.
//
// A pass leaves the end of its data in the caches, and a second pass in the same direction evicts all of that
// before it gets there. Since a primitive mostly reads what the one before has just read or written, those
// whose results do not depend on the order take turns to go backwards. They do so in stretches, each of which
// is read forwards, as the prefetchers like it.
#pragma once

#include <atomic>
#include <plugdnn/sdk/parallel.hpp>

#include "vector/machine.hpp"

namespace plugdnn::jit {

inline bool is_worth_turning(Dim bytes, int workers) { return bytes > caches().l2 / 2 * workers; }
inline Dim stretch_bytes() { return caches().l2 / 8; }

// Whether this pass is to go backwards. A race costs nothing but a turn.
inline bool take_turn() {
    alignas(cache_line) static std::atomic<bool> went_backwards;
    const bool backwards = !went_backwards.load(std::memory_order_relaxed);
    went_backwards.store(backwards, std::memory_order_relaxed);
    return backwards;
}

// The piece that lies as far from the end of a worker's share as `piece` does from its start.
inline Dim mirrored(Dim piece, Dim pieces, int workers) {
    const Dim shorter = pieces / workers;
    const Dim longer_shares = pieces % workers;
    const bool in_longer = piece < longer_shares * (shorter + 1);
    const Range share =
        even_share(pieces, workers, in_longer ? piece / (shorter + 1) : (piece - longer_shares) / shorter);
    return share.begin + share.end - 1 - piece;
}

} // namespace plugdnn::jit
