// The cost model's partitions, for machines with more cores than the one that runs the test.

#include <gtest/gtest.h>

#include "gemm/gemm.hpp"
#include "support/machines.hpp"

namespace plugdnn::jit {
namespace {

struct Size {
    Dim batch, m, n, k;
};

GemmProblem row_major_product(const Size& size, bool transposed_b) {
    const auto [batch, m, n, k] = size;
    return {.m = m,
            .n = n,
            .k = k,
            .a = {.row_stride = k},
            .b = {.row_stride = transposed_b ? 1 : n, .column_stride = transposed_b ? k : 1},
            .c = {.type = dnnl_bf16, .row_stride = n},
            .batch_rank = 1,
            .batch_shape = {batch}};
}

constexpr Size large_sizes[] = {{1, 1024, 1024, 1024}, {1, 384, 3072, 768},  {1, 197, 768, 3072},
                                {1, 1, 4096, 4096},    {12, 512, 512, 64},   {100, 197, 64, 197},
                                {1, 100000, 32, 64},   {1, 16, 16, 1 << 20}, {9000, 8, 8, 16},
                                {3, 1000, 1000, 999}};

TEST(Blocking, SharesLargeProductsEvenlyAmongManyThreads) {
    for (const Machine& machine : {zen3, zen5}) {
        for (const Size& size : large_sizes) {
            for (const int threads : {2, 7, 64}) {
                const GemmBlocking blocking =
                    choose_blocking(machine.with_cores(threads), row_major_product(size, size.m == 384));
                Dim busiest = ceil_div(blocking.tasks.pieces(), blocking.workers);
                for (const GridAxis& axis : blocking.tasks.axes) busiest *= axis.longest();
                EXPECT_GT(double(size.batch * size.m * size.n * size.k) / double(busiest * threads), 0.72)
                    << size.batch << "x" << size.m << "x" << size.n << "x" << size.k << " on " << threads
                    << " threads of " << int(machine.lanes) << " lanes";
            }
        }
    }
}

TEST(Blocking, KeepsSmallProductsOnOneThreadAndUnpacked) {
    for (const Machine& machine : {zen3, zen5}) {
        const GemmBlocking blocking =
            choose_blocking(machine.with_cores(64), row_major_product({1, 13, 37, 71}, false));
        EXPECT_EQ(blocking.workers, 1);
        EXPECT_FALSE(blocking.packs_a || blocking.packs_b);
    }
}

TEST(Blocking, NeedsAtMostFourMegabytesOfScratchForEachThread) {
    for (const Machine& machine : {zen3, zen5})
        for (const Size& size :
             {Size{1, 100000, 100000, 100000}, {1, 1, 50000, 50000}, {1, 500, 500, 1 << 22}})
            for (const int threads : {1, 64})
                for (const int transposed : {0, 1, 2}) {
                    GemmProblem problem = row_major_product(size, transposed > 0);
                    if (transposed == 2) problem.c = {.row_stride = 1, .column_stride = problem.m};
                    EXPECT_LE(Gemm(machine.with_cores(threads), problem).scratch_bytes(),
                              threads * (4U << 20));
                }
}

} // namespace
} // namespace plugdnn::jit
