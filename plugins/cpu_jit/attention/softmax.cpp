#include "attention/softmax.hpp"

#include <bit>
#include <cfloat>
#include <cmath>
#include <numbers>

#include "math/activation.hpp"
#include "math/elementary.hpp"
#include "vector/lanes.hpp"
#include "vector/memory.hpp"

namespace plugdnn::jit::attention {
namespace {

using Arguments = SoftmaxArguments;
constexpr float log2e = std::numbers::log2e_v<float>;

// Walks the tile's rows, a few in lockstep, and their keys.
class ScoreWalker {
public:
    explicit ScoreWalker(const SoftmaxShape& shape) : shape_(shape), together_(shape.rows_together) {}

protected:
    // Of a row that is `step` beyond the current one.
    Address entry(size_t array, int step = 0) const { return at(tile_, row_, 4, Dim(array) + step * 4); }
    Address entry(const Address& array, int step = 0) const { return element(array + step * 4, row_, 4); }

    void for_each_row(int step, Body body) {
        row_ = 0;
        do_while(
            [&] {
                body();
                row_ += step;
            },
            row_ < at(tile_, offsetof(Tile, rows)));
    }

    // The current row of a buffer, less the keys before its first.
    Int row_of(std::byte* Arguments::*buffer, DataType type = dnnl_f32) const {
        return row_ * shape_.stride + argument(buffer) - argument(&Arguments::begin) * bytes_of(type);
    }
    Address place(const Int& row, int step, DataType type = dnnl_f32) const {
        return at(row, key_, int(bytes_of(type)), step * shape_.stride);
    }

    void up_to(Dim Arguments::*end, Body body) {
        loop_while(key_ < argument(end), [&] {
            body();
            key_ += lanes();
        });
    }

    // `body` learns whether some row may not see some of the vector's keys.
    void for_each_vector(const auto& body) {
        masks_.resize(shape_.mask == dnnl_data_type_undef ? 0 : together_);
        for (int step = 0; step < std::ssize(masks_); ++step)
            masks_[step] = at(tile_, row_, 8, Dim(offsetof(Tile, mask)) + step * 8);
        key_ = argument(&Arguments::begin);
        up_to(&Arguments::clear_begin, [&] { body(true); });
        up_to(&Arguments::clear_end, [&] { body(false); });
        up_to(&Arguments::end, [&] { body(true); });
        masks_.clear();
    }

    Vec scale() const { return broadcast(argument(&Arguments::scale)); }
    Tail tail_at(bool is_edge) const {
        return is_edge && !masks_.empty() ? Tail(argument(&Arguments::limit) - key_) : Tail();
    }

    // The score of a product, or with a cap its share of that.
    Vec scaled(const Address& product) const {
        if (shape_.soft_cap == 0) return scale() * product;
        return tanh(scale() * product * (1 / shape_.soft_cap));
    }

    Vec masked(Vec score, int step, const Tail& tail) const {
        if (shape_.soft_cap > 0) score *= shape_.soft_cap;
        if (masks_.empty()) return score;
        Operand mask = operand(shape_.mask, at(masks_[step], key_, int(bytes_of(shape_.mask))), tail);
        if (is_integer(shape_.mask)) return select(std::move(mask) == 0.F, -INFINITY, std::move(score));
        // A hidden key's NaN is dropped here, as it is in a block that is skipped.
        const Vec added = std::move(mask);
        return select(added == -INFINITY, added, std::move(score) + added);
    }

    Mask visible(int step) const {
        const Vec keys = add_s32(splat(key_), lane_numbers());
        const Mask is_before_end = greater_s32(
            min_s32(broadcast(entry(offsetof(Tile, end), step)), broadcast(argument(&Arguments::limit))),
            keys);
        return is_before_end & ~greater_s32(broadcast(entry(offsetof(Tile, begin), step)), keys);
    }

    // Weights that will be rounded to bf16 need fewer digits.
    Bundle power(Bundle exponent) const {
        return exp2_decaying(std::move(exponent), shape_.weights == dnnl_bf16);
    }

    const SoftmaxShape& shape_;
    const int together_;
    const Int tile_ = argument(&Arguments::tile);
    Int row_ = 0, key_ = 0;
    std::vector<Int> masks_;
};

// Each step is a pass of its own over the rows, so that the latency of one row hides behind the next.
class Softmax : ScoreWalker {
public:
    using ScoreWalker::ScoreWalker;

    void generate() {
        for_each_row(together_, [&] { find_largest(); });
        rate_ = shape_.adjusts ? Vec(log2e) : scale() * log2e;
        const Address has_huge_scores = spill(0);
        for_each_row(lanes(), [&] {
            const Vec before = load(entry(offsetof(Tile, largest)));
            Vec largest = load(entry(of_block_));
            if (!shape_.adjusts) largest = select(largest == -FLT_MAX, largest, largest * rate_);
            largest = max(largest, before);
            store(entry(offsetof(Tile, largest)), largest);
            Vec fall = before - largest;
            if (shape_.adjusts) fall *= rate_;
            store(entry(decay_), exp2_decaying(Bundle(std::move(fall)), false).take(0, 1));
            if (!shape_.adjusts)
                add_to(has_huge_scores, lane_bits((abs(largest) > 0x1p20F) & (largest > -FLT_MAX)));
        });
        // The largest score's exponent is exactly zero, unless both steps are fused: then it is a rounding
        // error.
        if (shape_.adjusts) {
            exponentiate(
                [&](const Address& score, const Vec& largest) { return (load(score) - largest) * rate_; });
        } else {
            when(
                has_huge_scores == 0,
                [&] {
                    exponentiate([&](const Address& score, const Vec& largest) {
                        return fms(load(score), rate_, largest);
                    });
                },
                [&] {
                    exponentiate(
                        [&](const Address& score, const Vec& largest) { return rate_ * score - largest; });
                });
        }
        for_each_row(lanes(), [&] {
            const Address total = entry(offsetof(Tile, total));
            store(total, fma(Vec(total), entry(decay_), entry(of_block_)));
        });
        when(argument(&Arguments::sums) != 0, [&] { rescale_sums(); });
    }

private:
    // A NaN is passed over here, and comes back in its exponential.
    void find_largest() {
        const Int scores = row_of(&Arguments::scores);
        std::vector<Vec> largest(together_);
        for (Vec& each : largest) each = -FLT_MAX;
        for_each_vector([&](bool is_edge) {
            const Tail tail = tail_at(is_edge);
            for (int step = 0; step < together_; ++step) {
                const Address where = place(scores, step);
                Vec score = shape_.adjusts ? masked(scaled(where), step, tail) : Vec(where);
                if (is_edge) score = select(visible(step), score, -INFINITY);
                if (is_edge || shape_.adjusts) store(where, score);
                largest[step] = max(std::move(score), largest[step]);
            }
        });
        store(entry(of_block_), reduce_each(std::move(largest), max));
    }

    void exponentiate(const auto& exponent_of) {
        for_each_row(together_, [&] {
            const Int scores = row_of(&Arguments::scores),
                      weights = row_of(&Arguments::scores, shape_.weights);
            std::vector<Vec> totals(together_);
            for (Vec& total : totals) total = 0.F;
            const auto take = [&](int vectors) {
                Bundle exponents;
                for (int step = 0; step < together_; ++step) {
                    const Vec largest = broadcast(entry(offsetof(Tile, largest), step));
                    for (int vector = 0; vector < vectors; ++vector)
                        exponents.add(exponent_of(place(scores, step) + vector * isa().bytes(), largest));
                }
                Bundle powers = power(std::move(exponents));
                for (int step = 0; step < together_; ++step) {
                    std::vector<Vec> run(vectors);
                    for (int vector = 0; vector < vectors; ++vector) {
                        run[vector] = powers.take(step * vectors + vector, together_ * vectors);
                        totals[step] += run[vector];
                    }
                    store_run(shape_.weights, place(weights, step, shape_.weights), run);
                }
                key_ += vectors * lanes();
            };
            key_ = argument(&Arguments::begin);
            // Two vectors become bf16 as fast as one.
            if (isa().has_many_registers())
                loop_while(key_ < Int(argument(&Arguments::end)) - lanes(), [&] { take(2); });
            loop_while(key_ < argument(&Arguments::end), [&] { take(1); });
            store(entry(of_block_), reduce_each(std::move(totals)));
        });
    }

    void rescale_sums() {
        Int sums = argument(&Arguments::sums);
        const auto rescale = [&] {
            const Vec decay = broadcast(entry(decay_));
            for (int vector = 0; vector < shape_.sums_vectors; ++vector)
                store(at(sums, vector * isa().bytes()), decay * at(sums, vector * isa().bytes()));
        };
        for_each_row(1, [&] {
            // Most blocks leave the largest score as it was. Only a long row is worth a branch.
            constexpr int longest_unasked = 8, one = std::bit_cast<int32_t>(1.F);
            shape_.sums_vectors > longest_unasked ? when(load_int(dnnl_s32, entry(decay_)) != one, rescale)
                                                  : rescale();
            sums += shape_.sums_stride;
        });
    }

    // An entry for each row. A group of rows stores a whole vector.
    const Address of_block_ = local(2 * sizeof(Tile::total)), decay_ = local(2 * sizeof(Tile::total));
    Vec rate_;
};

class Gradient : ScoreWalker {
public:
    using ScoreWalker::ScoreWalker;

    void generate() {
        const Int means = argument(&Arguments::means);
        for_each_row(together_, [&] {
            const Int scores = row_of(&Arguments::scores), gradients = row_of(&Arguments::gradients);
            const Int copies = row_of(&Arguments::narrow_gradients, shape_.weights);
            for_each_vector(
                [&](bool is_edge) { differentiate(scores, gradients, copies, at(means), is_edge); });
        });
    }

private:
    void differentiate(const Int& scores, const Int& gradients, const Int& copies, const Address& means,
                       bool is_edge) const {
        const Tail tail = tail_at(is_edge);
        Bundle exponents;
        std::vector<Vec> slopes(together_);
        for (int step = 0; step < together_; ++step) {
            Vec score = scaled(place(scores, step));
            slopes[step] = Vec(place(gradients, step)) - broadcast(entry(means, step));
            if (shape_.soft_cap > 0) slopes[step] *= fnma(score, score, 1.F);
            score = masked(std::move(score), step, tail) - broadcast(entry(offsetof(Tile, largest), step));
            if (is_edge) {
                const Mask is_seen = visible(step);
                score = select(is_seen, score, -INFINITY);
                slopes[step] = keep(is_seen, slopes[step]);
            }
            exponents.add(std::move(score) * log2e);
        }
        Bundle powers = power(std::move(exponents));
        for (int step = 0; step < together_; ++step) {
            const Vec weight = powers.take(step, together_) * broadcast(entry(offsetof(Tile, total), step));
            store(place(scores, step), weight);
            slopes[step] *= weight;
            store(place(gradients, step), slopes[step]);
            if (shape_.weights != dnnl_f32)
                store(shape_.weights, place(copies, step, shape_.weights), std::move(slopes[step]));
        }
    }
};

} // namespace

SoftmaxArguments softmax_arguments(Tile& tile, Range keys, Dim granule, std::byte* scores, float scale) {
    const auto down = [&](Dim key) { return keys.begin + ((key - keys.begin) & -granule); };
    const Dim end = down(keys.end + granule - 1);
    const Range clear = overlap(tile.clear, keys);
    const Dim clear_begin = std::min(down(clear.begin + granule - 1), end);
    return {&tile, scores, keys.begin, clear_begin, down(clear.end), end, keys.end, scale};
}

void generate_softmax(const SoftmaxShape& shape) { Softmax(shape).generate(); }
void generate_softmax_gradient(const SoftmaxShape& shape) { Gradient(shape).generate(); }

} // namespace plugdnn::jit::attention
