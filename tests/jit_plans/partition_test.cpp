#include "plan/partition.hpp"

#include <gtest/gtest.h>

#include <set>

namespace plugdnn::jit {
namespace {

TEST(Partition, BoxesCoverEachElementOnceAndStartAtUnits) {
    for (const Dim wanted : {1, 2, 7, 56, 1000}) {
        const Grid<2> grid = Grid<2>{{GridAxis{5}, {100, 16}}}.cut_in_order(wanted);
        EXPECT_GE(grid.pieces(), std::min<Dim>(wanted, 5 * 7));
        std::multiset<Dim> covered;
        for (Dim piece = 0; piece < grid.pieces(); ++piece) {
            const auto [rows, columns] = grid.box(piece);
            EXPECT_EQ(columns.begin % 16, 0);
            EXPECT_LE(columns.size(), grid[1].longest());
            for (Dim row = rows.begin; row < rows.end; ++row)
                for (Dim column = columns.begin; column < columns.end; ++column)
                    covered.insert(row * 100 + column);
        }
        EXPECT_EQ(covered.size(), 500U);
        EXPECT_EQ(std::set(covered.begin(), covered.end()).size(), 500U);
    }
}

TEST(Partition, OnePieceForEachWorkerFactorsTheirNumber) {
    std::set<std::pair<Dim, Dim>> seen;
    search_grids(Grid<2>{{GridAxis{100}, {100}}}, 12, 1, [&](const Grid<2>& grid) {
        seen.emplace(grid[0].parts, grid[1].parts);
        return 1.0;
    });
    EXPECT_EQ(seen, (decltype(seen){{1, 12}, {2, 6}, {3, 4}, {4, 3}, {6, 2}, {12, 1}}));
}

TEST(Partition, CutsFinerUntilAPieceFitsAndThePriceRises) {
    Dim finest = 0;
    search_grids(Grid<1>{{GridAxis{1 << 20}}}, 3, 4, [&](const Grid<1>& grid) {
        finest = grid.pieces();
        EXPECT_EQ(finest % 3, 0);
        return grid[0].longest() > 1024 ? HUGE_VAL : double(finest);
    });
    EXPECT_GT(finest, 1024);
    EXPECT_LT(finest, 4096);
}

} // namespace
} // namespace plugdnn::jit
