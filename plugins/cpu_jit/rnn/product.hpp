// Rows times one kind of an RNN's weights, for any range of units and gates.
//
// The forward pass multiplies by each gate's matrix, and gets a result for each gate. The backward pass
// multiplies each gate's gradient by the transposed matrix, and sums over the gates. Either reads its weights
// fastest in panels of a few vectors, which is what `any` becomes. Plain weights are read in place if they
// are used only a few times, and otherwise packed at the start of each call.
#pragma once

#include <plugdnn/sdk/parallel.hpp>
#include <plugdnn/sdk/planner.hpp>
#include <utility>

#include "gemm/brgemm.hpp"
#include "reorder/reorder.hpp"
#include "rnn/cells.hpp"

namespace plugdnn::jit::rnn {

struct ProductUse {
    DataType row_type;
    Dim rows;       // of a typical call
    Dim total_rows; // that one execution multiplies by each matrix
    int team_size;  // that shares the columns
};

// Part `index` of the columns, cut at the multiples of `granule` that are nearest to an even split.
constexpr Range column_share(Dim columns, Dim granule, Dim parts, Dim index) {
    const auto start = [&](Dim part) {
        return part == parts ? columns
                             : std::min((columns * part / parts + granule / 2) / granule * granule, columns);
    };
    return {start(index), start(index + 1)};
}

class Product {
public:
    Product() = default;
    // Chooses the layout of the argument, if that is left to us.
    Product(const Planner& planner, Target target, int id, const ProductUse& use);

    // Ranges of columns must start at a multiple of this, and end at one or at the last column.
    Dim granule() const { return std::lcm<Dim>(tile_.columns, 16); }
    Dim bytes() const { return bytes_of(tile_.b_type, depth_ * gates_ * columns_); }
    double packing_seconds() const { return pack_ ? pack_->seconds() : 0; }

    void prepare(std::initializer_list<Dim> row_counts);
    // Once in each execution, outside any parallel loop. Returns the weights, for matrix().
    const std::byte* pack(const Execution& execution) const;
    const std::byte* matrix(const std::byte* weights, Dim layer, Dim direction) const {
        return weights + layer * layer_stride_ + direction * direction_stride_;
    }

    // What a call multiplies.
    struct Block {
        const std::byte* matrix;
        Dim rows;
        Range columns, gates;
    };
    // to[gate] = from * matrix[gate]
    void multiply(const Block& block, const Rows& from, const Rows& to, bool last_gate_first = false) const;
    // to (+)= the sum of from[gate] * matrix[gate]. `last_source` is the gate of `from` for the last matrix.
    void multiply_back(const Block& block, const Rows& from, const Rows& to, bool accumulates,
                       Dim last_source) const;

private:
    Tensor oriented(const Tensor& weights) const;
    Tensor in_panels(const Tensor& weights, Target target, const ProductUse& use) const;
    bool reads_in_place(const Tensor& weights, const ProductUse& use);
    BrgemmArguments arguments_for(const Block& block, const Rows& from, const Rows& to) const;

    Target target_;
    int id_ = DNNL_ARG_UNDEF;
    bool backward_ = false;
    Dim depth_ = 0, gates_ = 0, columns_ = 0;
    Dim layer_stride_ = 0, direction_stride_ = 0, gate_stride_ = 0, b_stride_ = 0, panel_stride_ = 0;
    BrgemmTile tile_;
    Brgemm brgemm_;
    std::optional<Reorder> pack_;
    ScratchSlot packed_;
};

} // namespace plugdnn::jit::rnn
