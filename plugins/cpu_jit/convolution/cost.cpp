#include "convolution/cost.hpp"

#include <cmath>
#include <plugdnn/sdk/parallel.hpp>

namespace plugdnn::jit {
namespace {

double steps_per_depth(const Machine& machine, const BrgemmTile& tile) {
    if (tile.b_layout == BLayout::transposed) return 1.0 / machine.lanes;
    if (tile.sum_type() == dnnl_s32) return machine.vnni ? 0.25 : 0.6;
    return tile.group() == 2 && machine.bf16_dots ? 0.5 : 1;
}

} // namespace

ProductCost::ProductCost(const Machine& machine, const BrgemmTile& tile, double finish)
    : on_amx_(tile.amx() ? std::optional(tile) : std::nullopt),
      takes_dots_(tile.b_layout == BLayout::transposed),
      vectors_(takes_dots_ ? tile.columns : int(ceil_div(tile.columns, machine.lanes))),
      most_rows_(std::min(most_tile_rows(machine, tile), tile.rows > 0 ? tile.rows : amx_tile_rows)),
      steps_per_depth_(steps_per_depth(machine, tile)),
      finish_(finish) {}

double ProductCost::operator()(double rows, double depth, double members) const {
    if (on_amx_) return amx_cycles(*on_amx_, Dim(std::ceil(rows)), Dim(std::ceil(depth)), members, finish_);
    constexpr double call = 100, tile_start = 12, member_start = 2, latency = 4.5, cached_vector = 1.6;
    const double tiles = std::ceil(rows / most_rows_), height = rows / tiles, sums = height * vectors_;
    if (takes_dots_) {
        // Here it is A that comes from the second-level cache, and each sum's lanes are added at the end.
        const double step = std::max({sums / 2, (height + vectors_) * 0.55, height * 2.2});
        const double members_cycles = members * (std::ceil(depth * steps_per_depth_) * step + 2 * tile_start);
        const double fetching_b = members * depth * steps_per_depth_ * vectors_ * cached_vector;
        return fetching_b + tiles * (members_cycles + sums + height * finish_);
    }
    // Multiplications, loads, B's way from the second-level cache and each sum's own chain all set a pace.
    const double step = std::max(
        {sums / 2, (height + vectors_) * 0.55, vectors_ * cached_vector, sums > 4 ? latency : sums / 2});
    const double members_cycles = members * (std::ceil(depth * steps_per_depth_) * step + member_start);
    return call + tiles * (tile_start + members_cycles + sums * (1 + finish_) / 2);
}

double parallel_cycles(Dim pieces, double cycles_of_piece, int workers) {
    // A worker that starts late holds up the others by a part of a piece.
    const double lateness = workers > 1 ? 0.06 : 0;
    return (double(ceil_div(pieces, workers)) + lateness) * (cycles_of_piece + piece_cycles);
}

int workers_for_cycles(double cycles, int threads) { return workers_for(seconds_of(cycles), threads); }

double seconds_of(double cycles) { return cycles / 3.5e9; }

} // namespace plugdnn::jit
