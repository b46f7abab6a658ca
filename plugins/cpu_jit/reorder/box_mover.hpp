// One box of a reorder, with its kernel chosen and its loops blocked.
//
// A piece is what one call of the kernel moves: some thousands of elements, shaped so that it reads and
// writes long runs.
#pragma once

#include <plugdnn/sdk/parallel.hpp>
#include <variant>

#include "machine/machine.hpp"
#include "reorder/tiles.hpp"

namespace plugdnn::jit {

class BoxMover {
public:
    // `formula` gives the types, the sum, and how to treat the caches.
    // Empty if four-bit rows start within a byte.
    static std::optional<BoxMover> plan(const Machine& machine, ReorderBox box, const CopyTile& formula,
                                        Dim piece_volume);
    void prepare();

    const std::variant<CopyTile, TransposeTile>& tile() const { return tile_; }
    Dim pieces() const { return pieces_; }
    double cycles() const { return cycles_; }
    // `call` has the start of each buffer, and the sum.
    void run(Range pieces, MoveArguments call) const;

private:
    struct Loop : BoxLoop { // in bytes
        Dim chunk = 1;      // About how much of it a piece takes,
        Dim granule = 1;    // in multiples of this. The last piece takes the rest as well.
        Dim longest_chunk = INT64_MAX;
        Dim chunks = 1;
        int slot = -1; // among the kernel's loops
        // A short loop inside this one that shares its slot, as taps and input channels make one row.
        Dim inner_count = 1;
        Dim inner_stride = 0;

        Range range_of(Dim index) const;
    };

    void plan_rows(const BoxLoop& row, CopyTile tile);
    bool plan_transposition(const BoxLoop& row, const CopyTile& formula);
    bool find_rows(std::array<Dim, 2> element_bytes);
    TransposeTile::Rows placing(int side, Dim element_bytes);
    void lengthen_rows(int side, Dim element_bytes);

    void grow_pieces(Dim wanted_volume);
    Loop* next_to_grow(int side);
    Loop& in_slot(int slot);
    Dim rows(int side) { return in_slot(side).count * in_slot(side).inner_count; }
    Dim kernel_count(const Loop& loop, Range range) const;

    Machine machine_;
    std::variant<CopyTile, TransposeTile> tile_;
    PerBuffer<Dim> offsets_{};
    std::vector<Loop> loops_;
    Dim piece_volume_ = 0, pieces_ = 1;
    double cycles_ = 0;
    std::array<std::vector<Dim>, 2> row_offsets_;
    Code<MoveArguments> code_;
};

} // namespace plugdnn::jit
