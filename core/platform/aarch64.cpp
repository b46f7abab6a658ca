#ifdef __aarch64__

#include <asm/hwcap.h>
#include <sys/auxv.h>

#include <array>
#include <fstream>

#include "base/error.hpp"
#include "platform/features.hpp"

namespace plugdnn::core {
namespace {

struct Feature {
    std::string_view name;
    unsigned long entry;
    unsigned long bit;
};

constexpr auto features = std::to_array<Feature>({
    {"asimd", AT_HWCAP, HWCAP_ASIMD},
    {"asimdhp", AT_HWCAP, HWCAP_ASIMDHP},
    {"asimddp", AT_HWCAP, HWCAP_ASIMDDP},
    {"asimdfhm", AT_HWCAP, HWCAP_ASIMDFHM},
    {"sve", AT_HWCAP, HWCAP_SVE},
    {"sve2", AT_HWCAP2, HWCAP2_SVE2},
    {"svei8mm", AT_HWCAP2, HWCAP2_SVEI8MM},
    {"svebf16", AT_HWCAP2, HWCAP2_SVEBF16},
    {"i8mm", AT_HWCAP2, HWCAP2_I8MM},
    {"bf16", AT_HWCAP2, HWCAP2_BF16},
    {"sme", AT_HWCAP2, HWCAP2_SME},
});

} // namespace

std::optional<bool> has_cpu_feature(std::string_view name) {
    for (const Feature& feature : features)
        if (feature.name == name) return (getauxval(feature.entry) & feature.bit) != 0;
    return std::nullopt;
}

int detected_isa() { return 0; }

std::string processor_name() {
    std::string model; // The implementer, the part and its revision, as one number.
    std::ifstream("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1") >> model;
    return join("AArch64 (signature ", model, ")");
}

} // namespace plugdnn::core

#endif
