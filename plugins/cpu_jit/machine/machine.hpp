// All that planning knows about the computer. Planners are handed one and read nothing else of the host, so
// a test can ask what would be planned on any other.
#pragma once

#include <vector>

#include "machine/isa.hpp"

namespace plugdnn::jit {

// Data caches in bytes: the first two levels of one core, and the last level, which cores share.
struct Caches {
    Dim l1, l2, l3;
};

// The bytes that one core moves in a cycle, by where they lie.
struct Bandwidths {
    double own_cache, last_cache, memory;
};

struct Speeds {
    double cycles_per_second;
    Bandwidths reading;   // of a kernel that loads much and stores little
    Bandwidths streaming; // of one that stores as it loads; both count
    double shared_memory; // the bytes that all cores together get from memory in a cycle
};

inline constexpr Speeds usual_speeds{4e9, {56, 28, 9}, {30, 18, 7}, 60};
// The cores of Intel's servers run slower than others, and reach their last cache through a mesh.
inline constexpr Speeds mesh_speeds{2.5e9, {40, 9, 5}, {30, 9, 5}, 60};

// A kernel may change the instruction set in its own copy, to narrow it or to do without AMX.
struct Machine : Isa {
    const char* name = "avx2";                    // the last part of an implementation's name
    Caches caches{32 << 10, 512 << 10, 16 << 20}; // These also serve where a virtual machine hides its own.
    Speeds speeds = usual_speeds;
    int cores = 1;             // that the plan may use: its thread count
    bool fast_strings = false; // whether copy_string() beats a loop on long rows
    Isa widest = *this;        // of the implementation that ranks first on this computer
    // Whether the system lets this process use AMX. A grant makes every signal frame 8 KB larger for good, so
    // ask only once a plan has chosen it.
    bool (*claim_amx)() = [] { return true; };

    double seconds(double cycles) const { return cycles / speeds.cycles_per_second; }

    Machine with_isa(Isa isa) const {
        Machine other = *this;
        static_cast<Isa&>(other) = isa;
        return other;
    }
    Machine narrowed() const { return with_isa(Isa::narrowed()); }
    Machine with_cores(int count) const {
        Machine other = *this;
        other.cores = count;
        return other;
    }
};

// This computer once for each instruction set that it has within `max_isa`, widest first. AMX is taken on
// the word of `max_isa`.
std::vector<Machine> host_machines(dnnl_cpu_isa_t max_isa = dnnl_cpu_isa_default);

} // namespace plugdnn::jit
