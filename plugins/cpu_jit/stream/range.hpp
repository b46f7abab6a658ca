// The units in which a sum of squares is taken again, once it has left the range of f32.
//
// Squares overflow for values beyond about 2^63 and lose digits below about 2^-50, and either range is narrow
// enough for one power of two to bring all of it back.
#pragma once

#include <cmath>

#include "stream/formula.hpp"

namespace plugdnn::jit::stream {

// A sum below this may have lost terms that count.
inline constexpr float least_safe_sum = 0x1p-100f;
inline constexpr float unit_of_huge_values = 0x1p-90f, unit_of_tiny_values = 0x1p100f;

// For an x that is not negative. A NaN is neither finite nor tiny.
inline Value if_finite(Value x, Value yes, Value no) { return if_positive(INFINITY - x, yes, no); }
inline Value if_tiny(Value sum, Value yes, Value no) { return if_positive(least_safe_sum - sum, yes, no); }

} // namespace plugdnn::jit::stream
