// What the steps of a direct convolution cost, in cycles of one core. The figures are those of a typical core
// with two multiply-add units: they rank the ways to block a problem, and give its time estimate.
#pragma once

#include "gemm/brgemm.hpp"

namespace plugdnn::jit {

class ProductCost {
public:
    // `finish` is what the epilogue spends on a vector of results.
    ProductCost(Target target, const BrgemmTile& tile, double finish);

    int most_rows() const { return most_rows_; }
    // One call on one panel.
    double operator()(double rows, double depth, double members) const;

private:
    std::optional<BrgemmTile> on_amx_;
    bool takes_dots_;
    int vectors_, most_rows_; // A row of dot products has a vector of sums for each column.
    double steps_per_depth_, finish_;
};

// How many rows that are `stride` bytes apart the first-level cache can hold a line of, on any processor.
inline int rows_in_cache(Dim stride) { return stride % 4096 == 0 ? 8 : Brgemm::tallest_tile; }

// Bringing bytes from the shared cache, as far as arithmetic does not hide it.
inline double fetch_cycles(double bytes) { return bytes / 128; }
// Copying elements into another order.
inline double transposition_cycles(Target target, double elements) { return elements * 4 / target.lanes; }
// Whatever a piece of a parallel loop does besides its work.
inline constexpr double piece_cycles = 200;

// A loop's time, when workers take its equal pieces as they get free.
double parallel_cycles(Dim pieces, double cycles_of_piece, int workers);
int workers_for_cycles(double cycles, int threads);
double seconds_of(double cycles);

// What a kernel that declines for the sake of speed leaves the problem to.
Target widest_target();

// The most that a worker keeps in scratch memory for its own use.
inline constexpr Dim worker_scratch_limit = 3 << 20;

} // namespace plugdnn::jit
