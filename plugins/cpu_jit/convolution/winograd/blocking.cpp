#include "convolution/winograd/blocking.hpp"

#include <cmath>
#include <numeric>
#include <utility>

#include "machine/machine.hpp"
#include "plan/brgemm_price.hpp"
#include "plan/caches.hpp"
#include "plan/cycles.hpp"

namespace plugdnn::jit {
namespace {

// Of a worker's data, how much its second-level cache fails to keep.
double missed_share(const Machine& machine, double bytes) {
    return std::clamp((bytes / double(machine.caches.l2) - 0.35) / 0.65, 0.0, 1.0);
}

// These streams are prefetched far ahead, so they come somewhat faster than most.
double cycles_of_line(double bytes_per_cycle) { return 0.85 * cache_line / bytes_per_cycle; }

// Other cores and programs take their share of the last cache.
double line_cycles(const Machine& machine, const WinogradWeights& weights) {
    const double from_memory =
        std::clamp(double(weights.transformed_bytes()) / double(machine.caches.l3) - 0.2, 0.0, 1.0);
    return std::lerp(cycles_of_line(machine.speeds.reading.last_cache),
                     cycles_of_line(machine.speeds.reading.memory), from_memory);
}

class Search {
public:
    Search(const Machine& machine, const WinogradShape& shape, bool transforms_weights, int threads)
        : machine_(machine), shape_(shape), transforms_weights_(transforms_weights), threads_(threads) {}

    void try_cuts(const WinogradWeights& weights) {
        const Dim tiles = shape_.tiles(weights.tile), blocks = weights.blocks_of_group();
        const Dim tile_bytes =
            bytes_of(dnnl_f32, weights.tile.points() * (shape_.depth() + 16 + weights.block));
        const Dim room = worker_scratch_limit - weights.block_bytes(WinogradBlocking::transformed_depth);
        if (tile_bytes > room) return;
        const BrgemmPrice product(machine_, {.columns = weights.panel}, 0);
        const double work = double(tiles * shape_.groups * weights.tile.points()) *
                            double(shape_.depth() * shape_.target_channels) / (2 * machine_.lanes);
        const int workers = workers_worth(machine_.with_cores(threads_), work, Sharing::input);
        for (Dim splits = 1; splits <= std::min<Dim>(blocks, 2 * workers); ++splits) {
            if (workers % splits != 0 && (blocks % splits != 0 || workers == 1)) continue;
            // Bands come in a number that gives each worker as many tasks as the others.
            const Dim fair = workers / std::gcd<Dim>(workers, splits * shape_.groups);
            for (Dim band = product.most_rows();; band *= 2) {
                const Dim bands =
                    std::min(round_up(ceil_div(tiles, std::min(band, room / tile_bytes)), fair), tiles);
                WinogradBlocking blocking{weights, transforms_weights_, bands, splits, workers};
                estimate(blocking, product);
                if (!best || blocking.cycles < best->cycles) best = blocking;
                if (band >= std::min({tiles, room / tile_bytes, Dim{96}})) break;
            }
        }
    }

    std::optional<WinogradBlocking> best;

private:
    void estimate(WinogradBlocking& blocking, const BrgemmPrice& product) const {
        const WinogradWeights& weights = blocking.weights;
        const Dim band = ceil_div(shape_.tiles(weights.tile), blocking.bands);
        const Dim blocks = ceil_div(weights.blocks_of_group(), blocking.channel_splits);
        const Dim parts = shape_.groups * blocking.channel_splits;
        const auto points = double(weights.tile.points()), depth = double(shape_.depth()),
                   tiles = double(band);
        const double columns =
            double(std::min(blocks * weights.block, round_up(shape_.target_channels, machine_.lanes)));
        const double weights_bytes = 4 * points * depth * columns;
        const double tiles_bytes = 4 * points * tiles * (depth + weights.block);
        const double missed =
            missed_share(machine_, weights_bytes * double(ceil_div(parts, blocking.workers)) + tiles_bytes);

        // The weights of a block, as they stream past, push the tiles out of the cache.
        const double streamed = std::min(weights_bytes / double(blocks), weights_bytes * missed);
        const double spilled_lines = missed_share(machine_, tiles_bytes + 0.3 * streamed) * points * tiles *
                                     (depth * (0.7 + 0.25 * double(blocks)) + 0.3 * columns) / 16;
        double task = points * tiles * ((depth + columns) * 4.8 / machine_.lanes + 2) +
                      spilled_lines * cycles_of_line(machine_.speeds.reading.last_cache);
        const double panels = points * columns / weights.panel;
        if (transforms_weights_) {
            const double pieces = std::ceil(depth / WinogradBlocking::transformed_depth);
            task += panels * pieces * product(tiles, depth / pieces, 1) + weights_bytes / cache_line * 5;
        } else {
            // Only the first few passes over a panel fetch the next, and only their time hides it. A wide
            // panel is fetched in bursts.
            const Dim passes = ceil_div(band, product.most_rows()), lines = ceil_div(weights.panel, 16);
            const Dim prefetches = ceil_div(lines, passes);
            const double multiplying = panels * product(tiles, depth, 1);
            const double hiding = multiplying * double(ceil_div(lines, prefetches)) / double(passes);
            const double reading =
                missed * weights_bytes / cache_line * line_cycles(machine_, weights) * (lines > 2 ? 1.1 : 1);
            task += multiplying + std::max(reading - hiding, 0.0) + 0.2 * std::min(reading, hiding);
            if (missed > 0.75) blocking.prefetches = int(prefetches);
        }
        blocking.cycles = parallel_cycles(parts * blocking.bands, task, blocking.workers);
    }

    Machine machine_;
    const WinogradShape& shape_;
    bool transforms_weights_;
    int threads_;
};

} // namespace

std::optional<WinogradBlocking> choose_winograd_blocking(const Machine& machine, const WinogradShape& shape,
                                                         const Tensor& weights, int spatial_rank,
                                                         int threads) {
    Search search(machine, shape, is_blocked(weights), threads);
    if (is_opaque(weights)) {
        const auto given = WinogradWeights::of(weights);
        if (given && given->backward == shape.backward && given->panel % machine.lanes == 0 &&
            given->panel <= best_panel_width(machine, 64))
            search.try_cuts(*given);
        return search.best;
    }
    WinogradWeights layout{weights, spatial_rank, shape.backward};
    const auto most_outputs = [&](int axis) {
        const WindowAxis& along = shape.axes[pixel::height + axis];
        return along.kernel == 1 ? 1 : int(std::min(along.out, WinogradAxis::most_points + 1 - along.kernel));
    };
    for (int height = most_outputs(0); height >= std::min(2, most_outputs(0)); --height) {
        for (int width = most_outputs(1); width >= std::min(2, most_outputs(1)); --width) {
            layout.tile = {{{{height, int(shape.axes[pixel::height].kernel)},
                             {width, int(shape.axes[pixel::width].kernel)}}}};
            // A narrow panel reads its weights in fewer passes, and narrow blocks give more threads a task.
            layout.panel = layout.block = 0;
            for (const auto& [widest_panel, widest_block] :
                 {std::pair(64, 64), {32, 64}, {32, 32}, {16, 16}}) {
                const int panel = std::min(best_panel_width(machine, shape.target_channels), widest_panel);
                const auto block =
                    int(std::min<Dim>(round_up(shape.target_channels, panel), widest_block / panel * panel));
                if (panel == layout.panel && block == layout.block) continue;
                layout.panel = panel;
                layout.block = block;
                search.try_cuts(layout);
            }
        }
    }
    return search.best;
}

} // namespace plugdnn::jit
