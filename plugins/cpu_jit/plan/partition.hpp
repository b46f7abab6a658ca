// The one way to split work among threads: a grid of boxes over a few axes.
//
// A family says what its axes are. It then either takes the grid that cuts them in order, or prices the
// grids of a search with its own model. Pieces are numbered with the last axis fastest, and parallel_for()
// gives each worker a run of them, so put first the axis whose data a worker should keep to itself.
#pragma once

#include <array>
#include <cmath>
#include <numeric>
#include <plugdnn/sdk/parallel.hpp>
#include <utility>

namespace plugdnn::jit {

// Block `index` of [0, count) cut into blocks of `size`.
constexpr Range block_of(Dim count, Dim size, Dim index) {
    return {index * size, std::min(count, (index + 1) * size)};
}

// The size, a multiple of `unit`, that cuts `total` into equal blocks no larger than about `most`.
constexpr Dim even_block_size(Dim total, Dim most, Dim unit = 1) {
    if (total <= most) return round_up(std::max<Dim>(total, 1), unit);
    const Dim units = ceil_div(total, unit);
    return ceil_div(units, ceil_div(units, std::max<Dim>(most / unit, 1))) * unit;
}

// Calls `body` for each block of a range, and once for an empty range.
template <class Body>
void for_blocks(Range range, Dim size, const Body& body) {
    Dim begin = range.begin;
    do {
        body(Range{begin, std::min(begin + size, range.end)});
    } while ((begin += size) < range.end);
}

// Part `index` of [0, count). The longer parts are spread among the others, so that every run of parts has
// its share of the whole. The first is one of them, since its worker starts first.
constexpr Range spread_share(Dim count, Dim parts, Dim index) {
    const auto start = [&](Dim part) { return count / parts * part + ceil_div(count % parts * part, parts); };
    return parts == 1 ? Range{0, count} : Range{start(index), start(index + 1)};
}

struct GridAxis {
    Dim size = 1;
    Dim unit = 1;  // Parts start at its multiples.
    Dim parts = 1; // Before a grid is cut, the fewest that will do.

    Dim units() const { return std::max<Dim>(ceil_div(size, unit), 1); }
    Dim longest() const { return parts == 1 ? size : std::min(ceil_div(units(), parts) * unit, size); }
    Range share(Dim index) const {
        if (parts == 1) return {0, size};
        const Range share = spread_share(units(), parts, index);
        return {share.begin * unit, std::min(share.end * unit, size)};
    }
    // An axis with a part for each unit.
    static GridAxis split(Dim size, Dim unit = 1) { return {size, unit, ceil_div(size, unit)}; }
    // An axis that is never cut.
    static GridAxis whole(Dim size) { return {size, std::max<Dim>(size, 1)}; }
};

template <size_t rank>
struct Grid {
    std::array<GridAxis, rank> axes;

    const GridAxis& operator[](size_t axis) const { return axes[axis]; }
    Dim pieces() const {
        Dim count = 1;
        for (const GridAxis& axis : axes) count *= axis.parts;
        return count;
    }
    // Which part of each axis a piece has.
    std::array<Dim, rank> place(Dim piece) const {
        std::array<Dim, rank> place{};
        for (size_t axis = rank; piece > 0 && axis-- > 0; piece /= axes[axis].parts)
            place[axis] = piece % axes[axis].parts;
        return place;
    }
    std::array<Range, rank> box(Dim piece) const {
        const std::array<Dim, rank> index = place(piece);
        std::array<Range, rank> box;
        for (size_t axis = 0; axis < rank; ++axis) box[axis] = axes[axis].share(index[axis]);
        return box;
    }

    // About `wanted` pieces. It cuts the axes in order only as far as that takes, and passes over one that
    // would not divide evenly if a later one does.
    Grid cut_in_order(Dim wanted) const {
        Grid grid = *this;
        for (const bool evenly : {true, false}) {
            for (GridAxis& axis : grid.axes) {
                const Dim units = axis.units(), needed = ceil_div(wanted, grid.pieces() / axis.parts);
                const bool is_even = 10 * units >= 9 * round_up(units, needed);
                const Dim parts = is_even || !evenly ? std::min(needed, units) : std::gcd(needed, units);
                axis.parts = std::max(std::min(axis.parts, units), parts);
            }
        }
        return grid;
    }
};

// Shows `price(grid)` the promising ways to cut a grid for `workers`. It returns the cycles of the whole
// loop, or HUGE_VAL for a grid that it cannot use, and keeps the plan that it likes best.
//
// With one piece for each worker, these are the ways to factor their number. With more, the last axis is cut
// ever finer, in counts that give all workers as many pieces, until there are that many and the price rises.
template <size_t axis = 0, size_t rank, class Price>
void search_grids(Grid<rank> grid, Dim workers, Dim pieces_per_worker, const Price& price) {
    GridAxis& cut = grid.axes[axis];
    const Dim units = cut.units(), others = grid.pieces() / cut.parts;
    cut.parts = std::min(cut.parts, units);
    if constexpr (axis + 1 < rank) {
        const Dim room = workers * pieces_per_worker / others;
        for (;; cut.parts = std::min(room / (room / (cut.parts + 1)), units)) {
            search_grids<axis + 1>(grid, workers, pieces_per_worker, price);
            if (cut.parts >= std::min(room, units)) return;
        }
    } else {
        constexpr double no_worse = 1.01;
        const Dim fair = workers / std::gcd(workers, others);
        cut.parts = std::clamp(workers / others, cut.parts, units);
        for (double least = HUGE_VAL;;) {
            const double cycles = price(std::as_const(grid));
            least = std::min(least, cycles);
            const bool is_enough = cycles > least * no_worse && grid.pieces() >= workers * pieces_per_worker;
            if (pieces_per_worker == 1 || cut.parts == units || is_enough) return;
            cut.parts += ceil_div(cut.parts, 2);
            cut.parts = std::min(2 * cut.parts > fair ? round_up(cut.parts, fair) : cut.parts, units);
        }
    }
}

} // namespace plugdnn::jit
