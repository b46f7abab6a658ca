// The cost model behind PixelBlocking.

#include <cmath>

#include "convolution/direct/by_pixels.hpp"
#include "plan/brgemm_price.hpp"
#include "plan/caches.hpp"
#include "plan/cycles.hpp"

namespace plugdnn::jit {
namespace {

bool is_possible(const Workload& workload) {
    const Sweep& sweep = workload.sweep;
    // Sums of this many products of bytes stay below 2^24, so f32 holds them exactly.
    constexpr Dim exact_products = 256;
    if (is_integer(workload.source_type) && sweep.source_channels * sweep.taps() > exact_products)
        return false;
    return workload.may_multiply_padding && !workload.needs_s32_lanes && !workload.source_zero_point &&
           !workload.channel_zero_points && !workload.weights_zero_points &&
           !(workload.finish_by_pixel && sweep.phases() > 1);
}

class Search {
public:
    explicit Search(const Workload& workload) : workload_(workload), trial_{workload.sweep} {
        Sweep& sweep = trial_.sweep;
        sweep.join_pointwise_axes(std::max<int>(workload.even_from, pixel::depth));
        phase_ = sweep.largest_phase();
        taps_ = double(sweep.taps()) / double(sweep.phases());
    }

    std::optional<PixelBlocking> run() {
        const WindowAxis &height = phase_[pixel::height], &width = phase_[pixel::width];
        const bool needs_copy = workload_.source_type != dnnl_f32 || trial_.sweep.phases() > 1 ||
                                width.stride > 1 || meets_padding(height) || meets_padding(width);
        for (const bool flat : {false, true}) {
            if (flat && (height.out == 1 || workload_.even_from > pixel::height)) break;
            trial_.flat = flat;
            trial_.lines = flat ? 1 : height.out;
            trial_.columns = flat ? height.out * width.out : width.out;
            choose_panel();
            for (const bool in_place : {false, true}) {
                trial_.in_place = in_place;
                if (!in_place || (!needs_copy && (!flat || (width.in == width.out && height.stride == 1))))
                    choose_pieces();
            }
        }
        return best_;
    }

private:
    // Short pieces keep cores of unequal speed busy to the end, and their weights in cache for a leftover.
    Dim channel_block(Dim channels, Dim pixels) const {
        constexpr Dim multiplications = 128 << 10, whole_tiles = 24;
        const Dim depth = trial_.sweep.source_channels * trial_.sweep.taps();
        if (trial_.sweep.phases() > 1 || bytes_of(dnnl_f32, pixels * depth) > workload_.machine.caches.l2 / 2)
            return channels;
        const Dim rows = ceil_div(multiplications, depth * ceil_div(pixels, workload_.machine.lanes));
        const Dim blocks = std::max<Dim>(channels / round_up(rows, whole_tiles), 1);
        return std::min(round_up(ceil_div(channels, blocks), whole_tiles), channels);
    }

    BrgemmPrice product_cost(Dim columns) const {
        return {workload_.machine,
                {.columns = int(columns), .rows = most_channel_rows(int(columns))},
                workload_.finish};
    }

    double panel_cycles(const BrgemmPrice& product, Dim rows) const {
        return product(double(rows), double(trial_.sweep.source_channels), taps_);
    }

    double leftover_cycles(Dim columns) const {
        const auto depth = double(trial_.sweep.source_channels);
        const BrgemmPrice dots(workload_.machine, {.b_layout = BLayout::transposed, .columns = int(columns)},
                               workload_.finish);
        return dots(double(trial_.sweep.target_channels), depth, 1) + 2 * depth * double(columns);
    }

    Dim leftover() const {
        const Sweep& sweep = trial_.sweep;
        const Dim lanes = workload_.machine.lanes, rest = trial_.columns % lanes;
        if (sweep.taps() > 1 || sweep.phases() > 1 || trial_.lines > 1 || trial_.columns < lanes) return 0;
        if (rest == 0 || rest > lanes / 4 || (workload_.strided_weights && !workload_.depth_contiguous))
            return 0;
        return leftover_cycles(rest) < double(sweep.target_channels * sweep.source_channels) / 2 ? rest : 0;
    }

    void choose_panel() {
        const Sweep& sweep = trial_.sweep;
        const int lanes = workload_.machine.lanes;
        trial_.leftover = leftover();
        const Dim vectors = ceil_div(trial_.columns - trial_.leftover, lanes), rows = sweep.target_channels;
        // A deep B comes from the second-level cache, of which a taller tile asks less.
        const bool is_deep = lanes == 16 && rows >= 24 && sweep.source_channels >= 64;
        const int usual =
            is_deep ? 3 * lanes : best_panel_width(workload_.machine, trial_.columns - trial_.leftover);
        const Dim widest = std::min<Dim>(vectors, rows <= 6     ? workload_.machine.registers() / 4
                                                  : lanes == 16 ? 5
                                                                : 3);
        double least = HUGE_VAL;
        for (int width = int(widest) * lanes; width >= std::min<Dim>(widest, 2) * lanes; width -= lanes) {
            const Dim whole = vectors * lanes / width, rest = vectors * lanes % width;
            double cycles = double(whole) * panel_cycles(product_cost(width), rows);
            if (rest > 0) cycles += panel_cycles(product_cost(rest), rows);
            if (trial_.leftover > 0) cycles += leftover_cycles(trial_.leftover);
            const double weighed = width == usual ? cycles : cycles * 1.02;
            if (weighed >= least) continue;
            least = weighed;
            line_cycles_ = cycles;
            trial_.panel_width = width;
        }
        const Dim lines = sweep.phases() * sweep.groups * phase_[pixel::image].out *
                          phase_[pixel::depth].out * trial_.lines;
        trial_.workers = workers_worth(workload_.machine, line_cycles_ * double(lines), Sharing::input);
    }

    void choose_pieces() {
        const Sweep& sweep = trial_.sweep;
        const BrgemmPrice product = product_cost(trial_.panel_width);
        const Dim channels = sweep.target_channels,
                  planes = sweep.groups * phase_[pixel::image].out * phase_[pixel::depth].out;
        const double average_panel = line_cycles_ / double(trial_.panels()) / panel_cycles(product, channels);
        for (Dim parts = 1; parts <= std::min<Dim>(channels, trial_.workers); parts *= 2) {
            trial_.channel_parts = parts;
            const double whole_panel = panel_cycles(product, ceil_div(channels, parts));
            for_each_count(trial_.lines * trial_.panels(), planes * parts, trial_.workers, [&](Dim count) {
                const auto [line_parts, panel_parts] = parts_for<2>(count, {trial_.lines, trial_.panels()});
                trial_.line_parts = line_parts;
                trial_.panel_parts = panel_parts;
                consider(whole_panel * (panel_parts == 1 ? average_panel : 1));
                return trial_.planes.bytes > workload_.machine.caches.l1 / 2 ||
                       count * planes * parts < 16 * trial_.workers;
            });
        }
    }

    void consider(double cycles_of_panel) {
        const Sweep& sweep = trial_.sweep;
        const Dim lines = ceil_div(trial_.lines, trial_.line_parts), columns = trial_.piece_columns();
        const Dim channels = ceil_div(sweep.target_channels, trial_.channel_parts),
                  width = phase_[pixel::width].out;
        // A part of a plane may start and end within rows.
        const Dim flat_rows = std::min(ceil_div(columns + width - 1, width), phase_[pixel::height].out);
        trial_.planes = {phase_, sweep.source_channels, trial_.flat ? flat_rows : lines,
                         trial_.flat ? width : columns, trial_.flat};
        const Dim scattered = sweep.phases() > 1 ? channels * columns : 0;
        if ((trial_.in_place ? 0 : trial_.planes.bytes) + bytes_of(dnnl_f32, scattered) >
            worker_scratch_limit)
            return;

        double piece = cycles_of_panel *
                       double(lines * ceil_div(columns - trial_.leftover, trial_.panel_width)) *
                       source_slowdown();
        // A copy waits for the source, where a product in place mostly need not.
        const auto source_bytes =
            double(bytes_of(workload_.source_type, sweep.source_channels * lines * columns));
        piece += fetch_cycles(source_bytes) * (trial_.in_place ? 1 : 4);
        piece += copy_cycles() + 1.5 * double(scattered * lines);
        trial_.channel_block = channel_block(channels, lines * columns);
        const Dim pieces = volume(trial_.piece_grid()), blocks = ceil_div(channels, trial_.channel_block);
        const Dim weights_bytes = bytes_of(dnnl_f32, channels * sweep.source_channels * sweep.taps());
        trial_.fetches_weights = sweep.taps() == 1 && workload_.depth_contiguous &&
                                 weights_bytes >= workload_.machine.caches.l2 / 2;
        // Large weights come from memory, and the more panels share a piece, the more time they have for
        // that.
        const double weights_wait =
            trial_.fetches_weights ? 1 + 6 / double(lines * ceil_div(trial_.panels(), trial_.panel_parts))
                                   : 1;
        trial_.cycles =
            parallel_cycles(pieces, piece * double(sweep.phases()) / double(blocks), trial_.workers) +
            fetch_cycles(double(weights_bytes)) * weights_wait;
        if (!best_ || trial_.cycles < best_->cycles) best_ = trial_;
    }

    // How much the place that B is read from slows the product.
    double source_slowdown() const {
        const Sweep& sweep = trial_.sweep;
        if (!trial_.in_place) {
            // Taps read vectors that straddle cache lines, which costs more when many come from further away.
            const bool straddles = sweep.taps() > 1 && sweep.source_channels >= 16;
            return (trial_.planes.bytes > workload_.machine.caches.l2 / 2 ? 1.2 : 1) * (straddles ? 1.12 : 1);
        }
        const Dim plane_bytes = source_strides(sweep, sizeof(float))[pixel::image];
        if (plane_bytes % 1024 == 0 && sweep.source_channels > 8)
            return 1.3; // Its channels share few cache sets.
        return bytes_of(dnnl_f32, sweep.source_channels * trial_.panel_width) >
                       workload_.machine.caches.l1 / 2
                   ? 1.03
                   : 1;
    }

    double copy_cycles() const {
        if (trial_.in_place) return 0;
        const PlaneLayout& planes = trial_.planes;
        const Dim stride = phase_[pixel::width].stride, length = planes.widths.length;
        const auto copies = double(phase_[pixel::depth].kernel * planes.heights.count * planes.widths.count);
        const bool straddles = planes.row_stride % workload_.machine.bytes() != 0;
        const double store =
            (planes.bytes <= workload_.machine.caches.l1 * 2 / 3 ? 1.5 : 1.8) * (straddles ? 1.4 : 1);
        const double row =
            3 + (stride > 2 ? double(length) : double(ceil_div(length, workload_.machine.lanes)) * store);
        return copies *
               (40 + double(trial_.sweep.source_channels) * (6 + double(planes.heights.length) * row));
    }

    const Workload& workload_;
    PixelBlocking trial_;
    std::optional<PixelBlocking> best_;
    Phase phase_;
    double taps_;            // of an average phase
    double line_cycles_ = 0; // for all channels of a group
};

} // namespace

std::array<Dim, 7> PixelBlocking::piece_grid() const {
    const Dim depths = ceil_div(sweep.target_size(pixel::depth), sweep.phases_along(pixel::depth));
    const Dim blocks = ceil_div(ceil_div(sweep.target_channels, channel_parts), channel_block);
    return {channel_parts, sweep.target_size(pixel::image), sweep.groups, depths, line_parts, panel_parts,
            blocks};
}

std::optional<PixelBlocking> block_by_pixels(const Workload& workload) {
    return is_possible(workload) ? Search(workload).run() : std::nullopt;
}

} // namespace plugdnn::jit
