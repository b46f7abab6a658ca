// The fold that walks its tables tap by tap.

#include "window/fold.hpp"

#include "window/folder.hpp"

namespace plugdnn::jit::window {
namespace {

class FoldGenerator : Folder {
public:
    explicit FoldGenerator(const FoldTile& tile)
        : Folder(tile),
          totals_(unset(outputs_.count())),
          indices_(unset(tile.fold == WindowFold::max_with_index ? outputs_.count() : 0)) {
        if (tile.fold == WindowFold::average) divisor_ = 1.f;
    }

    void generate() {
        const Label careful, folded, end;
        for_each_tile([&] {
            start_watching(inputs_.count(), isa().registers() / 8);
            fold();
            jump_if_suspicious(careful);
            folded.place();
            finish_tile();
        });
        if (!compares_floats()) return;
        end.jump();
        careful.place();
        is_quick_ = false;
        fold();
        folded.jump();
        end.place();
    }

private:
    // For the folds with indices. `active` is null where every lane has a tap.
    void take_indexed(int unit, Vec x, const Vec& winner, const Vec& index, const Mask* active) {
        if (tile_.fold == WindowFold::max_with_index)
            return compete(totals_[unit], indices_[unit], x, index, active);
        totals_[unit] += keep(winner == index, std::move(x));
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
                    take_indexed(plane, picked(fetched), winners[0] ? picked(winners) : Vec(), value,
                                 &active);
                } else {
                    combine(totals_[plane], select(active, picked(fetched), identity()), value);
                }
            }
            pick += sizeof(Pick);
        });
    }

    void fetch_and_pick(Int& offset, const Address& column, const Vec& row_value) {
        Vecs fetched(inputs_.count()), winners(inputs_.count());
        fetch(offset, 0, [&](int unit, Operand x, Vec winner) {
            fetched[unit] = std::move(x);
            if (winner) winners[unit] = std::move(winner);
        });
        watch_for_nan(fetched);
        take_picks(column, fetched, winners, row_value);
    }

    void fold_by_taps() {
        for_each_read(row_, [&](const Address& row) {
            const Int row_start = offset_in_chunk(member(row, offsetof(Read, offset)));
            const Vec row_value = value_of(row);
            for_each_read(column_, [&](const Address& column) {
                Int offset = row_start + member(column, offsetof(Read, offset));
                if (tile_.picks) return fetch_and_pick(offset, column, row_value);
                const Vec value = join_values(row_value, tap_value(column));
                fetch(offset, 0, [&](int unit, Operand x, const Vec& workspace) {
                    if (uses_indices(tile_.fold))
                        return take_indexed(unit, std::move(x), workspace, value, nullptr);
                    combine_fetched(totals_[unit], std::move(x), workspace, value);
                });
                watch_for_nan(totals_); // a plain maximum passes on a NaN that has just come
            });
        });
    }

    // `factor` is the column's own value, if that is the same in every lane.
    void fold_rows(const Address& column, Vecs& totals, const Operand* factor = nullptr) {
        const Int start = member(column, offsetof(Read, offset));
        for_each_read(row_, [&](const Address& row) {
            const Vec weight = factor ? join_values(value_of(row), *factor) : value_of(row);
            Int offset = start + member(row, offsetof(Read, offset));
            fetch(offset, 0, [&](int unit, Operand x, const Vec& workspace) {
                combine_fetched(totals[unit], std::move(x), workspace, weight);
            });
            watch_for_nan(totals);
        });
    }

    // For a fetch whose lanes are in place already.
    void take_whole(const Address& column) {
        const Operand value = tap_value(column);
        if (divisor_) divisor_ = max(divisor_, value);
        fold_rows(column, totals_, &value);
    }

    // Folding the rows first leaves one pick for each tap of a row, however many rows there are.
    void fold_rows_then_pick() {
        for_each_read(column_, [&](const Address& column) {
            const auto pick = [&] {
                Vecs folded = unset(inputs_.count());
                set_all(folded, identity());
                fold_rows(column, folded);
                take_picks(column, folded, Vecs(1), Vec());
            };
            if (!tile_.has_whole_fetches) return pick();
            when(
                load_int(dnnl_s32, member(column, offsetof(Read, pick_count))) == 0,
                [&] { take_whole(column); }, pick);
        });
    }

    void fold() {
        set_all(totals_, identity());
        set_all(indices_, 0.f);
        if (divisor_) divisor_ = 1.f;
        tile_.picks && !uses_indices(tile_.fold) ? fold_rows_then_pick() : fold_by_taps();
    }

    void finish_tile() {
        if (divisor_) multiply_divisor(divisor_, row_);
        if (divisor_ && !tile_.picks) multiply_divisor(divisor_, column_);
        finish(tile_, outputs_, place_of(output_offset(), 0), {totals_, indices_, divisor_});
    }

    Vecs totals_, indices_; // both paths leave their results in the same registers
    Vec divisor_;
};

} // namespace

void generate_fold(const FoldTile& tile) { FoldGenerator(tile).generate(); }

} // namespace plugdnn::jit::window
