// The two kernels that move data. One copies rows that are contiguous on both sides, and can scale them. The
// other transposes. Both convert types, and both keep every bit when there is nothing to convert.
#pragma once

#include "reorder/boxes.hpp"
#include "vector/code.hpp"

namespace plugdnn::jit {

// One call runs four loops, the first innermost. The tile defines the first one or two.
struct MoveArguments {
    static constexpr int depth = 4;

    PerBuffer<const std::byte*> data;
    std::array<Dim, depth> counts;
    std::array<PerBuffer<Dim>, depth> strides; // in bytes
    std::array<const Dim*, 2> row_offsets;     // of a transposition's source and destination, if listed
    float sum_scale, sum_zero_point;
};

// to = (from_scale * (from - from_zero_point) + sum_scale * (to - sum_zero_point)) / to_scale + to_zero_point
// The first loop is the row. Without a source, it writes zeros.
struct CopyTile {
    PerBuffer<DataType> types{}; // undefined for a buffer that is not used
    PerBuffer<bool> varies{};    // along the row
    bool sums = false;
    int8_t vectors = -1;     // The whole ones of a row, if it has so few that they are not worth a loop.
    bool streaming = false;  // Aligned rows are written past the caches.
    bool as_strings = false; // Rows that lie alike within cache lines are left to the string instruction.
    bool prefetches = false; // Both rows, for data from the last cache.
    uint8_t tail = 0;        // A row is whole vectors, and then either nothing or this many elements.

    bool computes() const {
        return sums || std::any_of(types.begin() + buffer::first_operand, types.end(),
                                   [](DataType type) { return type != 0; });
    }
    // Whether it computes on integers alone, and some may lie beyond what f32 holds.
    bool needs_doubles() const {
        return computes() && is_one_of(dnnl_s32, types[buffer::from], types[buffer::to]) &&
               std::all_of(types.begin(), types.end(),
                           [](DataType type) { return !type || is_integer(type); });
    }
    bool ends_within_byte() const { return bit_width(types[buffer::to]) == 4 && tail % 2 != 0; }
    bool keeps_bits() const {
        return !computes() && !ends_within_byte() &&
               is_one_of(types[buffer::from], types[buffer::to], dnnl_data_type_undef);
    }
    int elements_per_vector(Isa isa) const {
        return keeps_bits() ? isa.bytes() * 8 / bit_width(types[buffer::to]) : isa.lanes;
    }
};
void generate_copy(const CopyTile& tile);

inline constexpr std::array<int, 2> both_sides{buffer::from, buffer::to};
constexpr int other(int side) { return side == buffer::from ? buffer::to : buffer::from; }

// The first loop counts the rows of the source, and the second those of the destination. A count is at least
// the block's, and equals it if that is less than a vector. The last block overlaps the one before it.
struct TransposeTile {
    enum class Rows : uint8_t { strided, listed, adjacent };
    struct Side {
        DataType type;
        Rows placing;
        uint8_t rows;    // of a block
        bool prefetches; // the next line of each row
    };
    // With at most this many rows on one side, permuting lanes beats the full transposition.
    static constexpr int few_rows = 4;

    std::array<Side, 2> sides;
    bool follows_source = false; // Consecutive blocks continue the source's rows, and not the destination's.

    int fewest_rows() const { return std::min(sides[0].rows, sides[1].rows); }
    bool is_thin() const { return fewest_rows() <= few_rows; }
};
void generate_transpose(const TransposeTile& tile);

} // namespace plugdnn::jit
