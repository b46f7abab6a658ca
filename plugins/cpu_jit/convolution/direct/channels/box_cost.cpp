#include "convolution/direct/channels/box_cost.hpp"

#include <cmath>

#include "convolution/direct/channels/line_kernel.hpp"
#include "convolution/direct/channels/padded_box.hpp"

namespace plugdnn::jit {
namespace {

SpanKinds spans_of(const WindowAxis& axis) {
    SpanKinds kinds;
    for_each_span(axis, {0, axis.out},
                  [&](const Span& span) { kinds[span.taps.size() < axis.kernel].add(span); });
    return kinds;
}

} // namespace

void SpanKind::add(const Span& span) {
    const auto pixels = double(span.outputs.size()), before = spans * outputs;
    if (pixels <= 0) return;
    taps = (taps * before + double(span.taps.size()) * pixels) / (before + pixels);
    outputs = (before + pixels) / ++spans;
}

SpanKind SpanKind::in_box(Dim size, Dim extent) const {
    if (spans == 0 || extent == size) return *this;
    const double cut = std::min(outputs, double(extent));
    return {spans * outputs / cut * double(extent) / double(size), cut, taps};
}

BoxCost::BoxCost(const Workload& workload, const ChannelBlocking& blocking)
    : workload_(workload),
      blocking_(blocking),
      phase_(blocking.stencil.largest_phase()),
      phase_weight_(double(blocking.stencil.taps())),
      heights_(spans_of(phase_[pixel::height])),
      widths_(spans_of(phase_[pixel::width])) {
    for (int axis = 0; axis < pixel::axes; ++axis) {
        sizes_[axis] = phase_[axis].out;
        phase_weight_ /= double(phase_[axis].kernel);
    }
    for (const SpanKind& kind : spans_of(phase_[pixel::depth]))
        depth_taps_ += kind.spans * kind.outputs * kind.taps / double(sizes_[pixel::depth]);
}

BoxCost::Panel BoxCost::panel(Dim columns) const {
    const Machine& machine = workload_.machine;
    BrgemmTile tile = blocking_.tile;
    tile.columns = int(columns);
    // Dot products for few channels find their weights, and the pixels that taps share, in the first cache.
    const Stencil& stencil = blocking_.stencil;
    const bool is_near =
        blocking_.takes_dots() && stencil.taps() > 1 && stencil.target_channels <= machine.lanes / 2;
    Panel cost{{machine, tile, workload_.finish, {.from_second_cache = !is_near}},
               int(ceil_div(columns, machine.lanes))};
    if (blocking_.walk != WalkKind::lines) return cost;
    const PhaseAxis& width = phase_[pixel::width];
    const Dim count = ceil_div(width.out, blocking_.most_rows(machine));
    const auto step = [&](Dim segment) {
        return line_step_cycles(machine, LineSegment::of(width, even_share(width.out, count, segment)),
                                cost.vectors, blocking_.block_bytes() <= workload_.machine.caches.l1 / 2);
    };
    cost.segments = double(count);
    cost.line_step =
        step(0) + (count > 1 ? step(count - 1) : 0) + (count > 2 ? step(count / 2) * double(count - 2) : 0);
    return cost;
}

double BoxCost::operator()(const Panel& cost, const PerPixelAxis<Dim>& box) const {
    return phase_weight_ * (blocking_.walk == WalkKind::lines  ? lines_cycles(cost, box)
                            : blocking_.walk == WalkKind::flat ? flat_cycles(cost.product, box)
                                                               : regions_cycles(cost.product, box));
}

double BoxCost::lines_cycles(const Panel& cost, const PerPixelAxis<Dim>& box) const {
    constexpr double band_start = 100, call = 40, tile_start = 12, member_start = 4;
    const auto channels = double(blocking_.stencil.source_channels),
               blocks = double(blocking_.depth_blocks());
    const double runs = blocking_.has_source_blocks() ? channels / blocking_.source_block : blocks;
    const double planes = double(box[pixel::image] * box[pixel::depth]);
    const double results = double(box[pixel::width] * cost.vectors);
    double cycles = 0;
    for (const SpanKind& all_heights : heights_) {
        const SpanKind height = all_heights.in_box(sizes_[pixel::height], box[pixel::height]);
        const double line =
            depth_taps_ * height.taps *
                (channels / blocking_.tile.group() * cost.line_step + runs * cost.segments * member_start) +
            blocks * (cost.segments * tile_start + results / 2) + results * workload_.finish / 2;
        cycles += height.spans *
                  (blocks * band_start + planes * (blocks * cost.segments * call + height.outputs * line));
    }
    const double transposed =
        blocking_.has_plain_target() ? double(volume(box) * cost.vectors * workload_.machine.lanes) : 0;
    constexpr double waiting_for_target = 1.5; // No arithmetic hides that.
    return cycles + waiting_for_target * transposition_cycles(workload_.machine, transposed);
}

double BoxCost::flat_cycles(const BrgemmPrice& product, const PerPixelAxis<Dim>& box) const {
    const PaddedBox padded(phase_, box[pixel::height], {0, box[pixel::width]}, 1);
    const PaddedPixel copy(blocking_);
    const auto width_taps = double(phase_[pixel::width].kernel);
    const double folded = copy.folds_width ? width_taps : 1;
    return double(box[pixel::image] * box[pixel::depth]) *
           product(double(padded.rows(box[pixel::height], box[pixel::width])), folded * double(copy.channels),
                   depth_taps_ * double(phase_[pixel::height].kernel) * width_taps / folded);
}

double BoxCost::regions_cycles(const BrgemmPrice& product, const PerPixelAxis<Dim>& box) const {
    const double blocks = double(blocking_.depth_blocks()),
                 depth = double(blocking_.stencil.source_channels) / blocks;
    const double runs = blocking_.source_block ? depth / blocking_.source_block : 1;
    const double images = double(box[pixel::image]), planes = double(box[pixel::depth]);
    const auto height_of = [&](double rows) { return rows / std::ceil(rows / product.most_rows()); };
    constexpr double region_cycles = 100;
    double cycles = 0;
    for (const SpanKind& all_heights : heights_) {
        for (const SpanKind& all_widths : widths_) {
            const SpanKind height = all_heights.in_box(sizes_[pixel::height], box[pixel::height]);
            const SpanKind width = all_widths.in_box(sizes_[pixel::width], box[pixel::width]);
            if (height.spans == 0 || width.spans == 0) continue;
            double rows = width.outputs;
            for (const double other : {height.outputs, images})
                if (height_of(other) > height_of(rows)) rows = other;
            const double calls =
                height.spans * width.spans * images * planes * height.outputs * width.outputs / rows;
            cycles += calls * product(rows, depth / runs, runs * depth_taps_ * height.taps * width.taps) +
                      height.spans * width.spans * region_cycles;
        }
    }
    return std::max(cycles, region_cycles) * blocks;
}

} // namespace plugdnn::jit
