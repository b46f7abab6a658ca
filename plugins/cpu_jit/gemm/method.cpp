#include "gemm/method.hpp"

#include <bit>
#include <cmath>

#include "brgemm/arithmetic.hpp"

namespace plugdnn::jit {
namespace {

double real(Dim value) { return static_cast<double>(value); }

// A larger one would take blocks beyond the limit on scratch memory.
double usable_l2(const Machine& machine) { return std::min(real(machine.caches.l2), 2e6); }

} // namespace

GemmMethod::GemmMethod(const Machine& machine, const GemmProblem& problem, BLayout layout, bool packs_b,
                       bool amx)
    : machine_(machine),
      problem_(problem),
      tile_{.a_type = problem.a.type,
            .b_type = problem.b.type,
            .b_layout = layout,
            .form = amx ? BrgemmForm::amx : BrgemmForm::vectors},
      packs_b_(packs_b) {
    tile_.depth_remainder = static_cast<int>(problem.k % tile_.group());
    tile_.a_zero_point = problem.a_zero_point;
    tile_.batched = problem.quantization_depth() > 0;
    tile_.b_scales = problem.b_scales;
    tile_.b_zero_points = problem.b_zero_points;
    tile_.has_a_sums = problem.b_zero_points && problem.sums_integers();
    if (transposed() && !amx && problem.sums_integers() &&
        (problem.a_zero_point || (machine.vnni && problem.a.type == problem.b.type)))
        tile_.form = BrgemmForm::with_spare_row;
    tile_.columns = transposed() ? dot_columns() : panel_width();
    tile_.b_padded = !b_in_place() && !transposed();
    if (tile_.b_padded)
        tile_.b_stride = static_cast<int>(bytes_of(tile_.b_type, tile_.group() * tile_.columns));
    if (amx) {
        arrange_for_amx();
        return;
    }
    arrange_a();

    const int most_rows = most_tile_rows(machine, tile_);
    if (!transposed() && (b_is_scattered() ? problem.m > most_rows
                                           : decoding() > 0 && !tile_.batched && problem.m > 2 * most_rows))
        tile_.form = BrgemmForm::copying_b;
    tile_.rows = static_cast<int>(even_block_size(problem.m, most_tile_rows(machine, tile_), 1));
    if (!transposed() && problem.m < most_rows && problem.sums_integers())
        tile_.form = BrgemmForm::with_spare_row;
    first_tile_cycles_ = cycles_per_depth(false);
    later_tile_cycles_ = cycles_per_depth(tile_.copies_b());
}

Dim GemmMethod::b_stride() const {
    return bytes_of(tile_.b_type, transposed() ? problem_.b.column_stride : problem_.b.row_stride);
}

// Rows that are far apart take a page each, and defeat the hardware's prefetcher if there are many.
bool GemmMethod::b_is_scattered() const {
    return b_in_place() && !transposed() && b_stride() > 512 && b_stride() * problem_.k > machine_.caches.l1;
}

// Whether all rows of a panel compete for the same few sets of the caches, too.
bool GemmMethod::b_is_crowded() const { return b_is_scattered() && b_stride() % 1024 == 0; }

// Such rows come from memory best in runs as wide as a block, if enough tiles share the fetching.
bool GemmMethod::fetches_crowded_blocks(const GemmBox& task) const {
    return b_is_crowded() && !packs_a_ && task.rows >= 6 * tile_.rows;
}

// How many vectors of sums each of so many rows can have. See most_tile_rows().
Dim GemmMethod::sums_per_row(Dim rows) const {
    const int registers = machine_.registers() - 1 - needs_spare_register(machine_, tile_);
    return std::min<Dim>(
        {std::max((registers - rows) / rows, registers / (rows + 1)), (machine_.registers() - 3) / rows, 8});
}

// A plain B streams best through one tile of all rows, as wide as can be.
int GemmMethod::panel_width() const {
    if (problem_.b.is_packed()) return problem_.b.panel_width;
    if (tile_.amx()) return problem_.n > machine_.lanes ? amx_panel_width : machine_.lanes;
    const int usual = best_panel_width(machine_, problem_.n);
    Dim vectors = sums_per_row(problem_.m);
    if (vectors > 4) vectors = static_cast<Dim>(std::bit_floor(static_cast<size_t>(vectors)));
    const bool pays = vectors * machine_.lanes > usual || (b_is_scattered() && vectors >= 2);
    if (packs_b_ || !pays) return usual;
    return static_cast<int>(even_block_size(problem_.n, vectors * machine_.lanes, machine_.lanes));
}

// One tile for all rows lets B stream evenly. Failing that, a tile near a square loads least.
int GemmMethod::dot_columns() const {
    const Dim tallest = !machine_.has_many_registers() || problem_.m > 12 ? 4 : problem_.m > 8 ? 6 : 8;
    return static_cast<int>(even_block_size(
        problem_.n, sums_per_row(even_block_size(problem_.m, tallest - spare_rows(), 1) + spare_rows()), 1));
}

// A is read in place unless the kernel cannot, or it is used often enough for a better form to pay.
void GemmMethod::arrange_a() {
    const bool reused = problem_.n >= 3 * tile_.columns, strided = problem_.a.column_stride != 1;
    const bool converted = !transposed() && tile_.sum_type() == dnnl_f32 && tile_.a_type != dnnl_f32 &&
                           arithmetic_of(machine_, tile_) != Arithmetic::bf16_pairs;
    tile_.a_widened = reused && !strided && wants_widened_a(machine_, tile_);
    packs_a_ = tile_.a_widened || (strided && (transposed() || tile_.group() > 1 || tile_.has_a_sums)) ||
               ((strided || converted) && reused);
    if (packs_a_ && converted) tile_.a_type = dnnl_f32;
    if (strided && !packs_a_) {
        tile_.a_row_stride = static_cast<int>(bytes_of(tile_.a_type));
        tile_.a_step = BrgemmTile::run_time;
    }
}

void GemmMethod::arrange_for_amx() {
    tile_.rows = problem_.m > amx_tile_rows ? amx_tile_rows / 2 : static_cast<int>(problem_.m);
    packs_a_ = problem_.a.column_stride != 1;
}

// The instructions that make a vector of B ready to multiply.
double GemmMethod::decoding() const {
    const Arithmetic arithmetic = arithmetic_of(machine_, tile_);
    const bool as_stored = tile_.b_type == dnnl_f32 || (on_words(arithmetic) && word_phases(arithmetic) == 1);
    return (as_stored ? 0 : b_size() < 2 ? 2 : 1) + (tile_.decodes_zero_points() ? 1 : 0);
}

double GemmMethod::cycles_per_depth(bool from_copy) const {
    const Arithmetic arithmetic = arithmetic_of(machine_, tile_);
    const double rows = tile_.rows + spare_rows(),
                 columns = transposed() ? tile_.columns : tile_.columns / machine_.lanes;
    const double products = rows * columns * (needs_spare_register(machine_, tile_) ? 1.1 : 1);
    // Loads that straddle cache lines count twice.
    const bool a_straddles =
        transposed() && bytes_of(tile_.a_type, problem_.a.row_stride) % machine_.bytes() != 0;
    const bool b_straddles = b_in_place() && !from_copy && b_stride() % machine_.bytes() != 0;
    const double loads = rows * (a_straddles ? 2 : 1) + columns * (b_straddles ? 2 : 1);
    const bool decodes_a = tile_.a_storage() != dnnl_f32 && !tile_.a_widened && decoding() > 0;
    const double preparing = (from_copy ? 0 : columns * decoding()) + (decodes_a ? rows : 0);
    const double cycles = std::max(products + 0.4 * preparing, loads) / 2;
    const double turns = on_words(arithmetic) ? word_phases(arithmetic) * b_size() / 4 : 1;
    return turns * cycles * (transposed() ? 1.08 / machine_.lanes : b_is_scattered() && !from_copy ? 1.3 : 1);
}

Dim GemmMethod::row_unit() const {
    return problem_.transposes_c() || tile_.amx() ? machine_.lanes : tile_.rows;
}

Dim GemmMethod::depth_unit() const {
    if (tile_.batched) return problem_.quantization_depth();
    return b_is_scattered() ? 8 : static_cast<Dim>(cache_line / std::min(a_size(), b_size()));
}

Dim GemmMethod::block_depth(const GemmBox& task) const {
    const double l1 = real(machine_.caches.l1), l2 = real(machine_.caches.l2);
    const bool one_tile = task.rows <= tile_.rows;
    // One tile reads each line once, and keeps to as few streams as the first cache has ways if they crowd.
    if (b_is_scattered() && one_tile)
        return b_is_crowded() && task.rows <= (machine_.has_many_registers() ? 2 : 4)
                   ? 8
                   : std::clamp<Dim>(16 * task.rows, 48, 128);
    // With few tiles, the next panel must arrive meanwhile, and find room.
    if (b_is_crowded() && task.rows < 40 * tile_.rows) return 128;
    // Dot products keep in the first cache whatever they come back to soonest.
    if (transposed())
        return static_cast<Dim>(l1 * 0.7 / (one_tile ? tile_.rows * a_size() : tile_.columns * b_size()));
    if (one_tile && !packs_b_) return static_cast<Dim>(l2 / 4 / a_size() / tile_.rows);
    const double panel_row =
        tile_.copies_b() ? real(b_copy_bytes(machine_, tile_, 8)) / 8 : tile_.columns * b_size();
    return static_cast<Dim>(
        std::min(l2 / 4 / panel_row, (machine_.has_many_registers() ? 4096 : 2048) / a_size()));
}

// While both operands stay in cache, a narrow strip of B can be packed just before its only use. That pays
// for a tall A, and wherever rows are packed into words, which is far faster for one panel than for many.
bool GemmMethod::packs_strips(const GemmBox& task, Dim depth) const {
    const bool in_cache = real(task.rows * task.depth) * a_size() <= real(machine_.caches.l2) / 2 &&
                          real(problem_.k * problem_.n) * b_size() < real(machine_.caches.l3) / 8;
    const bool packs_words = tile_.group() > 1 && problem_.b.column_stride == 1;
    return packs_b_ && in_cache &&
           (depth >= task.depth ? packs_words || task.rows >= 128 : packs_words && !packs_a_);
}

// A passes once, a few long rows at a time, by a B that fills much of the second cache. That suits AMX, and
// the large A that a transposed C implies.
GemmBox GemmMethod::block_for_streaming_a(const GemmBox& task) const {
    const double room = usable_l2(machine_) * 45 / 100 / b_size();
    const double depth = std::clamp(room / real(task.columns), 2048 / a_size(), 8192 / a_size());
    const Dim rows = !problem_.transposes_c() && !packs_a_ ? task.rows : tile_.amx() ? 2 * amx_tile_rows : 48;
    GemmBox block{.rows = even_block_size(task.rows, rows, tile_.amx() ? amx_tile_rows : row_unit()),
                  .depth = even_block_size(task.depth, static_cast<Dim>(depth), depth_unit())};
    Dim columns = static_cast<Dim>(1.1 * room / real(block.depth));
    if (block.depth < task.depth) columns = std::min(columns, most_partial_bytes / 4 / task.rows);
    block.columns = even_block_size(task.columns, columns, tile_.columns);
    return block;
}

GemmBox GemmMethod::block_of(const GemmBox& task) const {
    if (problem_.transposes_c() || tile_.amx()) return block_for_streaming_a(task);
    const double l2 = usable_l2(machine_);
    GemmBox block{.depth = even_block_size(task.depth, block_depth(task), depth_unit())};
    if (packs_strips(task, block.depth))
        return {round_up(task.rows, tile_.rows), even_block_size(task.columns, 64, tile_.columns),
                block.depth};
    block.rows =
        even_block_size(task.rows, static_cast<Dim>(l2 * 0.4 / a_size() / real(block.depth)), tile_.rows);

    Dim columns = task.columns;
    if (block.depth < task.depth) columns = most_partial_bytes / 4 / task.rows;
    // Shallow blocks come back to their sums often, and a packed block should be used while it is in cache.
    if (b_is_scattered() && block.depth <= 128 && (block.depth < task.depth || !packs_a_))
        columns = std::min(columns, machine_.caches.l2 / 16 / block.rows);
    if (packs_b_) columns = std::min(columns, static_cast<Dim>(l2 / 4 / b_size() / real(block.depth)));
    if (fetches_crowded_blocks(task))
        columns = std::min(columns, static_cast<Dim>(l2 / 8 / b_size() / real(block.depth)));
    block.columns = even_block_size(task.columns, columns, tile_.columns);
    return block;
}

double GemmMethod::bytes_of_task(const GemmBox& task) const {
    const double rows = real(task.rows), columns = real(task.columns);
    return (rows * a_size() + columns * b_size()) * real(task.depth) + rows * columns * 4;
}

double GemmMethod::amx_cycles(const GemmBox& task, const GemmBox& block, int epilogue_cost) const {
    constexpr double scope_cycles = 400;
    const Dim calls = ceil_div(task.rows, block.rows) * ceil_div(task.depth, block.depth) *
                      ceil_div(task.columns, block.columns);
    BrgemmTile all_panels = tile_;
    all_panels.columns = static_cast<int>(std::min(block.columns, task.columns));
    return scope_cycles + real(calls) * jit::amx_cycles(all_panels, std::min(block.rows, task.rows),
                                                        std::min(block.depth, task.depth), 1, epilogue_cost);
}

double GemmMethod::vector_cycles(const GemmBox& task, const GemmBox& block, int epilogue_cost) const {
    const double rows = real(task.rows), columns = real(task.columns), depth = real(task.depth);
    // A panel of one vector loads as much as it multiplies.
    const Dim vectors = ceil_div(task.columns, machine_.lanes);
    const bool ends_narrow = (vectors - 1) * machine_.lanes % tile_.columns == 0 && task.rows > 8;
    const double whole_vectors = (real(vectors) + (ends_narrow ? 0.5 : 0)) * machine_.lanes;
    const double panels = (transposed() ? columns : whole_vectors) / tile_.columns, tiles = rows / tile_.rows;
    const double row_blocks = real(ceil_div(task.rows, block.rows)),
                 depth_blocks = real(ceil_div(task.depth, block.depth));
    const double results = tile_.rows * (transposed() ? 1.0 : real(tile_.columns) / machine_.lanes);
    const double overhead = 10 + results / 2 + (transposed() ? 12 + 0.5 * tile_.rows * tile_.columns : 0);
    // A deep panel of crowded rows does not stay in cache until its first tile comes.
    const double first_tile = first_tile_cycles_ * (b_is_crowded() && block.depth > 128 ? 4 : 1);
    return panels * (depth * (tiles * later_tile_cycles_ + row_blocks * (first_tile - later_tile_cycles_)) +
                     std::ceil(tiles) * (depth_blocks * overhead + results * epilogue_cost / 2));
}

double GemmMethod::cycles_of_task(const GemmBox& task, const GemmBox& block, int epilogue_cost,
                                  double bytes_per_cycle) const {
    const double rows = real(task.rows), columns = real(task.columns), depth = real(task.depth);
    const double whole_vectors = real(round_up(task.columns, machine_.lanes));
    const double depth_blocks = real(ceil_div(task.depth, block.depth));
    const double computing =
        tile_.amx() ? amx_cycles(task, block, epilogue_cost) : vector_cycles(task, block, epilogue_cost);
    const double a_bytes = rows * depth * a_size() * real(ceil_div(task.columns, block.columns));
    const double b_bytes = depth * columns * b_size();
    const bool awaits_b = !packs_b_ || fetching(task) == Fetching::next_b;
    const double waiting =
        ((packs_a_ ? 0 : a_bytes) + (awaits_b ? b_bytes : 0) + rows * columns * 4) / bytes_per_cycle;
    const double overlap = (tile_.amx() ? 0.5 : 5.0 / 6) * std::min(computing, waiting);
    double cycles = call_cycles * depth_blocks + computing + waiting - overlap;

    const auto add_copy = [&](double bytes, double cycles_per_vector, double bandwidth) {
        cycles += call_cycles + 1.5 * bytes / bandwidth + bytes / machine_.bytes() * cycles_per_vector;
    };
    if (packs_a_) add_copy(a_bytes, problem_.a.column_stride != 1 ? 3 : 1, bytes_per_cycle);
    if (packs_b_) {
        constexpr double once_fetched = 24; // bytes for each cycle
        add_copy(b_bytes * whole_vectors / columns,
                 transposed() || problem_.b.column_stride != 1 ? 3
                 : tile_.group() > 1                           ? 5
                                                               : 1,
                 awaits_b ? std::max(bytes_per_cycle, once_fetched) : bytes_per_cycle);
    }
    if (problem_.transposes_c())
        add_copy(real(round_up(task.rows, machine_.lanes)) * columns * 4, 3, bytes_per_cycle);
    return cycles;
}

// One tile streams evenly by itself. Of several, the first would wait for all of B while the others need
// none.
uint8_t GemmMethod::prefetches(const GemmBox& block, bool from_memory) const {
    const Dim tiles = block.rows / tile_.rows;
    if (packs_b_ || tile_.amx() || tiles < 2) return 0;
    const Dim units = transposed()
                          ? tile_.columns
                          : ceil_div(bytes_of(tile_.b_type, tile_.columns * tile_.group()), cache_line);
    if (from_memory) return static_cast<uint8_t>(std::min<Dim>(ceil_div(units, tiles), 3));
    return b_is_scattered() || (!transposed() && tiles > units) ? 1 : 0;
}

Fetching GemmMethod::fetching(const GemmBox& task) const {
    if (transposed() || tile_.amx()) return Fetching::nothing;
    if (problem_.transposes_c()) return Fetching::next_a;
    return packs_b_ || fetches_crowded_blocks(task) ? Fetching::next_b : Fetching::nothing;
}

bool GemmMethod::streams_b(const GemmBox& block, bool beyond_own_cache) const {
    if (tile_.amx())
        return block.rows <= amx_tile_rows || (block.columns > amx_panel_width && !tile_.a_zero_point);
    return beyond_own_cache && problem_.b.is_packed() && block.rows <= tile_.rows && b_size() >= 1;
}

} // namespace plugdnn::jit
