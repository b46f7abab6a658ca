// Operations that move data between the lanes of vectors.
#pragma once

#include <vector>

#include "vector/vec.hpp"

namespace plugdnn::jit {

// An s32 constant whose lane i is value_of(i).
template <class Function>
Operand per_lane(Function value_of) {
    int32_t values[16];
    for (int lane = 0; lane < lanes(); ++lane) values[lane] = static_cast<int32_t>(value_of(lane));
    return constants(std::span<const int32_t>(values, lanes()));
}
Operand lane_numbers(); // 0, 1, 2, ... as s32

Vec splat(const Int& value); // its low 32 bits in every lane
void store_first_lane(const Address& to, Operand x);

// Lane i takes lane indices[i] of x, or of low and high side by side. Indices wrap around.
Vec permute(Operand indices, Operand x);
Vec permute(Operand indices, Operand low, Operand high);
// Byte i takes byte indices[i] of its own 16-byte part of x, or zero for a negative index.
Vec permute_bytes(Operand x, Operand indices);
// The 16-bit halves of lanes likewise, across the whole vector. It needs has_masks().
Vec permute_halves(Operand indices, Operand x);
// Byte i takes the byte of `low` and `high` side by side that indices[i] names. It needs has_byte_tables().
Vec look_up_bytes(Operand indices, Operand low, const Operand& high);
// These need isa().bf16. Both vectors rounded to bf16: side by side, and with a value of each in every lane.
Vec join_as_bf16(Operand low, Operand high);
Vec pair_as_bf16(Operand low, Operand high);
Vec broadcast_lane(Operand x, int lane);
Vec swap_lanes(Operand x, int distance); // lane i takes lane i ^ distance, a power of two

// On a and b side by side.
Vec slide(Operand a, Operand b, int first); // lanes first, first + 1, ...
Vec even_lanes(Operand a, Operand b);
Vec interleave_low(Operand a, Operand b);  // a0 b0 a1 b1 ...
Vec interleave_high(Operand a, Operand b); // the same of their upper halves

// Every lane gets the result. A NaN is kept.
Vec reduce_max(Vec x);
using Combine = Vec (*)(Operand, Operand);
Vec reduce(Vec x, Combine combine);
// Lane i gets the reduction of rows[i], for up to lanes() rows: far cheaper than reducing each.
Vec reduce_each(std::vector<Vec> rows, Combine combine = operator+);

// Has compiled code change the lanes of x. That is slow, since every register is saved meanwhile.
using LaneFunction = void (*)(void* lanes, int count, const float* parameters);
Vec call_on_lanes(LaneFunction function, std::span<const float> parameters, Vec x);

// Transposes lanes() rows, with one spare register.
std::vector<Vec> transpose(std::vector<Vec> rows);

} // namespace plugdnn::jit
