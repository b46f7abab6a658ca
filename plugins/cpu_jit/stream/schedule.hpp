// A formula laid out on one space: its phases, their pieces, and where each temporary lives.
//
// A temporary that only one phase uses has the size of a block and belongs to a worker. The others are whole
// and shared, and a fold that pieces divide has a copy for each.
#pragma once

#include <plugdnn/sdk/parallel.hpp>
#include <plugdnn/sdk/planner.hpp>

#include "machine/machine.hpp"
#include "stream/pass.hpp"

namespace plugdnn::jit::stream {

class Schedule {
public:
    // The room that a temporary takes.
    struct Room {
        Dim length; // Of one copy, in 32-bit words that fill whole cache lines.
        Dim copies;
        Dim pitch; // From one copy to the next, in bytes.
    };
    using Placement = PerSlot<Room>;

    // A stretch of scratch memory that must hold a fold's identity before the fold begins.
    struct Accumulator : Room {
        int slot;
        Fold fold;
        DataType type;
        uint64_t identity; // of two words
        Sweep merge;
    };

    // An axis that is cut. Both strides are by slot, in bytes.
    struct Division {
        Dim count;
        const Dim* strides;            // From one position to the next.
        std::vector<Dim> copy_strides; // From one piece's partial results to the next one's.
    };

    struct Phase {
        Slots slots = 0;
        int workers = 1;
        bool backwards = false;
        bool turns_blocks = false; // Going backwards reverses the blocks of each piece too.
        bool streams = false;      // past the caches
        int merging_workers = 1;
        Grid<2> grid;  // As in PhaseCut,
        Dim block = 1; // and likewise.
        std::vector<Pass> passes;
        std::vector<Accumulator> own, shared;
        std::vector<Division> divisions; // The innermost first.

        // Then each piece prepares its own, and no other core touches it before the merge.
        bool has_copy_for_each_piece(const Accumulator& accumulator) const {
            return accumulator.copies == grid.pieces();
        }
    };

    Schedule(const Planner& planner, const Machine& machine, const Formula& formula, Space space);
    void prepare();
    void run(const Execution& execution) const;

    double cycles() const { return cycles_; }
    std::span<const Phase> phases() const { return phases_; }

private:
    // The formula's units, and how many passes of each block, or else how many phases, they can send round
    // again.
    struct Retry {
        int slot = -1;
        Dim length = 0;
        int passes = 0, phases = 0;
    };

    static Room lay_out(const Formula& formula, int slot, const Extents& extents, const PhaseCut& cut,
                        Space& space);
    Placement place_temporaries(const Planner& planner, const Formula& formula, Space& space,
                                std::span<const PhaseCut> cuts);
    void divide(Phase& phase, const Formula& formula, const Space& space, const PhaseCut& cut,
                const Placement& placement) const;
    Phase make_phase(const Formula& formula, const Space& space, const PhaseCut& cut,
                     const Placement& placement, Slots streamed) const;
    void plan_retry(const Formula& formula, std::span<const PhaseCut> cuts, const Room& units);
    Prefetches prefetches_for(const Phase& phase, const Pass& pass) const;

    void run_piece(const Execution& execution, const Phase& phase, Dim piece, int worker) const;
    void run_phase(const Execution& execution, const Phase& phase) const;
    void run_blocks(const Phase& phase, Tile& tile, Dim extent) const;
    void run_block(const Phase& phase, Tile& tile, Dim extent) const;
    static void merge(const Accumulator& accumulator, std::byte* first_copy, Range lines);

    std::vector<Phase> phases_;
    std::vector<float> numbers_;
    Retry retry_;
    Slots own_slots_ = 0, full_tensors_;
    Dim worker_stride_ = 0;
    Machine machine_;
    Dim bytes_; // Of the tensors that have every axis.
    double cycles_ = 0;
    std::vector<Home> homes_; // By slot.
    std::unique_ptr<Dim[]> strides_;
};

} // namespace plugdnn::jit::stream
