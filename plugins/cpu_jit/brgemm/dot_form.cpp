// The form of the product for a transposed B: vectors run along the depth, and lanes are summed at the end.

#include <optional>

#include "brgemm/b_reader.hpp"
#include "brgemm/row_cursor.hpp"
#include "vector/lanes.hpp"

namespace plugdnn::jit {
namespace {

using Arguments = BrgemmArguments;

int rows_of_sums(const BrgemmTile& tile) { return tile.rows + (needs_correction(tile) ? 1 : 0); }

Operand adjust_a(Arithmetic arithmetic, const BrgemmTile& tile, Operand values) {
    if (flips_a(tile))
        values = on_words(arithmetic) ? std::move(values) ^ bits(0x80808080)
                                      : add_s32(std::move(values), bits(flip_offset(tile)));
    if (arithmetic == Arithmetic::integers) values = std::move(values) & bits(0xffff);
    return values;
}

// `partial` holds one or more sets of the tile's sums.
void multiply_member(const TileState& state, const BReader& reader, std::span<Vec> partial, Int& next_panel,
                     Int a_start, Int b_start) {
    const BrgemmTile& tile = state.tile;
    const IntOperand b_stride = state.fixed_or(tile.b_stride, &Arguments::b_stride);
    std::optional<RowCursor> ahead;
    if (tile.prefetches())
        ahead.emplace(prefetch_lead(state, tile.columns, b_stride) + b_start, b_stride, tile.prefetches());
    RowCursor a(std::move(a_start), state.fixed_or(tile.a_row_stride, &Arguments::a_row_stride), tile.rows);
    RowCursor b(std::move(b_start), b_stride, tile.columns);
    const int size = rows_of_sums(tile) * tile.columns, sets = static_cast<int>(partial.size()) / size;
    const bool makes_pairs = tile.multiplying == Multiplying::in_bf16;
    Int left = state.size(&Arguments::depth);

    // One vector of each row and column, from `depth` on, into one set.
    const auto multiply = [&](Arithmetic arithmetic, int set, int depth, const Tail& tail) {
        for (int phase = 0; phase < word_phases(arithmetic); ++phase) {
            const auto read = [&](DataType type, const Address& line) {
                const Address from = line + bytes_of(type, depth);
                return on_words(arithmetic) ? word_phase(arithmetic, type, from, phase)
                                            : load_elements(arithmetic, type, from, tail);
            };
            add_outer_product(
                arithmetic, tile.b_type, partial.subspan(set * size, size), tile.columns,
                [&](int row) {
                    return row < tile.rows ? reader.in_order_of_column(
                                                 adjust_a(arithmetic, tile, read(tile.a_type, a[row])))
                                           : ones(arithmetic);
                },
                [&](int column) {
                    return arithmetic == Arithmetic::floats || makes_pairs
                               ? reader.read_column(b[column] + bytes_of(tile.b_type, depth), column, tail)
                               : read(tile.b_type, b[column]);
                });
        }
    };
    const auto loop = [&](Arithmetic arithmetic, int vectors) {
        const int each = on_words(arithmetic) ? lanes() * 32 / bit_width(tile.a_type) : lanes();
        loop_while(left >= vectors * each, [&] {
            for (int set = 0; set < vectors; ++set) multiply(arithmetic, set, set * each, Tail());
            a += bytes_of(tile.a_type, vectors * each);
            b += bytes_of(tile.b_type, vectors * each);
            for (int column = 0; column < tile.prefetches(); ++column)
                prefetch((*ahead)[column], Prefetch::l2);
            if (ahead) *ahead += bytes_of(tile.b_type, vectors * each);
            const Dim read_bytes =
                tile.streams_b() ? tile.columns * bytes_of(tile.b_type, vectors * each) : 0;
            for (Dim line = 0; line < read_bytes; line += cache_line)
                prefetch(at(next_panel, line), Prefetch::l2);
            next_panel += read_bytes;
            left -= vectors * each;
        });
    };

    const Arithmetic fastest = arithmetic_of(isa(), tile), single = element_arithmetic(tile);
    loop(fastest, sets);
    if (makes_pairs) return sets > 1 ? loop(fastest, 1) : void();
    if (sets > 1 || fastest != single) loop(single, 1);
    when(left > 0, [&] { multiply(single, 0, 0, Tail(left)); });
}

} // namespace

std::vector<Vec> dot_products(const TileState& state) {
    const BrgemmTile& tile = state.tile;
    const int all_rows = rows_of_sums(tile), size = all_rows * tile.columns;
    std::vector<Vec> partial(size * sets_of_sums(size));
    for (Vec& sum : partial) sum = 0.f;
    {
        BReader reader(state, true);
        Int next_panel =
            tile.streams_b() ? state.b + IntOperand(argument(&Arguments::prefetch_distance)) : Int();
        for_each_member(state, [&](Int a, Int b) {
            reader.enter_group();
            multiply_member(state, reader, partial, next_panel, std::move(a), std::move(b));
            reader.leave_group();
        });
    }

    merge_sets(tile, partial, size);

    // As many rows as fit a vector are reduced together, and then slid apart.
    const int rows_together = lanes() / tile.columns;
    const Combine add = tile.sum_type() == dnnl_s32 ? add_s32 : static_cast<Combine>(operator+);
    std::vector<Vec> sums;
    for (int first = 0; first < all_rows; first += rows_together) {
        const int rows = std::min(rows_together, all_rows - first);
        const auto begin = std::make_move_iterator(partial.begin() + first * tile.columns);
        const Vec totals = reduce_each({begin, begin + rows * tile.columns}, add);
        for (int row = 0; row < rows; ++row) sums.push_back(slide(totals, totals, row * tile.columns));
    }
    if (all_rows > tile.rows) add_spare_row(state, sums);
    sums.resize(tile.rows);
    return sums;
}

} // namespace plugdnn::jit
