#include "stream/sweep.hpp"

#include <bit>
#include <cstddef>
#include <string>

#include "plan/caches.hpp"
#include "stream/cursors.hpp"
#include "stream/evaluator.hpp"
#include "stream/short_rows.hpp"

namespace plugdnn::jit::stream {
namespace {

// For the loops' counters and for addresses.
constexpr int spare_general_registers = 6;

// How many bytes ahead to prefetch when going down.
constexpr int rows_lookahead = 4096;
constexpr int block_lookahead = 16384;

class SweepGenerator {
public:
    SweepGenerator(std::span<const Step> steps, const Course& course)
        : steps_(steps),
          direction_(course.direction),
          prefetches_(course.prefetches),
          vectors_end_(spill(length() & -lanes())),
          tail_(length() & (lanes() - 1)),
          cursors_(steps, spare_general_registers) {
        for (const Step& step : steps_) {
            if (is_parked(step)) parking_[step.slot] = local(lanes() * isa().bytes());
            if (!step.folds_columns()) continue;
            tail_totals_[step.slot] = local(isa().bytes());
            store(tail_totals_[step.slot], identity(step.fold));
        }
    }

    void generate() {
        parking_.empty() ? sweep_rows(argument(offsetof(Tile, rows))) : sweep_groups_of_rows();
        if (!tail_totals_.empty()) when(length() > vectors_end_, [&] { fold_tail_totals(); });
    }

private:
    void sweep_groups_of_rows() {
        const Address left = spill(argument(offsetof(Tile, rows)));
        do_while(
            [&] {
                parked_bytes_ = 0;
                sweep_rows(min(IntOperand(left), lanes()));
                fold_parked_rows();
                add_to(left, -lanes());
            },
            IntOperand(left) > 0);
    }

    static IntOperand length() { return argument(offsetof(Tile, length)); }
    // The vectors of up to lanes() rows wait on the stack, to be folded across their lanes all at once.
    static bool is_parked(const Step& step) {
        return step.folds_rows() && step.row_stride == RowStride::dense;
    }

    int count_steps(bool (Step::*holds)() const) const {
        return static_cast<int>(std::count_if(steps_.begin(), steps_.end(), std::mem_fn(holds)));
    }

    static bool differs_by_part(const Step& step, Direction direction) {
        return direction == Direction::along ? step.along_row : step.moves();
    }

    Evaluator evaluator(Direction direction, int width, int spare) const {
        return {steps_, width, spare, [&](const Step& step) {
                    return ReadPattern{differs_by_part(step, direction), step.along_row};
                }};
    }

    int widest(Direction direction) const {
        int width = widest_bundle;
        const auto totals = [&] {
            return count_steps(&Step::folds_rows) * (direction == Direction::down ? width : 1);
        };
        while (width > 1 && !evaluator(direction, width, free_vectors() - totals()).fits()) width /= 2;
        return width;
    }

    void sweep_rows(Int rows) {
        const auto loop = [&](Direction direction, int width) {
            const int together = direction == Direction::down ? width : 1;
            loop_while(rows >= together, [&] {
                sweep_along(direction, width, together);
                cursors_.advance(together);
                rows -= together;
            });
        };
        if (direction_ == Direction::down) loop(Direction::down, widest(Direction::down));
        loop(Direction::along, widest(Direction::along));
    }

    // Goes once from the start to the end of `rows` rows.
    void sweep_along(Direction direction, int width, int rows) {
        for (const Step& step : steps_)
            for (int row = 0; step.folds_rows() && row < rows; ++row)
                totals_[step.slot].emplace_back(identity(step.fold));
        sweep_columns(direction, width, rows);
        finish_rows(rows);
    }

    void sweep_columns(Direction direction, int width, int rows) {
        Int column = 0;
        const Tail whole;
        Evaluator values = evaluator(direction, width, free_vectors());
        const Position start{direction, width, column, whole};
        values.before_loop([&](const Step& step) { return read(step, start); });
        const auto visit = [&](int parts, const Tail& tail) {
            const Position position{direction, parts, column, tail};
            values.in_loop([&](const Step& step) { return read(step, position); },
                           [&](const Step& step, Terms x) { write(step, std::move(x), position); });
            if (tail.full()) column += parts / rows * lanes();
        };
        if (width > rows) loop_while(column <= length() - width * lanes(), [&] { visit(width, whole); });
        loop_while(column < vectors_end_, [&] { visit(rows, whole); });
        when(column < length(), [&] { visit(rows, tail_); });
    }

    struct Position {
        Direction direction;
        int parts;
        const Int& column;
        const Tail& tail;
    };

    // Calls `visit(part, address)` for `count` parts of a bundle.
    template <class Visit>
    void for_parts(const Step& step, const Position& position, int count, const Visit& visit) const {
        const bool down = position.direction == Direction::down;
        const auto size = static_cast<int>(bytes_of(step.data_type()));
        cursors_.for_rows(step, down ? count : 1, 1, [&](int row, Address address) {
            if (step.along_row) address = element(address, position.column, size);
            for (int part = 0; part < (down ? 1 : count); ++part)
                visit(row + part, address + part * lanes() * size);
        });
    }

    void prefetch_beyond(const Address& from, const Step& step, const Position& position, int part) const {
        const bool down = position.direction == Direction::down;
        if (position.parts == 1 || !position.tail.full()) return;
        if (!down && bytes_of(step.data_type(), Dim{part} * lanes()) % cache_line != 0) return;
        if (down && !step.moves()) return;
        if (prefetches_.near & slot_bit(step.slot)) prefetch(from + (down ? rows_lookahead : run_lookahead));
        if (prefetches_.far & slot_bit(step.slot)) prefetch(from + block_lookahead, Prefetch::l2);
    }

    // Without an instruction that narrows to bf16, it pays to leave the elements out of order.
    bool takes_pairs(const Position& position) const {
        return !isa().bf16 && position.direction == Direction::along && position.parts > 1 &&
               std::all_of(steps_.begin(), steps_.end(),
                           [](const Step& step) { return !step.along_row || step.data_type() == dnnl_bf16; });
    }

    Bundle read(const Step& step, const Position& position) const {
        Bundle values;
        const int count = differs_by_part(step, position.direction) ? position.parts : 1;
        for_parts(step, position, count, [&](int part, const Address& from) {
            if (!step.along_row) return values.add(broadcast_for(step, from));
            prefetch_beyond(from, step, position, part);
            if (!takes_pairs(position)) return values.add(load_for(step, from, position.tail));
            if (part % 2 == 0) load_pairs(from, values);
        });
        return values;
    }

    void write(const Step& step, Terms x, const Position& position) {
        const bool parts_meet =
            position.direction == Direction::down ? step.folds_columns() : step.folds_rows();
        const int count = parts_meet ? 1 : position.parts;
        if (count < position.parts) x = {Bundle(x.folded(step.fold, position.parts))};
        if (step.folds_rows()) {
            for (int row = 0; row < count; ++row)
                x.fold_into(totals_[step.slot][row], step.fold, row, count, position.tail);
        } else if (step.folds_columns() && !position.tail.full()) {
            // A load has to wait for a masked store, but not for a whole one.
            fold_into(step.fold, tail_totals_[step.slot], x.take(0, 1), {});
        } else {
            store_parts(step, std::move(x), position, count);
        }
    }

    void store_parts(const Step& step, Terms x, const Position& position, int count) const {
        if (step.writes_bytes() && position.direction == Direction::along && count == widest_bundle)
            return for_parts(step, position, 1,
                             [&](int, const Address& to) { store_four_for(step, to, std::move(x)); });
        for_parts(step, position, count, [&](int part, const Address& to) {
            if (position.direction == Direction::along) prefetch_beyond(to, step, position, part);
            if (!takes_pairs(position)) return store_for(step, to, x.take(part, count), position.tail);
            if (part % 2 == 0) store_pairs_for(step, to, x.take(part, count), x.take(part + 1, count));
        });
    }

    void finish_rows(int rows) {
        for (const Step& step : steps_) {
            if (!step.folds_rows()) continue;
            std::vector<Vec> totals = std::exchange(totals_[step.slot], {});
            if (is_parked(step)) {
                const Address to = element(parking_[step.slot], parked_bytes_);
                for (int row = 0; row < rows; ++row) store(to + row * isa().bytes(), totals[row]);
                continue;
            }
            cursors_.for_rows(step, rows, 1, [&](int row, const Address& to) {
                Vec result = reduce(std::move(totals[row]), combiner(step.fold));
                store_first_lane(to, combiner(step.fold)(std::move(result), broadcast(to)));
            });
        }
        if (!parking_.empty()) parked_bytes_ += rows * isa().bytes();
    }

    void fold_tail_totals() {
        const Int column = vectors_end_;
        for (const Step& step : steps_) {
            if (!step.folds_columns()) continue;
            for_parts(step, {Direction::along, 1, column, tail_}, 1, [&](int, const Address& to) {
                fold_into(step.fold, to, tail_totals_[step.slot], tail_);
            });
        }
    }

    void fold_parked_rows() {
        const Int count = parked_bytes_ >> std::countr_zero(static_cast<unsigned>(isa().bytes()));
        const Tail real(count);
        const Int back = count * -isa().lane_bytes();
        for (const Step& step : steps_) {
            if (!is_parked(step)) continue;
            std::vector<Vec> rows(lanes());
            for (int row = 0; row < lanes(); ++row)
                rows[row] = load(parking_[step.slot] + row * isa().bytes());
            Vec results = reduce_each(std::move(rows), combiner(step.fold));
            cursors_.for_rows(step, 1, 1, [&](int, const Address& end) {
                fold_into(step.fold, element(end, back), std::move(results), real);
            });
        }
    }

    std::span<const Step> steps_;
    Direction direction_;
    Prefetches prefetches_;
    Address vectors_end_;
    Tail tail_;
    Cursors cursors_;
    // By slot: the running results of each row in progress, of finished rows, and of the columns in the tail.
    std::map<int, std::vector<Vec>> totals_;
    std::map<int, Address> parking_, tail_totals_;
    Int parked_bytes_;
};

void generate_sweep(std::span<const Step> steps, const Course& course) {
    course.short_length > 0 ? generate_short_rows(steps, course.short_length)
                            : SweepGenerator(steps, course).generate();
}

} // namespace

Sweep::Sweep(Isa isa, std::span<const Step> steps, const Course& course) {
    static_assert(sizeof(Step) == 24, "steps are compared byte by byte, so they must have no padding");
    std::string key(reinterpret_cast<const char*>(steps.data()), steps.size_bytes());
    key.append(reinterpret_cast<const char*>(&course.prefetches), sizeof course.prefetches);
    key += {static_cast<char>(course.direction), static_cast<char>(course.short_length)};
    entry_ = find_or_generate(isa, reinterpret_cast<const void*>(generate_sweep), key,
                              [&] { generate_sweep(steps, course); });
}

} // namespace plugdnn::jit::stream
