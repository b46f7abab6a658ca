// It reads the feature bits itself, because the compiler's built-ins report none for a vendor that they do
// not know.
#ifdef __x86_64__

#include <asm/prctl.h>
#include <cpuid.h>
#include <oneapi/dnnl/dnnl_types.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "base/error.hpp"
#include "platform/features.hpp"

namespace plugdnn::core {
namespace {

enum Register { eax, ebx, ecx, edx };
using Registers = std::array<unsigned, 4>;

// All zero for a leaf that the processor lacks.
Registers cpuid(unsigned leaf, unsigned subleaf = 0) {
    Registers answer{};
    __get_cpuid_count(leaf, subleaf, &answer[eax], &answer[ebx], &answer[ecx], &answer[edx]);
    return answer;
}

// The registers that the system saves when it switches threads.
constexpr unsigned avx_state = 0x6, avx512_state = 0xE6, amx_state = 0x60000;

// Asking costs tens of microseconds in a virtual machine, so each leaf is read once.
struct Leaves {
    Registers basic = cpuid(1);
    Registers extended = cpuid(7);
    Registers further = extended[eax] >= 1 ? cpuid(7, 1) : Registers{};
    unsigned saved_state = 0;

    Leaves() {
        if (basic[ecx] & bit_OSXSAVE) asm volatile("xgetbv" : "=a"(saved_state) : "c"(0) : "edx");
    }
};

const Leaves& leaves() {
    static const Leaves read;
    return read;
}

struct Feature {
    std::string_view name;
    Registers Leaves::*leaf;
    Register word;
    int bit;
    unsigned state;
};

constexpr auto features = std::to_array<Feature>({
    {"sse4_1", &Leaves::basic, ecx, 19, 0},
    {"sse4_2", &Leaves::basic, ecx, 20, 0},
    {"avx", &Leaves::basic, ecx, 28, avx_state},
    {"fma", &Leaves::basic, ecx, 12, avx_state},
    {"f16c", &Leaves::basic, ecx, 29, avx_state},
    {"bmi1", &Leaves::extended, ebx, 3, 0},
    {"bmi2", &Leaves::extended, ebx, 8, 0},
    {"avx2", &Leaves::extended, ebx, 5, avx_state},
    {"avx_vnni", &Leaves::further, eax, 4, avx_state},
    {"avx512f", &Leaves::extended, ebx, 16, avx512_state},
    {"avx512dq", &Leaves::extended, ebx, 17, avx512_state},
    {"avx512bw", &Leaves::extended, ebx, 30, avx512_state},
    {"avx512vl", &Leaves::extended, ebx, 31, avx512_state},
    {"avx512_vnni", &Leaves::extended, ecx, 11, avx512_state},
    {"avx512_bf16", &Leaves::further, eax, 5, avx512_state},
    {"avx512_fp16", &Leaves::extended, edx, 23, avx512_state},
    {"amx_bf16", &Leaves::extended, edx, 22, amx_state},
    {"amx_tile", &Leaves::extended, edx, 24, amx_state},
    {"amx_int8", &Leaves::extended, edx, 25, amx_state},
});

// Whether the processor has matrix registers and the system can save them. This asks for no permission yet.
bool system_offers_amx() {
    constexpr int tile_data = 18;
    uint64_t states = 0;
    return syscall(SYS_arch_prctl, ARCH_GET_XCOMP_SUPP, &states) == 0 && (states >> tile_data & 1) != 0;
}

} // namespace

std::optional<bool> has_cpu_feature(std::string_view name) {
    for (const Feature& feature : features) {
        if (feature.name != name) continue;
        const bool is_listed = ((leaves().*feature.leaf)[feature.word] >> feature.bit & 1) != 0;
        return is_listed && (leaves().saved_state & feature.state) == feature.state;
    }
    return std::nullopt;
}

int detected_isa() {
    const auto has = [](auto... names) { return (*has_cpu_feature(names) && ...); };
    if (!has("sse4_1")) return 0;
    if (!has("avx")) return dnnl_cpu_isa_sse41;
    if (!has("avx2", "fma")) return dnnl_cpu_isa_avx;
    int isa = has("avx_vnni") ? dnnl_cpu_isa_avx2_vnni : dnnl_cpu_isa_avx2;
    if (!has("avx512f", "avx512bw", "avx512vl", "avx512dq")) return isa;
    isa |= dnnl_cpu_isa_avx512_core;
    if (has("avx512_vnni"))
        isa |= has("avx512_bf16") ? dnnl_cpu_isa_avx512_core_bf16 : dnnl_cpu_isa_avx512_core_vnni;
    if (has("avx512_vnni", "avx512_bf16") && system_offers_amx()) isa |= dnnl_cpu_isa_avx512_core_amx;
    return isa;
}

std::string processor_name() {
    constexpr unsigned first_brand_leaf = 0x80000002;
    const std::array words{cpuid(first_brand_leaf), cpuid(first_brand_leaf + 1), cpuid(first_brand_leaf + 2)};
    const auto* letters = reinterpret_cast<const char*>(words.data());
    std::string name(letters, strnlen(letters, sizeof words));
    name.erase(name.find_last_not_of(' ') + 1);
    // Cloud machines of different generations share one brand name.
    return join(name, " (signature ", leaves().basic[eax], ")");
}

} // namespace plugdnn::core

#endif
