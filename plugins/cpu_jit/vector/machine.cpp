#include "vector/machine.hpp"

#include <cpuid.h>

#include <array>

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
    const bool bf16 = allowed(dnnl_cpu_isa_avx512_core_bf16) && __builtin_cpu_supports("avx512bf16");
    return Target{.isa = isa,
                  .lanes = 16,
                  .vnni = allowed(dnnl_cpu_isa_avx512_core_vnni) && __builtin_cpu_supports("avx512vnni"),
                  .bf16 = bf16,
                  .bf16_dots = bf16 && !__builtin_cpu_is("intel"),
                  .amx = bf16 && max_isa != dnnl_cpu_isa_default && allowed(dnnl_cpu_isa_avx512_core_amx)};
}

bool has_fast_strings() {
    static const bool has = [] {
        constexpr unsigned enhanced_strings = 1U << 9;
        unsigned leaves = 0, features = 0, more = 0, yet_more = 0;
        return __get_cpuid_count(7, 0, &leaves, &features, &more, &yet_more) && (features & enhanced_strings);
    }();
    return has;
}

const Caches& caches() {
    static const Caches sizes = [] {
        // sysconf() adds up all of a socket's last-level caches, though a core can use only its own.
        const unsigned leaf = __builtin_cpu_is("amd") ? 0x8000001d : 4;
        std::array<int64_t, 4> by_level{0, 32 << 10, 512 << 10,
                                        16 << 20}; // for virtual machines that hide them
        constexpr unsigned instructions = 2;
        unsigned kind = 0, shape = 0, sets = 0, flags = 0;
        for (unsigned index = 0;
             __get_cpuid_count(leaf, index, &kind, &shape, &sets, &flags) && kind % 32 != 0; ++index) {
            const unsigned level = kind >> 5 & 7, ways = (shape >> 22) + 1,
                           partitions = (shape >> 12 & 1023) + 1;
            if (kind % 32 != instructions && level < by_level.size())
                by_level[level] = int64_t{ways} * partitions * ((shape & 4095) + 1) * (sets + 1);
        }
        return Caches{by_level[1], by_level[2], by_level[3]};
    }();
    return sizes;
}

} // namespace plugdnn::jit
