// One way to compute a product: a form of the kernel, its register tile, and what is packed for it. A method
// also knows which blocks suit the caches, and what a task costs. Blocking compares methods and partitions.
#pragma once

#include "gemm/problem.hpp"
#include "plan/brgemm_price.hpp"
#include "plan/caches.hpp"

namespace plugdnn::jit {

struct GemmBox {
    Dim rows, columns, depth;
};

class GemmMethod {
public:
    static constexpr Dim most_partial_sums = 512 << 10; // that are unfinished, for each worker

    struct Choice {
        BLayout layout;
        bool packs_b;
        Multiplying multiplying;
        bool amx;
    };
    GemmMethod(const Machine& machine, const GemmProblem& problem, Choice choice, int epilogue_cost);

    const BrgemmTile& tile() const { return tile_; }
    bool packs_a() const { return packs_a_; }
    bool packs_b() const { return packs_b_; }
    // Tasks and blocks start at multiples of these.
    Dim row_unit() const;
    Dim depth_unit() const;

    GemmBox block_of(const GemmBox& task) const;
    double bytes_of_task(const GemmBox& task) const;
    double cycles_of_task(const GemmBox& task, const GemmBox& block, double bytes_per_cycle) const;
    // The tile with what it is to fetch, if the task's operands lie there.
    BrgemmTile fetching_tile(const GemmBox& task, const GemmBox& block, Residence residence) const;

private:
    bool transposed() const { return tile_.b_layout == BLayout::transposed; }
    bool b_in_place() const { return !packs_b_ && !problem_.b.is_packed(); }
    double a_size() const { return bit_width(tile_.a_storage()) / 8.0; }
    double b_size() const { return bit_width(tile_.b_type) / 8.0; }
    Dim b_stride() const;
    bool b_is_scattered() const;
    bool b_is_crowded() const;
    bool fetches_crowded_blocks(const GemmBox& task) const;
    bool fetches_next_b(const GemmBox& task) const;

    BrgemmPrice arrange(int epilogue_cost);
    Dim sums_per_row(Dim rows) const;
    int panel_width() const;
    int dot_columns() const;
    void arrange_a();
    void choose_form();
    double computing_cycles(const GemmBox& task, const GemmBox& block) const;
    Dim block_depth(const GemmBox& task) const;
    GemmBox block_for_streaming_a(const GemmBox& task) const;

    const Machine& machine_;
    const GemmProblem& problem_;
    BrgemmTile tile_;
    bool packs_a_ = false, packs_b_;
    BrgemmPrice price_;
};

} // namespace plugdnn::jit
