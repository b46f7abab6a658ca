#include "stream/short_rows.hpp"

#include <bit>
#include <cstddef>

#include "stream/cursors.hpp"
#include "stream/evaluator.hpp"

namespace plugdnn::jit::stream {
namespace {

bool moves(const Step& step) { return step.row_stride != RowStride::zero; }

int rows_per_vector(std::span<const Step> steps, int length, Target target) {
    const bool has_gaps = std::any_of(steps.begin(), steps.end(),
                                      [](const Step& step) { return step.row_stride == RowStride::any; });
    return has_gaps ? 1 : target.lanes / length;
}

class ShortRows {
public:
    ShortRows(std::span<const Step> steps, int length)
        : steps_(steps),
          length_(length),
          packing_(rows_per_vector(steps, length, target())),
          cursors_(steps, 4, length),
          rows_(argument(offsetof(Tile, rows))),
          one_row_(length) {}

    void generate() {
        for (const Step& step : steps_)
            if (step.folds_columns()) totals_[step.slot] = bits(identity_bits(step.fold));
        int width = 4;
        while (width > 1 && !evaluator(width).fits()) width /= 2;
        loop(width, packing_);
        if (width > 1) loop(1, packing_);
        for (const Step& step : steps_)
            if (step.folds_columns()) gather_columns(step);
        if (packing_ > 1) loop(1, 1);
        for (const Step& step : steps_) {
            if (!step.folds_columns()) continue;
            cursors_.for_rows(step, 1, 1, [&](int, const Address& to) {
                fold_into(step.fold, to, std::move(totals_[step.slot]), one_row_);
            });
        }
    }

private:
    // The rows that one vector holds, and the lanes that they and their results fill.
    struct Packing {
        int rows;
        Tail elements, results;
    };

    Evaluator evaluator(int width) const {
        return {steps_, width, free_vectors(), [](const Step& step) {
                    return ReadPattern{moves(step), moves(step)};
                }};
    }

    void loop(int width, int rows) {
        const Packing packing{rows, Tail(rows * length_), Tail(rows)};
        const auto reader = [&](const Step& step) { return read(step, width, packing); };
        Evaluator values = evaluator(width);
        when(rows_ >= width * rows, [&] {
            values.before_loop(reader);
            do_while(
                [&] {
                    values.in_loop(reader, [&](const Step& step, Bundle x) {
                        write(step, std::move(x), width, packing);
                    });
                    cursors_.advance(width * rows);
                    rows_ -= width * rows;
                },
                rows_ >= width * rows);
        });
    }

    Bundle read(const Step& step, int width, const Packing& packing) const {
        const auto spread = [&](Vec x, auto source) {
            return packing.rows == 1 ? std::move(x) : permute(per_lane(source), std::move(x));
        };
        Bundle values;
        cursors_.for_rows(step, moves(step) ? width : 1, packing.rows, [&](int, const Address& from) {
            if (step.along_row && moves(step)) {
                values.add(load_for(step, from, packing.elements));
            } else if (step.along_row) {
                values.add(spread(load_for(step, from, one_row_), [&](int lane) { return lane % length_; }));
            } else if (moves(step) && packing.rows > 1) {
                values.add(
                    spread(load_for(step, from, packing.results), [&](int lane) { return lane / length_; }));
            } else {
                values.add(broadcast_for(step, from));
            }
        });
        return values;
    }

    void write(const Step& step, Bundle x, int width, const Packing& packing) {
        if (step.folds_columns()) {
            Vec& total = totals_[step.slot];
            total = combiner(step.fold)(total, fold_parts(step.fold, std::move(x), width));
            return;
        }
        cursors_.for_rows(step, width, packing.rows, [&](int part, const Address& to) {
            if (step.folds_rows())
                return fold_into(step.fold, to, fold_each_row(step.fold, x.take(part, width)),
                                 packing.results);
            store_for(step, to, x.take(part, width), packing.elements);
        });
    }

    // Folds runs of `count` lanes that lie `distance` apart into the first lane of each run.
    static Vec fold_runs(Fold fold, Vec x, int count, int distance, int period) {
        while (count > 1) {
            const int kept = (count + 1) / 2;
            Vec other = permute(per_lane([&](int lane) { return lane + kept * distance; }), x);
            if (count % 2 != 0) {
                const auto has_partner = [&](int lane) {
                    return lane % period / distance + kept < count ? -1 : 0;
                };
                other = select_bits(per_lane(has_partner), std::move(other), bits(identity_bits(fold)));
            }
            x = combiner(fold)(x, std::move(other));
            count = kept;
        }
        return x;
    }

    Vec fold_each_row(Fold fold, Vec x) const {
        x = fold_runs(fold, std::move(x), length_, 1, length_);
        return permute(per_lane([&](int lane) { return lane * length_; }), std::move(x));
    }

    // Brings the totals of all rows of a vector into its first row.
    void gather_columns(const Step& step) {
        Vec& total = totals_[step.slot];
        total = fold_runs(step.fold, std::move(total), packing_, length_, lanes());
    }

    std::span<const Step> steps_;
    int length_, packing_;
    Cursors cursors_;
    Int rows_;
    Tail one_row_;
    std::map<int, Vec> totals_; // By slot.
};

} // namespace

bool suits_short_rows(std::span<const Step> steps, int length, Target target) {
    const bool packs = rows_per_vector(steps, length, target) > 1;
    return std::all_of(steps.begin(), steps.end(),
                       [&](const Step& step) { return !step.folds_rows() || (packs && moves(step)); });
}

void generate_short_rows(std::span<const Step> steps, int length) { ShortRows(steps, length).generate(); }

} // namespace plugdnn::jit::stream
