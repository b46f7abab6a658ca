#include "gemm/method.hpp"

#include <bit>

#include "brgemm/arithmetic.hpp"
#include "plan/partition.hpp"

namespace plugdnn::jit {
namespace {

// The shares of the second cache that the parts of a block get.
constexpr double share_of_a = 0.4, share_of_b = 0.25;
constexpr double share_of_resident_b = 0.45;      // if A only passes by
constexpr double share_of_crowded_b = 1.0 / 8;    // Its rows reach few of the sets.
constexpr double share_of_shallow_sums = 1.0 / 4; // which shallow blocks come back to often
constexpr double share_of_first_cache = 0.7;      // for what dot products come back to soonest

// A larger cache would take blocks beyond the limit on scratch memory.
double usable_l2(const Machine& machine) { return std::min(double(machine.caches.l2), 2e6); }

// The most of B's scattered rows that a block takes if it must arrive while few tiles are multiplied.
constexpr Dim shallow_depth = 128;

} // namespace

GemmMethod::GemmMethod(const Machine& machine, const GemmProblem& problem, Choice choice, int epilogue_cost)
    : machine_(machine),
      problem_(problem),
      tile_{.a_type = choice.multiplying == Multiplying::in_bf16 ? dnnl_bf16 : problem.a.type,
            .b_type = problem.b.type,
            .b_layout = choice.layout,
            .batched = problem.quantization_depth() > 0,
            .a_zero_point = problem.a_zero_point,
            .b_scales = problem.b_scales,
            .b_zero_points = problem.b_zero_points,
            .multiplying = choice.multiplying,
            .form = choice.amx ? BrgemmForm::amx : BrgemmForm::vectors},
      packs_b_(choice.packs_b),
      price_(arrange(epilogue_cost)) {}

// Completes the tile.
BrgemmPrice GemmMethod::arrange(int epilogue_cost) {
    if (tile_.b_type == dnnl_f32 && packs_b_ && tile_.b_layout == BLayout::grouped) tile_.b_type = dnnl_bf16;
    if (tile_.multiplying == Multiplying::in_bf16 && tile_.b_type == dnnl_bf16 && tile_.group() == 2 &&
        !tile_.has_groups())
        tile_.multiplying = Multiplying::as_types_imply;
    const bool offsets_nibbles = tile_.b_type == dnnl_s4 && tile_.group() == 8 && machine_.vnni;
    tile_.has_a_sums = problem_.sums_integers() && (problem_.b_zero_points || offsets_nibbles);
    const bool corrects = problem_.a_zero_point || (machine_.vnni && tile_.a_type == tile_.b_type);
    if ((transposed() && problem_.sums_integers() && corrects) ||
        (tile_.has_integer_groups() && tile_.a_zero_point))
        tile_.form = BrgemmForm::with_spare_row;
    tile_.depth_remainder = int(problem_.k % tile_.step_depth());
    tile_.columns = transposed() ? dot_columns() : panel_width();
    tile_.b_padded = !b_in_place() && !transposed();
    if (tile_.b_padded) tile_.b_stride = int(bytes_of(tile_.b_type, tile_.group() * tile_.columns));
    if (tile_.amx()) {
        tile_.rows = problem_.m > amx_tile_rows ? amx_tile_rows / 2 : int(problem_.m);
        packs_a_ =
            problem_.a.column_stride != 1 || problem_.a.type != tile_.a_type || tile_.has_interleaved_a();
        return {machine_, tile_, double(epilogue_cost)};
    }

    arrange_a();
    if (!transposed() && !tile_.has_integer_groups()) choose_form();
    tile_.rows = int(even_block_size(problem_.m, most_tile_rows(machine_, tile_)));
    return {
        machine_,
        tile_,
        double(epilogue_cost),
        {.from_second_cache = false,
         .a_straddles = transposed() && bytes_of(tile_.a_type, problem_.a.row_stride) % machine_.bytes() != 0,
         .b_straddles = b_in_place() && b_stride() % machine_.bytes() != 0}};
}

// A copy of B pays the sooner, the more it takes to read B.
void GemmMethod::choose_form() {
    constexpr int heavy_decoding = 5;
    const int most_rows = most_tile_rows(machine_, tile_), decoding = decoding_instructions(machine_, tile_);
    const bool is_slow = b_is_scattered() || decoding >= heavy_decoding;
    // Looking nibbles up takes only units that do not multiply. Then a copy saves only the scaling of each
    // group's sums, which counts for short groups and many rows.
    constexpr Dim short_group = 32, many_tiles = 4;
    const bool is_looked_up = tile_.group() == 8 && has_table_of_pairs(machine_, tile_);
    const bool is_hidden = is_looked_up && !(tile_.batched && problem_.quantization_depth() <= short_group &&
                                             problem_.may_round_scaled_b);
    const Dim tiles_without_copy = is_slow ? 1 : is_looked_up ? many_tiles : 2;
    if ((is_slow || (decoding > 0 && !is_hidden)) && problem_.m > tiles_without_copy * most_rows) {
        const bool may_scale = tile_.multiplying != Multiplying::in_bf16 || problem_.may_round_scaled_b;
        tile_.form = tile_.b_scales && may_scale ? BrgemmForm::copying_scaled_b : BrgemmForm::copying_b;
    }
    if (problem_.m < most_rows && problem_.sums_integers()) tile_.form = BrgemmForm::with_spare_row;
}

Dim GemmMethod::b_stride() const {
    return bytes_of(tile_.b_type, transposed() ? problem_.b.column_stride : problem_.b.row_stride);
}

// Rows that are far apart take a page each, and defeat the hardware's prefetcher if there are many.
bool GemmMethod::b_is_scattered() const {
    constexpr Dim far_apart = 512;
    return b_in_place() && !transposed() && b_stride() > far_apart &&
           b_stride() * problem_.k > machine_.caches.l1;
}

// Whether all rows of a panel compete for the same few sets of the caches, too.
bool GemmMethod::b_is_crowded() const { return b_is_scattered() && crowds_cache(b_stride()); }

// Such rows come from memory best in runs as wide as a block, if enough tiles share the fetching.
bool GemmMethod::fetches_crowded_blocks(const GemmBox& task) const {
    constexpr Dim enough_tiles = 6;
    return b_is_crowded() && !packs_a_ && task.rows >= enough_tiles * tile_.rows;
}

bool GemmMethod::fetches_next_b(const GemmBox& task) const {
    return !transposed() && !tile_.amx() && !problem_.transposes_c() &&
           (packs_b_ || fetches_crowded_blocks(task));
}

// How many vectors of sums each of so many rows can have. See most_tile_rows().
Dim GemmMethod::sums_per_row(Dim rows) const {
    const int registers = machine_.registers() - 1 - spare_registers(machine_, tile_);
    return std::min<Dim>(
        {std::max((registers - rows) / rows, registers / (rows + 1)), (machine_.registers() - 3) / rows, 8});
}

// A plain B streams best through one tile of all rows, as wide as can be.
int GemmMethod::panel_width() const {
    if (problem_.b.is_packed()) return problem_.b.panel_width;
    if (tile_.amx()) return problem_.n > machine_.lanes ? amx_panel_width : machine_.lanes;
    const int usual = best_panel_width(machine_, problem_.n);
    Dim vectors = sums_per_row(problem_.m);
    if (vectors > 4) vectors = Dim(std::bit_floor(size_t(vectors)));
    const bool pays = vectors * machine_.lanes > usual || (b_is_scattered() && vectors >= 2);
    if (packs_b_ || !pays) return usual;
    return int(even_block_size(problem_.n, vectors * machine_.lanes, machine_.lanes));
}

// One tile for all rows lets B stream evenly. Failing that, a tile near a square loads least.
int GemmMethod::dot_columns() const {
    const Dim tallest = !machine_.has_many_registers() || problem_.m > 12 ? 4 : problem_.m > 8 ? 6 : 8;
    const Dim spare = tile_.has_spare_row() ? 1 : 0;
    const Dim unit = tile_.b_zero_points && bit_width(tile_.b_zero_points.type) == 4 ? 2 : 1; // whole bytes
    return int(even_block_size(problem_.n, sums_per_row(even_block_size(problem_.m, tallest - spare) + spare),
                               unit));
}

// A is read in place unless the kernel cannot, or it is used often enough for a better form to pay.
void GemmMethod::arrange_a() {
    const bool reused = problem_.n >= 3 * tile_.columns, strided = problem_.a.column_stride != 1;
    const bool converted = !transposed() && tile_.product_type() == dnnl_f32 && tile_.a_type != dnnl_f32 &&
                           arithmetic_of(machine_, tile_) != Arithmetic::bf16_pairs;
    tile_.a_widened = reused && !strided && wants_widened_a(machine_, tile_);
    packs_a_ = tile_.a_widened || tile_.has_interleaved_a() || tile_.a_type != problem_.a.type ||
               (strided && (transposed() || tile_.step_depth() > 1 || tile_.has_a_sums)) ||
               ((strided || converted) && (reused || is_narrow_float(tile_.a_type)));
    if (packs_a_ && converted) tile_.a_type = dnnl_f32;
    if (strided && !packs_a_) {
        tile_.a_row_stride = int(bytes_of(tile_.a_type));
        tile_.a_step = BrgemmTile::run_time;
    }
}

Dim GemmMethod::row_unit() const {
    return problem_.transposes_c() || tile_.amx() ? machine_.lanes : tile_.rows;
}

Dim GemmMethod::depth_unit() const {
    if (tile_.batched) return problem_.quantization_depth();
    return b_is_scattered() ? 8 : Dim(cache_line / std::min(a_size(), b_size()));
}

Dim GemmMethod::block_depth(const GemmBox& task) const {
    const auto l1 = double(machine_.caches.l1), l2 = double(machine_.caches.l2);
    const bool one_tile = task.rows <= tile_.rows, is_tall = machine_.has_many_registers();
    // One tile reads each line once, and keeps to as few streams as the first cache has ways if they crowd.
    if (b_is_scattered() && one_tile)
        return b_is_crowded() && task.rows <= (is_tall ? 2 : 4)
                   ? 8
                   : std::clamp<Dim>(16 * task.rows, 48, shallow_depth);
    constexpr Dim many_tiles = 40;
    if (b_is_crowded() && task.rows < many_tiles * tile_.rows) return shallow_depth;
    if (transposed())
        return Dim(l1 * share_of_first_cache / (one_tile ? tile_.rows * a_size() : tile_.columns * b_size()));
    if (one_tile && (!packs_b_ || b_size() <= 1)) return Dim(l2 * share_of_b / a_size() / tile_.rows);
    const double panel_row =
        tile_.copies_b() ? double(b_copy_bytes(machine_, tile_, 8)) / 8 : tile_.columns * b_size();
    const double longest_row =
        is_tall ? 4096 : 2048; // of A in bytes, so that a tile's stay in the first cache
    return Dim(std::min(l2 * share_of_b / panel_row, longest_row / a_size()));
}

// A passes once, a few long rows at a time, by a B that fills much of the second cache. That suits AMX, and
// the large A that a transposed C implies.
GemmBox GemmMethod::block_for_streaming_a(const GemmBox& task) const {
    constexpr double shortest_row = 2048, longest_row = 8192; // of A, in bytes
    constexpr double slack = 1.1;                             // that may save a block
    constexpr Dim copied_rows = 48;
    const double room = usable_l2(machine_) * share_of_resident_b / b_size();
    const double depth =
        std::clamp(room / double(task.columns), shortest_row / a_size(), longest_row / a_size());
    const Dim rows = !problem_.transposes_c() && !packs_a_ ? task.rows
                     : tile_.amx()                         ? 2 * amx_tile_rows
                                                           : copied_rows;
    GemmBox block{.rows = even_block_size(task.rows, rows, tile_.amx() ? amx_tile_rows : row_unit()),
                  .depth = even_block_size(task.depth, Dim(depth), depth_unit())};
    Dim columns = Dim(slack * room / double(block.depth));
    if (block.depth < task.depth) columns = std::min(columns, most_partial_sums / task.rows);
    block.columns = even_block_size(task.columns, columns, tile_.columns);
    return block;
}

GemmBox GemmMethod::block_of(const GemmBox& task) const {
    if (problem_.transposes_c() || (tile_.amx() && !tile_.copies_b())) return block_for_streaming_a(task);
    GemmBox block{.depth = even_block_size(task.depth, block_depth(task), depth_unit())};
    const auto fitting = [&](double share, double size, Dim length) {
        return Dim(usable_l2(machine_) * share / size / double(length));
    };
    block.rows = even_block_size(task.rows, fitting(share_of_a, a_size(), block.depth), tile_.rows);

    Dim columns = block.depth < task.depth ? most_partial_sums / task.rows : task.columns;
    if (b_is_scattered() && block.depth <= shallow_depth && (block.depth < task.depth || !packs_a_))
        columns = std::min(columns, fitting(share_of_shallow_sums, sizeof(float), block.rows));
    if (packs_b_) columns = std::min(columns, fitting(share_of_b, b_size(), block.depth));
    if (fetches_crowded_blocks(task))
        columns = std::min(columns, fitting(share_of_crowded_b, b_size(), block.depth));
    block.columns = even_block_size(task.columns, columns, tile_.columns);
    return block;
}

double GemmMethod::bytes_of_task(const GemmBox& task) const {
    const auto rows = double(task.rows), columns = double(task.columns);
    return (rows * a_size() + columns * b_size()) * double(task.depth) + rows * columns * sizeof(float);
}

// Of the average call, times their number.
double GemmMethod::computing_cycles(const GemmBox& task, const GemmBox& block) const {
    constexpr double amx_scope = 400;
    // How much longer a panel's first tile takes to read scattered rows, and so many crowded ones that they
    // do not stay in cache until it comes.
    constexpr double scattered_delay = 0.3, crowded_delay = 4.2;
    const Dim vectors = ceil_div(task.columns, machine_.lanes);
    // A panel of one vector loads as much as it multiplies.
    const bool ends_narrow =
        (vectors - 1) * machine_.lanes % tile_.columns == 0 && task.rows > 8 && !tile_.amx();
    const double columns =
        transposed() ? double(task.columns) : (double(vectors) + (ends_narrow ? 0.5 : 0)) * machine_.lanes;
    const auto row_blocks = double(ceil_div(task.rows, block.rows)),
               column_blocks = double(ceil_div(task.columns, block.columns));
    const auto call = [&](double rows) {
        const auto depth = double(std::min(block.depth, task.depth));
        const double groups =
            tile_.batched && !tile_.amx() ? depth / double(problem_.quantization_depth()) : 1;
        return price_(rows, depth / groups, groups, columns / tile_.columns / column_blocks);
    };
    const double delay = !b_is_scattered()                               ? 0
                         : b_is_crowded() && block.depth > shallow_depth ? crowded_delay
                                                                         : scattered_delay;
    const double calls = row_blocks * column_blocks * std::max(double(task.depth) / double(block.depth), 1.0);
    // Several tiles of dot products are slower on columns that come in parts.
    constexpr double broken_columns = 1.15;
    const double pace =
        transposed() && block.depth < task.depth && task.rows > tile_.rows ? broken_columns : 1;
    return calls * pace *
               (call(double(task.rows) / row_blocks) + (delay > 0 ? delay * call(tile_.rows) : 0)) +
           (tile_.amx() ? amx_scope : 0);
}

double GemmMethod::cycles_of_task(const GemmBox& task, const GemmBox& block, double bytes_per_cycle) const {
    const auto rows = double(task.rows), columns = double(task.columns), depth = double(task.depth);
    const double a_bytes = rows * depth * a_size() * double(ceil_div(task.columns, block.columns));
    const double b_bytes = depth * columns * bit_width(problem_.b.type) / 8,
                 c_bytes = rows * columns * sizeof(float);
    const bool awaits_b = !packs_b_ || fetches_next_b(task);
    // Dot products take all columns at once, which may be too many to stay in cache for the next rows.
    const bool loses_b = transposed() && double(block.columns * block.depth) * b_size() >
                                             usable_l2(machine_) * share_of_resident_b;
    const double b_readings = loses_b ? double(ceil_div(task.rows, block.rows)) : awaits_b ? 1 : 0;
    const double computing = computing_cycles(task, block),
                 waiting = ((packs_a_ ? 0 : a_bytes) + b_readings * b_bytes + c_bytes) / bytes_per_cycle;
    const double hidden = tile_.amx() ? 0.5 : 5.0 / 6; // of the shorter of the two
    double cycles = computing + waiting - hidden * std::min(computing, waiting);

    // What a copy spends on a vector; and its bytes for each cycle, if they were fetched ahead.
    constexpr double copying = 1, transposing = 3, interleaving = 5, once_fetched = 24, call = 60;
    const auto add_copy = [&](double bytes, double cycles_per_vector, double speed) {
        cycles += call + 1.5 * bytes / speed + bytes / machine_.bytes() * cycles_per_vector;
    };
    if (packs_a_) add_copy(a_bytes, problem_.a.column_stride != 1 ? transposing : copying, bytes_per_cycle);
    if (packs_b_) {
        const bool turns = transposed() || problem_.b.column_stride != 1;
        add_copy(b_bytes * double(round_up(task.columns, machine_.lanes)) / columns,
                 turns               ? transposing
                 : tile_.group() > 1 ? interleaving
                                     : copying,
                 awaits_b ? std::max(bytes_per_cycle, once_fetched) : bytes_per_cycle);
    }
    if (problem_.transposes_c())
        add_copy(c_bytes * double(round_up(task.rows, machine_.lanes)) / rows, transposing, bytes_per_cycle);
    return cycles;
}

BrgemmTile GemmMethod::fetching_tile(const GemmBox& task, const GemmBox& block, Residence residence) const {
    BrgemmTile tile = tile_;
    if (tile.amx()) {
        if (tile.copies_b()) return tile;
        if (block.rows <= amx_tile_rows || (block.columns > amx_panel_width && !tile.a_zero_point))
            tile.fetch = Fetch::stream;
        return tile;
    }
    if (residence == Residence::own_caches) return tile;
    const Dim tiles = block.rows / tile.rows;
    if (fetches_next_b(task) || problem_.transposes_c()) {
        tile.fetch = Fetch::lookahead;
        // So few tiles use a narrow B that it must come as fast as they read it.
        const Dim turn = bytes_of(tile.b_type, tile.columns * tile.step_depth()) *
                         steps_in_turn(arithmetic_of(machine_, tile), tile);
        if (b_size() <= 1) tile.fetched_units = uint8_t(ceil_div(turn, cache_line * std::max<Dim>(tiles, 1)));
    } else if (tiles < 2) {
        // The processor follows the long columns of wider types by itself.
        const bool has_short_columns =
            transposed() && b_size() <= 1 && block.depth >= problem_.b.column_stride;
        if (problem_.b.is_packed() || has_short_columns) tile.fetch = Fetch::stream;
    } else if (!packs_b_) {
        // Of several tiles, the first would wait for all of B while the others need none.
        constexpr Dim most_at_once = 3;
        const Dim units = transposed()
                              ? tile.columns
                              : ceil_div(bytes_of(tile.b_type, tile.columns * tile.group()), cache_line);
        if (residence == Residence::memory || transposed()) {
            tile.fetch_next_panel(std::min(ceil_div(units, tiles), most_at_once));
        } else if (b_is_scattered() || (!transposed() && tiles > units)) {
            tile.fetch_next_panel(1);
        }
    }
    return tile;
}

} // namespace plugdnn::jit
