// How a product is cut up, chosen by a cost model over the machine.
//
// Threads share *tasks*: boxes of the batch, depth, rows and columns. A task walks its box in *blocks* that
// fit the caches: columns outermost, then depth, then rows, so that a block of B is packed once.
#pragma once

#include "gemm/method.hpp"
#include "plan/partition.hpp"

namespace plugdnn::jit {

namespace along {
enum : uint8_t { batch, depth, rows, columns, count };
}

struct GemmBlocking {
    BrgemmTile tile; // without its output
    bool packs_a = false, packs_b = false;
    Grid<along::count> tasks{};
    GemmBox block{};
    int workers = 0;
    double cycles = 0;

    Dim depth_parts() const { return tasks[along::depth].parts; }
};

// `epilogue_cost` is as Epilogue::cost() counts.
GemmBlocking choose_blocking(const Machine& machine, const GemmProblem& problem, int epilogue_cost = 0);

} // namespace plugdnn::jit
