// The vectors of a fold's tile, and what becomes of their totals.
#pragma once

#include <vector>

#include "vector/memory.hpp"
#include "window/fold.hpp"

namespace plugdnn::jit::window {

// Averages of bytes are summed as integers, which is exact and spares a conversion for each tap.
inline bool sums_integers(const FoldTile& tile) {
    return tile.fold == WindowFold::average && is_byte(tile.input) && !isa().doubles;
}

// One vector of a tile, in any of the tensors that share its offsets.
struct Unit {
    int number;
    const Int& offset;
    Dim displacement;
    const Tail& tail;

    Operand read(const Int& tensor, DataType type) const { return operand(type, place(tensor, type), tail); }
    void write(const Int& tensor, DataType type, Operand x) const {
        store(type, place(tensor, type), std::move(x), tail);
    }
    Address place(const Int& tensor, DataType type) const {
        return at(tensor, offset, int(bytes_of(type)), bytes_of(type, displacement));
    }
};

// The input or the output side of a tile: `width` neighbouring elements in each of its planes.
class Units {
public:
    Units(int planes, int width, Dim FoldArguments::*plane_stride)
        : planes_(planes), width_(width), plane_stride_(plane_stride), tail_(width) {}

    void hold_stride() { stride_ = argument(plane_stride_); } // in a register
    int vectors() const { return int(ceil_div(width_, lanes())); }
    int count() const { return planes_ * vectors(); }

    // Moves `offset` from plane to plane. The units lie `shift` elements beyond it.
    template <class Visit>
    void for_each(Int& offset, Dim shift, Visit visit) const {
        for (int plane = 0; plane < planes_; ++plane) {
            if (plane > 0)
                offset += stride_.index() < 0 ? IntOperand(argument(plane_stride_)) : IntOperand(stride_);
            for (int vector = 0; vector < vectors(); ++vector)
                visit(Unit{plane * vectors() + vector, offset,
                           shift + std::min(vector * lanes(), std::max(width_ - lanes(), 0)), tail_});
        }
    }

private:
    int planes_, width_;
    Dim FoldArguments::*plane_stride_;
    Tail tail_;
    Int stride_;
};

struct Folded {
    std::span<Vec> totals;
    std::span<const Vec> indices;
    const Vec& divisor;
};

// The stops and the chunk of a tile, and the number of one of its outputs.
struct OutputPlace {
    const Int &row, &column;
    IntOperand chunk;
    const Int& offset; // of them all
    int output;
};

// Turns the totals into results, and stores them.
void finish(const FoldTile& tile, const Units& outputs, const OutputPlace& place, const Folded& folded);

} // namespace plugdnn::jit::window
