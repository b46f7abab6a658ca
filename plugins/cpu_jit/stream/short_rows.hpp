// The sweep for many rows that fit in a vector, such as those of three channels or of a channel block.
//
// As many whole rows as fit share a vector, if they lie side by side. Values that serve a row or a column are
// permuted to match, and the running results of columns stay in registers.
#pragma once

#include "stream/sweep.hpp"

namespace plugdnn::jit::stream {

// No step may fold along the rows.
void generate_short_rows(std::span<const Step> steps, int length);

} // namespace plugdnn::jit::stream
