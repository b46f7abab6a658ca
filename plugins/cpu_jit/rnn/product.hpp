// Rows times one kind of an RNN's weights, for any range of units and gates.
//
// The forward pass multiplies by each gate's matrix, and gets a result for each gate. The backward pass
// multiplies each gate's gradient by the transposed matrix, and sums over the gates. Either reads its weights
// fastest in panels of a few vectors. Plain weights are read in place if they are used only a few times.
// Otherwise each worker packs the columns that it is about to use, so that they start out in its own cache.
#pragma once

#include <plugdnn/sdk/parallel.hpp>
#include <plugdnn/sdk/planner.hpp>
#include <utility>

#include "brgemm/brgemm.hpp"
#include "brgemm/pack.hpp"
#include "compose/restaging.hpp"
#include "plan/brgemm_price.hpp"
#include "rnn/arrays.hpp"

namespace plugdnn::jit::rnn {

struct ProductUse {
    DataType row_type;
    Dim rows;       // of a typical call
    Dim total_rows; // that one worker multiplies by each matrix
    int crew_size;  // that shares the columns
    int seats;      // that may pack at the same time
};

// Whether AMX beats the vector units on so many rows, of this type and depth.
bool prefers_amx(DataType type, Dim rows, Dim depth);

// The rough cycles of products on one core, by weights in panels.
class ProductPrice {
public:
    ProductPrice(const Machine& machine, DataType row_type, DataType weights_type);
    // So many bytes of weights compete for the core's caches.
    double operator()(Dim rows, Dim depth, Dim columns, Dim resident_bytes) const;

private:
    const Machine& machine_;
    BrgemmTile tile_;
    BrgemmPrice on_vectors_;
    std::optional<BrgemmPrice> on_amx_;
};

// The layout in which frameworks keep weights and their gradients.
inline Tensor with_inputs_innermost(const Tensor& weights) {
    return *with_tag(weights, weights.rank == 5 ? "abdec" : "abdc");
}

class Product {
public:
    Product() = default;
    // Chooses the layout of the argument, if that is left to us.
    Product(const Planner& planner, Restaging& restaging, const Machine& machine, int id,
            const ProductUse& use);

    // Ranges of columns must start at a multiple of this, and end at one or at the last column.
    Dim granule() const { return std::lcm<Dim>(tile_.columns, padded(1)); }
    Dim bytes() const { return bytes_of(tile_.b_type, depth_ * gates_ * columns_); }
    // Of a whole matrix, which is read and written.
    double packing_cycles() const { return packs_ ? streaming_cycles(machine_, 2 * double(bytes())) : 0; }

    void prepare(std::initializer_list<Dim> row_counts);

    // One layer's weights in one direction, as one seat reads them.
    struct Owner {
        Dim layer, direction;
        int seat;
    };
    const std::byte* matrix(const Execution& execution, const Owner& owner) const;
    // Must come before these columns are multiplied.
    void pack(const Execution& execution, const Owner& owner, Range columns) const;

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
    // In bytes.
    struct Strides {
        Dim layer, direction, depth, gate, column;
    };

    Tensor oriented(const Tensor& weights) const;
    Tensor as_given(const Tensor& oriented, int rank) const;
    Tensor in_panels(const Tensor& weights, const ProductUse& use) const;
    bool read_panels(const Tensor& weights);
    bool read_plain(const Tensor& weights, const ProductUse& use);
    const std::byte* given_matrix(const Execution& execution, const Owner& owner) const;
    // For gate zero.
    BrgemmArguments call_for(const Block& block, const Rows& from, const Rows& to) const;

    Machine machine_;
    int id_ = DNNL_ARG_UNDEF, crew_size_ = 1;
    bool backward_ = false;
    Dim depth_ = 0, gates_ = 0, columns_ = 0;
    Strides given_{};
    Dim gate_stride_ = 0, b_stride_ = 0, panel_stride_ = 0; // of what the kernel reads
    BrgemmTile tile_;
    BareBrgemm brgemm_;
    BrgemmArguments common_{};
    bool packs_ = false, transposes_ = false;
    Packer packer_;
    ScratchSlot packed_;
};

} // namespace plugdnn::jit::rnn
