#include <asm/prctl.h>
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "machine/machine.hpp"

namespace plugdnn::jit {
namespace {

struct Leaf {
    unsigned a = 0, b = 0, c = 0, d = 0; // zeros if the processor lacks it

    explicit Leaf(unsigned number, unsigned index = 0) { __get_cpuid_count(number, index, &a, &b, &c, &d); }
};

// The compiler's own test of features knows only some vendors, and finds none on the others.
struct Features {
    Leaf basic{1}, extended{7}, more{7, Leaf(7).a > 0 ? 1U : ~0U};

    bool saves(unsigned state) const {
        unsigned low = 0, high = 0;
        if (basic.c & bit_OSXSAVE) asm("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
        return (low & state) == state;
    }
    bool avx2() const { return saves(0x06) && (extended.b & bit_AVX2); }
    bool avx512() const {
        constexpr unsigned parts = bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL;
        return saves(0xe6) && (extended.b & parts) == parts;
    }
};

// sysconf() adds up all of a socket's last-level caches, though a core can use only its own.
Caches find_caches(const Caches& usual) {
    constexpr unsigned intel_leaf = 4, amd_leaf = 0x8000001d, instructions = 2;
    const unsigned number = Leaf(intel_leaf).a % 32 != 0 ? intel_leaf : amd_leaf;
    std::array<Dim, 4> by_level{0, usual.l1, usual.l2, usual.l3};
    for (unsigned index = 0;; ++index) {
        const Leaf cache(number, index);
        const unsigned kind = cache.a % 32, level = cache.a >> 5 & 7;
        if (kind == 0) return {by_level[1], by_level[2], by_level[3]};
        const Dim ways = (cache.b >> 22) + 1, partitions = (cache.b >> 12 & 1023) + 1;
        if (kind != instructions && level < by_level.size())
            by_level[level] = ways * partitions * ((cache.b & 4095) + 1) * (cache.c + 1);
    }
}

bool request_amx() {
    constexpr long tile_data = 18;
    static const bool granted = syscall(SYS_arch_prctl, ARCH_REQ_XCOMP_PERM, tile_data) == 0;
    return granted;
}

} // namespace

std::vector<Machine> host_machines(dnnl_cpu_isa_t max_isa) {
    const auto allowed = [&](dnnl_cpu_isa_t level) {
        return max_isa == dnnl_cpu_isa_default || (max_isa & level) == level;
    };
    constexpr unsigned enhanced_strings = 1U << 9;
    const Features has;
    const bool is_intel = Leaf(0).b == signature_INTEL_ebx;
    Machine host;
    host.caches = find_caches(host.caches);
    host.speeds = is_intel && has.avx512() ? mesh_speeds : usual_speeds;
    host.fast_strings = (has.extended.b & enhanced_strings) != 0;
    host.claim_amx = request_amx;

    std::vector<Machine> machines;
    const auto add = [&](const char* name, Isa isa) {
        if (machines.empty()) host.widest = isa;
        machines.emplace_back(host.with_isa(isa)).name = name;
    };
    if (has.avx512() && allowed(dnnl_cpu_isa_avx512_core)) {
        const bool bf16 = allowed(dnnl_cpu_isa_avx512_core_bf16) && (has.more.a & bit_AVX512BF16);
        add("avx512",
            {.lanes = 16,
             .evex = true,
             .vnni = allowed(dnnl_cpu_isa_avx512_core_vnni) && (has.extended.c & bit_AVX512VNNI),
             .bf16 = bf16,
             .bf16_dots = bf16 && !is_intel && (has.extended.c & bit_AVX512VBMI),
             .amx = bf16 && max_isa != dnnl_cpu_isa_default && allowed(dnnl_cpu_isa_avx512_core_amx)});
    }
    if (has.avx2() && allowed(dnnl_cpu_isa_avx2))
        add("avx2", {.vnni = allowed(dnnl_cpu_isa_avx2_vnni) && (has.more.a & bit_AVXVNNI)});
    return machines;
}

} // namespace plugdnn::jit
