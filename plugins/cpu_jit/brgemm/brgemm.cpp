#include "brgemm/brgemm.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "brgemm/arithmetic.hpp"
#include "brgemm/generator.hpp"

namespace plugdnn::jit {
namespace {

// Rows are cut into tiles whose heights differ by one at most, since a very low tile would waste its loads of
// B.
struct RowSplit {
    int height;
    Dim tall_tiles, low_tiles = 0; // of `height` rows, and of one fewer

    RowSplit(Dim rows, int most) : height(static_cast<int>(rows)), tall_tiles(1) {
        if (rows <= most) return;
        const Dim tiles = ceil_div(rows, most);
        height = static_cast<int>(ceil_div(rows, tiles));
        low_tiles = tiles * height - rows;
        tall_tiles = tiles - low_tiles;
    }
};

template <class Pointer>
void advance(Pointer*& pointer, Dim bytes) {
    pointer = reinterpret_cast<Pointer*>(reinterpret_cast<intptr_t>(pointer) + bytes);
}

void skip_rows(BrgemmArguments& arguments, Dim rows) {
    advance(arguments.a, rows * arguments.a_row_stride);
    advance(arguments.c, arguments.c ? rows * arguments.c_stride : 0);
    advance(arguments.d, rows * arguments.d_stride);
    if (arguments.a_sums) arguments.a_sums += rows;
    if (arguments.a_groups) arguments.a_groups += rows;
    arguments.row += rows;
}

bool needs_more_than_operands(const BrgemmTile& tile) {
    return tile.copies_b() || tile.has_groups() || tile.b_zero_points;
}

struct KnownCall {
    BrgemmTile tile;
    BrgemmArguments sizes;
};

// The whole panels and then the last, each in tall tiles and then in low ones.
void generate_known_call(const KnownCall& call) {
    const int width = call.tile.columns;
    const Dim whole_panels = call.sizes.columns / width;
    BrgemmTile tile = call.tile;
    BrgemmArguments part = call.sizes;
    const auto generate_strip = [&](Dim first_panel, Dim panels, Dim columns) {
        if (panels * columns == 0) return;
        tile.columns = static_cast<int>(columns);
        part.panels = panels;
        part.column = first_panel * width;
        part.row = 0;
        const RowSplit split(part.rows, most_tile_rows(isa(), tile));
        tile.rows = split.height;
        for (const Dim tiles : {split.tall_tiles, split.low_tiles}) {
            part.row_tiles = tiles;
            if (tiles > 0) generate_known_tiles(tile, part, first_panel);
            part.row += tiles * tile.rows--;
        }
    };
    generate_strip(0, whole_panels, width);
    generate_strip(whole_panels, 1, call.sizes.columns % width);
}

} // namespace

BLayout best_b_layout(DataType a_type, DataType b_type) {
    const bool has_dot_product =
        (a_type == dnnl_bf16 && b_type == dnnl_bf16) || (is_integer(a_type) && is_integer(b_type));
    return has_dot_product || bit_width(b_type) == 4 ? BLayout::grouped : BLayout::plain;
}

int best_panel_width(Isa isa, Dim columns) {
    const Dim vectors = std::max<Dim>(ceil_div(columns, isa.lanes), 1);
    if (!isa.has_many_registers()) return static_cast<int>(std::min<Dim>(vectors, 2)) * isa.lanes;
    // A last panel of one vector runs at half speed, which three vectors to a panel may avoid.
    const bool three_fit_better = vectors % 4 == 1 && vectors % 3 != 1 && vectors < 24;
    return static_cast<int>(std::min<Dim>(vectors, three_fit_better || vectors == 6 ? 3 : 4)) * isa.lanes;
}

bool suits_amx(Isa isa, const BrgemmTile& tile) {
    const bool has_words = tile.b_layout == BLayout::grouped && on_words(arithmetic_of(isa, tile)) &&
                           bit_width(tile.b_type) >= 8 && !tile.has_groups();
    return isa.amx && (tile.multiplying == Multiplying::in_bf16 ? tile.depth_remainder == 0 : has_words) &&
           tile.a_step == BrgemmTile::contiguous && tile.b_vector_stride == BrgemmTile::contiguous;
}

int most_tile_rows(Isa isa, const BrgemmTile& tile) {
    if (tile.amx()) return amx_tile_rows;
    const bool transposed = tile.b_layout == BLayout::transposed;
    const int per_row = transposed ? tile.columns : static_cast<int>(ceil_div(tile.columns, isa.lanes));
    const int spare = spare_registers(isa, tile);
    // The shorter side of the tile is held while the other passes through one register. Epilogues need three.
    const auto fits = [&](int rows) {
        if ((transposed || tile.has_integer_groups()) && tile.has_spare_row()) ++rows;
        return rows * per_row + std::max(std::min(rows, per_row) + 1 + spare, 3) <= isa.registers();
    };
    // General registers limit the height too.
    int rows = transposed                                ? 8
               : tile.copies_b() || tile.step_rows() > 1 ? 10
               : isa.has_many_registers()                ? Brgemm::tallest_tile
                                                         : 12;
    while (rows > 1 && !fits(rows)) --rows;
    return rows;
}

Dim b_copy_bytes(Isa isa, const BrgemmTile& tile, Dim depth) {
    // The depth that does not fill a step may take a vector for each element.
    const Dim vectors =
        ceil_div(depth, tile.step_depth()) * phases_of(arithmetic_of(isa, tile), tile) + tile.depth_remainder;
    return vectors * round_up(tile.columns, isa.lanes) * 4;
}

Dim fastest_lookahead(Isa isa, const BrgemmTile& tile) {
    const int turns = Lookahead::steps / steps_in_turn(arithmetic_of(isa, tile), tile);
    return std::max(turns * tile.fetched_units * cache_line, Lookahead::fastest);
}

bool wants_widened_a(Isa isa, const BrgemmTile& tile) {
    return tile.b_layout == BLayout::grouped && arithmetic_of(isa, tile) == Arithmetic::byte_pairs;
}

Brgemm::Brgemm(Isa isa, const BrgemmTile& tile, Dim columns) : isa_(isa), tile_(tile) {
    whole_.columns = columns >= tile.columns ? tile.columns : 0;
    last_.columns = static_cast<int>(columns % tile.columns);
    for (Strip* strip : {&whole_, &last_}) {
        if (strip->columns == 0) continue;
        tile_.columns = strip->columns;
        strip->most_rows = std::min(most_tile_rows(isa, tile_), tile.rows > 0 ? tile.rows : tallest_tile);
        if (tile.amx()) strip->most_rows = 1; // as `by_rows` counts: one piece of code serves all heights
    }
    tile_.columns = tile.columns;
}

Code<BrgemmArguments> Brgemm::generate(const Strip& strip, int rows) const {
    const bool transposed = tile_.b_layout == BLayout::transposed;
    const Isa isa = strip.columns <= 8 && !transposed && !tile_.amx() ? isa_.narrowed() : isa_;
    // Masks cost the same whether they are known or not, so one variant serves every tail.
    BrgemmVariant variant{tile_, isa.has_masks() && !transposed && strip.columns % isa.lanes != 0};
    variant.tile.rows = rows;
    variant.tile.columns =
        variant.run_time_tail ? static_cast<int>(round_up(strip.columns, isa.lanes)) : strip.columns;
    return {isa, variant, tile_.amx() ? generate_amx_brgemm : generate_brgemm};
}

void Brgemm::prepare(Dim rows) {
    for (Strip* strip : {&whole_, &last_}) {
        if (strip->columns == 0 || rows <= 0) continue;
        const RowSplit split(rows, strip->most_rows);
        for (int height = split.height - (split.low_tiles > 0); height <= split.height; ++height)
            if (auto& code = strip->by_rows[height - 1]; !code) code = generate(*strip, height);
    }
}

void Brgemm::prepare_for_any_rows() {
    for (int rows = 1; rows <= std::max(whole_.most_rows, last_.most_rows); ++rows) prepare(rows);
}

void Brgemm::run_tiles(const Strip& strip, int rows, const BrgemmArguments& arguments) const {
    const Code<BrgemmArguments>& prepared = strip.by_rows[rows - 1];
    prepared ? prepared(arguments) : generate(strip, rows)(arguments);
}

void Brgemm::skip_panels(BrgemmArguments& arguments, Dim panels) const {
    const Dim columns = panels * tile_.columns;
    advance(arguments.b, panels * arguments.b_panel_stride);
    advance(arguments.c, arguments.c ? bytes_of(dnnl_f32, columns) : 0);
    advance(arguments.d,
            tile_.d_block ? columns * arguments.d_column_stride : bytes_of(tile_.d_type, columns));
    if (tile_.b_scales.per_column) advance(arguments.b_scales, bytes_of(tile_.b_scales.type, columns));
    if (tile_.b_zero_points.per_column)
        advance(arguments.b_zero_points, bytes_of(tile_.b_zero_points.type, columns));
    arguments.column += columns;
}

// Leaves the arguments at the strip's last panel or its first, as `panels` then says.
void Brgemm::run_strip(const Strip& strip, BrgemmArguments& arguments) const {
    if (tile_.amx()) return run_tiles(strip, 1, arguments);
    const RowSplit split(arguments.rows, strip.most_rows);
    arguments.row_tiles = split.tall_tiles;
    arguments.earlier_tiles = 0;
    if (split.low_tiles == 0) return run_tiles(strip, split.height, arguments);

    // Both heights take their turn at a panel while it is in cache.
    const Dim tall_rows = split.tall_tiles * split.height;
    for (Dim left = std::exchange(arguments.panels, 1); left > 0; --left) {
        arguments.row_tiles = split.tall_tiles;
        arguments.earlier_tiles = 0;
        run_tiles(strip, split.height, arguments);
        skip_rows(arguments, tall_rows);
        arguments.row_tiles = split.low_tiles;
        arguments.earlier_tiles = split.tall_tiles;
        run_tiles(strip, split.height - 1, arguments);
        skip_rows(arguments, -tall_rows);
        if (left > 1) skip_panels(arguments, 1);
    }
}

Brgemm::Shortcut Brgemm::resolve(BrgemmArguments& arguments) const {
    const Strip& strip = arguments.columns < tile_.columns ? last_ : whole_;
    if (tile_.amx() || tile_.looks_ahead() || needs_more_than_operands(tile_)) return {};
    if (arguments.rows <= 0 || arguments.columns <= 0 || arguments.columns % strip.columns != 0) return {};
    const RowSplit split(arguments.rows, strip.most_rows);
    if (split.low_tiles > 0) return {};
    arguments.row_tiles = split.tall_tiles;
    arguments.panels = arguments.columns / strip.columns;
    if (arguments.prefetch_distance == 0) arguments.prefetch_distance = arguments.b_panel_stride;
    const Code<BrgemmArguments>& prepared = strip.by_rows[split.height - 1];
    return {prepared ? prepared : generate(strip, split.height)};
}

Code<BrgemmPointers> Brgemm::specialize(const BrgemmArguments& sizes) const {
    return {sizes.columns <= 8 ? isa_.narrowed() : isa_, KnownCall{tile_, sizes}, generate_known_call};
}

void Brgemm::consume(BrgemmArguments& arguments, const BrgemmSupplies& supplies) const {
    if (arguments.rows <= 0) return;
    if (tile_.looks_ahead() && !arguments.lookahead) {
        Lookahead nothing{};
        arguments.lookahead = &nothing;
        consume(arguments, supplies);
        arguments.lookahead = nullptr;
        return;
    }
    arguments.operands = supplies.operands.value;
    arguments.b_copy = supplies.b_copy.value;
    arguments.b_scales = supplies.b_quantization.value.scales;
    arguments.b_zero_points = supplies.b_quantization.value.zero_points;
    arguments.a_groups = supplies.b_quantization.value.a_groups;
    if (tile_.a_row_stride != BrgemmTile::run_time) arguments.a_row_stride = tile_.a_row_stride;
    if (arguments.prefetch_distance == 0) arguments.prefetch_distance = arguments.b_panel_stride;
    if (tile_.amx()) choose_amx_steps(tile_, arguments);
    const Dim panels = arguments.columns < tile_.columns ? 0 : arguments.columns / tile_.columns;
    arguments.columns -= panels * tile_.columns;
    if (panels > 0) {
        arguments.panels = panels;
        run_strip(whole_, arguments);
        if (arguments.columns > 0) skip_panels(arguments, arguments.panels);
    }
    if (arguments.columns > 0) {
        arguments.panels = 1;
        run_strip(last_, arguments);
    }
}

BareBrgemm::BareBrgemm(Isa isa, const BrgemmTile& tile, Dim columns) : Brgemm(isa, tile, columns) {
    if (!tile.epilogue.empty() || needs_more_than_operands(tile))
        throw std::logic_error("a product needs supplies that its calls cannot give");
}

} // namespace plugdnn::jit
