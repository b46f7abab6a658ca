// Which way to go through tensors that a core's caches cannot hold.
//
// A pass leaves the end of its data in the caches, and a second pass in the same direction evicts all of that
// before it gets there. Since a primitive mostly reads what the one before has just read or written, those
// whose results do not depend on the order take turns to go backwards. They do so in stretches, each of which
// is read forwards, as the prefetchers like it.
#pragma once

#include <atomic>
#include <plugdnn/sdk/parallel.hpp>

#include "machine/machine.hpp"

namespace plugdnn::jit {

inline bool is_worth_turning(const Machine& machine, Dim bytes, int workers) {
    return bytes > machine.caches.l2 / 2 * workers;
}
// Where only the last cache has much to offer, whole pieces are turned, since memory prefers long runs.
inline bool turns_in_stretches(const Machine& machine, Dim bytes, int workers) {
    return is_worth_turning(machine, bytes, workers) && bytes <= 8 * machine.caches.l2 * workers;
}
inline Dim stretch_bytes(const Machine& machine) { return machine.caches.l2 / 8; }

// More pieces than workers let the quick ones help the slow, but a piece that changes hands changes caches.
inline Dim pieces_per_worker(double seconds, int workers) {
    constexpr double seconds_per_piece = 50e-6;
    return workers == 1 ? 1 : Dim(std::clamp(seconds / workers / seconds_per_piece, 1., 16.));
}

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

// The order in which each piece of a pass over `bytes` takes its own stretches.
class Turn {
public:
    // Where only a small part of the data can be cached, the cuts cost more than they gain.
    Turn(const Machine& machine, Dim bytes, int workers, Dim pieces)
        : backwards_(is_worth_turning(machine, bytes, workers) && bytes <= 3 * machine.caches.l2 * workers &&
                     take_turn()),
          stretches_(backwards_ ? ceil_div(bytes, pieces * stretch_bytes(machine)) : 1) {}

    bool backwards() const { return backwards_; }
    Dim stretches() const { return stretches_; }
    // All but the last are whole multiples of `unit`.
    template <class Visit>
    void for_each_stretch(Range range, Dim unit, const Visit& visit) const {
        const Dim units = ceil_div(range.size(), unit), count = std::min(stretches(), units);
        for (Dim index = count - 1; index >= 0; --index) {
            const Range share = even_share(units, count, index);
            visit(
                Range{range.begin + share.begin * unit, std::min(range.begin + share.end * unit, range.end)});
        }
    }

private:
    bool backwards_;
    Dim stretches_;
};

} // namespace plugdnn::jit
