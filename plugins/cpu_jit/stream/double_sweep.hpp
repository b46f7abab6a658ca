// The sweep in double precision. It takes a line of its tile through one step after another.
#pragma once

#include "stream/sweep.hpp"

namespace plugdnn::jit::stream {

void sweep_in_doubles(Isa isa, std::span<const Step> steps, const Tile& tile);

} // namespace plugdnn::jit::stream
