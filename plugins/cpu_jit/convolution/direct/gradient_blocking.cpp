// The cost model behind GradientBlocking.

#include <cmath>

#include "convolution/direct/unrolled_gradient.hpp"
#include "convolution/direct/weights_gradient.hpp"
#include "plan/brgemm_price.hpp"
#include "plan/caches.hpp"
#include "plan/cycles.hpp"

namespace plugdnn::jit {
namespace {

// Each tile is a piece of code, and the copy must be a small part of the work.
bool suits_unrolling(const Sweep& sweep, const Machine& machine, bool plain) {
    const auto& [image, depth, height, width] = sweep.window;
    const int tile_rows = most_unrolled_rows(machine, gradient_panel_width(machine, sweep.target_channels));
    return depth.in == 1 && depth.out == 1 && depth.kernel == 1 && depth.padding == 0 && height.kernel > 1 &&
           height.reach() <= 16 && width.stride <= (plain ? 2 : 1) &&
           sweep.taps() * sweep.source_channels <= 6 * tile_rows;
}

GradientForm form_for(const Workload& workload, bool plain) {
    Sweep sweep = workload.sweep;
    sweep.join_pointwise_axes(pixel::depth);
    const WindowAxis& width = sweep.window[pixel::width];
    const int lanes = workload.machine.lanes;

    if (sweep.target_channels <= lanes / 4 + 2 && width.stride == 1 && width.out >= lanes * 3 / 4 &&
        (plain || sweep.taps() > 1))
        return GradientForm::dots;
    if (sweep.groups == 1 && sweep.source_channels <= 4 && width.kernel > 1 && width.step == 1)
        return workload.may_multiply_padding && suits_unrolling(sweep, workload.machine, plain)
                   ? GradientForm::unrolled
                   : GradientForm::folded;
    const bool has_pairs =
        workload.machine.bf16_dots && workload.source_type == dnnl_bf16 && workload.target_type == dnnl_bf16;
    return has_pairs && sweep.window[pixel::image].in > 1 ? GradientForm::paired : GradientForm::usual;
}

// The box of about `pixels` at most that cuts the target most evenly, and lines only into multiples of
// `step`.
PerPixelAxis<Dim> box_within(const Sweep& sweep, Dim pixels, Dim step) {
    PerPixelAxis<Dim> box{};
    for (int axis = pixel::width; axis >= 0; --axis) {
        const Dim size = sweep.target_size(axis);
        box[axis] = ceil_div(size, ceil_div(size, std::max<Dim>(pixels, 1)));
        pixels /= size;
    }
    box[pixel::width] = std::min(round_up(box[pixel::width], step), sweep.target_size(pixel::width));
    return box;
}

class Search {
public:
    Search(const Workload& workload, GradientForm form, bool plain)
        : workload_(workload), trial_{workload.sweep, form} {
        Sweep& sweep = trial_.sweep;
        sweep.join_pointwise_axes(pixel::depth);

        if (trial_.is_mirrored()) {
            std::swap(sweep.source, sweep.target);
            std::swap(sweep.source_channels, sweep.target_channels);
        }
        if (trial_.has_pairs()) {
            const Dim pairs = ceil_div(sweep.window[pixel::image].in, 2);
            sweep.window[pixel::image] = {pairs, pairs};
        }
        plain_ = trial_.form == GradientForm::dots || trial_.is_mirrored() || is_unrolled() ||
                 (plain && trial_.form == GradientForm::usual);
        choose_tile();
        const double steps = double(sums_bytes()) * double(sweep.target_pixels()) / workload.machine.bytes();
        trial_.workers = workers_worth(workload.machine, steps / (trial_.tile.amx() ? 8 : 2), Sharing::input);
    }

    GradientBlocking run() {
        best_.cycles = HUGE_VAL;
        const Dim channels = std::max<Dim>(trial_.sweep.source_channels, 1), rows = trial_.tile.rows;
        for (Dim blocks = trial_.form == GradientForm::dots ? ceil_div(channels, rows) : 1;; blocks *= 2) {
            trial_.channel_block = std::min(round_up(ceil_div(channels, blocks), rows), channels);
            const Dim fitting =
                std::clamp<Dim>(workload_.machine.caches.l2 / 2 / panel_bytes(), 1, trial_.group_panels());
            for (Dim sets = ceil_div(trial_.group_panels(), fitting);; sets *= 2) {
                trial_.set_size = ceil_div(trial_.group_panels(), sets);
                choose_parts();
                if (trial_.set_size == 1 || sets >= trial_.workers) break;
            }
            if (trial_.form == GradientForm::folded || is_unrolled() ||
                trial_.channel_block <= (trial_.tile.amx() ? 1 : 2) * rows)
                return best_;
        }
    }

private:
    bool is_unrolled() const { return trial_.form == GradientForm::unrolled; }

    void choose_tile() {
        const Sweep& sweep = trial_.sweep;
        BrgemmTile& tile = trial_.tile;
        tile.a_type = is_unrolled() ? dnnl_f32 : workload_.source_type;
        tile.batched = true;
        if (trial_.form == GradientForm::dots) {
            tile.b_type = workload_.target_type;
            tile.b_layout = BLayout::transposed;
            tile.columns = int(sweep.target_channels);
            tile.rows = most_tile_rows(workload_.machine, tile);
            return;
        }
        if (trial_.has_pairs()) {
            tile.b_type = dnnl_bf16;
            tile.b_layout = BLayout::grouped;
        }
        if (trial_.is_mirrored()) {
            tile.form = BrgemmForm::amx;
            tile.fetch = Fetch::stream;
            tile.rows = amx_tile_rows;
            tile.columns =
                sweep.target_channels > workload_.machine.lanes ? amx_panel_width : workload_.machine.lanes;
            return;
        }
        tile.columns = gradient_panel_width(workload_.machine, sweep.target_channels);
        tile.b_stride = int(bytes_of(dnnl_f32, tile.columns));
        if (!plain_ || sweep.taps() == 1) tile.fetch = Fetch::lookahead;
        if (!plain_) tile.a_row_stride = int(bytes_of(tile.a_type, tile.group()));
        tile.rows = most_tile_rows(workload_.machine, tile);
        if (is_unrolled()) {
            tile.rows = most_unrolled_rows(workload_.machine, tile.columns);
            return;
        }
        if (!plain_ || sweep.window[pixel::width].stride > 1) tile.a_step = BrgemmTile::run_time;
        // A single vector is short of loads, and worth code for its own stride.
        const Dim pixel_bytes = bytes_of(tile.a_type, tile.group() * sweep.groups * sweep.source_channels);
        if (!plain_ && tile.columns == workload_.machine.lanes && sweep.window[pixel::width].stride == 1 &&
            pixel_bytes <= 4096)
            tile.a_step = int(pixel_bytes);
        if (plain_)
            tile.rows = int(std::min<Dim>(
                tile.rows, rows_in_cache(source_strides(sweep, bytes_of(tile.a_type))[pixel::image])));
    }

    // Of a block of channels.
    Dim panel_bytes() const {
        return bytes_of(dnnl_f32, trial_.sweep.taps() * trial_.channel_block * trial_.tile.columns);
    }
    Dim sums_bytes() const {
        const Sweep& sweep = trial_.sweep;
        const Dim rows = sweep.groups * sweep.taps() * std::max<Dim>(sweep.source_channels, 1);
        return bytes_of(dnnl_f32, rows * trial_.group_panels() * trial_.tile.columns);
    }

    Dim largest_box() const {
        const Sweep& sweep = trial_.sweep;
        const BrgemmTile& tile = trial_.tile;
        if (trial_.form == GradientForm::dots)
            return workload_.machine.caches.l1 * 3 / 4 /
                   bytes_of(dnnl_f32, trial_.channel_block + tile.columns);
        if (tile.amx())
            return workload_.machine.caches.l1 * 2 / 3 /
                   bytes_of(dnnl_f32, tile.columns); // B stays in the first cache.
        const Dim pixels = std::min<Dim>(workload_.machine.caches.l2 / 4 / tile.b_stride, 1024);
        if (is_unrolled())
            return std::min(pixels, sweep.target_size(pixel::height) * sweep.target_size(pixel::width));
        if (!tile.looks_ahead()) return pixels; // Planes stream best in long runs.
        if (plain_) {
            // This box and the next must fit the cache.
            const Dim channels = trial_.channel_block + trial_.set_size * tile.columns;
            const Dim fitting = workload_.machine.caches.l2 / 2 / bytes_of(dnnl_f32, channels);
            const Dim image = sweep.target_pixels() / sweep.target_size(pixel::image);
            return std::min(std::max<Dim>(std::min(fitting, image), 196), pixels);
        }
        // The box's input must stay in cache, and so must the next box's, which is fetched meanwhile.
        const Dim pixel_bytes = bytes_of(dnnl_f32, sweep.groups * std::max<Dim>(sweep.source_channels, 1)) *
                                std::min<Dim>(sweep.window[pixel::width].stride, 2);
        return std::min(std::max<Dim>(workload_.machine.caches.l2 / 4 / pixel_bytes, 128), pixels);
    }

    void choose_parts() {
        const Dim pixels = trial_.sweep.target_pixels(), workers = trial_.workers;
        const Dim most =
            std::clamp<Dim>(worker_scratch_limit * workers / sums_bytes(), 1, std::min(2 * workers, pixels));
        const BrgemmPrice product(workload_.machine, trial_.tile, 2);
        trial_.parts = 1;
        for_each_count(most, volume(trial_.task_grid()), trial_.workers, [&](Dim parts) {
            for (const Dim boxes_of_part : {1, 8}) {
                trial_.box =
                    box_within(trial_.sweep, std::min(largest_box(), ceil_div(pixels, parts * boxes_of_part)),
                               trial_.tile.amx() ? 16 : 1);
                trial_.parts = std::min(parts, volume(trial_.box_grid()));
                trial_.cycles = loop_cycles(product);
                if (trial_.cycles < best_.cycles) best_ = trial_;
            }
            return true;
        });
    }

    // Of one panel.
    double box_cycles(const BrgemmPrice& product) const {
        const BrgemmTile& tile = trial_.tile;
        const auto pixels = double(volume(trial_.box)), width = double(trial_.box[pixel::width]);
        const auto channels = double(trial_.channel_block), taps = double(trial_.sweep.taps());
        if (trial_.form == GradientForm::dots) {
            const double loads = 2 * channels + tile.columns,
                         step = std::max(channels * tile.columns, loads) / 2;
            return taps * (200 + pixels / width * (4 + std::ceil(width / workload_.machine.lanes) * step));
        }
        const double packing =
            tile.amx() ? 0 : transposition_cycles(workload_.machine, pixels * tile.columns);
        const double folded = is_unrolled() ? taps
                              : trial_.form == GradientForm::folded
                                  ? double(trial_.sweep.taps_along(pixel::width))
                                  : 1;
        return taps / folded * product(channels * folded, width * tile.group(), pixels / width) + packing;
    }

    double loop_cycles(const BrgemmPrice& product) const {
        const auto panels = double(trial_.set_size), task_bytes = panels * double(panel_bytes());
        const double read =
            double(volume(trial_.box)) * (double(trial_.channel_block) + panels * trial_.tile.columns);
        const double box = panels * box_cycles(product) + 2 * fetch_cycles(read * sizeof(float));
        const auto boxes = double(ceil_div(volume(trial_.box_grid()), trial_.parts));
        // Sums that leave the cache between boxes must be fetched for each.
        const double task =
            boxes * box +
            fetch_cycles(task_bytes) * (task_bytes > double(workload_.machine.caches.l2) / 2 ? 2 * boxes : 2);
        const Dim tasks = volume(trial_.task_grid());
        constexpr double second_loop = 4000;
        const double adding = second_loop + 12 * fetch_cycles(task_bytes) * double(tasks) / trial_.workers;
        return parallel_cycles(tasks, task, trial_.workers) + (trial_.parts > 1 ? adding : 0);
    }

    const Workload& workload_;
    GradientBlocking trial_, best_ = trial_;
    bool plain_;
};

} // namespace

int gradient_panel_width(const Machine& machine, Dim channels) {
    // A last panel of one vector runs at half speed, which three vectors to a panel may avoid.
    const Dim vectors = ceil_div(channels, machine.lanes);
    const bool three_fit_better =
        !machine.has_many_registers() && vectors % 2 == 1 && vectors % 3 != 1 && vectors < 12;
    return three_fit_better ? 3 * machine.lanes : best_panel_width(machine, channels);
}

PerPixelAxis<Dim> GradientBlocking::box_grid() const {
    PerPixelAxis<Dim> grid{};
    for (int axis = 0; axis < pixel::axes; ++axis) grid[axis] = ceil_div(sweep.target_size(axis), box[axis]);
    return grid;
}

std::array<Dim, 4> GradientBlocking::task_grid() const {
    return {parts, sweep.groups, ceil_div(group_panels(), set_size),
            std::max<Dim>(ceil_div(sweep.source_channels, channel_block), 1)};
}

GradientBlocking block_weights_gradient(const Workload& workload, bool plain) {
    const GradientBlocking usual = Search(workload, form_for(workload, plain), plain).run();
    const Sweep& sweep = workload.sweep;
    if (!workload.machine.amx || workload.source_type != dnnl_bf16 || workload.target_type != dnnl_bf16)
        return usual;
    const GradientBlocking mirrored = Search(workload, GradientForm::mirrored, plain).run();
    const auto elements = double(sweep.groups * (sweep.source_channels * sweep.source_pixels() +
                                                 sweep.target_channels * sweep.target_pixels()));
    const double pairing = transposition_cycles(workload.machine, elements) / mirrored.workers;
    return mirrored.cycles + pairing < usual.cycles ? mirrored : usual;
}

GradientBlocking block_bias_gradient(const Workload& workload, const GradientBlocking& beside) {
    return Search(workload, beside.has_pairs() ? GradientForm::paired : GradientForm::usual, true).run();
}

} // namespace plugdnn::jit
