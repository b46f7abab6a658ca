#include "platform/processor.hpp"

#include "platform/features.hpp"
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

int environment_cap() {
    const std::string name = onednn_environment("MAX_CPU_ISA");
    for (const NamedIsa& named : named_isas)
        if (named.name == name) return named.isa;
    if (!is_one_of(std::string_view(name), "", "all", "default"))
        log_warning("ONEDNN_MAX_CPU_ISA=", name, " is ignored: no such instruction set");
    return no_cap;
}

} // namespace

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
