// The one price of the batch-reduce kernel: the cycles of a call whose operands are in a core's own caches.
// A planner adds what it takes to bring them there.
#pragma once

#include "brgemm/brgemm.hpp"

namespace plugdnn::jit {

// How a plan presents the operands.
struct BrgemmLoads {
    // Whether the operand that is loaded as vectors comes from the second cache for every tile. A planner
    // that prices all traffic by itself says no.
    bool from_second_cache = true;
    bool a_straddles = false, b_straddles = false; // cache lines, so that each load counts twice
};

class BrgemmPrice {
public:
    // `finishing` is what the epilogue spends on a vector of results, as Epilogue::cost() counts.
    BrgemmPrice(Isa isa, const BrgemmTile& tile, double finishing = 0, BrgemmLoads loads = {});

    int most_rows() const { return most_rows_; }
    double operator()(double rows, double depth, double members = 1, double panels = 1) const;

private:
    double step_cycles(double height, bool from_copy) const;
    double amx_cycles(Dim rows, Dim depth, double members, Dim vectors) const;

    BrgemmForm form_;
    bool takes_dots_, a_zero_point_, copies_b_;
    int a_bytes_, most_rows_;
    int vectors_; // of sums in a row; dot products have one for each column
    double finishing_;
    BrgemmLoads loads_;
    // A step multiplies one vector of B by each row. The others are instructions beside each multiplication,
    // each vector of B, each row of A and each of a group's sums.
    double steps_per_depth_, adding_, decoding_b_, decoding_a_, scaling_;
    double group_start_ = 4; // the cycles before a dot product's group, which may make tables
};

} // namespace plugdnn::jit
