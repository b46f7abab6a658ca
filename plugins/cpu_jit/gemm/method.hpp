// One way to compute a product: a form of the kernel, its register tile, and what is packed for it. A method
// also knows which blocks suit the caches, and what a task costs. Blocking compares methods and partitions.
//
// Costs are cycles of a core that starts two vector multiplications and two vector loads in each.
#pragma once

#include "gemm/problem.hpp"

namespace plugdnn::jit {

struct GemmBox {
    Dim rows, columns, depth;
};

// The size, a multiple of `unit`, that cuts `total` into equal parts no larger than about `most`.
inline Dim even_block_size(Dim total, Dim most, Dim unit) {
    if (total <= most) return round_up(std::max<Dim>(total, 1), unit);
    const Dim units = ceil_div(total, unit);
    return ceil_div(units, ceil_div(units, std::max<Dim>(most / unit, 1))) * unit;
}

// What a task fetches while it multiplies a block.
enum class Fetching : uint8_t { nothing, next_a, next_b };

class GemmMethod {
public:
    static constexpr double call_cycles = 60;
    static constexpr Dim most_partial_bytes = 2 << 20; // of unfinished sums, for each worker

    GemmMethod(const Machine& machine, const GemmProblem& problem, BLayout layout, bool packs_b,
               bool amx = false);

    const BrgemmTile& tile() const { return tile_; }
    bool packs_a() const { return packs_a_; }
    bool packs_b() const { return packs_b_; }
    // Tasks and blocks start at multiples of these.
    Dim row_unit() const;
    Dim depth_unit() const;

    GemmBox block_of(const GemmBox& task) const;
    double bytes_of_task(const GemmBox& task) const;
    double cycles_of_task(const GemmBox& task, const GemmBox& block, int epilogue_cost,
                          double bytes_per_cycle) const;
    // See BrgemmTile. For a B that does not stay in the second cache, nor perhaps in the third.
    uint8_t prefetches(const GemmBox& block, bool from_memory) const;
    Fetching fetching(const GemmBox& task) const;
    bool streams_b(const GemmBox& block, bool beyond_own_cache) const;

private:
    bool transposed() const { return tile_.b_layout == BLayout::transposed; }
    int spare_rows() const { return transposed() && tile_.has_spare_row() ? 1 : 0; }
    bool b_in_place() const { return !packs_b_ && !problem_.b.is_packed(); }
    double a_size() const { return bit_width(tile_.a_storage()) / 8.0; }
    double b_size() const { return bit_width(tile_.b_type) / 8.0; }
    Dim b_stride() const;
    bool b_is_scattered() const;
    bool b_is_crowded() const;
    bool fetches_crowded_blocks(const GemmBox& task) const;

    Dim sums_per_row(Dim rows) const;
    int panel_width() const;
    int dot_columns() const;
    void arrange_a();
    void arrange_for_amx();
    double decoding() const;
    double cycles_per_depth(bool from_copy) const;
    double vector_cycles(const GemmBox& task, const GemmBox& block, int epilogue_cost) const;
    double amx_cycles(const GemmBox& task, const GemmBox& block, int epilogue_cost) const;
    Dim block_depth(const GemmBox& task) const;
    GemmBox block_for_streaming_a(const GemmBox& task) const;
    bool packs_strips(const GemmBox& task, Dim depth) const;

    Machine machine_;
    const GemmProblem& problem_;
    BrgemmTile tile_;
    bool packs_a_ = false, packs_b_;
    double first_tile_cycles_, later_tile_cycles_; // for each step of depth
};

} // namespace plugdnn::jit
