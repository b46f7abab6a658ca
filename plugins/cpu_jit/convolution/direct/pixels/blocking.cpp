// The cost model behind PixelBlocking.

#include <cmath>

#include "convolution/direct/pixels/by_pixels.hpp"
#include "plan/brgemm_price.hpp"
#include "plan/caches.hpp"
#include "plan/cycles.hpp"

namespace plugdnn::jit {
namespace {

// Sums of this many products of bytes stay below 2^24, so f32 holds them exactly.
constexpr Dim exact_products = 256;
constexpr Dim many_rows = 24;
constexpr Dim far_source = 4; // in sizes of a worker's second cache
// The usual tile loads least for its arithmetic, which counts where the model sees a tie.
constexpr double unusual_width = 1.02;

// ---- How much the place that B is read from slows the product ----

constexpr double copy_beyond_second_cache = 1.2;
// Taps read vectors that straddle cache lines, which counts once many channels push them out of the first
// cache.
constexpr double straddling_taps = 1.12;
constexpr Dim channels_that_straddle = 16;
constexpr double crowded_planes = 1.3, panel_beyond_first_cache = 1.03;

// ---- Cycles around the product ----

constexpr double exposed_fetch_of_copy = 4; // A copy waits for the source, where a product mostly need not.
constexpr double cycles_to_scatter = 1.5, cycles_to_gather = 2;
// Large weights come from memory. This many panels take as long as their fetch, and more hide it.
constexpr double panels_per_fetch = 6;
// Of PlaneCopier: to start a copy, a plane and a row, and to store a vector into the first cache or the
// second.
constexpr double copy_start = 40, plane_start = 6, row_start = 3, near_store = 1.5, far_store = 1.8;
constexpr double straddling_store = 1.4;

bool is_possible(const Workload& workload) {
    const Stencil& stencil = workload.stencil;
    if (is_integer(workload.source_type) && stencil.source_channels * stencil.taps() > exact_products)
        return false;
    return workload.may_multiply_padding && !workload.needs_s32_lanes && !workload.has_zero_points() &&
           !(workload.finish_by_pixel && stencil.phases() > 1);
}

class PixelSearch {
public:
    PixelSearch(const Workload& workload, double to_beat)
        : workload_(workload), to_beat_(to_beat), trial_{workload.stencil} {
        trial_.stencil.join_pointwise_axes(std::max<int>(workload.even_from, pixel::depth));
        phase_ = stencil_.largest_phase();
        const bool has_pairs = workload.source_type == dnnl_bf16 && workload.weights_type == dnnl_bf16 &&
                               stencil_.source_channels % 2 == 0;
        if (has_pairs && machine_.bf16_dots) trial_.paired = 2;
    }

    std::optional<PixelBlocking> run() {
        const WindowAxis &height = phase_[pixel::height], &width = phase_[pixel::width];
        const bool needs_copy = workload_.source_type != dnnl_f32 || stencil_.phases() > 1 ||
                                width.stride > 1 || meets_padding(height) || meets_padding(width);
        for (const bool flat : {false, true}) {
            if (flat && (height.out == 1 || workload_.even_from > pixel::height)) break;
            trial_.flat = flat;
            trial_.lines = flat ? 1 : height.out;
            trial_.columns = flat ? height.out * width.out : width.out;
            if (const double cycles = choose_panel(); cycles >= to_beat_ * trial_.workers) continue;
            for (const bool in_place : {false, true}) {
                trial_.in_place = in_place;
                if (!in_place || (!needs_copy && (!flat || (width.in == width.out && height.stride == 1))))
                    choose_pieces();
            }
        }
        return best_;
    }

private:
    Dim planes() const { return stencil_.groups * phase_[pixel::image].out * phase_[pixel::depth].out; }

    // Short pieces keep cores of unequal speed busy to the end, and their weights in cache for a leftover.
    Dim channel_block(Dim channels, Dim pixels) const {
        constexpr Dim multiplications = 128 << 10, whole_tiles = 24;
        const Dim depth = trial_.source_planes() * stencil_.taps();
        if (stencil_.phases() > 1 || bytes_of(dnnl_f32, pixels * depth) > machine_.caches.l2 / 2)
            return channels;
        const Dim rows = ceil_div(multiplications, depth * ceil_div(pixels, machine_.lanes));
        const Dim blocks = std::max<Dim>(channels / round_up(rows, whole_tiles), 1);
        return std::min(round_up(ceil_div(channels, blocks), whole_tiles), channels);
    }

    BrgemmPrice price_of(Dim columns) const {
        return {machine_, trial_.tile(int(columns)), workload_.finish};
    }

    // In an average phase.
    double panel_cycles(const BrgemmPrice& price, Dim rows) const {
        return price(double(rows), double(stencil_.source_channels),
                     double(stencil_.taps()) / double(stencil_.phases()));
    }

    double leftover_cycles(Dim columns) const {
        const auto depth = double(stencil_.source_channels);
        const BrgemmPrice dots(machine_, {.b_layout = BLayout::transposed, .columns = int(columns)},
                               workload_.finish);
        return dots(double(stencil_.target_channels), depth) + cycles_to_gather * depth * double(columns);
    }

    Dim leftover() const {
        const Dim lanes = machine_.lanes, rest = trial_.columns % lanes;
        if (stencil_.taps() > 1 || stencil_.phases() > 1 || trial_.lines > 1 || trial_.columns < lanes)
            return 0;
        if (trial_.paired > 1 || rest == 0 || rest > lanes / 4 ||
            (workload_.strided_weights && !workload_.depth_contiguous))
            return 0;
        return leftover_cycles(rest) < double(stencil_.target_channels * stencil_.source_channels) / 2 ? rest
                                                                                                       : 0;
    }

    // Returns the cycles of all products.
    double choose_panel() {
        const int lanes = machine_.lanes;
        trial_.leftover = leftover();
        const Dim vectors = ceil_div(trial_.columns - trial_.leftover, lanes),
                  rows = stencil_.target_channels;
        // A deep B comes from the second cache, of which a taller tile asks less. Few rows leave room for a
        // wider one.
        constexpr Dim deep = 64, few_rows = 6;
        const bool is_deep = lanes == 16 && rows >= many_rows && stencil_.source_channels >= deep;
        const int usual = is_deep ? 3 * lanes : best_panel_width(machine_, trial_.columns - trial_.leftover);
        const Dim widest =
            std::min<Dim>(vectors, rows <= few_rows ? machine_.registers() / 4
                                                    : widest_panel(machine_) / lanes + (lanes == 16));
        double least = HUGE_VAL;
        for (int width = int(widest) * lanes; width >= std::min<Dim>(widest, 2) * lanes; width -= lanes) {
            const Dim whole = vectors * lanes / width, rest = vectors * lanes % width;
            double cycles = double(whole) * panel_cycles(price_of(width), rows);
            if (rest > 0) cycles += panel_cycles(price_of(rest), rows);
            if (trial_.leftover > 0) cycles += leftover_cycles(trial_.leftover);
            const double weighed = width == usual ? cycles : cycles * unusual_width;
            if (weighed >= least) continue;
            least = weighed;
            line_cycles_ = cycles;
            trial_.panel_width = width;
        }
        const double cycles = line_cycles_ * double(stencil_.phases() * planes() * trial_.lines);
        trial_.workers = workers_worth(machine_, cycles, Sharing::input);
        return cycles;
    }

    void choose_pieces() {
        constexpr Dim pieces_per_worker = 16;
        const BrgemmPrice price = price_of(trial_.panel_width);
        const Dim channels = stencil_.target_channels, lines = trial_.lines, panels = trial_.panels();
        const double average_panel = line_cycles_ / double(panels) / panel_cycles(price, channels);
        const Grid<3> coarsest{
            {GridAxis{std::min<Dim>(channels, trial_.workers)}, GridAxis::split(planes()), {lines * panels}}};
        search_grids(coarsest, trial_.workers, pieces_per_worker, [&](const Grid<3>& grid) {
            const Dim line_parts = std::min(grid[2].parts, lines),
                      panel_parts = ceil_div(grid[2].parts, line_parts);
            trial_.grid = {{GridAxis{channels, 1, grid[0].parts},
                            GridAxis::split(planes()),
                            {lines, 1, line_parts},
                            {panels, 1, panel_parts}}};
            return consider(panel_cycles(price, trial_.piece_channels()) *
                            (panel_parts == 1 ? average_panel : 1));
        });
    }

    double consider(double cycles_of_panel) {
        const Dim lines = trial_.piece_lines(), columns = trial_.piece_columns(),
                  channels = trial_.piece_channels();
        const Dim width = phase_[pixel::width].out;
        // A part of a plane may start and end within rows.
        const Dim flat_rows = std::min(ceil_div(columns + width - 1, width), phase_[pixel::height].out);
        trial_.planes = {phase_, trial_.source_planes(), trial_.flat ? flat_rows : lines,
                         trial_.flat ? width : columns, trial_.flat};
        const Dim scattered = stencil_.phases() > 1 ? channels * columns : 0;
        if ((trial_.in_place ? 0 : trial_.planes.bytes) + bytes_of(dnnl_f32, scattered) >
            worker_scratch_limit)
            return HUGE_VAL;

        const auto panels = double(lines * ceil_div(columns - trial_.leftover, trial_.panel_width));
        const auto source_bytes =
            double(bytes_of(workload_.source_type, stencil_.source_channels * lines * columns));
        // No prefetcher follows so many planes, so short pieces of a far source each fetch the next.
        trial_.fetches_source =
            trial_.in_place && lines == 1 && channels >= many_rows &&
            bytes_of(dnnl_f32, stencil_.source_elements()) > machine_.caches.l2 * far_source * trial_.workers;
        if (trial_.fetches_source && source_bytes > double(machine_.caches.l2) / 8 && panels > 1)
            return HUGE_VAL;
        const double piece =
            cycles_of_panel * panels * source_slowdown() + cycles_to_scatter * double(scattered * lines) +
            (trial_.in_place ? fetch_cycles(source_bytes)
                             : exposed_fetch_of_copy * fetch_cycles(source_bytes) + copy_cycles());
        trial_.channel_block = channel_block(channels, lines * columns);
        const Dim blocks = ceil_div(channels, trial_.channel_block);
        trial_.grid.axes[PixelBlocking::block_axis] = GridAxis::split(blocks);
        const Dim weights_bytes = bytes_of(dnnl_f32, channels * stencil_.source_channels * stencil_.taps());
        trial_.fetches_weights =
            stencil_.taps() == 1 && workload_.depth_contiguous && weights_bytes >= machine_.caches.l2 / 2;
        trial_.cycles = parallel_cycles(trial_.grid.pieces(),
                                        piece * double(stencil_.phases()) / double(blocks), trial_.workers) +
                        fetch_cycles(double(weights_bytes)) *
                            (trial_.fetches_weights ? 1 + panels_per_fetch / panels : 1);
        if (trial_.cycles < (best_ ? best_->cycles : to_beat_)) best_ = trial_;
        // The price falls again where a piece fits the next cache, so the search must go on until the first.
        return trial_.planes.bytes > machine_.caches.l1 / 2 ? HUGE_VAL : trial_.cycles;
    }

    double source_slowdown() const {
        const Dim channels = stencil_.source_channels;
        if (!trial_.in_place)
            return (trial_.planes.bytes > machine_.caches.l2 / 2 ? copy_beyond_second_cache : 1) *
                   (stencil_.taps() > 1 && channels >= channels_that_straddle ? straddling_taps : 1);
        // A copy of a far source would wait for it, which costs more than a little crowding.
        const Dim plane = source_strides(stencil_, sizeof(float))[pixel::image];
        if ((trial_.fetches_source ? sets_reached(plane) == 1 : crowds_cache(plane)) &&
            channels > rows_in_cache(0))
            return crowded_planes;
        return bytes_of(dnnl_f32, channels * trial_.panel_width) > machine_.caches.l1 / 2
                   ? panel_beyond_first_cache
                   : 1;
    }

    double copy_cycles() const {
        const PlaneLayout& planes = trial_.planes;
        const Dim length = planes.widths.length;
        const auto copies = double(phase_[pixel::depth].kernel * planes.heights.count * planes.widths.count);
        const double store = (planes.bytes <= machine_.caches.l1 * 2 / 3 ? near_store : far_store) *
                             (planes.row_stride % machine_.bytes() != 0 ? straddling_store : 1);
        // Longer strides are copied one element at a time.
        const double row = phase_[pixel::width].stride > 2 ? double(length)
                                                           : double(ceil_div(length, machine_.lanes)) * store;
        const double plane = plane_start + double(planes.heights.length) * (row_start + row);
        return copies * (copy_start + double(stencil_.source_channels) * plane);
    }

    const Workload& workload_;
    const Machine& machine_ = workload_.machine;
    const double to_beat_;
    PixelBlocking trial_;
    const Stencil& stencil_ = trial_.stencil;
    std::optional<PixelBlocking> best_;
    Phase phase_;
    double line_cycles_ = 0; // for all channels of a group
};

} // namespace

std::optional<PixelBlocking> block_by_pixels(const Workload& workload, double to_beat) {
    return is_possible(workload) ? PixelSearch(workload, to_beat).run() : std::nullopt;
}

} // namespace plugdnn::jit
