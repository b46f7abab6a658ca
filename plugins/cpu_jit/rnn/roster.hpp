// How the time loops of a network are shared among workers.
//
// Directions, and slices of the batch, are *chains* that need nothing from each other. Splitting that way
// costs no hand-over, but every worker reads all of the weights. A crew splits the units of one chain
// instead, and pays for a hand-over in each step. Layers can overlap too, each a few steps behind the one
// below. A cost model picks among these.
#pragma once

#include <cmath>
#include <plugdnn/sdk/lowering/recurrent.hpp>
#include <plugdnn/sdk/parallel.hpp>
#include <plugdnn/sdk/planner.hpp>

#include "machine/machine.hpp"
#include "rnn/arrays.hpp"
#include "rnn/crew.hpp"
#include "rnn/product.hpp"

namespace plugdnn::jit::rnn {

// The time loop of one layer of one chain, as one worker sees it.
struct Job {
    Dim layer, direction;
    BatchSlice slice;
    Crew& crew;
    int first_seat; // each piece of each crew has a seat, with memory of its own
    // Where layers overlap: the steps that the layer below and this one have finished.
    Progress *below, *own;

    void await_input(Dim steps) const {
        for (Dim turn = 0; below && below->count.load(std::memory_order_acquire) < steps; ++turn) relax(turn);
    }
    void report(Dim steps) const {
        if (own) own->count.store(steps, std::memory_order_release);
    }
};

class Roster {
public:
    // Forward, it covers whole networks. Backward, it covers the recurrent part of one layer.
    Roster(const Planner& planner, const Machine& machine, const Recurrence& sizes, DataType state_type);

    const Machine& machine() const { return machine_; }
    int crew_size() const { return crew_size_; }
    int workers() const { return crews_ * crew_size_; }
    bool overlaps_layers() const { return overlaps_layers_; }
    // How many steps a layer then runs behind the one below.
    static Dim lag(Dim steps) {
        // Longer chunks bring in their inputs faster, but keep the upper layers waiting.
        constexpr Dim chunks = 12, shortest = 6, longest = 48;
        return std::clamp(steps / chunks, std::min(steps, shortest), longest);
    }
    double cycles() const { return cycles_; }
    Dim slices() const { return slices_; }
    BatchSlice slice(Dim index) const { return {index, even_share(sizes_.batch, slices_, index)}; }
    // The slices of the batch have one of these two sizes.
    Dim most_rows() const { return ceil_div(sizes_.batch, slices_); }
    Dim fewest_rows() const { return sizes_.batch / slices_; }

    // Calls `body(job)` on every member of a crew, for each chain and each of `layers`.
    template <class Body>
    void run(const Execution& execution, Range layers, const Body& body) const {
        const int crews = std::clamp(execution.threads() / crew_size_, 1, crews_);
        const Dim chains = sizes_.directions * slices_, jobs = layers.size() * chains;
        auto* pieces = fresh<Crew::Piece>(execution, pieces_, crew_size_ > 1 ? workers() : 0);
        auto* progress = fresh<Progress>(execution, progress_, overlaps_layers_ ? jobs : 0);
        std::atomic<Dim> next_job = 0;
        run_workers(execution, std::min(crews * crew_size_, execution.threads()), [&](int worker) {
            const int index = worker / crew_size_;
            Crew crew(pieces + index * crew_size_, crew_size_, worker % crew_size_);
            const auto take = [&](Dim layer, Dim chain, Progress* below, Progress* own) {
                body(Job{layer, chain / slices_, slice(chain % slices_), crew, index * crew_size_, below,
                         own});
            };
            if (overlaps_layers_) {
                // Jobs are claimed in order, so the one that a job waits for has a worker.
                for (Dim job = next_job++; job < jobs; job = next_job++)
                    take(job / chains, job % chains, job < chains ? nullptr : &progress[job - chains],
                         &progress[job]);
                return;
            }
            const Range share = even_share(chains, crews, index);
            for (Dim chain = share.begin; chain < share.end; ++chain)
                for (Dim layer = layers.begin; layer < layers.end; ++layer)
                    take(layer, chain, nullptr, nullptr);
        });
    }

private:
    template <class Counters>
    static Counters* fresh(const Execution& execution, ScratchSlot slot, Dim count) {
        auto* counters = execution.scratch<Counters>(slot);
        std::uninitialized_default_construct_n(counters, count);
        return counters;
    }

    double step_cycles(const ProductPrice& product, Dim rows, int crew_size) const;
    void consider(const ProductPrice& price, int threads, int crew_size, Dim slices, bool overlaps_layers);

    Machine machine_;
    Recurrence sizes_;
    DataType weights_type_;
    bool backward_, projects_;
    Dim slices_ = 1;
    int crews_ = 1, crew_size_ = 1;
    bool overlaps_layers_ = false;
    double cycles_ = HUGE_VAL;
    ScratchSlot pieces_, progress_;
};

} // namespace plugdnn::jit::rnn
