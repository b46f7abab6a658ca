// The cost model behind GradientBlocking.

#include <cmath>

#include "convolution/cost.hpp"
#include "convolution/direct/weights_gradient.hpp"

namespace plugdnn::jit {
namespace {

// The box of at most `pixels` that cuts the target most evenly.
PerPixelAxis<Dim> box_within(const Sweep& sweep, Dim pixels) {
    PerPixelAxis<Dim> box{};
    for (int axis = pixel::width; axis >= 0; --axis) {
        const Dim size = sweep.target_size(axis);
        box[axis] = ceil_div(size, ceil_div(size, std::max<Dim>(pixels, 1)));
        pixels /= size;
    }
    return box;
}

double loop_cycles(const Workload& workload, const GradientBlocking& blocking, const ProductCost& product) {
    const Sweep& sweep = blocking.sweep;
    const auto pixels = double(volume(blocking.box)), width = double(blocking.box[pixel::width]);
    const double folded = blocking.folds_width ? double(sweep.taps_along(pixel::width)) : 1;
    const auto channels = double(blocking.channel_block), taps = double(sweep.taps());
    const double box = taps / folded * product(channels * folded, width, pixels / width) +
                       transposition_cycles(workload.target, pixels * blocking.panel_width) +
                       fetch_cycles(pixels * (channels + blocking.panel_width) * sizeof(float));
    const double task_bytes = taps * channels * blocking.panel_width * sizeof(float);
    const auto boxes = double(ceil_div(volume(blocking.box_grid()), blocking.parts));
    // Sums that leave the cache between boxes must be fetched for each.
    const double task =
        boxes * box + fetch_cycles(task_bytes) * (task_bytes > double(caches().l2) / 2 ? 2 * boxes : 2);
    const Dim tasks = volume(blocking.task_grid());
    constexpr double second_loop = 4000;
    const double adding = blocking.parts > 1
                              ? second_loop + 4 * fetch_cycles(task_bytes) * double(tasks) / blocking.workers
                              : 0;
    return parallel_cycles(tasks, task, blocking.workers) + adding;
}

} // namespace

PerPixelAxis<Dim> GradientBlocking::box_grid() const {
    PerPixelAxis<Dim> grid{};
    for (int axis = 0; axis < pixel::axes; ++axis) grid[axis] = ceil_div(sweep.target_size(axis), box[axis]);
    return grid;
}

std::array<Dim, 4> GradientBlocking::task_grid() const {
    return {parts, sweep.groups, ceil_div(sweep.target_channels, panel_width),
            std::max<Dim>(ceil_div(sweep.source_channels, channel_block), 1)};
}

bool wants_folded_width(const Workload& workload) {
    const Sweep& sweep = workload.sweep;
    const WindowAxis& width = sweep.window[pixel::width];
    return sweep.groups == 1 && sweep.source_channels <= 4 && width.kernel > 1 && width.step == 1;
}

GradientBlocking block_weights_gradient(const Workload& workload) {
    GradientBlocking trial{workload.sweep};
    const Sweep& sweep = trial.sweep;
    trial.sweep.join_pointwise_axes(pixel::depth);
    trial.panel_width = best_panel_width(workload.target, sweep.target_channels);
    trial.folds_width = wants_folded_width(workload);
    const ProductCost product(workload.target, {.columns = trial.panel_width}, 2);
    const Dim channels = std::max<Dim>(sweep.source_channels, 1);
    const Dim row_bytes = bytes_of(dnnl_f32, trial.panel_width);
    const Dim sums_bytes = sweep.groups * sweep.taps() * channels *
                           ceil_div(sweep.target_channels, trial.panel_width) * row_bytes;
    trial.workers = workers_for_cycles(
        double(sums_bytes) * double(sweep.target_pixels()) / workload.target.bytes() / 2, workload.threads);

    Dim largest_box = std::min<Dim>(caches().l2 / 8 / row_bytes, 1024);
    const Dim most_parts =
        std::clamp<Dim>(worker_scratch_limit * trial.workers / sums_bytes, 1, 2 * trial.workers);
    GradientBlocking best = trial;
    best.cycles = HUGE_VAL;
    for (Dim blocks = 1;; blocks *= 2) {
        trial.channel_block =
            blocks == 1 ? channels : round_up(ceil_div(channels, blocks), product.most_rows());
        trial.parts = 1;
        const Dim tasks = volume(trial.task_grid());
        for_each_count(std::min(most_parts, sweep.target_pixels()), tasks, trial.workers, [&](Dim parts) {
            for (const Dim boxes_of_part : {1, 8}) {
                trial.box = box_within(
                    sweep, std::min(largest_box, ceil_div(sweep.target_pixels(), parts * boxes_of_part)));
                trial.parts = std::min(parts, volume(trial.box_grid()));
                trial.cycles = loop_cycles(workload, trial, product);
                if (trial.cycles < best.cycles) best = trial;
            }
            return true;
        });
        if (trial.folds_width || trial.channel_block <= 2 * product.most_rows()) return best;
    }
}

} // namespace plugdnn::jit
