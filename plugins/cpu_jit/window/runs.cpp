// The fold of a run of outputs, unrolled for each pattern of its columns.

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
    // Says that a column goes into one of the sums that the loop over rows keeps.
    struct Use {
        int column, sum;
        int rank; // among the columns of that sum
        int read; // of the stop
    };

    static std::vector<Use> taps_of(const RunPattern& pattern) {
        std::vector<Use> taps;
        for (int output = 0; output < pattern.outputs; ++output)
            for (uint32_t left = pattern.columns[output], rank = 0; left != 0; left &= left - 1)
                taps.push_back({std::countr_zero(left), output, int(rank++), int(taps.size()) + 1});
        return taps;
    }

    std::span<Vec> sum(Vecs& sums, int number) const {
        return std::span(sums).subspan(size_t(number) * vectors_, vectors_);
    }
    Address read(int number) const { return at(reads_, number * Dim(sizeof(Read))); }
    Operand column_value(const Use& use) const {
        return broadcast(member(read(use.read), offsetof(Read, value)));
    }

    void fold_run(const RunPattern& pattern, const Label& careful) {
        const std::vector<Use> taps = taps_of(pattern);
        std::vector<Use> uses = taps;
        if (tile_.folds_rows_first) {
            uses.clear();
            for (uint32_t left = pattern.all_columns(); left != 0; left &= left - 1)
                uses.push_back({std::countr_zero(left), int(uses.size())});
        }
        const int sums = tile_.folds_rows_first ? int(uses.size()) : pattern.outputs;
        totals_ = unset(sums * vectors_);
        indices_ = unset(tile_.fold == WindowFold::max_with_index ? sums * vectors_ : 0);
        set_all(totals_, identity());
        set_all(indices_, 0.f);
        reads_ = at(column_, offsetof(Stop, reads));
        start_watching(sums * vectors_, std::clamp(free_vectors() - (indices_.empty() ? 2 : 5), 1, 4));
        fold_rows(std::move(uses));
        jump_if_suspicious(careful);
        finish_run(pattern, taps);
        totals_.clear();
        indices_.clear();
    }

    void fold_rows(std::vector<Use> uses) {
        // A plain maximum passes on only a NaN that has just come, so all sums take their taps in step. Other
        // folds share the loads of a column.
        const int direction = takes_last_tap_first(tile_.fold) ? -1 : 1;
        const bool in_step = is_one_of(tile_.fold, WindowFold::max, WindowFold::max_with_index);
        const auto turn = [&](const Use& use) { return in_step ? direction * use.rank : use.column; };
        std::sort(uses.begin(), uses.end(), [&](const Use& a, const Use& b) {
            return std::pair(turn(a), a.sum) < std::pair(turn(b), b.sum);
        });

        const Int origin = offset_in_chunk(member(read(0), offsetof(Read, offset)));
        for_each_read(row_, 0, [&](const Address& row, bool) {
            Int start = origin + member(row, offsetof(Read, offset));
            const Vec row_value = value_of(row);
            for (auto first = uses.begin(), end = first; first != uses.end(); first = end) {
                while (end != uses.end() && turn(*end) == turn(*first)) ++end;
                if (tile_.fold == WindowFold::routed_sum) {
                    route_column(start, {first, end}, row_value);
                    continue;
                }
                for (const Use& use : std::span(first, end)) take_column(start, use, row_value);
                watch_for_nan(std::span(totals_).subspan(size_t(first->sum) * vectors_,
                                                         size_t(end[-1].sum - first->sum + 1) * vectors_));
            }
        });
    }

    // Only a tile of several planes needs a copy of `start` to move.
    template <class Visit>
    void fetch_column(Int& start, int column, Visit visit) const {
        Int moving = tile_.planes > 1 ? Int(start) : Int();
        fetch(tile_.planes > 1 ? moving : start, column * tile_.column_stride, visit);
    }

    void take_column(Int& start, const Use& use, const Vec& row_value) {
        const Vec joined = tile_.folds_rows_first ? Vec() : join_values(row_value, column_value(use));
        fetch_column(start, use.column, [&](int unit, Operand x, const Vec& workspace) {
            Vec& total = sum(totals_, use.sum)[unit];
            if (tile_.fold == WindowFold::max_with_index)
                return compete(total, sum(indices_, use.sum)[unit], Vec(std::move(x)), joined);
            combine_fetched(total, std::move(x), workspace, joined ? joined : row_value, false);
        });
    }

    void route_column(Int& start, std::span<const Use> uses, const Vec& row_value) {
        fetch_column(start, uses.front().column, [&](int unit, Operand x, Vec winner) {
            const Vec gradient = std::move(x);
            winner -= row_value;
            for (const Use& use : uses)
                sum(totals_, use.sum)[unit] += keep(winner == column_value(use), gradient);
        });
    }

    // The totals of an output, from those of its columns.
    Vecs fold_columns(const RunPattern& pattern, std::span<const Use> taps) {
        Vecs totals(vectors_);
        if (taps.empty()) set_all(totals, identity());
        for (const Use& tap : taps) {
            const int number = std::popcount(pattern.all_columns() & ((1U << tap.column) - 1));
            const Vec weight = value_of(read(tap.read));
            for (int unit = 0; unit < vectors_; ++unit)
                combine(totals[unit], sum(totals_, number)[unit], weight, tap.rank == 0);
        }
        return totals;
    }

    void finish_run(const RunPattern& pattern, std::span<const Use> taps) {
        Vec row_divisor;
        if (tile_.fold == WindowFold::average) multiply_divisor(row_divisor = 1.f, row_);
        const Int offset = output_offset();
        for (int output = 0; output < pattern.outputs; ++output) {
            const std::span<const Use> own = taps.first(std::popcount(pattern.columns[output]));
            taps = taps.subspan(own.size());
            Vecs folded = tile_.folds_rows_first ? fold_columns(pattern, own) : Vecs();
            const Vec divisor = row_divisor && !own.empty() ? row_divisor * column_value(own.front()) : Vec();
            finish(tile_, outputs_, place_of(offset, output),
                   {tile_.folds_rows_first ? folded : sum(totals_, output),
                    indices_.empty() ? std::span<Vec>() : sum(indices_, output), divisor});
        }
    }

    int vectors_;
    Int reads_;
    Vecs totals_, indices_;
};

} // namespace

void generate_runs(const FoldTile& tile) { RunGenerator(tile).generate(); }

} // namespace plugdnn::jit::window
