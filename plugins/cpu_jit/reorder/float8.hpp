// Loads and stores that also take the two 8-bit float types. Both are f16 with its low bits cut off, so they
// convert through it.
#pragma once

#include "vector/memory.hpp"

namespace plugdnn::jit {

constexpr bool is_float8(DataType type) { return is_one_of(type, dnnl_f8_e5m2, dnnl_f8_e4m3); }

Operand load_any(DataType type, const Address& from, const Tail& tail);
void store_any(DataType type, const Address& to, Vec x, const Tail& tail);

} // namespace plugdnn::jit
