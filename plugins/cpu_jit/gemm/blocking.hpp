// How a product is cut up, chosen by a cost model over the target, the caches and the threads.
//
// Threads share *tasks*: boxes of the batch, rows, columns and depth. A task walks its box in *blocks* that
// fit the caches: columns outermost, then depth, then rows, so that a block of B is packed once.
#pragma once

#include "gemm/method.hpp"

namespace plugdnn::jit {

struct GemmBlocking {
    BrgemmTile tile; // without its output
    bool packs_a = false, packs_b = false;
    Fetching fetching = Fetching::nothing;
    GemmBox task{}, block{};
    Dim batches_per_task = 1;
    GemmBox parts{1, 1, 1}; // how many tasks lie along each axis
    Dim tasks = 0;
    int workers = 1;
    double seconds = 0;
};

// `epilogue_cost` is as Epilogue::cost() counts.
GemmBlocking choose_blocking(const Machine& machine, const GemmProblem& problem, int threads,
                             int epilogue_cost = 0);

} // namespace plugdnn::jit
