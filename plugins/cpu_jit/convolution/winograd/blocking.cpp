#include "convolution/winograd/blocking.hpp"

#include <cmath>
#include <numeric>

#include "convolution/cost.hpp"

namespace plugdnn::jit {
namespace {

class Search {
public:
    Search(Target target, const WinogradShape& shape, bool transforms_weights, int threads)
        : target_(target), shape_(shape), transforms_weights_(transforms_weights), threads_(threads) {}

    void try_cuts(const WinogradWeights& weights) {
        const Dim tiles = shape_.tiles(weights.tile), blocks = weights.blocks_of_group();
        const Dim tile_bytes =
            bytes_of(dnnl_f32, weights.tile.points() * (shape_.depth() + 16 + weights.block));
        const Dim room = worker_scratch_limit - weights.block_bytes(WinogradBlocking::transformed_depth);
        if (tile_bytes > room) return;
        const ProductCost product(target_, {.columns = weights.panel}, 0);
        const double work = double(tiles * shape_.groups * weights.tile.points()) *
                            double(shape_.depth() * shape_.target_channels) / (2 * target_.lanes);
        const int workers = workers_for_cycles(work, threads_);
        for (Dim splits = 1;; splits = std::min(2 * splits, blocks)) {
            // Bands come in a number that gives each worker as many tasks as the others.
            const Dim fair = workers / std::gcd<Dim>(workers, splits * shape_.groups);
            for (Dim band = 2 * product.most_rows();; band *= 2) {
                const Dim bands =
                    std::min(round_up(ceil_div(tiles, std::min(band, room / tile_bytes)), fair), tiles);
                const double task =
                    task_cycles(weights, product, ceil_div(tiles, bands), ceil_div(blocks, splits));
                const double cycles = parallel_cycles(shape_.groups * bands * splits, task, workers);
                if (!best || cycles < best->cycles)
                    best = {weights, transforms_weights_, bands, splits, workers, cycles};
                if (band >= std::min({tiles, room / tile_bytes, Dim{96}})) break;
            }
            if (splits >= std::min<Dim>(blocks, workers)) break;
        }
    }

    std::optional<WinogradBlocking> best;

private:
    // For each cache line of a working set of this size.
    static double line_cycles(double bytes) {
        const double l2 = double(caches().l2), l3 = double(caches().l3);
        const auto beyond = [&](double size, double usable) {
            return std::clamp(bytes / size - usable, 0.0, 1.0);
        };
        // Other cores and programs take their share of the last level.
        return 1.5 + 2 * beyond(l2, 0.6) + 6 * beyond(l3, 0.4);
    }

    double task_cycles(const WinogradWeights& weights, const ProductCost& product, Dim band,
                       Dim blocks) const {
        const auto points = double(weights.tile.points()), depth = double(shape_.depth()),
                   tiles = double(band);
        const double columns =
            double(std::min(blocks * weights.block, round_up(shape_.target_channels, target_.lanes)));
        const double weights_bytes = 4 * points * depth * columns;
        const double tiles_bytes = 4 * points * tiles * (depth + weights.block);
        const double element = std::max(2.0 / target_.lanes, line_cycles(tiles_bytes) * 1.5 / 16);
        const double transforms = points * tiles * ((depth + columns) * element + 2);
        const double panels = points * columns / weights.panel;
        if (transforms_weights_) {
            const double parts = std::ceil(depth / WinogradBlocking::transformed_depth);
            return transforms + panels * parts * product(tiles, depth / parts, 1) +
                   weights_bytes / cache_line * 5;
        }
        const double multiplying = panels * product(tiles, depth, 1);
        const bool stays_near = weights_bytes + tiles_bytes < double(caches().l2);
        const double reading =
            stays_near ? 0
                       : weights_bytes / cache_line *
                             line_cycles(double(std::max(weights.transformed_bytes(), 2 * caches().l2)));
        return transforms + std::max(multiplying, reading) + 0.3 * std::min(multiplying, reading);
    }

    Target target_;
    const WinogradShape& shape_;
    bool transforms_weights_;
    int threads_;
};

} // namespace

std::optional<WinogradBlocking> choose_winograd_blocking(Target target, const WinogradShape& shape,
                                                         const Tensor& weights, int spatial_rank,
                                                         int threads) {
    Search search(target, shape, is_blocked(weights), threads);
    if (is_opaque(weights)) {
        const auto given = WinogradWeights::of(weights);
        if (given && given->backward == shape.backward && given->panel % target.lanes == 0 &&
            given->panel <= best_panel_width(target, 64))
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
            // Narrow blocks are slower, but may be all that gives every thread a task.
            const Dim bands = shape.groups * ceil_div(shape.tiles(layout.tile), 4);
            int widest = 64;
            while (widest > 16 && bands * ceil_div(shape.target_channels, widest) < threads) widest /= 2;
            // Few tiles are bound by reading the weights, and a narrow panel reads them in fewer passes.
            const int widest_panel = shape.tiles(layout.tile) <= 28 ? std::min(widest, 32) : widest;
            layout.panel = std::min(best_panel_width(target, shape.target_channels), widest_panel);
            layout.block = int(std::min<Dim>(round_up(shape.target_channels, layout.panel),
                                             widest / layout.panel * layout.panel));
            search.try_cuts(layout);
        }
    }
    return search.best;
}

} // namespace plugdnn::jit
