// The product of a tile of rows with a block of keys, or of values.
//
// A block is packed once for all the tiles that pass by it. If there are only a few rows, that would cost
// more than it saves, and the block is read where it lies.
#pragma once

#include "attention/matrices.hpp"
#include "brgemm/brgemm.hpp"
#include "brgemm/pack.hpp"

namespace plugdnn::jit::attention {

class BlockProduct {
public:
    enum class Form : uint8_t {
        scores, // A X^T, with a column for each row of the block X
        mix,    // A X, where A has a column for each
    };

    struct Shape {
        Form form;
        DataType a_type, block_type;
        bool is_transposed; // see BlockReader
        bool packs, on_amx;
        Dim a_stride;
        Dim size;      // of a row of the block
        Dim most_keys; // the rows of a block
        // If not zero, calls have this many rows, and fetch memory that is laid out as what they read.
        Dim fetching_rows = 0;
    };

    BlockProduct(Isa isa, const Shape& shape);
    void prepare(Dim rows);

    // A range of keys starts at a multiple of this.
    Dim alignment() const { return tile_.columns; }
    Dim buffer_bytes() const;
    double cycles(double rows, double keys) const;

    Rows pack(Rows block, Dim keys, std::byte* buffer) const;
    // `keys` count from the block's first. A's or D's first column goes with the first of them. Scores may be
    // written, and a mix may read A, up to a whole granule.
    void multiply(const std::byte* a, Dim rows, Rows block, Range keys, Rows d, bool accumulates,
                  const std::byte* upcoming = nullptr) const;

private:
    Isa isa_;
    Shape shape_;
    BrgemmTile tile_;
    Dim granule_;      // of the keys
    Dim panel_stride_; // of a packed block
    Packer packer_;
    std::vector<BareBrgemm> by_rest_; // by the granules of scores beyond whole panels
};

} // namespace plugdnn::jit::attention
