// Loads and stores that also take the two 8-bit float types. Both are f16 with its low bits cut off, so they
// convert through it.
#pragma once

#include "vector/memory.hpp"

namespace plugdnn::jit {

Operand load_any(DataType type, const Address& from, const Tail& tail);
void store_any(DataType type, const Address& to, Vec x, const Tail& tail);

} // namespace plugdnn::jit
