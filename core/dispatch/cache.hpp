// The primitive cache: the ranked lists of recent requests, with their plans and kernels. Making a
// known descriptor or primitive again is one hash look-up.
#pragma once

#include "dispatch/ranking.hpp"

namespace plugdnn::core {

// The list has at least one entry. Fails if the request is invalid or nothing accepts it.
RankingRef ranking_for(Request&& request);

// Adds to what a ranked list keeps. The cache is bounded in bytes too, and looks at these counts on its next
// miss.
void charge(std::atomic<size_t>& account, size_t bytes);

// Drops the oldest entries beyond the new capacity.
void set_cache_capacity(int capacity);

} // namespace plugdnn::core
