// The code has two paths through a tile. The careful one loops over any taps, and keeps a NaN as it goes. The
// quick one is unrolled for the usual number of taps, and takes a plain maximum: it only watches for a NaN,
// and starts again on the careful path if there may have been one.

#include "window/fold.hpp"

#include <cmath>

#include "vector/vector.hpp"
#include "window/finish.hpp"

namespace plugdnn::jit::window {
namespace {

using Arguments = FoldArguments;
using Vecs = std::vector<Vec>;

Address member(const Address& read, size_t offset) { return read + Dim(offset); }

void set_all(Vecs& vectors, const Operand& value) {
    for (Vec& vector : vectors) vector = value;
}

class FoldGenerator {
public:
    explicit FoldGenerator(const FoldTile& tile)
        : tile_(tile),
          inputs_(tile.planes, tile.input_width, &Arguments::input_plane_stride),
          outputs_(tile.planes, tile.output_width, &Arguments::output_plane_stride),
          totals_(unset(outputs_.count())),
          indices_(unset(tile.fold == Fold::max_with_index ? outputs_.count() : 0)) {
        if (is_one_of(tile.fold, Fold::routed_sum, Fold::normalize_backward))
            workspace_ = argument(&Arguments::workspace);
        if (tile.fold == Fold::average) divisor_ = 1.f;
        if (tile.planes > 1) inputs_.hold_stride();
    }

    void generate() {
        if (tile_.held_columns) return generate_sliding();
        const Label careful, folded, end;
        for_each_stop(row_, &Arguments::rows, &Arguments::rows_end, [&] {
            for_each_stop(column_, &Arguments::columns, &Arguments::columns_end, [&] {
                for_each_chunk([&] {
                    fold_quickly(careful);
                    folded.place();
                    finish_tile();
                });
            });
        });
        if (!tile_.row_taps && !tile_.column_taps && !compares_floats()) return;
        end.jump();
        careful.place();
        is_quick_ = false;
        fold();
        folded.jump();
        end.place();
    }

private:
    static Vecs unset(int count) {
        Vecs vectors;
        while (count-- > 0) vectors.emplace_back(Register(RegisterFile::vector));
        return vectors;
    }

    static void for_each_stop(Int& stop, const Stop* Arguments::*begin, const Stop* Arguments::*end,
                              Body body) {
        stop = argument(begin);
        do_while(
            [&] {
                body();
                stop += sizeof(Stop);
            },
            stop != argument(end));
    }

    void for_each_chunk(Body body) {
        if (!tile_.has_chunks) return body();
        const Label again, start;
        chunk_ = 0;
        start.jump();
        again.place();
        chunk_ = min(chunk_ + tile_.output_width, argument(&Arguments::last_chunk));
        start.place();
        body();
        again.jump_if(chunk_ != argument(&Arguments::last_chunk));
    }

    Int offset_in_chunk(const IntOperand& offset) const {
        return tile_.has_chunks ? chunk_ + offset : Int(offset);
    }

    // Calls `visit(read, is_first)`, where `is_first` is true only if that is known while generating.
    template <class Visit>
    void for_each_read(const Int& stop, int usual_count, Visit visit) const {
        Int read = at(stop, offsetof(Stop, reads));
        if (is_quick_ && usual_count > 0) {
            for (int tap = 0; tap < usual_count; ++tap) visit(at(read, tap * Dim(sizeof(Read))), tap == 0);
            return;
        }
        repeat(at(stop, offsetof(Stop, count)), [&] {
            visit(at(read), false);
            read += sizeof(Read);
        });
    }

    // Calls `visit(unit, input, workspace)` for each vector that a row and a column read.
    template <class Visit>
    void fetch(Int offset, Visit visit) const {
        inputs_.for_each(offset, [&](const Unit& unit) {
            Operand x = sums_integers(tile_)
                            ? Operand(load_s32(tile_.input, unit.place(input_, tile_.input), unit.tail))
                            : unit.read(input_, tile_.input);
            visit(unit.number, std::move(x),
                  workspace_.index() < 0 ? Vec() : Vec(unit.read(workspace_, tile_.workspace)));
        });
    }

    bool compares_floats() const {
        return is_one_of(tile_.fold, Fold::max, Fold::max_with_index) && !is_integer(tile_.input);
    }
    bool keeps_nan() const { return compares_floats() && !is_quick_; }
    bool has_values() const { return tile_.fold == Fold::weighted_sum || uses_indices(tile_.fold); }

    Operand identity() const {
        if (tile_.fold == Fold::max_of_bytes) return bits(tile_.byte_type == dnnl_s8 ? 0x80808080 : 0);
        return is_one_of(tile_.fold, Fold::max, Fold::max_with_index) ? -INFINITY : 0.f;
    }

    Vec value_of(const Address& read) const {
        return has_values() ? Vec(broadcast(member(read, offsetof(Read, value)))) : Vec();
    }

    Vec join_values(const Vec& row, Operand column) const {
        if (!has_values()) return {};
        if (!row) return column;
        return uses_indices(tile_.fold) ? row + std::move(column) : row * std::move(column);
    }

    // A sum of products is NaN if any factor is. That it may be NaN without one costs only time.
    void watch_for_nan(const Vecs& values) {
        for (size_t i = 0; i < values.size() && !suspects_.empty(); i += 2)
            suspects_[i / 2 % suspects_.size()].add_product(values[i],
                                                            values[std::min(i + 1, values.size() - 1)]);
    }

    // Folds x, times `factor` if there is one, into a total.
    void combine(Vec& total, Operand x, const Vec& factor, bool is_first) const {
        if (is_first) {
            total = factor ? Operand(factor * std::move(x)) : std::move(x);
        } else if (factor) {
            total.add_product(factor, std::move(x));
        } else if (sums_integers(tile_)) {
            total = add_s32(total, std::move(x));
        } else if (tile_.fold == Fold::copy) {
            total = total | std::move(x);
        } else if (tile_.fold == Fold::max_of_bytes) {
            total = max_bytes(tile_.byte_type, total, std::move(x));
        } else if (tile_.fold == Fold::max) {
            total = keeps_nan() ? max_keeping_nan(total, std::move(x)) : max(total, std::move(x));
        } else {
            total += std::move(x);
        }
    }

    // The same for a vector as it was fetched, of which LRN wants a product.
    void combine_fetched(Vec& total, Operand x, const Vec& workspace, const Vec& weight,
                         bool is_first) const {
        if (!is_one_of(tile_.fold, Fold::normalize, Fold::normalize_and_keep))
            return combine(total, std::move(x), workspace ? workspace : weight, is_first);
        const Vec value = std::move(x);
        combine(total, value, value, is_first);
    }

    // For the folds with indices. `active` is null where every lane has a tap.
    void take_indexed(int unit, Vec x, const Vec& winner, const Vec& index, bool is_first,
                      const Mask* active) {
        Vec& total = totals_[unit];
        if (tile_.fold == Fold::routed_sum)
            return combine(total, keep(winner == index, std::move(x)), Vec(), is_first);
        if (is_first) {
            total = std::move(x);
            indices_[unit] = index;
            return;
        }
        Mask better = x >= total;
        if (keeps_nan()) better = better | is_nan(x);
        if (active) better = better & *active;
        total = keeps_nan() || active ? select(better, x, total) : max(total, x);
        indices_[unit] = select(better, index, indices_[unit]);
    }

    void take_picks(const Address& read, const Vecs& fetched, const Vecs& winners, const Vec& row_value) {
        Int pick = member(read, offsetof(Read, picks));
        repeat(load_int(dnnl_s32, member(read, offsetof(Read, pick_count))), [&] {
            const Vec from = load(at(pick, offsetof(Pick, lanes)));
            const Mask active = greater_s32(from, bits(~0U));
            const Vec value = join_values(row_value, at(pick, offsetof(Pick, values)));
            if (divisor_) divisor_ = max(divisor_, at(pick, offsetof(Pick, values)));
            for (int plane = 0; plane < tile_.planes; ++plane) {
                const auto picked = [&](const Vecs& of) {
                    return inputs_.vectors() == 1 ? permute(from, of[plane])
                                                  : permute(from, of[2 * plane], of[2 * plane + 1]);
                };
                if (uses_indices(tile_.fold)) {
                    take_indexed(plane, picked(fetched), winners[0] ? picked(winners) : Vec(), value, false,
                                 &active);
                } else {
                    combine(totals_[plane], select(active, picked(fetched), identity()), value, false);
                }
            }
            pick += sizeof(Pick);
        });
    }

    void fetch_and_pick(Int offset, const Address& column, const Vec& row_value) {
        Vecs fetched(inputs_.count()), winners(inputs_.count());
        fetch(std::move(offset), [&](int unit, Operand x, Vec winner) {
            fetched[unit] = std::move(x);
            if (winner) winners[unit] = std::move(winner);
        });
        watch_for_nan(fetched);
        take_picks(column, fetched, winners, row_value);
    }

    void fold_by_taps() {
        for_each_read(row_, tile_.row_taps, [&](const Address& row, bool is_first_row) {
            const Int row_start = offset_in_chunk(member(row, offsetof(Read, offset)));
            const Vec row_value = value_of(row);
            for_each_read(column_, tile_.column_taps, [&](const Address& column, bool is_first_column) {
                Int offset = row_start + member(column, offsetof(Read, offset));
                if (tile_.picks) return fetch_and_pick(std::move(offset), column, row_value);
                const Vec value = join_values(row_value, broadcast(member(column, offsetof(Read, value))));
                const bool is_first = is_first_row && is_first_column;
                fetch(std::move(offset), [&](int unit, Operand x, const Vec& workspace) {
                    if (uses_indices(tile_.fold))
                        return take_indexed(unit, std::move(x), workspace, value, is_first, nullptr);
                    combine_fetched(totals_[unit], std::move(x), workspace, value, is_first);
                });
                watch_for_nan(totals_); // a plain maximum passes on a NaN that has just come
            });
        });
    }

    void fold_rows(const Int& column_start, Vecs& folded) {
        if (!is_quick_ || !tile_.row_taps) set_all(folded, identity());
        for_each_read(row_, tile_.row_taps, [&](const Address& row, bool is_first) {
            const Vec weight = value_of(row);
            fetch(column_start + member(row, offsetof(Read, offset)),
                  [&](int unit, Operand x, const Vec& workspace) {
                      combine_fetched(folded[unit], std::move(x), workspace, weight, is_first);
                  });
            watch_for_nan(folded);
        });
    }

    // Walks along each row with its latest columns in registers, their rows already folded.
    void generate_sliding() {
        is_quick_ = false;
        std::vector<Vecs> held(tile_.held_columns);
        for (Vecs& column : held) column = unset(inputs_.count());
        for_each_stop(row_, &Arguments::rows, &Arguments::rows_end, [&] {
            for_each_chunk([&] {
                Int next = 0;
                for_each_stop(column_, &Arguments::columns, &Arguments::columns_end, [&] {
                    slide(held, next);
                    finish_tile();
                });
            });
        });
    }

    void slide(std::vector<Vecs>& held, Int& next) {
        const Int reads = at(column_, offsetof(Stop, reads));
        const auto read = [&](int slot) { return at(reads, slot * Dim(sizeof(Read))); };
        next = max(next, member(read(0), offsetof(Read, offset)));
        loop_while(next <= member(read(tile_.held_columns - 1), offsetof(Read, offset)), [&] {
            std::copy(held.begin() + 1, held.end(), held.begin());
            fold_rows(offset_in_chunk(next), held.back());
            next += argument(&Arguments::column_stride);
        });
        set_all(totals_, identity());
        if (divisor_) divisor_ = 1.f;
        const Int used = at(column_, offsetof(Stop, count));
        for (int slot = 0; slot < tile_.held_columns; ++slot) {
            when(shares_bits(used, 1 << slot), [&] {
                const Vec weight = value_of(read(slot));
                for (int unit = 0; unit < outputs_.count(); ++unit)
                    combine(totals_[unit], held[slot][unit], weight, false);
            });
        }
    }

    // Folding the rows first leaves one pick for each tap of a row, however many rows there are.
    void fold_rows_then_pick() {
        for_each_read(column_, 0, [&](const Address& column, bool) {
            const Int column_start = member(column, offsetof(Read, offset));
            Vecs folded = unset(inputs_.count());
            fold_rows(column_start, folded);
            if (!tile_.has_whole_fetches) return take_picks(column, folded, Vecs(1), Vec());
            const auto take_whole = [&] {
                const Vec weight = value_of(column);
                if (divisor_) divisor_ = max(divisor_, broadcast(member(column, offsetof(Read, value))));
                for (int plane = 0; plane < tile_.planes; ++plane)
                    combine(totals_[plane], folded[plane], weight, false);
            };
            when(load_int(dnnl_s32, member(column, offsetof(Read, pick_count))) == 0, take_whole,
                 [&] { take_picks(column, folded, Vecs(1), Vec()); });
        });
    }

    // Every tap of a stop carries the same divisor. A stop without taps has a total of zero.
    void multiply_divisor(const Int& stop) {
        when(at(stop, offsetof(Stop, count)) > 0, [&] {
            const Int first = at(stop, offsetof(Stop, reads));
            divisor_ *= broadcast(at(first, offsetof(Read, value)));
        });
    }

    void fold() {
        if (!is_quick_ || !tile_.row_taps || !tile_.column_taps) {
            set_all(totals_, identity());
            set_all(indices_, 0.f);
        }
        if (divisor_) divisor_ = 1.f;
        tile_.picks && !uses_indices(tile_.fold) ? fold_rows_then_pick() : fold_by_taps();
    }

    void fold_quickly(const Label& careful) {
        if (tile_.row_taps) careful.jump_if(at(row_, offsetof(Stop, count)) != tile_.row_taps);
        if (tile_.column_taps) careful.jump_if(at(column_, offsetof(Stop, count)) != tile_.column_taps);
        if (!compares_floats()) return fold();

        suspects_ = unset(std::min((inputs_.count() + 1) / 2, target().registers() / 8));
        set_all(suspects_, 0.f);
        fold();
        for (; suspects_.size() > 2; suspects_.pop_back())
            suspects_[suspects_.size() % 2] += suspects_.back();
        careful.jump_if(any(either_nan(suspects_.front(), suspects_.back())));
        suspects_.clear();
    }

    void finish_tile() {
        if (divisor_) multiply_divisor(row_);
        if (divisor_ && !tile_.picks) multiply_divisor(column_);
        const Int offset =
            offset_in_chunk(at(row_, offsetof(Stop, offset))) + at(column_, offsetof(Stop, offset));
        finish(tile_, outputs_, offset, {totals_, indices_, divisor_});
    }

    const FoldTile& tile_;
    Units inputs_, outputs_;
    const Int input_ = argument(&Arguments::input);
    Int workspace_, row_, column_, chunk_;
    bool is_quick_ = true;
    Vecs totals_, indices_, suspects_; // both paths leave their results in the same registers
    Vec divisor_;
};

} // namespace

void generate_fold(const FoldTile& tile) { FoldGenerator(tile).generate(); }

} // namespace plugdnn::jit::window
