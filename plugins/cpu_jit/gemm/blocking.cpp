#include "gemm/blocking.hpp"

#include <bit>
#include <cmath>
#include <numeric>

#include "gemm/arithmetic.hpp"

namespace plugdnn::jit {
namespace {

Dim knob(const char* name, Dim usual) {
    const char* v = getenv(name);
    return v ? atol(v) : usual;
} // KNOB

// The model counts cycles of a core that starts two vector multiplications and two loads in each.
constexpr double cycles_per_second = 4e9;
constexpr double call_cycles = 60, hand_over_cycles = 1200, smallest_share_cycles = 2400;
constexpr Dim most_partial_bytes = 2 << 20;

double real(Dim value) { return static_cast<double>(value); }

// The size, a multiple of `unit`, that cuts `total` into equal parts no larger than about `most`.
Dim even_size(Dim total, Dim most, Dim unit) {
    if (total <= most) return round_up(std::max<Dim>(total, 1), unit);
    const Dim units = ceil_div(total, unit);
    return ceil_div(units, ceil_div(units, std::max<Dim>(most / unit, 1))) * unit;
}

// One way to multiply: a kernel, and what is packed for it.
class Method {
public:
    Method(Target target, const GemmProblem& problem, BLayout layout, bool packs_b, int epilogue_cost)
        : target_(target), problem_(problem), epilogue_cost_(epilogue_cost) {
        base_.packs_b = packs_b;
        BrgemmTile& tile = base_.tile;
        tile.a_type = problem.a.type;
        tile.b_type = problem.b.type;
        tile.b_layout = layout;
        tile.depth_remainder = static_cast<int>(problem.k % tile.group());
        tile.a_zero_point = problem.a_zero_point;
        tile.batched = problem.quantization_depth() > 0;
        if (!problem.sums_integers()) {
            tile.b_scales = problem.b_scales;
            tile.b_zero_points = problem.b_zero_points;
        }
        tile.columns = transposed() ? dot_columns() : panel_width();
        arrange_a();
        tile.rows = static_cast<int>(even_size(problem.m, most_tile_rows(target, tile), 1));
        tile.b_padded = !b_in_place() && !transposed();
        tile.b_widened = problem.m >= 10 * tile.rows && wants_widened_a(target, tile);
        if (tile.b_padded)
            tile.b_stride = static_cast<int>(
                bytes_of(tile.b_widened ? widened_byte : tile.b_type, tile.group() * tile.columns));
        depth_cycles_ = tile_cycles_per_depth();
    }

    // The best blocking for at most `threads`.
    GemmBlocking best(int threads) const {
        GemmBlocking best = cut({1, 1, 1}, 1);
        const int workers = static_cast<int>(
            std::clamp(best.seconds * cycles_per_second / smallest_share_cycles, 1.0, real(threads)));
        const auto consider = [&](const GemmBox& parts) {
            const GemmBlocking other = cut(parts, workers);
            if (other.seconds < best.seconds) best = other;
        };
        if (workers == 1) return best;
        // A batch that does not divide among the workers is worth cutting until it does.
        const Dim batch = problem_.batch();
        consider({1, 1, 1});
        for (const Dim pieces : {Dim{workers} / std::gcd<Dim>(batch, workers), workers / batch}) {
            for (Dim depth = may_split_depth() ? pieces : 1; depth >= 1; depth /= 2)
                for (Dim few = 1; few * few * depth <= pieces; ++few) {
                    const Dim many = pieces / depth / few;
                    consider({few, many, depth});
                    if (many != few) consider({many, few, depth});
                }
            if (batch == 1) break;
        }
        return best;
    }

private:
    const BrgemmTile& tile() const { return base_.tile; }
    bool transposed() const { return tile().b_layout == BLayout::transposed; }
    bool b_in_place() const { return !base_.packs_b && !problem_.b.is_packed(); }
    double a_size() const { return bit_width(tile().a_storage()) / 8.0; }
    double b_size() const { return bit_width(tile().b_type) / 8.0; }
    bool may_split_depth() const {
        return problem_.batch() == 1 && !(problem_.sums_integers() && problem_.b_zero_points);
    }

    // Few rows leave registers for a wide panel, which reads a plain B in longer runs.
    int panel_width() const {
        if (problem_.b.is_packed()) return problem_.b.panel_width;
        const int usual = best_panel_width(target_, problem_.n);
        const Dim vectors = std::min<Dim>((target_.registers() - 2 - problem_.m) / problem_.m, knob("V", 8));
        if (base_.packs_b || vectors * target_.lanes <= usual) return usual;
        return static_cast<int>(
            even_size(problem_.n, std::bit_floor(size_t(vectors)) * target_.lanes, target_.lanes));
    }

    int dot_columns() const {
        const Dim rows = even_size(problem_.m, knob("R", !target_.avx512() ? 3 : problem_.m <= 8 ? 8 : 4), 1);
        const int spare = 1 + needs_spare_register(target_, tile());
        return static_cast<int>(
            even_size(problem_.n, std::min<Dim>(std::max((target_.registers() - rows - spare) / rows, (target_.registers() - spare) / (rows + 1)), 8), 1));
    }

    // A is read in place unless the kernel cannot, or it is used often enough for a better form to pay.
    void arrange_a() {
        BrgemmTile& tile = base_.tile;
        const bool reused = problem_.n >= 3 * tile.columns;
        const bool converted = !transposed() && tile.sum_type() == dnnl_f32 && tile.a_type != dnnl_f32 &&
                               arithmetic_of(target_, tile) != Arithmetic::bf16_pairs;
        const bool strided = problem_.a.column_stride != 1;
        tile.a_widened = reused && !strided && wants_widened_a(target_, tile);
        base_.packs_a = tile.a_widened || (strided && (transposed() || tile.group() > 1)) ||
                        ((strided || converted) && reused);
        if (base_.packs_a && converted) tile.a_type = dnnl_f32;
        if (strided && !base_.packs_a) {
            tile.a_row_stride = static_cast<int>(bytes_of(tile.a_type));
            tile.a_step = BrgemmTile::run_time;
        }
    }

    double tile_cycles_per_depth() const {
        const Arithmetic arithmetic = arithmetic_of(target_, tile());
        const double steps = on_words(arithmetic) ? word_phases(arithmetic) * b_size() / 4 : 1;
        const double products = needs_spare_register(target_, tile()) ? 1.1 : 1;
        const bool as_stored =
            tile().b_type == dnnl_f32 || (on_words(arithmetic) && word_phases(arithmetic) == 1);
        const double decoding = (as_stored      ? 0
                                 : b_size() < 2 ? 2
                                                : 1) +
                                !!tile().b_scales + !!tile().b_zero_points;
        const double rows = tile().rows,
                     columns = transposed() ? tile().columns : tile().columns / target_.lanes;
        // Loads that straddle cache lines count twice.
        const Dim b_stride = transposed() ? problem_.b.column_stride : problem_.b.row_stride;
        const bool a_straddles =
            transposed() && bytes_of(tile().a_type, problem_.a.row_stride) % target_.bytes() != 0;
        const bool b_straddles = b_in_place() && bytes_of(tile().b_type, b_stride) % target_.bytes() != 0;
        const double loads = rows * (a_straddles ? 2 : 1) + columns * (b_straddles ? 2 : 1);
        const double cycles = std::max(rows * columns * products + columns * decoding * 0.6, loads) / 2;
        return steps * (transposed() ? 1.12 * cycles / target_.lanes : cycles);
    }

    // Rows of B that are far apart crowd into few cache sets and take a page each, so few can be kept.
    bool b_is_scattered() const {
        const Dim stride = bytes_of(tile().b_type, problem_.b.row_stride);
        return b_in_place() && !transposed() && stride > 512 && stride * problem_.k > caches().l1;
    }

    // Whether all rows of a panel compete for the same few sets of the first cache.
    bool b_is_crowded() const {
        return b_is_scattered() && bytes_of(tile().b_type, problem_.b.row_stride) % 1024 == 0;
    }

    double conflicts() const {
        return b_is_crowded() && problem_.m > tile().rows ? 1.15 + 40 / (tile().columns * b_size()) : 1;
    }

    // One tile uses each line once, so it does best with as few streams as the cache has ways.
    Dim scattered_depth(Dim rows) const {
        if (rows > tile().rows) return 128;
        return b_is_crowded() && (rows <= 2 || !target_.avx512()) ? 8 : 48;
    }

    Dim depth_unit() const {
        return problem_.quantization_depth() > 0 ? problem_.quantization_depth()
                                                 : Dim(cache_line / std::min(a_size(), b_size()));
    }

    GemmBox block_of(const GemmBox& task) const {
        const double l2 = real(caches().l2), panel_row = tile().columns * b_size();
        const bool one_tile = task.rows <= tile().rows;
        double depth = transposed() ? real(caches().l1) * 0.6 / panel_row
                                    : std::min(l2 / 8 / panel_row, 2048 / a_size());
        if (one_tile && !base_.packs_b)
            depth = base_.packs_a ? l2 / 4 / a_size() / tile().rows : real(task.depth);
        if (b_is_scattered()) depth = knob("KS", scattered_depth(task.rows));
        depth = knob("KC", depth);
        GemmBox block{.depth = even_size(task.depth, Dim(depth),
                                         b_is_scattered() && !tile().batched ? 8 : depth_unit())};
        block.rows =
            even_size(task.rows, knob("MC", Dim(l2 * 0.4 / a_size() / real(block.depth))), tile().rows);
        Dim columns = block.depth < task.depth || problem_.b_zero_points ? most_partial_bytes / 4 / task.rows
                                                                         : task.columns;
        if (b_is_scattered()) columns = std::min(columns, caches().l2 / 16 / block.rows);
        // A block that is packed should still be in cache when it is used.
        if (base_.packs_b || tile().b_widened)
            columns = std::min(columns, Dim(std::min(l2 / 4, 1e6) / b_size() / real(block.depth)));
        block.columns = even_size(task.columns, knob("NC", columns), tile().columns);
        return block;
    }

    // A core's bytes per cycle, when each of `workers` keeps returning to so many bytes.
    static double bandwidth(double bytes, int workers) {
        if (bytes < real(caches().l2) * 0.8) return 56;
        return bytes * workers < real(caches().l3) * 0.6 ? 28 : std::min(9.0, 60.0 / workers);
    }

    double task_cycles(const GemmBox& task, const GemmBox& block, double bytes_per_cycle) const {
        const double rows = real(task.rows), columns = real(task.columns), depth = real(task.depth);
        const double tiles = std::ceil(rows / tile().rows) * columns / tile().columns;
        const double depth_blocks = std::ceil(depth / real(block.depth)),
                     column_blocks = std::ceil(columns / real(block.columns));
        const double results = tile().rows * (transposed() ? 1.0 : real(tile().columns) / target_.lanes);
        const double tile_overhead =
            12 + results + (transposed() ? 30 + 1.5 * tile().rows * tile().columns : 0);
        const double computing = tiles * (depth * depth_cycles_ * conflicts() + depth_blocks * tile_overhead +
                                          results * epilogue_cost_ / 2);

        const double a_bytes = rows * depth * a_size() * column_blocks, b_bytes = depth * columns * b_size();
        const double streamed =
            (base_.packs_a ? 0 : a_bytes) + (base_.packs_b ? 0 : b_bytes) + rows * columns * 4;
        const double waiting = streamed / bytes_per_cycle;
        const auto packing = [&](double bytes, bool transposes) {
            return call_cycles + 1.25 * bytes / bytes_per_cycle +
                   bytes / target_.bytes() * (transposes ? 3 : 1);
        };
        const bool b_transposes = transposed() || problem_.b.column_stride != 1;
        // Transposition works on whole squares.
        const double b_waste = transposed() ? real(round_up(task.columns, target_.lanes)) / columns : 1;
        return call_cycles * depth_blocks + std::max(computing, waiting) + std::min(computing, waiting) / 6 +
               (base_.packs_a ? packing(a_bytes, problem_.a.column_stride != 1) : 0) +
               (base_.packs_b ? packing(b_bytes * b_waste, b_transposes) : 0);
    }

    // The hardware prefetches well enough, unless there are tiles enough to get a whole panel ahead.
    bool prefetches(const GemmBox& block) const {
        return !base_.packs_b && !tile().b_widened && !transposed() && block.rows > 4 * tile().rows;
    }

    GemmBlocking cut(GemmBox parts, int workers) const {
        GemmBlocking result = base_;
        const auto split = [](Dim total, Dim& count, Dim unit) {
            const Dim size = count == 1 ? total : std::min(round_up(ceil_div(total, count), unit), total);
            count = size > 0 ? ceil_div(total, size) : 1;
            return size;
        };
        parts.rows = std::max(parts.rows, 1 + problem_.m / (most_partial_bytes / 4 / tile().columns));
        const GemmBox task = {split(problem_.m, parts.rows, tile().rows),
                              split(problem_.n, parts.columns, tile().columns),
                              split(problem_.k, parts.depth, depth_unit())};
        const Dim batch = problem_.batch(), pieces = parts.rows * parts.columns * parts.depth;
        result.task = task;
        result.parts = parts;
        result.block = block_of(task);
        result.workers = static_cast<int>(std::min<Dim>(workers, batch * pieces));

        const double turns = real(ceil_div(batch * pieces, result.workers));
        const double a_bytes = real(task.rows * task.depth) * a_size(),
                     b_bytes = real(task.depth * task.columns) * b_size();
        const double footprint = turns * (a_bytes + b_bytes + real(task.rows * task.columns) * 4);
        const double each = task_cycles(task, result.block, bandwidth(footprint, result.workers));
        const double merging = parts.depth > 1 ? 400 + real(problem_.m * problem_.n * parts.depth) / 2 : 0;
        result.seconds = (turns * each + merging +
                          (result.workers > 1 ? hand_over_cycles + 100 * result.workers : 0) + call_cycles) /
                         cycles_per_second;
        if (parts.depth > 1 && problem_.m * problem_.n * 4 > most_partial_bytes / 2)
            result.seconds = HUGE_VAL;

        // Small products of a batch go in runs, a few to each worker.
        const Dim runs = result.workers * std::clamp(Dim(turns * each / 40000), Dim{1}, Dim{8});
        result.batches_per_task = pieces > 1 ? 1 : result.workers == 1 ? batch : ceil_div(batch, runs);
        result.tasks = ceil_div(batch, result.batches_per_task) * pieces;
        result.tile.prefetches = knob("PF", footprint > real(caches().l2) && prefetches(result.block));
        return result;
    }

    Target target_;
    const GemmProblem& problem_;
    int epilogue_cost_;
    GemmBlocking base_;
    double depth_cycles_ = 0;
};

} // namespace

GemmBlocking choose_blocking(Target target, const GemmProblem& problem, int threads, int epilogue_cost) {
    GemmBlocking best{.seconds = HUGE_VAL};
    const auto consider = [&](BLayout layout, bool packs_b) {
        if (const Dim only = knob("METHOD", -1); only >= 0 && only != int(layout) * 2 + packs_b)
            return; // KNOB
        const GemmBlocking other = Method(target, problem, layout, packs_b, epilogue_cost).best(threads);
        if (other.seconds < best.seconds) best = other;
    };
    const Matrix& b = problem.b;
    if (b.is_packed()) {
        consider(b.grouped ? BLayout::grouped : BLayout::plain, false);
        return best;
    }
    if (b.column_stride == 1) consider(BLayout::plain, false);
    consider(best_b_layout(problem.a.type, b.type), true);
    if (!problem.is_quantized() && bit_width(b.type) >= 8 && (b.row_stride == 1 || problem.n < target.lanes))
        consider(BLayout::transposed, b.row_stride != 1);
    if (getenv("SHOW"))
        printf(
            "layout %d packs %d %d tile %dx%d task %ld %ld %ld block %ld %ld %ld tasks %ld workers %d pf %d "
            "us %.2f\n",
            int(best.tile.b_layout), best.packs_a, best.packs_b, best.tile.rows, best.tile.columns,
            best.task.rows, best.task.columns, best.task.depth, best.block.rows, best.block.columns,
            best.block.depth, best.tasks, best.workers, best.tile.prefetches, best.seconds * 1e6); // KNOB
    return best;
}

} // namespace plugdnn::jit
