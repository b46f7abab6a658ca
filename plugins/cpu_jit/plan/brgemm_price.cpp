#include "plan/brgemm_price.hpp"

#include <algorithm>
#include <cmath>

#include "brgemm/arithmetic.hpp"

namespace plugdnn::jit {

BrgemmPrice::BrgemmPrice(Isa isa, const BrgemmTile& tile, double finishing, BrgemmLoads loads)
    : form_(tile.form),
      takes_dots_(tile.b_layout == BLayout::transposed),
      a_zero_point_(tile.a_zero_point),
      copies_b_(tile.copies_b()),
      a_bytes_(int(bytes_of(tile.a_type))),
      most_rows_(std::min(most_tile_rows(isa, tile), tile.rows > 0 ? tile.rows : amx_tile_rows)),
      vectors_(takes_dots_ ? tile.columns : int(ceil_div(tile.columns, isa.lanes))),
      finishing_(finishing),
      loads_(loads),
      adding_(tile.sum_type() == dnnl_s32 && !isa.vnni ? 0.1 : 0),
      decoding_b_(decoding_instructions(isa, tile)),
      decoding_a_(tile.a_type != dnnl_f32 && !tile.a_widened && decoding_b_ > 0 &&
                          tile.multiplying != Multiplying::in_bf16
                      ? 1
                      : 0),
      scaling_(tile.has_integer_groups() ? 3.5
               : tile.scales_sums()      ? 1.5
                                         : 0) {
    if (tile.scales_copy() && tile.b_scales)
        decoding_b_ = std::max(decoding_b_ + 2, tile.multiplying == Multiplying::in_bf16 ? 8.0 : 0);
    steps_per_depth_ = 1.0 / depth_per_phase(arithmetic_of(isa, tile));
    if (takes_dots_) steps_per_depth_ /= isa.lanes;
    if (has_column_tables(tile)) group_start_ += vectors_ * (tile.b_zero_points ? 5 : 3.5);
}

// Multiplications, loads, the way from the second cache and each sum's own chain all set a pace.
double BrgemmPrice::step_cycles(double height, bool from_copy) const {
    constexpr double load = 0.55, latency = 4.5, cached_vector = 1.6, cached_row = 2.2;
    constexpr double exposed = 0.4; // Much of the decoding runs on units that do not multiply.
    const double sums = height * vectors_;
    const double decoding = (from_copy ? 0 : vectors_ * decoding_b_) + height * decoding_a_;
    const double loads =
        height * (loads_.a_straddles ? 2 : 1) + vectors_ * (loads_.b_straddles && !from_copy ? 2 : 1);
    const double fetching = takes_dots_ ? height * cached_row : vectors_ * cached_vector;
    // A smaller tile keeps several sets of sums.
    return std::max({(sums * (1 + adding_) + exposed * decoding) / 2, loads * load,
                     loads_.from_second_cache ? fetching : 0, sums > 4 ? latency : 0});
}

double BrgemmPrice::operator()(double rows, double depth, double members, double panels) const {
    if (rows <= 0) return 0;
    if (form_ >= BrgemmForm::amx)
        return amx_cycles(Dim(std::ceil(rows)), Dim(std::ceil(depth)), members,
                          Dim(std::ceil(vectors_ * panels)));
    constexpr double call = 100, tile_start = 12, member_start = 2, dots_start = 22, dots_member = 8,
                     cached_vector = 1.6;
    const double tiles = std::ceil(rows / most_rows_), height = rows / tiles, sums = height * vectors_;
    const double steps = members * std::ceil(depth * steps_per_depth_);
    if (takes_dots_) {
        // B waits in the first cache while A passes, and each sum's lanes are added at the end.
        const double spare_row = form_ == BrgemmForm::with_spare_row ? 1 : 0;
        const double tile = steps * step_cycles(height + spare_row, false) + dots_start +
                            (scaling_ > 0 ? members * group_start_ : (members - 1) * dots_member) +
                            (sums + height * (1 + finishing_)) / 2;
        return call +
               panels * (tiles * tile + (loads_.from_second_cache ? steps * vectors_ * cached_vector : 0));
    }
    const double multiplying =
        steps * (step_cycles(height, false) + (tiles - 1) * step_cycles(height, copies_b_));
    return call +
           panels * (multiplying + tiles * (tile_start + members * (member_start + sums * scaling_ / 2) +
                                            sums * (1 + finishing_) / 2));
}

// The results of one tile are finished while the next is multiplied, which hides most of the shorter job.
double BrgemmPrice::amx_cycles(Dim rows, Dim depth, double members, Dim vectors) const {
    constexpr Dim product = 20, step = 20, rest = 150, tile = 100, call = 250, storing = 3;
    const Dim bytes = depth * a_bytes_, step_bytes = amx_step_bytes(bytes);
    const Dim halves = ceil_div(rows, amx_tile_rows / 2), tiles = ceil_div(halves, 2) * ceil_div(vectors, 2);
    const Dim member = ceil_div(bytes, step_bytes) * (halves * vectors * product + tiles * step) +
                       (bytes % step_bytes != 0 ? tiles * rest : 0) +
                       (a_zero_point_ ? vectors * bytes / 4 : 0);
    const double multiplying = members * double(member),
                 results = double(rows * vectors) * (storing + finishing_ / 2);
    const double copying = copies_b_ ? members * double(depth * vectors) * (decoding_b_ + 1) / 4 : 0;
    return double(call + tiles * tile) + copying + std::max(multiplying, results) +
           std::min(multiplying, results) / 3;
}

} // namespace plugdnn::jit
