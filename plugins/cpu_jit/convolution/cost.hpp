// What the steps of a direct convolution cost, in cycles of one core. The figures are those of a typical core
// with two multiply-add units: they rank the ways to block a problem, and give its time estimate.
#pragma once

#include "brgemm/brgemm.hpp"
#include "plan/caches.hpp"

namespace plugdnn::jit {

class ProductCost {
public:
    // `finish` is what the epilogue spends on a vector of results.
    ProductCost(const Machine& machine, const BrgemmTile& tile, double finish);

    int most_rows() const { return most_rows_; }
    // One call on one panel.
    double operator()(double rows, double depth, double members) const;

private:
    std::optional<BrgemmTile> on_amx_;
    bool takes_dots_;
    int vectors_, most_rows_; // A row of dot products has a vector of sums for each column.
    double steps_per_depth_, finish_;
};

inline int tile_rows_in_cache(Dim stride) {
    return int(std::min<Dim>(rows_in_cache(stride), Brgemm::tallest_tile));
}

// Bringing bytes from the shared cache, as far as arithmetic does not hide it.
inline double fetch_cycles(double bytes) { return bytes / 128; }
// Copying elements into another order.
inline double transposition_cycles(const Machine& machine, double elements) {
    return elements * 4 / machine.lanes;
}
// Whatever a piece of a parallel loop does besides its work.
inline constexpr double piece_cycles = 200;

// A loop's time, when workers take its equal pieces as they get free.
double parallel_cycles(Dim pieces, double cycles_of_piece, int workers);
int workers_for_cycles(double cycles, int threads);
double seconds_of(double cycles);

} // namespace plugdnn::jit
