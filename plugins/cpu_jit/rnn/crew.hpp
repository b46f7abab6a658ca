// Workers that share each step of one sequence, each keeping its own slice of the weights in its cache.
//
// All members run the same series of phases. A phase has one piece for each member, and ends when every piece
// is done. There is no barrier: a piece belongs to whoever claims it, so one member alone finishes the work,
// and one that comes late skips ahead to join in.
#pragma once

#include <immintrin.h>
#include <sched.h>

#include <atomic>
#include <plugdnn/sdk/types.hpp>

namespace plugdnn::jit::rnn {

// What one core writes in every step must lie this far from what another reads, or that one's prefetchers
// keep taking it away.
inline constexpr Dim prefetcher_reach = 4096;

// A count that one worker raises and others watch.
struct Progress {
    std::atomic<Dim> count{0};
    char padding[prefetcher_reach + 56];
};

// One turn of a wait. After a while it gives the processor up, in case the awaited worker needs it.
inline void relax(Dim turn) {
    constexpr int most_spins = 4000;
    turn < most_spins ? _mm_pause() : void(sched_yield());
}

class Crew {
public:
    struct Piece {
        Progress claimed, done; // phases
    };

    Crew(Piece* pieces, int size, int member) : pieces_(pieces), size_(size), member_(member) {}

    bool is_shared() const { return size_ > 1; }

    // Sees to it that `work(piece)` has run once for each piece, on some member.
    template <class Work>
    void phase(const Work& work) {
        if (size_ == 1) return work(0);
        ++phase_;
        try_piece(member_, work);
        bool stood_in = false;
        for (int offset = 1; offset <= size_; ++offset) {
            const int piece = (member_ + offset) % size_;
            for (Dim turn = 0; pieces_[piece].done.count.load(std::memory_order_acquire) < phase_; ++turn) {
                // Looking at a claim takes its cache line from the owner, so it is left alone at first.
                if (turn == patience_ && try_piece(piece, work))
                    stood_in = true;
                else
                    relax(turn);
            }
        }
        patience_ = stood_in ? 0 : usual_patience;
    }

private:
    static constexpr int usual_patience = 64;

    template <class Work>
    bool try_piece(int piece, const Work& work) {
        std::atomic<Dim>& claimed = pieces_[piece].claimed.count;
        Dim last = phase_ - 1;
        if (claimed.load(std::memory_order_relaxed) != last || !claimed.compare_exchange_strong(last, phase_))
            return false;
        work(piece);
        pieces_[piece].done.count.store(phase_, std::memory_order_release);
        return true;
    }

    Piece* pieces_;
    int size_, member_;
    int patience_ = usual_patience;
    Dim phase_ = 0;
};

} // namespace plugdnn::jit::rnn
