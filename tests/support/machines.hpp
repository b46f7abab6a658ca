// Machines to plan for in tests of cpu_jit.
#pragma once

#include <optional>
#include <string_view>

#include "machine/machine.hpp"

namespace plugdnn::jit {

inline const Machine zen3{{}, "zen3", {32 << 10, 512 << 10, 32 << 20}, usual_speeds, 8, true};
inline const Machine zen5{{.lanes = 16, .evex = true, .vnni = true, .bf16 = true, .bf16_dots = true},
                          "zen5",
                          {48 << 10, 1 << 20, 32 << 20},
                          usual_speeds,
                          2,
                          true};
inline const Machine sapphire_rapids{{.lanes = 16, .evex = true, .vnni = true, .bf16 = true, .amx = true},
                                     "sapphire_rapids",
                                     {48 << 10, 2 << 20, 105 << 20},
                                     mesh_speeds,
                                     16,
                                     true};

// This computer with "avx2" or "avx512", if it has that.
inline std::optional<Machine> host_machine(std::string_view name,
                                           dnnl_cpu_isa_t limit = dnnl_cpu_isa_default) {
    for (const Machine& machine : host_machines(limit))
        if (machine.name == name) return machine;
    return std::nullopt;
}

// This computer with each of its instruction sets, with and without their dot products.
inline std::vector<Machine> runnable_machines() {
    std::vector<Machine> found;
    for (const auto& [name, limit] : {std::pair{"avx2", dnnl_cpu_isa_avx2},
                                      {"avx2", dnnl_cpu_isa_default},
                                      {"avx512", dnnl_cpu_isa_avx512_core},
                                      {"avx512", dnnl_cpu_isa_default}}) {
        const auto machine = host_machine(name, limit);
        if (machine && (found.empty() || Isa(found.back()) != Isa(*machine))) found.push_back(*machine);
    }
    return found;
}

} // namespace plugdnn::jit
