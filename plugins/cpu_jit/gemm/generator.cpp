#include "gemm/generator.hpp"

#include "epilogue/apply.hpp"

namespace plugdnn::jit {
namespace {

using Arguments = BrgemmArguments;

// The loops keep their variables on the stack, which leaves the registers to the sums and the epilogue.
class TileLoops {
public:
    explicit TileLoops(const BrgemmVariant& variant)
        : tile_(variant.tile),
          state_{.tile = tile_, .vectors = static_cast<int>(ceil_div(tile_.columns, lanes()))} {
        const int before_tail = (state_.vectors - 1) * lanes();
        state_.tail = variant.run_time_tail ? Tail(Int(argument(&Arguments::columns)) - before_tail)
                                            : Tail(tile_.columns - before_tail);
    }

    void generate() {
        state_.b = spill(argument(&Arguments::b));
        if (tile_.b_scales) state_.b_scales = spill(argument(&Arguments::b_scales));
        if (tile_.b_zero_points) state_.b_zero_points = spill(argument(&Arguments::b_zero_points));
        column_ = spill(0);
        count_down(argument(&Arguments::panels), [&] {
            sweep_panel();
            add_to(state_.b, argument(&Arguments::b_panel_stride));
            add_to(column_, tile_.columns);
            skip_columns(state_.b_scales, tile_.b_scales);
            skip_columns(state_.b_zero_points, tile_.b_zero_points);
        });
    }

private:
    // Like repeat(), for a count of at least one, and without holding a register.
    static void count_down(const Address& count, Body body) {
        const Address left = spill(count);
        do_while(
            [&] {
                body();
                add_to(left, -1);
            },
            left > 0);
    }

    void skip_columns(const Address& pointer, GroupQuantization values) const {
        if (values && values.per_column) add_to(pointer, bytes_of(values.type, tile_.columns));
    }

    void sweep_panel() {
        state_.a = spill(argument(&Arguments::a));
        const bool counts_tiles = tile_.prefetches || tile_.copies_b;
        if (counts_tiles) state_.earlier_tiles = spill(argument(&Arguments::earlier_tiles));
        row_ = spill(0);
        for (Vec& correction : zero_point_corrections(state_)) {
            corrections_.push_back(local(target().bytes()));
            store(corrections_.back(), std::move(correction));
        }
        count_down(argument(&Arguments::row_tiles), [&] {
            finish(tile_sums());
            add_to(state_.a, fixed_or(tile_.a_row_stride, &Arguments::a_row_stride) * tile_.rows);
            add_to(row_, tile_.rows);
            if (counts_tiles) add_to(state_.earlier_tiles, 1);
        });
    }

    // The tile's first element in C or D.
    Int corner(const Address& matrix, const Address& stride, DataType type) const {
        return Int(row_) * stride + column_ * bytes_of(type) + matrix;
    }

    std::vector<Vec> tile_sums() const {
        std::vector<Vec> sums(tile_.rows * state_.vectors);
        if (tile_.b_layout == BLayout::transposed) {
            sums = dot_products(state_);
        } else {
            for (size_t i = 0; i < sums.size(); ++i)
                sums[i] = corrections_.empty() ? Operand(0.f) : corrections_[i % state_.vectors];
            add_broadcast_products(state_, sums);
        }
        // Adding C last hides its loads, and keeps more digits of a sum that is made in several calls.
        when(argument(&Arguments::c) != 0, [&] {
            Int c = corner(argument(&Arguments::c), argument(&Arguments::c_stride), dnnl_f32);
            for (size_t i = 0; i < sums.size(); ++i) {
                const int vector = static_cast<int>(i) % state_.vectors;
                if (i > 0 && vector == 0) c += argument(&Arguments::c_stride);
                sums[i] =
                    add_sums(tile_, sums[i],
                             operand(dnnl_f32, at(c, vector * target().bytes()), state_.tail_of(vector)));
            }
        });
        return sums;
    }

    void finish(std::vector<Vec> sums) const {
        // Large integers would lose digits in f32.
        const bool integers =
            tile_.sum_type() == dnnl_s32 && tile_.d_type == dnnl_s32 && keeps_integers(tile_.epilogue);
        if (!integers && tile_.sum_type() == dnnl_s32)
            for (Vec& sum : sums) sum = to_f32(sum);
        const Int d = corner(argument(&Arguments::d), argument(&Arguments::d_stride), tile_.d_type);
        const auto position = [&](const Address& within, Dim Arguments::*origin) {
            return tile_.epilogue.empty() ? within : spill(Int(within) + argument(origin));
        };
        finish_block(tile_.epilogue, {sums, state_.vectors, state_.tail, integers},
                     {argument(&Arguments::operands), position(row_, &Arguments::row),
                      position(column_, &Arguments::column)},
                     tile_.d_type, d, argument(&Arguments::d_stride));
    }

    const BrgemmTile& tile_;
    TileState state_;
    Address row_, column_; // of the tile, within the call
    std::vector<Address> corrections_;
};

} // namespace

void generate_brgemm(const BrgemmVariant& variant) { TileLoops(variant).generate(); }

} // namespace plugdnn::jit
