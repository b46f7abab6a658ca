// The usual form of the product: each element of A is broadcast, and multiplies a row of B.

#include <algorithm>
#include <bit>
#include <optional>

#include "brgemm/b_reader.hpp"
#include "brgemm/row_cursor.hpp"
#include "vector/lanes.hpp"

namespace plugdnn::jit {
namespace {

using Arguments = BrgemmArguments;

constexpr int stream_lead = 4096; // in bytes

// A copy of the call's Lookahead on the stack, for a loop that takes so many steps in each turn.
class LookaheadCursor {
public:
    LookaheadCursor(int steps, int lines) : bytes_(std::max(lines * cache_line, Lookahead::fastest)) {
        const Int state = argument(&Arguments::lookahead);
        next_ = spill(at(state, offsetof(Lookahead, next)));
        pace_ = spill(Int(at(state, offsetof(Lookahead, pace))) >>
                      std::countr_zero(unsigned(Lookahead::steps / steps)));
        run_end_ = spill(at(state, offsetof(Lookahead, run_end)));
        gap_ = spill(at(state, offsetof(Lookahead, gap)));
        stride_ = spill(at(state, offsetof(Lookahead, stride)));
    }

    void advance() const {
        Int next = next_;
        for (int line = 0; line < bytes_; line += cache_line) prefetch(at(next, line), Prefetch::l2);
        next += pace_;
        when(next >= run_end_, [&] {
            next += gap_;
            add_to(run_end_, stride_);
        });
        store_int(next_, next);
    }

    void save() const {
        const Int state = argument(&Arguments::lookahead);
        store_int(at(state, offsetof(Lookahead, next)), next_);
        store_int(at(state, offsetof(Lookahead, run_end)), run_end_);
    }

private:
    int bytes_;
    Address next_, pace_, run_end_, gap_, stride_;
};

enum class Pass : uint8_t {
    usual,
    column_sums,      // as if A were a row of ones
    with_column_sums, // as if A had one more row, of ones
    making_copy,
    from_copy,
};

class BroadcastForm {
public:
    BroadcastForm(const TileState& state, std::vector<Vec>& sums, Pass pass)
        : state_(state),
          tile_(state.tile),
          arithmetic_(arithmetic_of(isa(), tile_)),
          pass_(pass),
          sums_(sums),
          size_(static_cast<int>(sums.size())),
          sets_(sets_of_sums(size_)),
          unroll_(steps_in_turn(arithmetic_, tile_)) {}

    void generate() {
        while (static_cast<int>(sums_.size()) < sets_ * size_) sums_.emplace_back(0.f);
        if (prefetches())
            ahead_ = prefetch_lead(
                state_, static_cast<int>(ceil_div(state_.vectors * vector_bytes_of_b(), cache_line)),
                cache_line);
        if (pass_ >= Pass::making_copy) copy_ = argument(&Arguments::b_copy);
        if (pass_ != Pass::from_copy || tile_.scales_sums()) reader_.emplace(state_, tile_.scales_copy());
        if (tile_.looks_ahead() && pass_ != Pass::column_sums)
            lookahead_.emplace(unroll_, tile_.fetched_units);
        if (tile_.scales_sums()) {
            add_scaled_groups();
        } else {
            for_each_member(state_, [&](Int a, Int b) {
                multiply_member(std::move(a), std::move(b));
                if (reader_) reader_->leave_group();
            });
            merge_sets(tile_, sums_, size_);
            sums_.resize(size_);
        }
        if (lookahead_) lookahead_->save();
    }

private:
    bool prefetches() const { return tile_.prefetches() && pass_ != Pass::column_sums; }
    int rows_of_a() const { return pass_ == Pass::column_sums ? 0 : tile_.rows; }
    int vector_bytes_of_b() const {
        return static_cast<int>(bytes_of(tile_.b_type, tile_.group() * lanes()));
    }

    // Scaling the sums of each group is less work than scaling its B. The totals wait on the stack.
    void add_scaled_groups() {
        const int results = tile_.rows * state_.vectors;
        totals_ = local(results * isa().bytes());
        for (int i = 0; i < results; ++i) store(total(i), sums_[i]);
        if (tile_.takes_a_groups())
            a_groups_ = spill(state_.row * sizeof(AGroup) + argument(&Arguments::a_groups));
        for_each_member(state_, [&](Int a, Int b) {
            const bool is_started = tile_.takes_a_groups() && (tile_.b_zero_points || b_offset(tile_) != 0);
            if (is_started) start_from_zero_points();
            for (Vec& sum : std::span(sums_).subspan(is_started ? results : 0)) sum = 0.f;
            multiply_member(std::move(a), std::move(b));
            merge_sets(tile_, sums_, size_);
            if (tile_.has_integer_groups()) convert_integer_sums(results);
            if (tile_.takes_a_groups()) add_to(a_groups_, argument(&Arguments::a_groups_stride));
            add_to_totals(results);
            reader_->leave_group();
        });
        sums_.resize(results);
        for (int i = 0; i < results; ++i) sums_[i] = total(i);
    }

    Address total(int index) const { return totals_ + index * isa().bytes(); }

    // B's zero point takes itself times the sum of A's row from each result.
    void start_from_zero_points() {
        const Int a_groups = a_groups_;
        const bool varies = tile_.b_zero_points && tile_.b_zero_points.per_column;
        for (int vector = 0; vector < (varies ? state_.vectors : 1); ++vector) {
            Vec factor = bits(-b_offset(tile_));
            if (tile_.b_zero_points) {
                const GroupValues zero_points =
                    GroupValues::zero_points(state_, state_.column, reader_->group());
                factor = subtract_s32(factor, zero_points.as_s32(vector));
                if (vector == 0) zero_points.prefetch_ahead();
            }
            if (!tile_.has_integer_groups()) factor = to_f32(factor);
            for (int row = 0; row < tile_.rows; ++row) {
                const std::span<Vec> sums =
                    std::span(sums_).subspan(row * state_.vectors + vector, varies ? 1 : state_.vectors);
                const Operand a_sum = broadcast(at(a_groups, row * sizeof(AGroup)));
                sums[0] = tile_.has_integer_groups() ? multiply_s32(factor, a_sum) : factor * a_sum;
                for (Vec& sum : sums.subspan(1)) sum = sums[0];
            }
        }
    }

    void convert_integer_sums(int results) {
        if (results < size_) add_spare_row(state_, std::span(sums_).first(size_));
        const Int a_groups = a_groups_;
        for (int i = 0; i < results; ++i)
            sums_[i] = to_f32(sums_[i]) *
                       broadcast(at(a_groups, i / state_.vectors * sizeof(AGroup) + offsetof(AGroup, scale)));
    }

    void add_to_totals(int results) {
        std::optional<GroupValues> scales;
        if (tile_.b_scales)
            scales.emplace(GroupValues::scales(state_, state_.column, reader_->group())).prefetch_ahead();
        for (int vector = 0; vector < state_.vectors; ++vector) {
            const Vec scale = scales ? scales->as_f32(vector) : Vec(1.f);
            for (int i = vector; i < results; i += state_.vectors) {
                sums_[i] = fma(sums_[i], scale, total(i));
                store(total(i), sums_[i]);
            }
        }
    }

    void multiply_member(Int a_start, Int b_start) {
        if (pass_ != Pass::from_copy) reader_->enter_group();
        RowCursor a(std::move(a_start), state_.fixed_or(tile_.a_row_stride, &Arguments::a_row_stride),
                    std::max(rows_of_a(), 1));
        const int vector_stride =
            tile_.b_vector_stride == BrgemmTile::contiguous ? vector_bytes_of_b() : tile_.b_vector_stride;
        RowCursor b(std::move(b_start), state_.fixed_or(vector_stride, &Arguments::b_vector_stride),
                    state_.vectors);
        const int step_depth = tile_.step_depth();
        const int a_step = tile_.a_step == BrgemmTile::contiguous
                               ? static_cast<int>(bytes_of(tile_.a_storage(), step_depth))
                               : tile_.a_step;
        // Fixed strides become displacements. The others advance their pointers after every step.
        const IntOperand b_row = state_.fixed_or(tile_.b_stride, &Arguments::b_stride);
        const bool a_fixed = a_step != BrgemmTile::run_time, b_fixed = b_row.kind == IntOperand::Kind::number;
        const Dim b_step = b_fixed ? b_row.number * tile_.step_rows() : 0;
        Int b_stride = b_fixed ? Int() : Int(b_row);
        // With nothing to fetch and nothing to read there, B's cursor had better stay on one line.
        if (pass_ == Pass::from_copy && prefetches() && !b_fixed) when(ahead_ == 0, [&] { b_stride = 0; });
        const auto fetch_row = [&](const Address& row) {
            for (int line = 0; prefetches() && line < tile_.prefetches(); ++line)
                prefetch(element(row + line * cache_line, ahead_), Prefetch::l2);
            for (int line = 0; tile_.streams_b() && line < b_row.number; line += cache_line)
                prefetch(row + line + stream_lead, Prefetch::l1);
        };
        const auto step = [&](int index, int count) {
            const auto rows_of_b = [&](int vector) {
                const Address first = b[vector] + index * b_step;
                return std::pair(first, b_fixed ? first + b_row.number : element(first, b_stride));
            };
            multiply_step(a, a_fixed ? Dim{index} * a_step : 0, rows_of_b, count);
        };
        const auto steps = [&](int count) {
            if (lookahead_ && count == unroll_) lookahead_->advance();
            for (int index = 0; index < count; ++index) {
                step(index, step_depth);
                if (!a_fixed) a += argument(&Arguments::a_step);
                for (int row = 0; row < tile_.step_rows(); ++row) {
                    fetch_row(b[0] + index * b_step + row * b_row.number);
                    if (!b_fixed) b += b_stride;
                }
            }
            if (a_fixed) a += Dim{count} * a_step;
            b += count * b_step;
            advance_copy();
        };

        Int left = state_.size(&Arguments::depth);
        const auto loop = [&](int count) {
            loop_while(left >= count * step_depth, [&] {
                steps(count);
                left -= count * step_depth;
            });
        };
        loop(unroll_);
        if (unroll_ > 1) loop(1);
        if (tile_.depth_remainder > 0)
            when(left > 0, [&] {
                step(0, tile_.depth_remainder);
                advance_copy();
            });
    }

    void advance_copy() {
        if (pass_ >= Pass::making_copy) copy_ += std::exchange(copied_vectors_, 0) * isa().bytes();
    }

    // The first `count` elements of a step's depth.
    template <class RowsOfB>
    void multiply_step(const RowCursor& a, Dim a_offset, const RowsOfB& rows_of_b, int count) {
        // Zeros pad B, so other bytes may stand beside a few of A; but zero times infinity would be NaN.
        const bool by_element = count < tile_.step_depth() && tile_.product_type() == dnnl_f32;
        const Arithmetic arithmetic = by_element ? Arithmetic::floats : arithmetic_;
        for (int phase = 0; phase < (on_words(arithmetic) ? phases_of(arithmetic, tile_) : count); ++phase) {
            add_outer_product(
                arithmetic, b_factor_type(tile_), std::span(sums_).subspan(turn_++ % sets_ * size_, size_),
                state_.vectors,
                [&](int row) {
                    return row < rows_of_a() ? read_a(arithmetic, a[row] + a_offset, phase, count)
                                             : ones(arithmetic);
                },
                [&](int vector) { return read_b(arithmetic, rows_of_b(vector), vector, phase); });
        }
    }

    Operand read_a(Arithmetic arithmetic, const Address& step, int phase, int count) const {
        if (tile_.a_widened || arithmetic == Arithmetic::bf16_pairs) return broadcast(step + phase * 4);
        if (arithmetic == Arithmetic::nibble_quads)
            return permute_bytes(repeat_bits(8, step), bits(0x06040200 + phase * 0x01010101));
        const Address single =
            step + bytes_of(tile_.a_type, tile_.has_interleaved_a() ? phase % 4 * 2 + phase / 4 : phase);
        if (arithmetic == Arithmetic::floats) return broadcast(tile_.a_type, single);
        if (arithmetic == Arithmetic::integers) {
            Vec bytes = repeat_bits(1, single);
            return tile_.a_type == dnnl_u8 ? std::move(bytes) >> 24
                                           : shift_right_signed_16(std::move(bytes), 8) >> 16;
        }
        Operand word = count == tile_.group() ? broadcast(step) : Operand(first_bytes(step, count));
        if (flips_a(tile_)) word = Vec(std::move(word)) ^ bits(0x80808080);
        return word_phase(arithmetic, tile_.a_type, std::move(word), phase);
    }

    // Words that start with these one to three bytes.
    static Vec first_bytes(const Address& from, int count) {
        if (count < 3) return repeat_bits(count, from);
        Int word = load_int(dnnl_u8, from + 2) << 16;
        return splat(std::move(word) | load_int(dnnl_f16, from));
    }

    Operand read_b(Arithmetic arithmetic, const std::pair<Address, Address>& rows, int vector, int phase) {
        const auto decoded = [&] {
            return reader_->read(arithmetic, rows.first, rows.second, vector, phase);
        };
        if (pass_ < Pass::making_copy) return decoded();
        const Address in_copy = at(copy_, copied_vectors_++ * isa().bytes());
        if (pass_ == Pass::from_copy) return in_copy;
        Vec value = decoded();
        store(in_copy, value);
        return value;
    }

    const TileState& state_;
    const BrgemmTile& tile_;
    const Arithmetic arithmetic_;
    const Pass pass_;
    std::vector<Vec>& sums_;
    const int size_, sets_, unroll_;
    int turn_ = 0;
    std::optional<BReader> reader_;
    Address totals_, a_groups_; // variables
    Int ahead_, copy_;
    std::optional<LookaheadCursor> lookahead_;
    int copied_vectors_ = 0; // since copy_ last advanced
};

} // namespace

void add_broadcast_products(const TileState& state, std::vector<Vec>& sums) {
    const auto pass = [&](Pass kind) { BroadcastForm(state, sums, kind).generate(); };
    if (needs_correction(state.tile) && state.tile.has_spare_row()) {
        for (int vector = 0; vector < state.vectors; ++vector) sums.emplace_back(0.f);
        pass(Pass::with_column_sums);
        if (!state.tile.has_integer_groups()) add_spare_row(state, sums);
        sums.resize(state.tile.rows * state.vectors);
    } else if (state.tile.copies_b()) {
        when(
            state.earlier_tiles == 0, [&] { pass(Pass::making_copy); }, [&] { pass(Pass::from_copy); });
    } else {
        pass(Pass::usual);
    }
}

std::vector<Address> zero_point_corrections(const TileState& state) {
    if (!needs_correction(state.tile) || state.tile.has_spare_row()) return {};
    std::vector<Vec> sums(state.vectors);
    for (Vec& sum : sums) sum = 0.f;
    BroadcastForm(state, sums, Pass::column_sums).generate();
    scale_column_sums(state.tile, sums);
    std::vector<Address> corrections;
    for (Vec& sum : sums) store(corrections.emplace_back(local(isa().bytes())), std::move(sum));
    return corrections;
}

} // namespace plugdnn::jit
