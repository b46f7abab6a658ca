// A sweep is the one kernel behind every streaming primitive: it evaluates a fused expression over a tile of
// rows, stores some of its values and folds others into running results.
//
// The steps alone shape the code. Sizes, strides and numbers that depend on the shape arrive with each call.
#pragma once

#include <array>
#include <span>

#include "vector/code.hpp"

namespace plugdnn::jit::stream {

// A slot is one buffer that a primitive reads or writes: an argument or a temporary.
inline constexpr int most_slots = 64;
template <class Value>
using PerSlot = std::array<Value, most_slots>;

using Slots = uint64_t;
constexpr Slots slot_bit(int slot) { return Slots{1} << slot; }

// The most vectors that a sweep takes through its steps together.
inline constexpr int widest_bundle = 4;

// How a reduction combines two values. `peak` is a cheaper maximum that may drop a NaN.
enum class Fold : uint8_t { sum, product, max, min, peak, sum_s32, max_s32, min_s32 };
uint32_t identity_bits(Fold fold);

enum class Operation : uint8_t {
    constant, // alpha
    number,   // numbers[slot]
    read,
    read_s32,
    to_f32,
    binary,     // algorithm
    binary_s32, // algorithm; a comparison gives f32
    fma,
    fnma,
    if_positive,
    if_nonzero,
    activation, // algorithm, alpha, beta
    slope,      // the same
    exp_decaying,
    write,
    write_s32,
    write_bf16,      // of a value that bf16 holds, so that nothing is rounded
    write_streaming, // past the caches: f32, with aligned rows
    fold,            // of its input, or for a sum, of the product of two
};

// How a slot's address changes from a row to the next.
enum class RowStride : uint8_t {
    zero,
    dense, // Rows lie side by side.
    any,
};

struct Step {
    Operation operation;
    uint8_t slot = 0;
    uint8_t type = 0;       // The slot's DataType.
    bool along_row = false; // Whether the slot has a value for each element of a row, or one for all.
    RowStride row_stride = RowStride::zero;
    Fold fold = Fold::sum;
    std::array<int16_t, 3> inputs{-1, -1, -1}; // Earlier steps.
    dnnl_alg_kind_t algorithm = dnnl_alg_kind_undef;
    float alpha = 0, beta = 0;

    DataType data_type() const { return static_cast<DataType>(type); }
    bool reads() const { return operation == Operation::read || operation == Operation::read_s32; }
    bool writes() const { return operation >= Operation::write; }
    bool writes_bytes() const { return writes() && bit_width(data_type()) == 8; }
    bool has_slot() const { return reads() || writes(); }
    bool moves() const { return row_stride != RowStride::zero; } // from row to row

    bool folds_rows() const { return operation == Operation::fold && !along_row; }
    bool folds_columns() const { return operation == Operation::fold && along_row && !moves(); }
    // A transcendental function.
    bool is_heavy() const;
};

struct Tile {
    Dim rows, length;
    const Dim* row_strides; // By slot, in bytes.
    const float* numbers;
    PerSlot<std::byte*> data;
};

// Where the parts of a bundle lie: side by side in one row, or in the same place of consecutive rows. Going
// down fills the bundles on short rows, and shares what belongs to a column.
enum class Direction : uint8_t { along, down };

// The slots that a sweep prefetches.
struct Prefetches {
    Slots near = 0; // For itself, into the first cache.
    Slots far = 0;  // For the next block, into the second, while it works on one that is cached.
};

// How a sweep goes through its tile.
struct Course {
    Direction direction = Direction::along;
    uint8_t short_length =
        0; // If set, it is at most a vector, and the code is for many rows of just that length.
    Prefetches prefetches;
};

// For Course::short_length. Doubles cannot be permuted.
inline int longest_packed_row(Isa isa) { return isa.doubles ? 0 : isa.lanes; }

class Sweep {
public:
    Sweep() = default;
    Sweep(Isa isa, std::span<const Step> steps, const Course& course);

    // After `write_streaming`, the caller must fence.
    void operator()(const Tile& tile) const {
        reinterpret_cast<void (*)(const Tile*)>(const_cast<void*>(entry_.get()))(&tile);
    }

private:
    std::shared_ptr<const void> entry_;
};

} // namespace plugdnn::jit::stream
