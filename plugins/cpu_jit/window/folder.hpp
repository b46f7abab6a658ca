// What the two generators of a fold share: walking its stops, and combining its vectors.
//
// The code has two paths through a maximum. The careful one keeps a NaN as it goes. The quick one takes a
// plain maximum: it only watches for a NaN, and starts again on the careful path if there may have been one.
#pragma once

#include "vector/vector.hpp"
#include "window/finish.hpp"

namespace plugdnn::jit::window {

using Vecs = std::vector<Vec>;

// Registers without a value yet, so that several paths can leave their results in them.
Vecs unset(int count);
void set_all(Vecs& vectors, const Operand& value);
inline Address member(const Address& read, size_t offset) { return read + Dim(offset); }
inline Operand tap_value(const Address& read) {
    return broadcast(member(read, isa().doubles ? offsetof(Read, exact_value) : offsetof(Read, value)));
}

class Folder {
protected:
    explicit Folder(const FoldTile& tile);

    // Runs `body` for each row, column and chunk of channels.
    void for_each_tile(Body body);
    Int offset_in_chunk(const IntOperand& offset) const;
    Int output_offset() const;
    OutputPlace place_of(const Int& offset, int output) const {
        return {row_, column_, tile_.has_chunks ? IntOperand(chunk_) : 0, offset, output};
    }

    template <class Visit>
    static void for_each_read(const Int& stop, Visit visit) {
        Int read = at(stop, offsetof(Stop, reads));
        repeat(at(stop, offsetof(Stop, count)), [&] {
            visit(at(read));
            read += sizeof(Read);
        });
    }

    // Calls `visit(unit, input, workspace)` for each vector that a row and a column read. It moves `offset`
    // to the last plane.
    template <class Visit>
    void fetch(Int& offset, Dim shift, Visit visit) const {
        inputs_.for_each(offset, shift, [&](const Unit& unit) {
            Operand x = sums_integers(tile_)
                            ? Operand(load_s32(tile_.input, unit.place(input_, tile_.input), unit.tail))
                            : unit.read(input_, tile_.input);
            visit(unit.number, std::move(x),
                  workspace_.index() < 0 ? Vec() : Vec(unit.read(workspace_, tile_.workspace)));
        });
    }

    bool compares_floats() const { return window::compares_floats(tile_); }
    Operand identity() const;
    Vec value_of(const Address& read) const;
    Vec join_values(const Vec& row, Operand column) const;
    // Every tap of a stop carries the same divisor. A stop without taps has a total of zero.
    static void multiply_divisor(Vec& divisor, const Int& stop);

    // Folds x, times `factor` if there is one, into a total, which may have no value yet.
    void combine(Vec& total, Operand x, const Vec& factor) const;
    // The same for a vector as it was fetched, of which LRN wants a product.
    void combine_fetched(Vec& total, Operand x, const Vec& workspace, const Vec& weight) const;
    // For WindowFold::max_with_index. `active` is null where every lane has a tap.
    void compete(Vec& total, Vec& winner, const Vec& x, const Vec& index, const Mask* active = nullptr) const;

    // Watches `values` of every tap until the jump, in `most` registers. Only a maximum of floats does so.
    void start_watching(int values, int most);
    void watch_for_nan(std::span<const Vec> values);
    void jump_if_suspicious(const Label& careful);

    const FoldTile& tile_;
    Units inputs_, outputs_;
    Int row_, column_;
    bool is_quick_ = true;

private:
    bool keeps_nan() const { return compares_floats() && !is_quick_; }
    bool has_values() const { return tile_.fold == WindowFold::weighted_sum || uses_indices(tile_.fold); }

    const Int input_;
    Int workspace_, chunk_;
    Vecs suspects_;
    size_t watched_ = 0;
};

} // namespace plugdnn::jit::window
