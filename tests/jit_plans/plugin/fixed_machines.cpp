// The linker takes this in place of cpu_jit's own. Their plans are never run.
#include "support/machines.hpp"

namespace plugdnn::jit {

std::vector<Machine> host_machines(dnnl_cpu_isa_t /*max_isa*/) { return {zen3, zen5, sapphire_rapids}; }

} // namespace plugdnn::jit
