// The usual form of the product: each element of A is broadcast, and multiplies a row of B.

#include <algorithm>

#include "brgemm/generator.hpp"
#include "brgemm/row_cursor.hpp"
#include "vector/lanes.hpp"

namespace plugdnn::jit {
namespace {

using Arguments = BrgemmArguments;

constexpr int stream_lead = 4096; // in bytes

// In a register, if the product leaves one.
Operand nibble_values(DataType type) {
    std::array<float, 16> values{};
    for (int code = 0; code < 16; ++code)
        values[code] = static_cast<float>(type == dnnl_s4 ? (code ^ 8) - 8 : code);
    Operand table = constants(values);
    if (free_vectors() > 5) table = Vec(std::move(table));
    return table;
}

// Walks B's scales or zero points through the batch.
class GroupValues {
public:
    GroupValues(const TileState& state, GroupQuantization kind, const Address& first, Dim Arguments::*stride)
        : state_(state), kind_(kind), stride_(stride), current_(kind ? spill(first) : first) {}

    Vec read(int vector) const {
        const Int values = current_;
        if (!kind_.per_column) return broadcast_lane(load(kind_.type, at(values), Tail(1)), 0);
        return load(kind_.type, at(values, bytes_of(kind_.type, vector * lanes())), state_.tail_of(vector));
    }

    void advance() const { add_to(current_, argument(stride_)); }

private:
    const TileState& state_;
    GroupQuantization kind_;
    Dim Arguments::*stride_;
    Address current_;
};

// A copy of the call's Lookahead on the stack, for a loop that takes so many groups of depth in each turn.
class LookaheadCursor {
public:
    explicit LookaheadCursor(int groups) {
        const Int state = argument(&Arguments::lookahead);
        next_ = spill(at(state, offsetof(Lookahead, next)));
        pace_ = spill(Int(at(state, offsetof(Lookahead, pace))) >>
                      std::countr_zero(unsigned(Lookahead::steps / groups)));
        run_end_ = spill(at(state, offsetof(Lookahead, run_end)));
        gap_ = spill(at(state, offsetof(Lookahead, gap)));
        stride_ = spill(at(state, offsetof(Lookahead, stride)));
    }

    void advance() const {
        Int next = next_;
        for (int line = 0; line < Lookahead::fastest; line += cache_line)
            prefetch(at(next, line), Prefetch::l2);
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
          unroll_(std::max(4 / phases(), 1)),
          scales_(state, tile_.b_scales, state.b_scales, &Arguments::b_scales_stride),
          zero_points_(state, tile_.has_a_sums ? GroupQuantization() : tile_.b_zero_points,
                       state.b_zero_points, &Arguments::b_zero_points_stride) {}

    void generate() {
        while (static_cast<int>(sums_.size()) < sets_ * size_) sums_.emplace_back(0.f);
        if (prefetches())
            ahead_ = prefetch_lead(
                state_, static_cast<int>(ceil_div(state_.vectors * vector_bytes_of_b(), cache_line)),
                cache_line);
        if (pass_ >= Pass::making_copy) copy_ = argument(&Arguments::b_copy);
        if (looks_up_nibbles() && pass_ != Pass::from_copy) nibbles_ = nibble_values(tile_.b_type);
        if (tile_.b_scales) return add_scaled_members();
        if (tile_.looks_ahead() && pass_ != Pass::column_sums) lookahead_.emplace(unroll_);
        for_each_member(state_, [&](Int a, Int b) { multiply_member(std::move(a), std::move(b)); });
        if (lookahead_) lookahead_->save();
        merge_sets(tile_, sums_, size_);
        sums_.resize(size_);
    }

private:
    int phases() const { return on_words(arithmetic_) ? word_phases(arithmetic_) : tile_.group(); }
    // A permutation looks at four bits of each lane, so on sixteen lanes it is a table of all their values.
    bool looks_up_nibbles() const {
        return tile_.group() == 8 && arithmetic_ == Arithmetic::floats && lanes() == 16;
    }
    bool prefetches() const { return tile_.prefetches() && pass_ != Pass::column_sums; }
    int rows_of_a() const { return pass_ == Pass::column_sums ? 0 : tile_.rows; }
    int vector_bytes_of_b() const {
        return static_cast<int>(bytes_of(tile_.b_type, tile_.group() * lanes()));
    }

    // Scaling the sums of each member is less work than scaling its B. The totals wait on the stack.
    void add_scaled_members() {
        const Address totals = local(size_ * isa().bytes());
        const auto total = [&](int i) { return totals + i * isa().bytes(); };
        for (int i = 0; i < size_; ++i) store(total(i), sums_[i]);
        for_each_member(state_, [&](Int a, Int b) {
            for (Vec& sum : sums_) sum = 0.f;
            multiply_member(std::move(a), std::move(b));
            merge_sets(tile_, sums_, size_);
            for (int vector = 0; vector < state_.vectors; ++vector) {
                const Vec scale = scales_.read(vector);
                for (int i = vector; i < size_; i += state_.vectors)
                    store(total(i), fma(sums_[i], scale, total(i)));
            }
            scales_.advance();
        });
        sums_.resize(size_);
        for (int i = 0; i < size_; ++i) sums_[i] = total(i);
    }

    void convert_zero_points() {
        converted_zero_points_ = local(state_.vectors * isa().bytes());
        for (int vector = 0; vector < state_.vectors; ++vector)
            store(converted_zero_points_ + vector * isa().bytes(), zero_points_.read(vector));
        zero_points_.advance();
    }

    void multiply_member(Int a_start, Int b_start) {
        if (tile_.decodes_zero_points() && pass_ != Pass::from_copy) convert_zero_points();
        RowCursor a(std::move(a_start), state_.fixed_or(tile_.a_row_stride, &Arguments::a_row_stride),
                    std::max(rows_of_a(), 1));
        const int vector_stride =
            tile_.b_vector_stride == BrgemmTile::contiguous ? vector_bytes_of_b() : tile_.b_vector_stride;
        RowCursor b(std::move(b_start), state_.fixed_or(vector_stride, &Arguments::b_vector_stride),
                    state_.vectors);
        const int a_step = tile_.a_step == BrgemmTile::contiguous
                               ? static_cast<int>(bytes_of(tile_.a_storage(), tile_.group()))
                               : tile_.a_step;
        // Fixed strides become displacements. The others advance their pointers after every step.
        const IntOperand b_step = state_.fixed_or(tile_.b_stride, &Arguments::b_stride);
        const bool a_fixed = a_step != BrgemmTile::run_time,
                   b_fixed = b_step.kind == IntOperand::Kind::number;
        Int b_stride = b_fixed ? Int() : Int(b_step);
        // With nothing to fetch and nothing to read there, B's cursor had better stay on one line.
        if (pass_ == Pass::from_copy && prefetches() && !b_fixed) when(ahead_ == 0, [&] { b_stride = 0; });
        const auto steps = [&](int count) {
            if (lookahead_ && count == unroll_) lookahead_->advance();
            for (int step = 0; step < count; ++step) {
                const Dim b_offset = b_fixed ? step * b_step.number : 0;
                for (int line = 0; prefetches() && line < tile_.prefetches(); ++line)
                    prefetch(element(b[0] + b_offset + line * cache_line, ahead_), Prefetch::l2);
                for (int line = 0; tile_.streams_b() && line < b_step.number; line += cache_line)
                    prefetch(b[0] + b_offset + line + stream_lead, Prefetch::l1);
                multiply_group(a, a_fixed ? Dim{step} * a_step : 0, b, b_offset, tile_.group());
                if (!a_fixed) a += argument(&Arguments::a_step);
                if (!b_fixed) b += b_stride;
            }
            if (a_fixed) a += Dim{count} * a_step;
            if (b_fixed) b += count * b_step.number;
            advance_copy();
        };

        Int left = state_.size(&Arguments::depth);
        const auto loop = [&](int count) {
            loop_while(left >= count * tile_.group(), [&] {
                steps(count);
                left -= count * tile_.group();
            });
        };
        loop(unroll_);
        if (unroll_ > 1) loop(1);
        if (tile_.depth_remainder > 0)
            when(left > 0, [&] {
                multiply_group(a, 0, b, 0, tile_.depth_remainder);
                advance_copy();
            });
    }

    void advance_copy() {
        if (pass_ >= Pass::making_copy) copy_ += std::exchange(copied_vectors_, 0) * isa().bytes();
    }

    // The first `count` steps of depth in one group.
    void multiply_group(const RowCursor& a, Dim a_offset, const RowCursor& b, Dim b_offset, int count) {
        // Zeros pad B, so other bytes may stand beside a few of A; but zero times infinity would be NaN.
        const bool by_element = count < tile_.group() && tile_.sum_type() == dnnl_f32;
        const Arithmetic arithmetic = by_element ? Arithmetic::floats : arithmetic_;
        for (int phase = 0; phase < (on_words(arithmetic) ? word_phases(arithmetic) : count); ++phase) {
            add_outer_product(
                arithmetic, tile_.b_type, std::span(sums_).subspan(turn_++ % sets_ * size_, size_),
                state_.vectors,
                [&](int row) {
                    return row < rows_of_a() ? read_a(arithmetic, a[row] + a_offset, phase, count)
                                             : ones(arithmetic);
                },
                [&](int vector) { return read_b(arithmetic, b[vector] + b_offset, vector, phase); });
        }
    }

    Operand read_a(Arithmetic arithmetic, const Address& group, int phase, int count) const {
        if (tile_.a_widened) return broadcast(group + phase * 4);
        const Address single = group + bytes_of(tile_.a_type, phase);
        if (arithmetic == Arithmetic::floats) return broadcast(tile_.a_type, single);
        if (arithmetic == Arithmetic::integers) {
            Vec bytes = repeat_bits(1, single);
            return tile_.a_type == dnnl_u8 ? std::move(bytes) >> 24
                                           : shift_right_signed_16(std::move(bytes), 8) >> 16;
        }
        Operand word = count == tile_.group() ? broadcast(group) : Operand(first_bytes(group, count));
        if (flips_a(tile_)) word = Vec(std::move(word)) ^ bits(0x80808080);
        return word_phase(arithmetic, tile_.a_type, std::move(word), phase);
    }

    // Words that start with these one to three bytes.
    static Vec first_bytes(const Address& from, int count) {
        if (count < 3) return repeat_bits(count, from);
        Int word = load_int(dnnl_u8, from + 2) << 16;
        return splat(std::move(word) | load_int(dnnl_f16, from));
    }

    Operand read_b(Arithmetic arithmetic, const Address& from, int vector, int phase) {
        if (pass_ < Pass::making_copy) return decode_b(arithmetic, from, vector, phase);
        const Address in_copy = at(copy_, copied_vectors_++ * isa().bytes());
        if (pass_ == Pass::from_copy) return in_copy;
        Vec value = decode_b(arithmetic, from, vector, phase);
        store(in_copy, value);
        return value;
    }

    Operand decode_b(Arithmetic arithmetic, const Address& from, int vector, int phase) const {
        const Tail whole;
        const Tail& tail = tile_.b_padded ? whole : state_.tail_of(vector);
        if (on_words(arithmetic))
            return word_phase(arithmetic, tile_.b_type, operand(dnnl_f32, from, tail), phase);

        Operand value = tile_.group() == 1 ? load_elements(arithmetic, tile_.b_type, from, tail)
                                           : operand(dnnl_f32, from, tail);
        if (looks_up_nibbles()) {
            if (phase > 0) value = std::move(value) >> (4 * phase);
            value = permute(std::move(value), nibbles_);
        } else if (tile_.group() > 1) {
            value = word_element(arithmetic, tile_.b_type, std::move(value), phase);
        }
        if (tile_.decodes_zero_points())
            value = std::move(value) - Operand(converted_zero_points_ + vector * isa().bytes());
        return value;
    }

    const TileState& state_;
    const BrgemmTile& tile_;
    const Arithmetic arithmetic_;
    const Pass pass_;
    std::vector<Vec>& sums_;
    const int size_, sets_, unroll_;
    int turn_ = 0;
    const GroupValues scales_, zero_points_;
    Address converted_zero_points_;
    Operand nibbles_{Place()};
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
        fold_spare_row(state, sums);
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
