#include "gemm/blocking.hpp"

#include <cmath>
#include <numeric>

namespace plugdnn::jit {
namespace {

constexpr double hand_over_cycles = 1200, cycles_per_worker = 100, smallest_share_cycles = 3000;

// The size of `count` parts that are whole units but for the last. Lowers the count if fewer will do.
Dim part_size(Dim total, Dim& count, Dim unit) {
    const Dim size = count == 1 ? total : std::min(round_up(ceil_div(total, count), unit), total);
    count = size > 0 ? ceil_div(total, size) : 1;
    return size;
}

// Keeps the fastest of the partitions that it is shown.
class Search {
public:
    Search(const Machine& machine, const GemmProblem& problem, int threads, int epilogue_cost)
        : machine_(machine),
          problem_(problem),
          batch_(problem.batch()),
          threads_(threads),
          epilogue_cost_(epilogue_cost) {}

    void consider(const GemmMethod& method) {
        const double alone = consider(method, {1, 1, 1}, 1);
        const int workers = static_cast<int>(std::clamp<double>(alone / smallest_share_cycles, 1, threads_));
        if (workers == 1) return;
        if (batch_ > 1) consider_pieces(method, std::max<Dim>(workers / batch_, 1), workers);
        // A batch that does not divide among the workers may be worth cutting until it does.
        consider_pieces(method, workers / std::gcd<Dim>(batch_, workers), workers);
    }

    const GemmBlocking& best() const { return best_; }

private:
    void consider_pieces(const GemmMethod& method, Dim pieces, int workers) {
        const bool may_split_depth =
            batch_ == 1 && !problem_.transposes_c() &&
            problem_.m * round_up(problem_.n * 4, cache_line) <= GemmMethod::most_partial_bytes / 2;
        for (Dim depth = may_split_depth ? pieces : 1; depth >= 1; depth /= 2) {
            for (Dim few = 1; few * few * depth <= pieces; ++few) {
                const Dim many = pieces / depth / few;
                consider(method, {few, many, depth}, workers);
                if (many != few) consider(method, {many, few, depth}, workers);
            }
        }
    }

    // A core's bytes per cycle, when it keeps returning to so many bytes.
    double bandwidth(const GemmMethod& method, double bytes, int workers) const {
        if (bytes < static_cast<double>(machine_.caches.l2) * 0.8) return machine_.speeds.reading.own_cache;
        return fits_last_cache(method)
                   ? machine_.speeds.reading.last_cache
                   : std::clamp(machine_.speeds.shared_memory / workers, 2.0, machine_.speeds.reading.memory);
    }

    bool fits_last_cache(const GemmMethod& method) const {
        return static_cast<double>(batch_) * method.bytes_of_task({problem_.m, problem_.n, problem_.k}) <
               static_cast<double>(machine_.caches.l3);
    }

    // Returns its cycles.
    double consider(const GemmMethod& method, GemmBox parts, int workers) {
        const BrgemmTile& tile = method.tile();
        parts.rows =
            std::max(parts.rows, 1 + problem_.m / (GemmMethod::most_partial_bytes / 4 / tile.columns));
        const GemmBox task{part_size(problem_.m, parts.rows, method.row_unit()),
                           part_size(problem_.n, parts.columns, tile.columns),
                           part_size(problem_.k, parts.depth, method.depth_unit())};
        const GemmBox block = method.block_of(task);
        const Dim pieces = parts.rows * parts.columns * parts.depth;
        workers = static_cast<int>(std::min<Dim>(workers, batch_ * pieces));

        const auto turns = static_cast<double>(ceil_div(batch_ * pieces, workers));
        const double footprint = turns * method.bytes_of_task(task);
        const double working =
            turns * method.cycles_of_task(task, block, epilogue_cost_, bandwidth(method, footprint, workers));
        const double merging =
            parts.depth > 1 ? 400 + static_cast<double>(problem_.m * problem_.n * parts.depth) : 0;
        const double cycles = GemmMethod::call_cycles + working + merging +
                              (workers > 1 ? hand_over_cycles + cycles_per_worker * workers : 0);
        const double seconds = cycles / machine_.speeds.cycles_per_second;
        if (seconds >= best_.seconds) return cycles;

        // Whole products of a batch go in runs, a few to each worker, so that a late one can be helped.
        const Dim runs = workers == 1 ? 1 : static_cast<Dim>(std::clamp(working / 40000, 1.0, 8.0));
        const Dim run = pieces > 1 ? 1 : ceil_div(ceil_div(batch_, workers), runs);
        best_ = {.tile = tile,
                 .packs_a = method.packs_a(),
                 .packs_b = method.packs_b(),
                 .task = task,
                 .block = block,
                 .batches_per_task = run,
                 .parts = parts,
                 .tasks = ceil_div(batch_, run) * pieces,
                 .workers = workers,
                 .seconds = seconds};
        const bool beyond_own_cache = footprint > static_cast<double>(machine_.caches.l2);
        if (beyond_own_cache) best_.fetching = method.fetching(task);
        if (best_.fetching != Fetching::nothing) {
            best_.tile.fetch = Fetch::lookahead;
        } else if (method.streams_b(block, beyond_own_cache)) {
            best_.tile.fetch = Fetch::stream;
        } else if (beyond_own_cache) {
            best_.tile.fetch_next_panel(method.prefetches(block, !fits_last_cache(method)));
        }
        return cycles;
    }

    const Machine& machine_;
    const GemmProblem& problem_;
    const Dim batch_;
    const int threads_, epilogue_cost_;
    GemmBlocking best_{.seconds = HUGE_VAL};
};

GemmBlocking fastest_blocking(const Machine& machine, const GemmProblem& problem, int threads,
                              int epilogue_cost) {
    Search search(machine, problem, threads, epilogue_cost);
    const auto consider = [&](BLayout layout, bool packs_b) {
        const GemmMethod on_amx(machine, problem, layout, packs_b, true);
        search.consider(GemmMethod(machine, problem, layout, packs_b));
        if (suits_amx(machine, on_amx.tile())) search.consider(on_amx);
    };
    const Matrix& b = problem.b;
    if (b.is_packed()) {
        consider(b.grouped ? BLayout::grouped : BLayout::plain, false);
        return search.best();
    }

    if (b.column_stride == 1) consider(BLayout::plain, false);
    consider(best_b_layout(problem.a.type, b.type), true);
    const bool has_nibbles =
        bit_width(b.type) == 4 || (problem.b_zero_points && bit_width(problem.b_zero_points.type) == 4);
    if ((problem.sums_integers() || !problem.is_quantized()) && !has_nibbles && !problem.transposes_c() &&
        (b.row_stride == 1 || problem.n < machine.lanes))
        consider(BLayout::transposed, b.row_stride != 1);
    return search.best();
}

} // namespace

GemmBlocking choose_blocking(const Machine& machine, const GemmProblem& problem, int threads,
                             int epilogue_cost) {
    const GemmBlocking fastest = fastest_blocking(machine, problem, threads, epilogue_cost);
    if (!fastest.tile.amx() || machine.claim_amx()) return fastest;
    Machine without_amx = machine;
    without_amx.amx = false;
    return fastest_blocking(without_amx, problem, threads, epilogue_cost);
}

} // namespace plugdnn::jit
