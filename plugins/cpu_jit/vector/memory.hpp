// Loads and stores of generated code, with conversion and tails.
//
// Lanes hold f32 or s32 whatever the tensor's type is. A Tail limits an access to the first lanes: no byte
// beyond them is touched, and a load makes the other lanes zero.
#pragma once

#include "vector/vec.hpp"

namespace plugdnn::jit {

// How many lanes are real. Making one emits code, so make it outside the loop. A partial tail holds a mask
// register on AVX-512 and no register on AVX2. Counts are clamped to [0, lanes()].
class Tail {
public:
    Tail() = default; // all lanes
    explicit Tail(int count);
    explicit Tail(const Int& count);

    bool full() const { return count_ == all; }
    bool known() const { return count_ != at_run_time; } // while generating
    int known_count() const { return full() ? lanes() : count_; }
    IntOperand count() const { return known() ? IntOperand(known_count()) : IntOperand(count_variable_); }
    // x in the real lanes and `filler` in the others, as a reduction needs.
    Vec fill(Operand x, Operand filler) const;
    // All ones in the real lanes. On AVX-512 it is mask(), on AVX2 the vector at mask_address().
    const Mask& mask() const { return mask_; }
    const Address& mask_address() const { return mask_address_; }

private:
    static constexpr int all = -1, at_run_time = -2;
    int count_ = all;
    Mask mask_;
    Address count_variable_, mask_address_;
};

// The functions below take f32, bf16, f16, s32, s8, u8, s4 and u4,
bool is_vector_type(DataType type);
// and these, whose stores take one more register.
constexpr bool is_narrow_float(DataType type) {
    return is_float8(type) || is_one_of(type, dnnl_f4_e2m1, dnnl_e8m0);
}
inline bool is_loadable(DataType type) { return is_vector_type(type) || is_narrow_float(type); }

// To and from f32 lanes, or f64 ones, which take that type too. Stores round to nearest even; to an integer
// they saturate, and NaN becomes zero. Four-bit data starts on a whole byte, and storing an odd tail clears
// the rest of its last byte. A conversion takes up to two spare registers; pass a value that is no longer
// needed with std::move.
Vec load(DataType type, const Address& from, const Tail& tail = {});
void store(DataType type, const Address& to, Operand x, const Tail& tail = {});
inline Vec load(const Address& from, const Tail& tail = {}) { return load(isa().lane_type(), from, tail); }
inline void store(const Address& to, Operand x, const Tail& tail = {}) {
    store(isa().lane_type(), to, std::move(x), tail);
}
// Whole vectors, side by side. Four of them become bytes far faster than one by one.
void store_run(DataType type, const Address& to, std::span<Vec> values);
// The same for s8 or u8, with two vectors at each address.
void store_byte_pairs(DataType type, const Address& first, const Address& second, std::span<Vec, 4> values);
// Any choice of lanes; the others are zero and untouched. For f32, and on AVX-512 for bf16 and f16 too.
Vec load_lanes(DataType type, const Address& from, const Mask& wanted);
// As load(), but a whole vector of the lanes' type stays in memory, for the instruction that uses it to read.
Operand operand(DataType type, const Address& from, const Tail& tail = {});
// One element in every lane. Not for four-bit types.
Operand broadcast(DataType type, const Address& scalar);

// Integer types to and from s32 lanes. Stores saturate.
Vec load_s32(DataType type, const Address& from, const Tail& tail = {});
void store_s32(DataType type, const Address& to, Operand x, const Tail& tail = {});
void store_bytes_s32(DataType type, const Address& to,
                     std::span<Vec, 4> values); // as store_run(), to s8 or u8

// Elements of 1, 2 or 4 bytes to and from the low bits of lanes, unconverted. The other bits are zero after
// a load, and must be zero for a store.
Vec load_bits(int element_bytes, const Address& from, const Tail& tail = {});
void store_bits(int element_bytes, const Address& to, Operand x, const Tail& tail = {});
// One element of 1, 2, 4, 8 or 16 bytes, repeated to fill a vector.
Vec repeat_bits(int element_bytes, const Address& from);

// The conversions on their own: between f32 and the low bits of lanes as load_bits() and store_bits() hold
// them.
Vec decode(DataType type, Operand low_bits);
Vec encode(DataType type, Operand x);

// Stores a whole aligned vector past the caches. A fence, such as finish_streaming(), must follow.
void store_streaming(const Address& to, Operand x);
void finish_streaming();

} // namespace plugdnn::jit
