// What threads and memory cost. All cost models count cycles of one core that starts two vector
// multiplications and two vector loads in each; Machine::seconds() turns them into an estimate.
#pragma once

#include <algorithm>

#include "machine/machine.hpp"

namespace plugdnn::jit {

// What the pieces of a loop have in common. Its value is the cycles of work that repay a thread.
enum class Sharing : uint16_t {
    nothing = 3000,
    input = 5250,    // which every core must then fetch
    borders = 11000, // Neighbours contend for the rows between them.
};

// How many workers a job is worth that would take one of them `cycles`.
inline int workers_worth(const Machine& machine, double cycles, Sharing sharing) {
    return int(std::clamp(cycles / double(sharing), 1.0, double(machine.cores)));
}

// More pieces than workers let the quick ones help the slow, but a piece that changes hands changes caches.
inline Dim pieces_for_balance(double cycles, int workers) {
    constexpr double cycles_of_piece = 200e3, most_each = 16;
    return workers == 1 ? 1 : workers * Dim(std::clamp(cycles / workers / cycles_of_piece, 1.0, most_each));
}

// A loop's time, when workers take its equal pieces as they get free.
inline double parallel_cycles(Dim pieces, double cycles_of_piece, int workers) {
    constexpr double claiming = 200, hand_over = 1200, waking_each = 100;
    constexpr double lateness = 0.06; // A worker that starts late holds up the others by a part of a piece.
    const double each = cycles_of_piece + claiming;
    workers = int(std::min<Dim>(workers, pieces));
    if (workers <= 1) return double(pieces) * each;
    return (double(ceil_div(pieces, workers)) + lateness) * each + hand_over + waking_each * workers;
}

// The bytes that each of `workers` moves in a cycle, at these `speeds` of the machine, if it keeps returning
// to `own_bytes` and all together to `all_bytes`.
inline double bandwidth(const Machine& machine, const Bandwidths& speeds, double own_bytes, double all_bytes,
                        int workers) {
    constexpr double usable = 0.8, slowest = 2; // Larger computers have more channels to memory.
    if (own_bytes < usable * double(machine.caches.l2)) return speeds.own_cache;
    if (all_bytes < double(machine.caches.l3)) return speeds.last_cache;
    return std::clamp(machine.speeds.shared_memory / workers, slowest, speeds.memory);
}

// One core's pass over `bytes`, which count what it loads and what it stores.
inline double streaming_cycles(const Machine& machine, double bytes) {
    return bytes / bandwidth(machine, machine.speeds.streaming, bytes, bytes, 1);
}

// Bringing bytes from the shared cache, as far as arithmetic does not hide it.
inline double fetch_cycles(double bytes) { return bytes / 128; }

// Copying elements into another order.
inline double transposition_cycles(Isa isa, double elements) { return elements * 4 / isa.lanes; }

} // namespace plugdnn::jit
