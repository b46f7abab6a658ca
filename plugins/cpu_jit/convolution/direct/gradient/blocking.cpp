// The cost model behind GradientBlocking.

#include <cmath>

#include "convolution/direct/gradient/weights_gradient.hpp"
#include "plan/brgemm_price.hpp"
#include "plan/caches.hpp"
#include "plan/cycles.hpp"
#include "plan/partial_sums.hpp"

namespace plugdnn::jit {
namespace {

constexpr Dim most_channels_to_fold = 4; // More fill a tile's rows by themselves.
// With fewer rows to use each element of the gradient, copying it into pairs takes what dot products gain.
constexpr Dim rows_worth_pairing = 8;
// A box needs the former to hide the traffic of its sums, and gains nothing beyond the latter.
constexpr Dim fewest_box_pixels = 128, most_box_pixels = 1024;
constexpr double adding_to_sums = 2; // instructions for each vector at the end of a call

bool suits_folding(const Stencil& stencil) {
    const WindowAxis& width = stencil.window[pixel::width];
    return stencil.groups == 1 && stencil.source_channels <= most_channels_to_fold && width.kernel > 1 &&
           width.step == 1;
}

GradientForm form_for(const Workload& workload, bool plain) {
    Stencil stencil = workload.stencil;
    stencil.join_pointwise_axes(pixel::depth);
    const WindowAxis& width = stencil.window[pixel::width];
    const int lanes = workload.machine.lanes;
    // Its lines fill more of a vector than the channels would.
    if (stencil.target_channels <= lanes / 4 + 2 && width.stride == 1 && width.out >= lanes * 3 / 4 &&
        (plain || stencil.taps() > 1))
        return GradientForm::dots;
    if (workload.machine.bf16_dots && workload.source_type == dnnl_bf16 &&
        workload.target_type == dnnl_bf16 && stencil.window[pixel::image].in > 1 &&
        stencil.taps() * stencil.source_channels >= rows_worth_pairing)
        return GradientForm::paired;
    return GradientForm::usual;
}

class GradientSearch {
public:
    GradientSearch(const Workload& workload, GradientForm form, bool plain)
        : workload_(workload), trial_{workload.stencil, form} {
        Stencil& stencil = trial_.stencil;
        stencil.join_pointwise_axes(pixel::depth);
        trial_.folds_width =
            is_one_of(form, GradientForm::usual, GradientForm::paired) && suits_folding(stencil);
        trial_.has_plain_source =
            form == GradientForm::usual ? plain && !trial_.folds_width : form != GradientForm::paired;
        if (trial_.is_mirrored()) {
            std::swap(stencil.source, stencil.target);
            std::swap(stencil.source_channels, stencil.target_channels);
        }
        if (trial_.has_pairs()) {
            const Dim pairs = ceil_div(stencil.window[pixel::image].in, 2);
            stencil.window[pixel::image] = {pairs, pairs};
        }
        choose_tile();
        const Dim panels = stencil.groups * trial_.group_panels();
        sums_bytes_ =
            bytes_of(dnnl_f32, panels * stencil.taps() * stencil.source_channels * trial_.tile.columns);
        const double steps = double(sums_bytes_) * double(stencil.target_pixels()) / machine_.bytes();
        trial_.workers = workers_worth(machine_, steps / (trial_.tile.amx() ? 8 : 2), Sharing::input);
        if (!trial_.has_pairs()) return;
        const auto elements = double(workload.stencil.source_elements() + workload.stencil.target_elements());
        trial_.pairing_cycles = transposition_cycles(machine_, elements) / trial_.workers;
    }

    GradientBlocking run() {
        best_.cycles = HUGE_VAL;
        const Dim channels = stencil_.source_channels, rows = trial_.tile.rows;
        for (Dim blocks = trial_.form == GradientForm::dots ? ceil_div(channels, rows) : 1;; blocks *= 2) {
            trial_.channel_block = std::min(round_up(ceil_div(channels, blocks), rows), channels);
            choose_tasks();
            if (trial_.folds_width || trial_.channel_block <= (trial_.tile.amx() ? 1 : 2) * rows)
                return best_;
        }
    }

private:
    void choose_tile() {
        BrgemmTile& tile = trial_.tile;
        // A source of few channels is converted once, rather than for every tap.
        tile.a_type = trial_.folds_width && !trial_.has_pairs() ? dnnl_f32 : workload_.source_type;
        tile.batched = true;
        if (trial_.form == GradientForm::dots) {
            tile.b_type = workload_.target_type;
            tile.b_layout = BLayout::transposed;
            tile.columns = int(stencil_.target_channels);
            tile.rows = most_tile_rows(machine_, tile);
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
            tile.columns = stencil_.target_channels > machine_.lanes ? amx_panel_width : machine_.lanes;
            return;
        }
        tile.columns = gradient_panel_width(machine_, stencil_.target_channels);
        tile.b_stride = int(bytes_of(dnnl_f32, tile.columns));
        const bool plain = trial_.has_plain_source, is_strided = stencil_.window[pixel::width].stride > 1;
        if (!plain) tile.a_row_stride = int(bytes_of(tile.a_type, tile.group()));
        tile.rows = most_tile_rows(machine_, tile);
        if (plain)
            tile.rows = int(std::min<Dim>(
                tile.rows, rows_in_cache(source_strides(stencil_, bytes_of(tile.a_type))[pixel::image])));
        if (!plain || is_strided) tile.a_step = BrgemmTile::run_time;
        // A single vector is short of loads, and worth code for its own stride, if that is a common one.
        constexpr Dim longest_own_step = 4096;
        const Dim pixel_bytes =
            bytes_of(tile.a_type, tile.group() * stencil_.groups * stencil_.source_channels);
        if (!plain && !is_strided && tile.columns == machine_.lanes && pixel_bytes <= longest_own_step)
            tile.a_step = int(pixel_bytes);
    }

    // Of a block of channels.
    Dim panel_bytes() const {
        return bytes_of(dnnl_f32, stencil_.taps() * trial_.channel_block * trial_.tile.columns);
    }

    Dim largest_box() const {
        const BrgemmTile& tile = trial_.tile;
        // Both operands of dot products stay in the first cache, and so does AMX's B.
        if (trial_.form == GradientForm::dots)
            return machine_.caches.l1 * 3 / 4 / bytes_of(dnnl_f32, trial_.channel_block + tile.columns);
        if (tile.amx()) return machine_.caches.l1 * 2 / 3 / bytes_of(dnnl_f32, tile.columns);
        // Otherwise each has a quarter of the second. But planes stream best in long runs.
        const Dim room = machine_.caches.l2 / 4, pixels = std::min(room / tile.b_stride, most_box_pixels);
        if (trial_.has_plain_source) return pixels;
        const Dim pixel_bytes = bytes_of(dnnl_f32, stencil_.groups * stencil_.source_channels) *
                                std::min<Dim>(stencil_.window[pixel::width].stride, 2);
        return std::min(std::max(room / pixel_bytes, fewest_box_pixels), pixels);
    }

    // Boxes of about `pixels` at most that cut the target most evenly, and lines only into whole steps of
    // AMX.
    void set_boxes(Dim pixels) {
        for (int axis = pixel::width; axis >= 0; --axis) {
            const Dim size = stencil_.target_size(axis),
                      step = trial_.tile.amx() && axis == pixel::width ? 16 : 1;
            trial_.box[axis] =
                std::min(round_up(even_block_size(size, std::max<Dim>(pixels, 1)), step), size);
            pixels /= size;
        }
    }

    void choose_tasks() {
        constexpr Dim tasks_per_worker = 2;
        const Dim pixels = stencil_.target_pixels(), panels = trial_.group_panels(), workers = trial_.workers;
        const Dim most_parts = std::clamp<Dim>(worker_scratch_limit * workers / sums_bytes_, 1,
                                               std::min(tasks_per_worker * workers, pixels));
        const Dim fitting = std::max<Dim>(machine_.caches.l2 / 2 / panel_bytes(), 1);
        // Groups whose channels lie side by side take each box together, or each would fetch all of its
        // lines.
        const Dim joined = trial_.has_plain_source ? 1 : std::max<Dim>(fitting / panels, 1);
        const GridAxis groups{stencil_.groups, 1, ceil_div(stencil_.groups, joined)};
        const GridAxis channels = GridAxis::split(stencil_.source_channels, trial_.channel_block);
        const BrgemmPrice price(machine_, trial_.tile, adding_to_sums);
        const Grid<4> coarsest{{groups, channels, {panels, 1, ceil_div(panels, fitting)}, {most_parts}}};
        search_grids(coarsest, workers, tasks_per_worker, [&](const Grid<4>& grid) {
            // Smaller boxes share out more evenly.
            for (const Dim boxes_of_part : {8, 1}) {
                set_boxes(std::min(largest_box(), ceil_div(pixels, grid[3].parts * boxes_of_part)));
                const Dim boxes = trial_.boxes().pieces();
                trial_.tasks = {
                    {GridAxis{boxes, 1, std::min(grid[3].parts, boxes)}, grid[0], grid[2], channels}};
                trial_.cycles = loop_cycles(price);
                if (trial_.cycles < best_.cycles) best_ = trial_;
            }
            return trial_.cycles;
        });
    }

    // Of one panel.
    double box_cycles(const BrgemmPrice& price) const {
        const BrgemmTile& tile = trial_.tile;
        const auto pixels = double(volume(trial_.box)), width = double(trial_.box[pixel::width]);
        const auto channels = double(trial_.channel_block), taps = double(stencil_.taps());
        const double packing =
            trial_.has_panels_of_gradient() ? transposition_cycles(machine_, pixels * tile.columns) : 0;
        const double folded = trial_.folds_width ? double(stencil_.taps_along(pixel::width)) : 1;
        return taps / folded * price(channels * folded, width * tile.group(), pixels / width) + packing;
    }

    double loop_cycles(const BrgemmPrice& price) const {
        const auto& [parts, groups, sets, channels] = trial_.tasks.axes;
        const auto panels = double(groups.longest() * sets.longest()),
                   task_bytes = panels * double(panel_bytes()), boxes = double(parts.longest());
        const double read = double(volume(trial_.box)) *
                            (double(groups.longest() * trial_.channel_block) + panels * trial_.tile.columns);
        const double box = panels * box_cycles(price) + 2 * fetch_cycles(read * sizeof(float));
        // Sums that leave the cache between boxes must be fetched and written for each.
        const double trips = task_bytes > double(machine_.caches.l2) / 2 ? boxes : 1;
        return parallel_cycles(trial_.tasks.pieces(), boxes * box + 2 * trips * fetch_cycles(task_bytes),
                               trial_.workers) +
               (parts.parts > 1 ? adding_cycles(machine_, sums_bytes_ / 4, parts.parts - 1) : 0);
    }

    const Workload& workload_;
    const Machine& machine_ = workload_.machine;
    GradientBlocking trial_, best_ = trial_;
    const Stencil& stencil_ = trial_.stencil;
    Dim sums_bytes_;
};

} // namespace

int gradient_panel_width(Isa isa, Dim channels) {
    // A last panel of one vector runs at half speed, which three vectors to a panel may avoid.
    constexpr Dim few_vectors = 12;
    const Dim vectors = ceil_div(channels, isa.lanes);
    const bool three_fit_better =
        !isa.has_many_registers() && vectors % 2 == 1 && vectors % 3 != 1 && vectors < few_vectors;
    return three_fit_better ? 3 * isa.lanes : best_panel_width(isa, channels);
}

Grid<pixel::axes> GradientBlocking::boxes() const {
    Grid<pixel::axes> grid{};
    for (int axis = 0; axis < pixel::axes; ++axis)
        grid.axes[axis] = GridAxis::split(stencil.target_size(axis), box[axis]);
    return grid;
}

GradientBlocking block_weights_gradient(const Workload& workload, bool plain) {
    const GradientBlocking usual = GradientSearch(workload, form_for(workload, plain), plain).run();
    if (!workload.machine.amx || workload.source_type != dnnl_bf16 || workload.target_type != dnnl_bf16)
        return usual;
    const GradientBlocking mirrored = GradientSearch(workload, GradientForm::mirrored, plain).run();
    return mirrored.cycles + mirrored.pairing_cycles < usual.cycles ? mirrored : usual;
}

} // namespace plugdnn::jit
