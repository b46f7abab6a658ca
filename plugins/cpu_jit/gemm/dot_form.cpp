// The form of the product for a transposed B: vectors run along the depth, and lanes are summed at the end.

#include "gemm/generator.hpp"
#include "gemm/row_cursor.hpp"
#include "vector/lanes.hpp"

namespace plugdnn::jit {
namespace {

using Arguments = BrgemmArguments;

void multiply_member(const BrgemmTile& tile, std::vector<Vec>& partial, Int a_start, Int b_start) {
    RowCursor a(std::move(a_start), fixed_or(tile.a_row_stride, &Arguments::a_row_stride), tile.rows);
    RowCursor b(std::move(b_start), fixed_or(tile.b_stride, &Arguments::b_stride), tile.columns);
    Int left = argument(&Arguments::depth);
    const auto advance = [&](int count) {
        a += bytes_of(tile.a_type, count);
        b += bytes_of(tile.b_type, count);
        left -= count;
    };

    if (const Arithmetic arithmetic = arithmetic_of(target(), tile); on_words(arithmetic)) {
        const int count = lanes() * 32 / bit_width(tile.b_type);
        loop_while(left >= count, [&] {
            for (int phase = 0; phase < word_phases(arithmetic); ++phase) {
                add_outer_product(
                    arithmetic, tile.b_type, partial, tile.columns,
                    [&](int row) { return word_phase(arithmetic, tile.a_type, a[row], phase); },
                    [&](int column) { return word_phase(arithmetic, tile.b_type, b[column], phase); });
            }
            advance(count);
        });
    }

    const auto elements = [&](const Tail& tail) {
        const Arithmetic arithmetic = element_arithmetic(tile);
        add_outer_product(
            arithmetic, tile.b_type, partial, tile.columns,
            [&](int row) {
                Operand values = load_elements(arithmetic, tile.a_type, a[row], tail);
                if (arithmetic == Arithmetic::integers) values = std::move(values) & bits(0xffff);
                return values;
            },
            [&](int column) { return load_elements(arithmetic, tile.b_type, b[column], tail); });
    };
    loop_while(left >= lanes(), [&] {
        elements(Tail());
        advance(lanes());
    });
    when(left > 0, [&] { elements(Tail(left)); });
}

} // namespace

std::vector<Vec> dot_products(const TileState& state) {
    const BrgemmTile& tile = state.tile;
    std::vector<Vec> partial(tile.rows * tile.columns);
    for (Vec& sum : partial) sum = 0.f;
    for_each_member(state, [&](Int a, Int b) { multiply_member(tile, partial, std::move(a), std::move(b)); });

    // As many rows as fit a vector are reduced together, and then slid apart.
    const int rows_together = lanes() / tile.columns;
    const Combine add = tile.sum_type() == dnnl_s32 ? add_s32 : static_cast<Combine>(operator+);
    std::vector<Vec> sums;
    for (int first = 0; first < tile.rows; first += rows_together) {
        const int rows = std::min(rows_together, tile.rows - first);
        const auto begin = std::make_move_iterator(partial.begin() + first * tile.columns);
        const Vec totals = reduce_each({begin, begin + rows * tile.columns}, add);
        for (int row = 0; row < rows; ++row) sums.push_back(slide(totals, totals, row * tile.columns));
    }
    return sums;
}

} // namespace plugdnn::jit
