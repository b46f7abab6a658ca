// The cost model of the streaming primitives: which stages run together, and on what pieces of their space.
//
// Stages that can work on one block after another form a phase, so that each block is read from memory once
// and its temporaries never leave the cache. That takes axes which none of their folds spans. Where those
// cannot feed the threads, or a sum would grow long enough to lose digits, the phase ends early and is cut
// across its folds: each piece then keeps partial results, which are merged in a fixed order.
#pragma once

#include "machine/machine.hpp"
#include "plan/partition.hpp"
#include "stream/space.hpp"

namespace plugdnn::jit::stream {

// One size for each axis of a space. A block or a group at most doubles the axes of a tensor.
using Extents = std::array<Dim, 2 * DNNL_MAX_NDIMS + 1>;

// The most rows that are added to one running sum.
inline constexpr Dim deepest_fold = 2048;

// Code for one length must repay its generation, or a growing shape would generate at every step.
inline constexpr Dim many_elements = 8192;

struct PhaseCut {
    int first_stage, end_stage;
    Extents sizes; // What the stages cover together.
    Extents piece; // The most that a worker claims.
    int axis = -1; // The innermost axis that is cut, if any.
    Grid<2> grid;  // The positions of the others that are, and the ranges of that one.
    Dim block = 1; // The part of a piece along that axis which goes through all stages before the next.
    bool backwards = false;  // It starts with the blocks that the phase before has left in the caches.
    bool covers_all = false; // It goes through all the data.
    int workers = 1;
    double cycles = 0; // on one worker

    Dim pieces_along(int index) const { return index == axis ? grid[1].parts : sizes[index] / piece[index]; }
    Extents block_extents() const {
        Extents extents = piece;
        if (axis >= 0) extents[axis] = block;
        return extents;
    }
};

// Whether a phase over `bytes` that goes backwards also reverses the blocks of each piece. That pays where
// the cores' own caches hold a good part of them. Beyond that only pieces turn, since memory prefers long
// runs.
inline bool turns_blocks(const Machine& machine, Dim bytes, int workers) {
    return bytes > machine.caches.l2 / 2 * workers && bytes <= 8 * machine.caches.l2 * workers;
}

Extents extents_of(const Stage& stage, const Space& space);
// What the stages of a phase read, write or fold.
Slots slots_of(const Formula& formula, const PhaseCut& cut, Slots Stage::*kind);
std::vector<PhaseCut> choose_cuts(const Formula& formula, const Space& space, const Machine& machine);

} // namespace plugdnn::jit::stream
