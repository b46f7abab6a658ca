#include "convolution/winograd/blocking.hpp"

#include <cmath>

#include "plan/brgemm_price.hpp"
#include "plan/cycles.hpp"

namespace plugdnn::jit {
namespace {

// Longer bands would share the weights no better to speak of.
constexpr Dim longest_band = 96;
// The transforms' cycles for each point of a tile, and for each of its vectors; and for a vector of weights.
constexpr double point_cycles = 2, vector_cycles = 4.8, weights_line_cycles = 5;

// The second cache keeps all of a worker's data up to this share of its size, and none beyond its size.
constexpr double kept_share = 0.35;
// Other cores and programs take their share of the last cache.
constexpr double kept_share_of_last = 0.2;
// In a network, the other layers may have pushed all of the weights out of it.
constexpr double chance_of_cold_weights = 0.5;
// These streams are prefetched far ahead, so they come faster than most.
constexpr double prefetched_stream = 0.85;
constexpr double exposed_overlap = 0.2; // of a fetch that arithmetic could hide
constexpr double missed_worth_fetching = 0.75;
// How often a band that overflows the cache moves its lines: the inputs once and for each block, and the
// products. Weights that stream past push out this share of their size.
constexpr double input_trips = 0.7, trips_for_block = 0.25, product_trips = 0.3, pushed_out = 0.3;

class WinogradSearch {
public:
    WinogradSearch(const Machine& machine, const WinogradShape& shape, bool transforms_weights)
        : machine_(machine), shape_(shape), transforms_weights_(transforms_weights) {}

    void try_cuts(const WinogradWeights& weights) {
        constexpr Dim tasks_per_worker = 8;
        const Dim tiles = shape_.tiles(weights.tile), blocks = weights.blocks_of_group();
        const Dim tile_bytes =
            bytes_of(dnnl_f32, weights.tile.points() * (shape_.depth() + machine_.lanes + weights.block));
        const Dim room = worker_scratch_limit - weights.block_bytes(WinogradBlocking::transformed_depth);
        if (tile_bytes > room) return;
        const BrgemmPrice price(machine_, {.columns = weights.panel});
        const double work = double(tiles * shape_.groups * weights.tile.points()) *
                            double(shape_.depth() * shape_.target_channels) / (2 * machine_.lanes);
        const int workers = workers_worth(machine_, work, Sharing::input);
        const GridAxis groups = GridAxis::split(shape_.groups), splits{std::min<Dim>(blocks, 2 * workers)};
        const GridAxis bands{tiles, 1, ceil_div(tiles, std::min(longest_band, room / tile_bytes))};
        search_grids(Grid<3>{{groups, splits, bands}}, workers, tasks_per_worker, [&](Grid<3> tasks) {
            tasks.axes[1].size = blocks;
            WinogradBlocking blocking{weights, transforms_weights_, tasks, workers};
            estimate(blocking, price);
            if (!best || with_cold_weights(blocking) < with_cold_weights(*best)) best = blocking;
            return blocking.cycles;
        });
    }

    std::optional<WinogradBlocking> best;

private:
    double with_cold_weights(const WinogradBlocking& blocking) const {
        const double bytes = transforms_weights_ ? 0 : double(blocking.weights.transformed_bytes());
        return blocking.cycles +
               chance_of_cold_weights * bytes / machine_.speeds.reading.memory / blocking.workers;
    }

    double missed_share(double bytes) const {
        return std::clamp((bytes / double(machine_.caches.l2) - kept_share) / (1 - kept_share), 0.0, 1.0);
    }

    double line_cycles(double share_from_memory) const {
        const Bandwidths& speeds = machine_.speeds.reading;
        return prefetched_stream * cache_line *
               std::lerp(1 / speeds.last_cache, 1 / speeds.memory, share_from_memory);
    }

    void estimate(WinogradBlocking& blocking, const BrgemmPrice& price) const {
        const WinogradWeights& weights = blocking.weights;
        const auto& [groups, splits, bands] = blocking.tasks.axes;
        const auto points = double(weights.tile.points()), depth = double(shape_.depth());
        const auto tiles = double(bands.longest()), blocks = double(splits.longest());
        const double columns =
            std::min(blocks * weights.block, double(round_up(shape_.target_channels, machine_.lanes)));
        const double weights_bytes = 4 * points * depth * columns,
                     tiles_bytes = 4 * points * tiles * (depth + weights.block);
        const double missed = missed_share(
            weights_bytes * double(ceil_div(groups.parts * splits.parts, blocking.workers)) + tiles_bytes);

        const double streamed = weights_bytes * std::min(1 / blocks, missed);
        const double moved = depth * (input_trips + trips_for_block * blocks) + product_trips * columns;
        const double spilled_lines =
            missed_share(tiles_bytes + pushed_out * streamed) * 4 * moved / cache_line;
        double task = points * tiles *
                      (point_cycles + (depth + columns) * vector_cycles / machine_.lanes +
                       spilled_lines * line_cycles(0));
        const double panels = points * columns / weights.panel, weights_lines = weights_bytes / cache_line;
        if (transforms_weights_) {
            const double pieces = std::ceil(depth / WinogradBlocking::transformed_depth);
            task += panels * pieces * price(tiles, depth / pieces) + weights_lines * weights_line_cycles;
        } else {
            const double multiplying = panels * price(tiles, depth);
            const double from_memory = std::clamp(
                double(weights.transformed_bytes()) / double(machine_.caches.l3) - kept_share_of_last, 0.0,
                1.0);
            const double reading = missed * weights_lines * line_cycles(from_memory);
            task += std::max(reading, multiplying) + exposed_overlap * std::min(reading, multiplying);
            blocking.fetches_weights = missed > missed_worth_fetching;
        }
        blocking.cycles = parallel_cycles(blocking.tasks.pieces(), task, blocking.workers);
    }

    const Machine& machine_;
    const WinogradShape& shape_;
    bool transforms_weights_;
};

} // namespace

std::optional<WinogradBlocking> choose_winograd_blocking(const Machine& machine, const WinogradShape& shape,
                                                         const Tensor& weights, int spatial_rank) {
    WinogradSearch search(machine, shape, is_blocked(weights));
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
