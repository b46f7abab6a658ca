// The fold of a run of outputs, unrolled for each pattern of its columns. Each column's rows are folded once,
// and the outputs share the results.

#include <algorithm>
#include <bit>

#include "window/folder.hpp"

namespace plugdnn::jit::window {
namespace {

class RunGenerator : Folder {
public:
    explicit RunGenerator(const FoldTile& tile) : Folder(tile), vectors_(outputs_.count()) {}

    void generate() {
        for_each_tile([&] {
            const Label done;
            for (int number = 0; number < tile_.pattern_count; ++number) {
                const Label other, careful;
                const bool is_last = number + 1 == tile_.pattern_count;
                if (!is_last) other.jump_if(at(column_, offsetof(Stop, count)) != number);
                fold_run(tile_.patterns[number], careful);
                if (compares_floats()) {
                    done.jump();
                    careful.place();
                    is_quick_ = false;
                    fold_run(tile_.patterns[number], careful);
                    is_quick_ = true;
                }
                if (!is_last) done.jump();
                other.place();
            }
            done.place();
        });
    }

private:
    Address read(int number) const { return at(reads_, number * Dim(sizeof(Read))); }

    void fold_run(const RunPattern& pattern, const Label& careful) {
        const uint32_t columns = pattern.all_columns();
        Vecs totals = unset(std::popcount(columns) * vectors_);
        set_all(totals, identity());
        reads_ = at(column_, offsetof(Stop, reads));
        start_watching(int(totals.size()), std::clamp(free_vectors() - 2, 1, 4));
        fold_rows(columns, totals);
        jump_if_suspicious(careful);
        fold_columns(pattern, totals);
    }

    void fold_rows(uint32_t columns, Vecs& totals) {
        const Int origin = offset_in_chunk(member(read(0), offsetof(Read, offset)));
        for_each_read(row_, [&](const Address& row) {
            Int start = origin + member(row, offsetof(Read, offset));
            const Vec weight = value_of(row);
            Vec* total = totals.data();
            for (uint32_t left = columns; left != 0; left &= left - 1)
                fetch(start, std::countr_zero(left) * tile_.column_stride,
                      [&](int, Operand x, const Vec& workspace) {
                          combine_fetched(*total++, std::move(x), workspace, weight);
                      });
            watch_for_nan(totals);
        });
    }

    void fold_columns(const RunPattern& pattern, const Vecs& columns) {
        Vec row_divisor;
        if (tile_.fold == WindowFold::average) multiply_divisor(row_divisor = 1.f, row_);
        const Int offset = output_offset();
        for (int output = 0, tap = 0; output < pattern.outputs; ++output) {
            Vecs totals(vectors_);
            for (uint32_t left = pattern.columns[output]; left != 0; left &= left - 1) {
                const int column =
                    std::popcount(pattern.all_columns() & ((1U << std::countr_zero(left)) - 1));
                const Vec weight = value_of(read(++tap));
                for (int unit = 0; unit < vectors_; ++unit)
                    combine(totals[unit], columns[column * vectors_ + unit], weight);
            }
            const bool is_empty = pattern.columns[output] == 0;
            if (is_empty) set_all(totals, identity());
            const Vec divisor = row_divisor && !is_empty ? row_divisor * tap_value(read(tap)) : Vec();
            finish(tile_, outputs_, place_of(offset, output), {totals, {}, divisor});
        }
    }

    int vectors_;
    Int reads_;
};

} // namespace

void generate_runs(const FoldTile& tile) { RunGenerator(tile).generate(); }

} // namespace plugdnn::jit::window
