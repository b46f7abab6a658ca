#include "vector/machine.hpp"

#include <unistd.h>

namespace plugdnn::jit {

std::optional<Target> find_target(Isa isa, dnnl_cpu_isa_t max_isa) {
    const auto allowed = [&](dnnl_cpu_isa_t level) {
        return max_isa == dnnl_cpu_isa_default || (max_isa & level) == level;
    };
    if (isa == Isa::avx2) {
        if (!allowed(dnnl_cpu_isa_avx2) || !__builtin_cpu_supports("avx2")) return std::nullopt;
        return Target{isa, 8, allowed(dnnl_cpu_isa_avx2_vnni) && __builtin_cpu_supports("avxvnni"), false};
    }
    const bool present = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                         __builtin_cpu_supports("avx512vl");
    if (!present || !allowed(dnnl_cpu_isa_avx512_core)) return std::nullopt;
    return Target{isa, 16, allowed(dnnl_cpu_isa_avx512_core_vnni) && __builtin_cpu_supports("avx512vnni"),
                  allowed(dnnl_cpu_isa_avx512_core_bf16) && __builtin_cpu_supports("avx512bf16")};
}

const Caches& caches() {
    // Some virtual machines hide their caches.
    const auto size = [](int level, int64_t usual) {
        const int64_t reported = sysconf(level);
        return reported > 0 ? reported : usual;
    };
    static const Caches sizes{size(_SC_LEVEL1_DCACHE_SIZE, 32 << 10), size(_SC_LEVEL2_CACHE_SIZE, 512 << 10),
                              size(_SC_LEVEL3_CACHE_SIZE, 16 << 20)};
    return sizes;
}

} // namespace plugdnn::jit
