#include "brgemm/generator.hpp"

#include <optional>

#include "brgemm/b_reader.hpp"
#include "epilogue/apply.hpp"
#include "vector/lanes.hpp"

namespace plugdnn::jit {
namespace {

using Arguments = BrgemmArguments;
static_assert(offsetof(Arguments, d) == offsetof(BrgemmPointers, call.d));

class Finisher {
public:
    Finisher(const TileState& state, const Address& row, const Address& column)
        : tile_(state.tile), state_(state), row_(row), column_(column) {}

    void finish(std::vector<Vec> sums) const {
        if (tile_.has_a_sums) when(argument(&Arguments::a_sums) != 0, [&] { subtract_b_zero_points(sums); });
        // Adding C last hides its loads, and keeps more digits of a sum that is made in several calls.
        when(argument(&Arguments::c) != 0, [&] {
            Int c = corner(argument(&Arguments::c), &Arguments::c_stride, dnnl_f32);
            for (size_t i = 0; i < sums.size(); ++i) {
                const int vector = static_cast<int>(i) % state_.vectors;
                if (i > 0 && vector == 0) c += state_.size(&Arguments::c_stride);
                sums[i] = add_sums(tile_.sum_type(), sums[i],
                                   operand(dnnl_f32, at(c, vector * isa().bytes()), state_.tail_of(vector)));
            }
        });
        // Large integers would lose digits in f32.
        const bool integers =
            tile_.sum_type() == dnnl_s32 && tile_.d_type == dnnl_s32 && keeps_integers(tile_.epilogue);
        if (!integers && tile_.sum_type() == dnnl_s32)
            for (Vec& sum : sums) sum = to_f32(sum);
        Int d = corner(argument(&Arguments::d), &Arguments::d_stride, tile_.d_type);
        const Address column_stride = argument(&Arguments::d_column_stride);
        if (tile_.d_block) d += (Int(column_stride) - bytes_of(tile_.d_type)) * column_;
        const auto position = [&](const Address& within, Dim Arguments::*origin) {
            return tile_.epilogue.empty() || state_.known ? within : spill(Int(within) + argument(origin));
        };
        finish_block(tile_.epilogue, {sums, state_.vectors, state_.tail, integers, tile_.d_block},
                     {state_.known ? argument(&BrgemmPointers::operands) : argument(&Arguments::operands),
                      position(row_, &Arguments::row), position(column_, &Arguments::column)},
                     tile_.d_type, d, state_.size(&Arguments::d_stride), column_stride);
    }

private:
    // The first element in C or D.
    Int corner(const Address& matrix, Dim Arguments::*stride, DataType type) const {
        return Int(row_) * state_.size(stride) + column_ * bytes_of(type) + matrix;
    }

    // B's zero point takes itself times the sum of A's row from each result.
    void subtract_b_zero_points(std::span<Vec> sums) const {
        std::optional<GroupValues> zero_points;
        if (tile_.b_zero_points) zero_points.emplace(GroupValues::zero_points(state_, column_, 0));
        const Int a_sums = Int(row_) * 4 + argument(&Arguments::a_sums);
        const int sharing = zero_points && tile_.b_zero_points.per_column ? 1 : state_.vectors;
        for (int vector = 0; vector < state_.vectors; vector += sharing) {
            Vec zero_point = zero_points ? zero_points->as_s32(vector) : Vec(0.f);
            if (b_offset(tile_) != 0) zero_point = add_s32(zero_point, bits(b_offset(tile_)));
            for (int row = 0; row < static_cast<int>(sums.size()) / state_.vectors; ++row) {
                const Vec term = multiply_s32(zero_point, broadcast(at(a_sums, row * 4)));
                for (Vec& sum : sums.subspan(row * state_.vectors + vector, sharing))
                    sum = subtract_s32(sum, term);
            }
        }
    }

    const BrgemmTile& tile_;
    const TileState& state_;
    const Address row_, column_;
};

// The loops keep their variables on the stack, which leaves the registers to the sums and the epilogue.
class TileLoops {
public:
    TileLoops(const BrgemmTile& tile, bool run_time_tail, const Arguments* known)
        : tile_(tile),
          state_{
              .tile = tile_, .known = known, .vectors = static_cast<int>(ceil_div(tile_.columns, lanes()))},
          first_row_(known ? known->row : 0) {
        const int before_tail = (state_.vectors - 1) * lanes();
        state_.tail = run_time_tail ? Tail(Int(argument(&Arguments::columns)) - before_tail)
                                    : Tail(tile_.columns - before_tail);
    }

    void generate(Dim first_column = 0, Dim first_byte = 0) {
        state_.b = spill(Int(argument(&Arguments::b)) + first_byte);
        state_.column = spill(first_column);
        count_down(
            state_.size(&Arguments::panels), [&] { sweep_panel(); },
            [&] {
                add_to(state_.b, state_.size(&Arguments::b_panel_stride));
                add_to(state_.column, tile_.columns);
            });
    }

private:
    // Like repeat(), for a count of at least one, and without holding a register.
    static void count_down(const IntOperand& count, Body body, Body advance) {
        if (count.kind == IntOperand::Kind::number && count.number == 1) return body();
        const Address left = spill(count);
        do_while(
            [&] {
                body();
                advance();
                add_to(left, -1);
            },
            left > 0);
    }

    void sweep_panel() {
        const IntOperand a_stride = state_.fixed_or(tile_.a_row_stride, &Arguments::a_row_stride);
        state_.a = spill(Int(argument(&Arguments::a)) + first_row_ * a_stride.number);
        const bool counts_tiles = tile_.prefetches() > 0 || tile_.copies_b();
        if (counts_tiles) state_.earlier_tiles = spill(argument(&Arguments::earlier_tiles));
        state_.row = spill(first_row_);
        corrections_ = zero_point_corrections(state_);
        count_down(
            state_.size(&Arguments::row_tiles),
            [&] { finish_sums(state_, tile_sums(), state_.row, state_.column); },
            [&] {
                add_to(state_.a, a_stride * tile_.rows);
                add_to(state_.row, tile_.rows);
                if (counts_tiles) add_to(state_.earlier_tiles, 1);
            });
    }

    std::vector<Vec> tile_sums() const {
        if (!state_.known && !tile_.epilogue.empty())
            fetch_destination(tile_.epilogue, tile_.rows, state_.vectors,
                              {argument(&Arguments::operands), Int(state_.row) + argument(&Arguments::row),
                               Int(state_.column) + argument(&Arguments::column)});
        std::vector<Vec> sums(tile_.rows * state_.vectors);
        if (tile_.b_layout == BLayout::transposed) {
            sums = dot_products(state_);
        } else {
            for (size_t i = 0; i < sums.size(); ++i)
                sums[i] = corrections_.empty() ? Operand(0.f) : corrections_[i % state_.vectors];
            add_broadcast_products(state_, sums);
        }
        return sums;
    }

    const BrgemmTile& tile_;
    TileState state_;
    const Dim first_row_;
    std::vector<Address> corrections_;
};

} // namespace

void generate_brgemm(const BrgemmVariant& variant) {
    TileLoops(variant.tile, variant.run_time_tail, nullptr).generate();
}

void generate_known_tiles(const BrgemmTile& tile, const Arguments& sizes, Dim first_panel) {
    TileLoops(tile, false, &sizes).generate(sizes.column, first_panel * sizes.b_panel_stride);
}

void finish_sums(const TileState& state, std::vector<Vec> sums, const Address& row, const Address& column) {
    Finisher(state, row, column).finish(std::move(sums));
}

void scale_column_sums(const BrgemmTile& tile, std::span<Vec> sums) {
    Int factor = -flip_offset(tile);
    if (tile.a_zero_point) factor -= argument(&Arguments::a_zero_point);
    const Vec factors = splat(factor);
    for (Vec& sum : sums) sum = multiply_s32(sum, factors);
}

void add_spare_row(const TileState& state, std::span<Vec> sums) {
    const size_t size = sums.size() - state.vectors;
    scale_column_sums(state.tile, sums.subspan(size));
    for (size_t i = 0; i < size; ++i) sums[i] = add_s32(sums[i], sums[size + i % state.vectors]);
}

} // namespace plugdnn::jit
