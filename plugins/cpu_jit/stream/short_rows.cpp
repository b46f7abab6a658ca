#include "stream/short_rows.hpp"

#include <cstddef>

#include "stream/cursors.hpp"
#include "stream/evaluator.hpp"

namespace plugdnn::jit::stream {
namespace {

// For the count of rows and for addresses.
constexpr int spare_general_registers = 4;

int rows_per_vector(std::span<const Step> steps, int length) {
    const bool has_gaps = std::any_of(steps.begin(), steps.end(),
                                      [](const Step& step) { return step.row_stride == RowStride::any; });
    return has_gaps ? 1 : lanes() / length;
}

class ShortRows {
public:
    ShortRows(std::span<const Step> steps, int length)
        : steps_(steps),
          length_(length),
          rows_per_vector_(rows_per_vector(steps, length)),
          cursors_(steps, spare_general_registers, length),
          rows_(argument(offsetof(Tile, rows))),
          one_row_(length) {}

    void generate() {
        for (const Step& step : steps_)
            if (step.folds_columns()) totals_[step.slot] = identity(step.fold);
        int width = widest_bundle;
        while (width > 1 && !evaluator(width).fits()) width /= 2;
        loop(width, rows_per_vector_);
        if (width > 1) loop(1, rows_per_vector_);
        for (const Step& step : steps_)
            if (step.folds_columns()) gather_columns(step);
        if (rows_per_vector_ > 1) loop(1, 1);
        for (const Step& step : steps_) {
            if (!step.folds_columns()) continue;
            cursors_.for_rows(step, 1, 1, [&](int, const Address& to) {
                fold_into(step.fold, to, std::move(totals_[step.slot]), one_row_);
            });
        }
    }

private:
    // How one vector is filled.
    struct Packing {
        int rows;
        Tail elements; // The lanes that those rows take,
        Tail per_row;  // and that one value for each takes.
    };

    Evaluator evaluator(int width) const {
        return {steps_, width, free_vectors(), [](const Step& step) {
                    return ReadPattern{step.moves(), step.moves()};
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
                    values.in_loop(reader, [&](const Step& step, Terms x) {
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
        cursors_.for_rows(step, step.moves() ? width : 1, packing.rows, [&](int, const Address& from) {
            if (step.along_row && step.moves()) {
                values.add(load_for(step, from, packing.elements));
            } else if (step.along_row) {
                values.add(spread(load_for(step, from, one_row_), [&](int lane) { return lane % length_; }));
            } else if (step.moves() && packing.rows > 1) {
                values.add(
                    spread(load_for(step, from, packing.per_row), [&](int lane) { return lane / length_; }));
            } else {
                values.add(broadcast_for(step, from));
            }
        });
        return values;
    }

    void write(const Step& step, Terms x, int width, const Packing& packing) {
        if (step.folds_columns()) {
            Vec& total = totals_[step.slot];
            total = combiner(step.fold)(total, x.folded(step.fold, width));
            return;
        }
        cursors_.for_rows(step, width, packing.rows, [&](int part, const Address& to) {
            store_for(step, to, x.take(part, width), packing.elements);
        });
    }

    // Brings the totals of all rows of a vector into its first row, halving their number each time.
    void gather_columns(const Step& step) {
        Vec& total = totals_[step.slot];
        for (int rows = rows_per_vector_; rows > 1; rows = (rows + 1) / 2) {
            const int distance = (rows + 1) / 2 * length_;
            Vec other = permute(per_lane([&](int lane) { return lane + distance; }), total);
            if (rows % 2 != 0) other = Tail(rows / 2 * length_).fill(std::move(other), identity(step.fold));
            total = combiner(step.fold)(total, std::move(other));
        }
    }

    std::span<const Step> steps_;
    int length_;
    int rows_per_vector_;
    Cursors cursors_;
    Int rows_;
    Tail one_row_;
    std::map<int, Vec> totals_; // By slot.
};

} // namespace

void generate_short_rows(std::span<const Step> steps, int length) { ShortRows(steps, length).generate(); }

} // namespace plugdnn::jit::stream
