// Parallel loops on the core's threads.
//
// No pool promises that its workers run at the same time, so a loop is cut into pieces that workers
// claim, and any one of them can finish the job. A worker starts on its own share, which keeps the same
// data on the same core from call to call. In a long loop it then helps the others. Loop bodies must not
// throw.
#pragma once

#include <atomic>
#include <chrono>
#include <plugdnn/sdk/kernel.hpp>

namespace plugdnn {

struct Range {
    Dim begin;
    Dim end;
    Dim size() const { return end - begin; }
};

// Part `index` of [0, count) cut into `parts` that differ in size by one at most.
constexpr Range even_share(Dim count, Dim parts, Dim index) {
    const auto start = [&](Dim part) { return count / parts * part + std::min(part, count % parts); };
    return {start(index), start(index + 1)};
}

// Calls `body(worker)` once for each of `workers`, which must not exceed the execution's threads.
template <class Body>
void run_workers(const Execution& execution, int workers, Body body) {
    if (workers <= 1) return void(body(0));
    host().parallel(
        &execution.call(), workers,
        [](void* context, int32_t worker) { (*static_cast<Body*>(context))(worker); }, &body);
}

// Calls `body(piece, worker)` for each piece below `count`, on at most `workers` workers. Claiming a
// piece costs some tens of nanoseconds, so make each worth a microsecond or more.
template <class Body>
void parallel_for(const Execution& execution, int workers, Dim count, const Body& body) {
    workers = int(std::min<Dim>(std::min(workers, execution.threads()), count));
    if (workers <= 1) {
        for (Dim piece = 0; piece < count; ++piece) body(piece, 0);
        return;
    }
    if (count == workers)
        return run_workers(execution, workers, [&](int worker) { body(Dim{worker}, worker); });

    struct alignas(128) Cursor {
        Dim next;
    };
    constexpr int most_shares = 64;
    const int shares = std::min(workers, most_shares);
    std::array<Cursor, most_shares> cursors; // Only `shares` of them are set and used.
    // A share's first piece is its owner's without a claim.
    for (int share = 0; share < shares; ++share)
        cursors[share].next = even_share(count, shares, share).begin + 1;
    run_workers(execution, workers, [&cursors, &body, count, shares](int worker) {
        const auto finish = [&](int share) {
            const Dim end = even_share(count, shares, share).end;
            const std::atomic_ref next(cursors[share].next);
            while (next.load(std::memory_order_relaxed) < end)
                if (const Dim piece = next.fetch_add(1, std::memory_order_relaxed); piece < end)
                    body(piece, worker);
        };
        if (worker < shares) {
            const auto start = std::chrono::steady_clock::now();
            body(even_share(count, shares, worker).begin, worker);
            finish(worker);
            // In a short loop, moving a piece's data between caches costs more than the help saves.
            constexpr std::chrono::microseconds short_share{30};
            if (std::chrono::steady_clock::now() - start < short_share) return;
        }
        for (int share = 0; share < shares; ++share) __builtin_prefetch(&cursors[share]);
        for (int turn = 1; turn <= shares; ++turn) finish((worker + turn) % shares);
    });
}

// How many workers a job is worth that would take one of them `seconds`.
inline int workers_for(double seconds, int threads) {
    constexpr double smallest_share = 1.5e-6;
    return int(std::clamp(seconds / smallest_share, 1.0, double(threads)));
}

} // namespace plugdnn
