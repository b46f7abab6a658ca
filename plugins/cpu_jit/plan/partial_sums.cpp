#include "plan/partial_sums.hpp"

#include "plan/cycles.hpp"
#include "plan/partition.hpp"

namespace plugdnn::jit {
namespace {

constexpr double cycles_per_sum = 0.4; // Most come from another core's cache.
constexpr Dim piece_size = 2048;       // so that its totals stay in the first cache

int adding_workers(const Machine& machine, Dim size, Dim parts) {
    return workers_worth(machine, cycles_per_sum * double(size * parts), Sharing::nothing);
}

template <class Sum>
[[gnu::target("avx2")]] void add_range(const PartialSums& sums, const void* start, void* total, Range range) {
    const auto row = [&](Dim part) { return reinterpret_cast<const Sum*>(sums.first + part * sums.stride); };
    const Sum* so_far = start ? static_cast<const Sum*>(start) : row(0);
    Sum* const to = static_cast<Sum*>(total);
    for (Dim part = start ? 0 : 1; part < sums.parts; ++part, so_far = to) {
        const Sum* const more = row(part);
#pragma omp simd
        for (Dim i = range.begin; i < range.end; ++i) to[i] = so_far[i] + more[i];
    }
    if (so_far != to) std::copy(so_far + range.begin, so_far + range.end, to + range.begin);
}

} // namespace

void add_parts(const Machine& machine, const Execution& execution, const PartialSums& sums, const void* start,
               void* total) {
    const auto add = sums.type == dnnl_s32 ? add_range<uint32_t> : add_range<float>;
    parallel_for(execution, adding_workers(machine, sums.size, sums.parts), ceil_div(sums.size, piece_size),
                 [&](Dim piece, int) { add(sums, start, total, block_of(sums.size, piece_size, piece)); });
}

double adding_cycles(const Machine& machine, Dim size, Dim parts) {
    const int workers = adding_workers(machine, size, parts);
    return parallel_cycles(workers, cycles_per_sum * double(size * parts) / workers, workers);
}

} // namespace plugdnn::jit
