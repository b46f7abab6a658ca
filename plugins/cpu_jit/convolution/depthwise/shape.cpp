#include "convolution/depthwise/shape.hpp"

#include <climits>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "plan/caches.hpp"

namespace plugdnn::jit {
namespace {

// A band takes as long to generate as a problem with fewer vector products gains in a hundred calls.
constexpr double f32_products_worth_band = 160e3, other_products_worth_band = 40e3;
// A band of f32 that is any wider reads more streams than the prefetchers follow.
constexpr int widest_f32_band = 8;

// Cycles to load an input: along a row it mostly straddles two cache lines.
constexpr double row_load = 1.1, channel_load = 0.7, converting = 0.6;
// Pixels that meet in the same sets of the cache wait for each other.
constexpr double crowded_load = 1, very_crowded_load = 2.5;
// Cycles for a vector of weights: to load it, or to add to its gradient.
constexpr double f32_weight = 0.7, narrow_weight = 1.3, gradient_weight = 2;
constexpr double exposed_overlap = 0.4; // of the shorter of a line's loads and products
constexpr double line_start = 4, block_start = 16;
// Cycles for a vector of results along a row, and for each step of its epilogue there and along channels.
constexpr double row_result = 1, row_step = 0.5, channel_step = 0.3;

double crowding_cycles(const SlideTile& tile) {
    return !crowds_cache(tile.input_bytes)      ? 0
           : sets_reached(tile.input_bytes) > 2 ? crowded_load
                                                : very_crowded_load;
}

double load_cycles(const Machine& machine, const SlideTile& tile) {
    if (tile.along_rows) return row_load * tile.lane_stride;
    // A block that reads half of a crowded line loses it before the next block reads the rest.
    const Dim bytes = bytes_of(tile.source_type, Dim{tile.vectors} * machine.lanes);
    const double lines = double(std::max<Dim>(bytes, machine.bytes())) / cache_line;
    const double decoding = tile.source_type == dnnl_f32 ? 0 : converting;
    return channel_load + decoding + crowding_cycles(tile) / lines;
}

// Of a row of a block. `lines` run in loops, around those that the band unrolls.
double row_cycles(const Machine& machine, const SlideTile& tile, int outputs, double lines) {
    const SlideBand& band = tile.band;
    const double products = outputs * tile.taps * double(band.taps) / 2;
    const double loads = ((outputs - 1) * tile.stride + tile.taps) * double(band.lines()) *
                         load_cycles(machine, tile) / band.rows;
    const double weight = tile.gradient                   ? gradient_weight
                          : tile.weights_type == dnnl_f32 ? f32_weight
                                                          : narrow_weight;
    const double weights = tile.taps * band.taps * weight / band.rows;
    const double line =
        std::max(products, loads + weights) + exposed_overlap * std::min(products, loads + weights);
    return lines * (line * tile.vectors + line_start) + block_start / band.rows +
           outputs * tile.vectors *
               (tile.along_rows ? row_result + row_step * tile.epilogue.count
                                : channel_step * tile.epilogue.count);
}

std::vector<SlideBand> possible_bands(const Machine& machine, const SlideTile& tile, const PhaseAxis& high,
                                      double products) {
    constexpr Dim most_unrolled_taps = 49;
    if (products < (tile.source_type == dnnl_f32 ? f32_products_worth_band : other_products_worth_band))
        return {{}};
    if (tile.along_rows || high.step != 1 || high.stride > high.kernel || high.kernel == 1 ||
        high.kernel * tile.taps > most_unrolled_taps || tile.held_taps < tile.taps || tile.taps == 0)
        return {{}};
    // With few registers, or sums of weights to keep, the first and the last line would have too little to
    // do.
    const int most_rows = machine.has_many_registers() && !tile.gradient ? 3 : 1;
    std::vector<SlideBand> bands;
    for (int rows = 1; rows <= most_rows; ++rows) bands.push_back({rows, int(high.kernel), int(high.stride)});
    return bands;
}

// The fewest and the most vectors to try. Deeper blocks are narrower, which pays only for crowded pixels, for
// short rows, or with a stride: that is bound by reading, and goes fastest in long runs.
std::pair<int, int> possible_vectors(const Machine& machine, const SlideTile& tile, Dim length, Dim most) {
    const bool streams =
        machine.has_many_registers() && tile.source_type == dnnl_f32 && tile.stride > 1 && tile.taps <= 5;
    const int least = streams && most > 1 ? 2 : 1;
    return {least, crowding_cycles(tile) > 0 || length <= 8 ? int(std::min<Dim>(most, 4)) : least};
}

// Those that touch no padding.
Dim inner_outputs(const PhaseAxis& axis) {
    return overlap(real_outputs(axis, 0), real_outputs(axis, axis.kernel - 1)).size();
}

// Each block that touches the padding has code of its own.
bool has_few_segments(const PhaseAxis& axis, int outputs) {
    return (axis.out - inner_outputs(axis)) / outputs + 4 <= SlideTile::most_segments;
}

} // namespace

SlideShape choose_slide_shape(const Machine& machine, SlideTile tile, const Phase& phase, Dim inner_lines,
                              Dim most_vectors, double products) {
    const PhaseAxis &high = phase[pixel::height], &wide = phase[pixel::width];
    const PhaseAxis& sliding = tile.along_rows ? high : wide;
    const auto lines = double(inner_lines * (tile.along_rows ? wide : high).kernel);
    const auto [least, most] = possible_vectors(machine, tile, sliding.out, most_vectors);
    std::optional<SlideShape> best;
    for (tile.vectors = least; tile.vectors <= most; tile.vectors *= 2) {
        for (const SlideBand& band : possible_bands(machine, tile, high, products)) {
            SlideTile banded = tile;
            banded.band = band;
            const int widest = band.rows > 1 && tile.source_type == dnnl_f32 ? widest_f32_band : INT_MAX;
            const int fitting = std::min({tile.most_outputs(machine), banded.most_outputs(machine), widest});
            if (best && (fitting < 1 || !has_few_segments(sliding, fitting))) continue;
            const int outputs = int(ceil_div(sliding.out, ceil_div(sliding.out, fitting)));
            // Each worker may have some rows left over.
            const Dim banded_rows =
                band.lines() == 1 ? 0 : std::max<Dim>(inner_outputs(high) - band.rows + 1, 0);
            const double cycles = std::lerp(row_cycles(machine, tile, outputs, lines),
                                            row_cycles(machine, banded, outputs, double(inner_lines)),
                                            double(banded_rows) / double(high.out));
            if (!best || cycles * best->outputs * best->vectors < best->cycles * outputs * tile.vectors)
                best = {outputs, tile.vectors, banded_rows > 0 ? band : SlideBand{}, cycles};
        }
    }
    return *best;
}

} // namespace plugdnn::jit
