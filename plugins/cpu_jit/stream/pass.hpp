// One stage's way through one block: plain loops over the outer axes, around a sweep over the two innermost.
#pragma once

#include <algorithm>

#include "machine/machine.hpp"
#include "stream/cut.hpp"

namespace plugdnn::jit::stream {

class Pass {
public:
    // `space` has the strides of the temporaries too, and they must outlive the pass. The slots in `streamed`
    // are written past the caches.
    Pass(const Stage& stage, const Space& space, const PhaseCut& cut, const Machine& machine, Slots streamed);
    void prepare(const Machine& machine, Prefetches prefetches);

    Slots reads() const { return reads_; }
    bool streams() const { return streamed_ != 0; }
    const Course& course() const { return course_; }
    bool is_heavy() const { return std::ranges::any_of(steps_, &Step::is_heavy); }
    bool has_short_rows() const { return has_short_rows_; }

    // `tile` has the numbers and the start of each slot, and gets the latter back unchanged. The block is
    // `extent` long on the axis that is cut.
    void run(Tile& tile, Dim extent) const {
        if (outer_.empty() && part_rows_ == unsplit && part_length_ == unsplit && !streamed_)
            return sweep(tile, rows_.count(extent), row_.count(extent), sweep_);
        walk(tile, extent, static_cast<int>(outer_.size()));
    }

private:
    static constexpr PerSlot<Dim> no_strides{};
    static constexpr Dim unsplit = INT64_MAX;

    struct Loop {
        Dim size = 1;
        bool is_cut = false; // Then its size is to be multiplied by the extent of the block.
        const Dim* strides = no_strides.data();

        Dim count(Dim extent) const { return is_cut ? size * extent : size; }
    };

    void find_loops(const Stage& stage, const Space& space, const PhaseCut& cut);
    bool continues(const Loop& inner, const Dim* strides) const;
    void choose_tile(Dim extent);
    void choose_sweep(Dim extent, Dim volume, const Machine& machine);
    template <class Body>
    void step_along(Tile& tile, const Loop& loop, Dim count, Dim step, const Body& body) const;
    void walk(Tile& tile, Dim extent, int level) const;
    bool writes_in_place(const Tile& tile) const;
    Dim unaligned_head(const Tile& tile, Dim length) const;
    void stream_rows(Tile& tile, Dim rows, Dim length) const;

    void sweep(Tile& tile, Dim rows, Dim length, const Sweep& code) const {
        tile.rows = rows;
        tile.length = length;
        tile.row_strides = rows_.strides;
        code(tile);
    }

    Sweep sweep_, streaming_sweep_;
    Slots reads_, slots_, streamed_;
    bool folds_, has_short_rows_ = false;
    Dim part_rows_ = unsplit, part_length_ = unsplit; // The most that one sweep folds.
    bool has_ragged_rows_ = false; // Those of a streamed output start anywhere in a cache line.
    Course course_;
    std::vector<Loop> outer_; // Innermost first.
    Loop rows_, row_;
    std::vector<Step> steps_;
};

// Moves the start of each of `slots` by `count` strides.
inline void move_tile(Tile& tile, Slots slots, const Dim* strides, Dim count) {
    for_each_slot(slots, [&](int slot) { tile.data[slot] += count * strides[slot]; });
}

} // namespace plugdnn::jit::stream
