#include "platform/processor.hpp"

#include <asm/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "platform/log.hpp"
#include "platform/settings.hpp"

namespace plugdnn::core {
namespace {

struct NamedIsa {
    std::string_view name;
    dnnl_cpu_isa_t isa;
};

// From narrow to wide.
constexpr std::array<NamedIsa, 18> named_isas{{
    {"sse41", dnnl_cpu_isa_sse41},
    {"avx", dnnl_cpu_isa_avx},
    {"avx2", dnnl_cpu_isa_avx2},
    {"avx2_vnni", dnnl_cpu_isa_avx2_vnni},
    {"avx2_vnni_2", dnnl_cpu_isa_avx2_vnni_2},
    {"avx512_core", dnnl_cpu_isa_avx512_core},
    {"avx512_core_vnni", dnnl_cpu_isa_avx512_core_vnni},
    {"avx512_core_bf16", dnnl_cpu_isa_avx512_core_bf16},
    {"avx512_core_fp16", dnnl_cpu_isa_avx512_core_fp16},
    {"avx10_1_512", dnnl_cpu_isa_avx10_1_512},
    {"avx512_core_amx", dnnl_cpu_isa_avx512_core_amx},
    {"avx10_1_512_amx", dnnl_cpu_isa_avx10_1_512_amx},
    {"avx512_core_amx_fp16", dnnl_cpu_isa_avx512_core_amx_fp16},
    {"avx10_1_512_amx_fp16", dnnl_cpu_isa_avx10_1_512_amx_fp16},
    {"avx10_2", dnnl_cpu_isa_avx10_2},
    {"avx10_2_512", dnnl_cpu_isa_avx10_2_512},
    {"avx10_2_amx_2", dnnl_cpu_isa_avx10_2_amx_2},
    {"avx10_2_512_amx_2", dnnl_cpu_isa_avx10_2_512_amx_2},
}};

constexpr int no_cap = -1;
constexpr int cap_unset = -2;
constexpr int cap_fixed = -3;
std::atomic<int> requested_cap = cap_unset;

// Whether the processor has matrix registers and the system can save them. This asks for no permission yet.
bool system_offers_amx() {
    constexpr int tile_data = 18;
    uint64_t states = 0;
    return syscall(SYS_arch_prctl, ARCH_GET_XCOMP_SUPP, &states) == 0 && (states >> tile_data & 1) != 0;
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

int environment_cap() {
    const std::string name = onednn_environment("MAX_CPU_ISA");
    for (const NamedIsa& named : named_isas)
        if (named.name == name) return named.isa;
    if (!is_one_of(std::string_view(name), "", "all", "default"))
        log_warning("ONEDNN_MAX_CPU_ISA=", name, " is ignored: no such instruction set");
    return no_cap;
}

} // namespace

std::optional<bool> has_cpu_feature(std::string_view name) {
    __builtin_cpu_init();
    // The built-in takes only literals. It counts a feature only if the OS saves its registers too.
    const std::pair<std::string_view, bool> known[] = {
        {"sse4_1", __builtin_cpu_supports("sse4.1")},
        {"sse4_2", __builtin_cpu_supports("sse4.2")},
        {"avx", __builtin_cpu_supports("avx")},
        {"avx2", __builtin_cpu_supports("avx2")},
        {"fma", __builtin_cpu_supports("fma")},
        {"f16c", __builtin_cpu_supports("f16c")},
        {"bmi1", __builtin_cpu_supports("bmi")},
        {"bmi2", __builtin_cpu_supports("bmi2")},
        {"avx_vnni", __builtin_cpu_supports("avxvnni")},
        {"avx512f", __builtin_cpu_supports("avx512f")},
        {"avx512bw", __builtin_cpu_supports("avx512bw")},
        {"avx512dq", __builtin_cpu_supports("avx512dq")},
        {"avx512vl", __builtin_cpu_supports("avx512vl")},
        {"avx512_vnni", __builtin_cpu_supports("avx512vnni")},
        {"avx512_bf16", __builtin_cpu_supports("avx512bf16")},
        {"avx512_fp16", __builtin_cpu_supports("avx512fp16")},
        {"amx_tile", __builtin_cpu_supports("amx-tile")},
        {"amx_int8", __builtin_cpu_supports("amx-int8")},
        {"amx_bf16", __builtin_cpu_supports("amx-bf16")},
    };
    for (const auto& [feature, present] : known)
        if (feature == name) return present;
    return std::nullopt;
}

dnnl_cpu_isa_t allowed_isa() {
    static const int allowed = [] {
        const int cap = requested_cap.exchange(cap_fixed);
        return detected_isa() & (cap == cap_unset ? environment_cap() : cap);
    }();
    return dnnl_cpu_isa_t(allowed);
}

dnnl_cpu_isa_t effective_isa() {
    dnnl_cpu_isa_t widest = dnnl_cpu_isa_default;
    for (const NamedIsa& named : named_isas)
        if ((named.isa & ~allowed_isa()) == 0) widest = named.isa;
    return widest;
}

void cap_isa(dnnl_cpu_isa_t isa) {
    const bool named = std::any_of(named_isas.begin(), named_isas.end(),
                                   [&](const NamedIsa& known) { return known.isa == isa; });
    require(named || isa == dnnl_cpu_isa_default, "instruction set ", int(isa), " is not valid");
    int expected = cap_unset;
    require(requested_cap.compare_exchange_strong(expected, named ? int(isa) : no_cap),
            "the instruction set can be capped only once, before its first use");
}

} // namespace plugdnn::core
