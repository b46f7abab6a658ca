// An argument of attention as matrices, one for each head, and the copies of its rows.
//
// Work is counted by heads of keys. The heads of queries that share one are its *members*, and their rows
// are interleaved: row `query * members + member`. So the keys are read once for all of them, and
// neighbouring rows see nearly the same keys.
#pragma once

#include <numeric>
#include <optional>
#include <plugdnn/sdk/lowering/attention.hpp>
#include <vector>

#include "machine/machine.hpp"
#include "vector/code.hpp"

namespace plugdnn::jit::attention {

class Matrices {
public:
    Matrices(ProblemView problem, int id) : Matrices(problem, id, problem[id]) {}
    // `layout` has the leading axes of argument `id`, or is broadcast along them.
    Matrices(ProblemView problem, int id, const Tensor& layout);

    explicit operator bool() const { return type != dnnl_data_type_undef; }
    Dim members() const { return std::ssize(member_offsets_); }

    // In elements. `head` is an index into the keys' leading axes.
    Dim offset(const Index& head) const {
        return std::inner_product(head.begin(), head.begin() + rank_, head_strides_.begin(), Dim{0});
    }
    Dim member_offset(Dim member) const { return member_offsets_[member]; }
    std::byte* find(const Execution& execution, const Index& head, Dim row = 0) const {
        return static_cast<std::byte*>(execution.call().data[slot_]) +
               bytes_of(type, offset(head) + row * row_stride);
    }

    DataType type;
    Dim rows = 0, columns = 0;
    Dim row_stride = 0, column_stride = 0; // In elements. Zero along an axis of size one.

private:
    int slot_, rank_;
    Index head_strides_{};
    std::vector<Dim> member_offsets_;
};

// Rows in memory. The stride is in bytes.
struct Rows {
    std::byte* data;
    Dim stride;

    Rows from(Dim row) const { return {data + row * stride, stride}; }
    template <class Element = float>
    Element* row(Dim index) const {
        return reinterpret_cast<Element*>(data + index * stride);
    }
};

// The widest rows, whose loops generated code unrolls.
inline constexpr Dim most_columns = 2048;

// The stride of rows in a buffer of our own. They are padded with zeros to whole vectors.
Dim buffer_stride(DataType type, Dim columns);

// Converts rows: to = (from - zero point) * scale.
class RowCopy {
public:
    struct Factors {
        DataType type = dnnl_data_type_undef; // undef: there are none
        int group = 0;                        // the columns that share one
    };
    struct Tile {
        DataType from, to;
        int columns;
        bool pads; // whether `to` is a buffer of our own
        Factors scales, zero_points;
    };
    struct Arguments {
        Rows from, to;
        Dim rows;
        Rows scales, zero_points;
    };

    explicit RowCopy(const Tile& tile) : tile_(tile) {}
    void prepare(Isa isa);
    void operator()(const Arguments& arguments) const { code_(arguments); }

private:
    Tile tile_;
    Code<Arguments> code_;
};

// Brings the queries, or the result's gradient, into interleaved rows, unless they lie so already.
class Gatherer {
public:
    Gatherer(ProblemView problem, int id, DataType to);
    void prepare(Isa isa) { copy_.prepare(isa); }
    Dim stride() const { return stride_; }
    Dim buffer_bytes(Dim queries) const { return copies_ ? queries * source_.members() * stride_ : 0; }
    Rows operator()(const Execution& execution, const Index& head, Range queries, std::byte* buffer) const;

private:
    Matrices source_;
    bool copies_;
    Dim stride_;
    RowCopy copy_;
};

// Writes interleaved rows of f32 to an output, each times its factor.
class Scatterer {
public:
    Scatterer(ProblemView problem, int id);
    void prepare(Isa isa) { copy_.prepare(isa); }
    // Of the rows that it reads.
    Dim stride() const { return buffer_stride(dnnl_f32, output_.columns); }
    // `factors` has one for each row, or with a stride of zero one for all.
    void operator()(const Execution& execution, const Index& head, Range range, Rows from,
                    Rows factors) const;

private:
    Matrices output_;
    RowCopy copy_;
};

// Reads a block of keys or values where it lies, or converts it first if a product could not.
class BlockReader {
public:
    // `product_type` is what the product multiplies. It widens anything but integers to f32 by itself.
    BlockReader(ProblemView problem, int id, DataType product_type);
    static bool converts(ProblemView problem, int id, DataType product_type);

    void prepare(Isa isa);
    DataType type() const { return type_; }
    // Whether the keys' axis is the contiguous one, and the stride of a block lies between its columns.
    bool is_transposed() const { return source_.column_stride > 1; }
    Dim buffer_bytes(Dim keys) const { return copy_ ? keys * buffer_stride(type_, source_.columns) : 0; }

    Rows locate(const Execution& execution, const Index& head, Dim key) const;
    Rows operator()(const Execution& execution, const Index& head, Range keys, std::byte* buffer) const;

private:
    Matrices source_, scales_, zero_points_;
    DataType type_;
    std::optional<RowCopy> copy_;
};

} // namespace plugdnn::jit::attention
