// A descriptor is planned before anyone knows on which stream it will run. Where the stream's pool has more
// threads than the plan can use, as under OMP_NUM_THREADS=1, the same implementation plans again for the
// pool.
#pragma once

#include "dispatch/ranking.hpp"

namespace plugdnn::core {

// A list whose best plan is prepared, and takes the same arguments as `choice`. Null if there is none, or no
// need.
RankingRef widened(const Ranking& ranking, const Choice& choice, int threads);

} // namespace plugdnn::core
