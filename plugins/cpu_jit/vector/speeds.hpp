// How fast the processor's kind typically is, for the cost models that weigh arithmetic against traffic.
#pragma once

namespace plugdnn::jit {

// Bandwidths are one core's, in bytes for each cycle.
struct Speeds {
    double cycles_per_second, own_cache, last_cache, memory;
};

// The cores of Intel's servers run slower than others, and reach their last cache through a mesh.
inline const Speeds& speeds() {
    static const Speeds known = __builtin_cpu_is("intel") && __builtin_cpu_supports("avx512f")
                                    ? Speeds{2.5e9, 40, 9, 5}
                                    : Speeds{4e9, 56, 28, 9};
    return known;
}

} // namespace plugdnn::jit
