#include "window/fold.hpp"

#include <cfloat>
#include <cmath>

#include "math/activation.hpp"
#include "vector/vector.hpp"

namespace plugdnn::jit::window {
namespace {

using Arguments = FoldArguments;
using Vecs = std::vector<Vec>;

Address place(const Int& base, DataType type, const Int& offset, Dim displacement) {
    return at(base, offset, int(bytes_of(type)), bytes_of(type, displacement));
}

Vec negative_power(const Vec& base, float exponent) {
    if (exponent != .75f) return activate(dnnl_eltwise_pow, 1, -exponent, base);
    // The usual exponent: estimate the fourth root, and correct its cube with a short series.
    const Vec x = min(FLT_MAX, base);
    const Vec root = approximate_reciprocal_sqrt(x * approximate_reciprocal_sqrt(x));
    Vec square = root * root;
    const Vec error = fnma(x * square, square, 1.f);
    square *= root;
    return fma(fma(error, 21.f / 32, .75f) * error, square, square);
}

class FoldGenerator {
public:
    explicit FoldGenerator(const FoldTile& tile)
        : tile_(tile),
          vectors_(int(ceil_div(tile.output_width, lanes()))),
          input_tail_(tile.input_width),
          output_tail_(tile.output_width) {
        if (is_one_of(tile.fold, Fold::routed_sum, Fold::normalize_backward))
            workspace_ = argument(&Arguments::workspace);
    }

    void generate() {
        for_each_stop(row_, &Arguments::rows, &Arguments::rows_end, [&] {
            for_each_stop(column_, &Arguments::columns, &Arguments::columns_end,
                          [&] { for_each_chunk([&] { fold_tile(); }); });
        });
    }

private:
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
        chunk_ = 0;
        const Label again, done;
        again.place();
        body();
        done.jump_if(chunk_ == argument(&Arguments::last_chunk));
        chunk_ = min(chunk_ + tile_.output_width, argument(&Arguments::last_chunk));
        again.jump();
        done.place();
    }

    template <class Visit>
    static void for_each_read(const Int& stop, Visit visit) {
        Int read = at(stop, offsetof(Stop, reads));
        loop_while(read != at(stop, offsetof(Stop, reads_end)), [&] {
            visit(read);
            read += sizeof(Read);
        });
    }

    // Calls `visit(unit, displacement)` for each vector of the tile, and moves `offset` from plane to plane.
    template <class Visit>
    void for_each_unit(Int& offset, Dim Arguments::*plane_stride, Visit visit) const {
        for (int plane = 0; plane < tile_.planes; ++plane) {
            if (plane > 0) offset += argument(plane_stride);
            for (int vector = 0; vector < vectors_; ++vector)
                visit(plane * vectors_ + vector,
                      std::min(vector * lanes(), std::max(tile_.output_width - lanes(), 0)));
        }
    }

    // Calls `visit(unit, input, index)` for each vector that a row and a column read.
    template <class Visit>
    void fetch(Int offset, Visit visit) const {
        for_each_unit(offset, &Arguments::input_plane_stride, [&](int unit, int displacement) {
            const auto read = [&](const Int& base, DataType type) {
                return operand(type, place(base, type, offset, displacement), input_tail_);
            };
            Operand x = read(input_, tile_.input);
            if (tile_.fold == Fold::routed_sum)
                return visit(unit, std::move(x), Vec(read(workspace_, tile_.workspace)));
            if (tile_.fold == Fold::normalize_backward) {
                x = std::move(x) * read(workspace_, dnnl_f32);
            } else if (is_one_of(tile_.fold, Fold::normalize, Fold::normalize_and_keep)) {
                const Vec value = std::move(x);
                x = value * value;
            }
            visit(unit, std::move(x), Vec());
        });
    }

    Operand identity() const {
        if (tile_.fold == Fold::max_of_bytes) return bits(tile_.byte_type == dnnl_s8 ? 0x80808080 : 0);
        return is_one_of(tile_.fold, Fold::max, Fold::max_with_index) ? -INFINITY : 0.f;
    }

    Vecs new_units(const Operand& value) const {
        Vecs units(tile_.planes * vectors_);
        for (Vec& unit : units) unit = value;
        return units;
    }

    bool has_values() const { return tile_.fold == Fold::weighted_sum || uses_indices(tile_.fold); }

    Vec value_of(const Int& read) const {
        return has_values() ? Vec(broadcast(at(read, offsetof(Read, value)))) : Vec();
    }

    Vec join_values(const Vec& row, Operand column) const {
        if (!has_values()) return {};
        return uses_indices(tile_.fold) ? row + std::move(column) : row * std::move(column);
    }

    void combine(Vec& total, Operand x, const Vec& weight) const {
        switch (tile_.fold) {
            case Fold::copy: total = total | std::move(x); break;
            case Fold::weighted_sum: total.add_product(weight, std::move(x)); break;
            case Fold::max_of_bytes: total = max_bytes(tile_.byte_type, total, std::move(x)); break;
            case Fold::max:
                total =
                    is_integer(tile_.input) ? max(total, std::move(x)) : max_keeping_nan(total, std::move(x));
                break;
            default: total += std::move(x);
        }
    }

    // `active` is null where every lane has a tap.
    void take_tap(int unit, Operand x, const Vec& index, const Vec& value, const Mask* active = nullptr) {
        Vec& total = totals_[unit];
        if (tile_.fold == Fold::max_with_index) {
            const Vec candidate = std::move(x);
            Mask better = (candidate >= total) | is_nan(candidate);
            if (active) better = better & *active;
            total = select(better, candidate, total);
            indices_[unit] = select(better, value, indices_[unit]);
            return;
        }
        if (tile_.fold == Fold::routed_sum) x = keep(index == value, std::move(x));
        combine(total, active ? Operand(select(*active, std::move(x), identity())) : std::move(x), value);
    }

    void take_picks(const Int& read, const Vecs& fetched, const Vecs& indices, const Vec& row_value) {
        Int pick = at(read, offsetof(Read, picks));
        repeat(load_int(dnnl_s32, at(read, offsetof(Read, pick_count))), [&] {
            const Vec from = load(at(pick, offsetof(Pick, lanes)));
            const Mask active = greater_s32(from, bits(~0U));
            const Address values = at(pick, offsetof(Pick, values));
            const Vec value = row_value      ? join_values(row_value, values)
                              : has_values() ? load(values)
                                             : Vec();
            if (divisor_) divisor_ = max(divisor_, values);
            for (int unit = 0; unit < tile_.planes; ++unit) {
                const Vec index = indices[unit] ? permute(from, indices[unit]) : Vec();
                take_tap(unit, permute(from, fetched[unit]), index, value, &active);
            }
            pick += sizeof(Pick);
        });
    }

    void fold_by_taps(const Int& origin) {
        for_each_read(row_, [&](const Int& row) {
            const Int row_start = origin + at(row, offsetof(Read, offset));
            const Vec row_value = value_of(row);
            for_each_read(column_, [&](const Int& column) {
                Int offset = row_start + at(column, offsetof(Read, offset));
                if (tile_.picks) {
                    Vecs fetched(tile_.planes), indices(tile_.planes);
                    fetch(std::move(offset), [&](int unit, Operand x, Vec index) {
                        fetched[unit] = std::move(x);
                        if (index) indices[unit] = std::move(index);
                    });
                    return take_picks(column, fetched, indices, row_value);
                }
                const Vec value = join_values(row_value, broadcast(at(column, offsetof(Read, value))));
                fetch(std::move(offset), [&](int unit, Operand x, const Vec& index) {
                    take_tap(unit, std::move(x), index, value);
                });
            });
        });
    }

    // Folding the rows first leaves one pick for each tap of a row, however many rows there are.
    void fold_rows_then_pick(const Int& origin) {
        for_each_read(column_, [&](const Int& column) {
            const Int column_start = origin + at(column, offsetof(Read, offset));
            Vecs folded = new_units(identity());
            for_each_read(row_, [&](const Int& row) {
                const Vec weight = value_of(row);
                fetch(column_start + at(row, offsetof(Read, offset)),
                      [&](int unit, Operand x, const Vec&) { combine(folded[unit], std::move(x), weight); });
            });
            take_picks(column, folded, Vecs(tile_.planes), Vec());
        });
    }

    // Every tap of a stop carries the same divisor. A stop without taps has a total of zero.
    void multiply_divisor(const Int& stop) {
        const Int first = at(stop, offsetof(Stop, reads));
        when(first != at(stop, offsetof(Stop, reads_end)),
             [&] { divisor_ *= broadcast(at(first, offsetof(Read, value))); });
    }

    void fold_tile() {
        totals_ = new_units(identity());
        if (tile_.fold == Fold::max_with_index) indices_ = new_units(0.f);
        if (tile_.fold == Fold::average) divisor_ = 1.f;
        {
            const Int origin = chunk_ + argument(&Arguments::input_start);
            tile_.picks && !uses_indices(tile_.fold) ? fold_rows_then_pick(origin) : fold_by_taps(origin);
        }
        if (divisor_) multiply_divisor(row_);
        if (divisor_ && !tile_.picks) multiply_divisor(column_);
        store_tile();
    }

    void store_tile() {
        Int offset = chunk_ + argument(&Arguments::output_start) + at(row_, offsetof(Stop, offset)) +
                     at(column_, offsetof(Stop, offset));
        const Int output = argument(&Arguments::output);
        for_each_unit(offset, &Arguments::output_plane_stride, [&](int unit, int displacement) {
            Vec result = finish(unit, offset, displacement);
            store(tile_.output, place(output, tile_.output, offset, displacement), std::move(result),
                  output_tail_);
        });
    }

    Vec finish(int unit, const Int& offset, int displacement) {
        const auto read = [&](const Int& base, DataType type) {
            return operand(type, place(base, type, offset, displacement), output_tail_);
        };
        const auto keep_in = [&](const Int& base, Operand x) {
            store(tile_.workspace, place(base, tile_.workspace, offset, displacement), std::move(x),
                  output_tail_);
        };
        const auto second_half = [] {
            return Int(argument(&Arguments::workspace)) + argument(&Arguments::workspace_half);
        };
        const Operand alpha = broadcast(argument(&Arguments::alpha));
        Vec total = std::move(totals_[unit]);
        switch (tile_.fold) {
            case Fold::average: return std::move(total) / divisor_;
            case Fold::max_with_index:
                keep_in(argument(&Arguments::workspace), std::move(indices_[unit]));
                return total;
            case Fold::normalize:
            case Fold::normalize_and_keep: {
                total = fma(total, alpha, broadcast(argument(&Arguments::k)));
                const Vec factor = negative_power(total, tile_.beta);
                Vec result = factor * read(input_, tile_.input);
                if (tile_.fold == Fold::normalize) return result;
                keep_in(argument(&Arguments::workspace), result / std::move(total));
                keep_in(second_half(), factor);
                return result;
            }
            case Fold::normalize_backward: {
                total = total * alpha * (-2 * tile_.beta) * read(argument(&Arguments::source), tile_.source);
                const Int factors = second_half();
                return fma(read(input_, tile_.input), read(factors, dnnl_f32), std::move(total));
            }
            default: return total;
        }
    }

    const FoldTile& tile_;
    const int vectors_;
    const Tail input_tail_, output_tail_;
    const Int input_ = argument(&Arguments::input);
    Int workspace_, row_, column_, chunk_;
    Vecs totals_, indices_;
    Vec divisor_;
};

} // namespace

void generate_fold(const FoldTile& tile) { FoldGenerator(tile).generate(); }

} // namespace plugdnn::jit::window
