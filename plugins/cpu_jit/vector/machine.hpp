// What the processor offers: the instruction sets that code may be generated for, and its caches.
//
// A Target is a plain value that generators and cost models take as a parameter, so one generator serves
// every vector width.
#pragma once

#include <cstdint>
#include <optional>
#include <plugdnn/sdk/types.hpp>

namespace plugdnn::jit {

enum class Isa : uint8_t { avx2, avx512 };

struct Target {
    Isa isa = Isa::avx2;
    uint8_t lanes = 8;      // 32-bit lanes of a vector
    bool vnni = false;      // has integer dot products
    bool bf16 = false;      // has conversion to bf16
    bool bf16_dots = false; // has bf16 dot products that beat converting to f32
    bool amx = false;       // has matrix registers, which also need amx_permitted()

    bool avx512() const { return isa == Isa::avx512; }
    int bytes() const { return lanes * 4; }
    int registers() const { return avx512() ? 32 : 16; }
    // The same instruction set on eight lanes, for data too narrow to fill sixteen.
    Target narrowed() const { return {isa, 8, vnni, bf16, bf16_dots}; }
    bool operator==(const Target&) const = default;
};

// The most that this processor offers of `isa` within `max_isa`, or nothing if either rules it out. AMX
// is taken on the word of `max_isa`.
std::optional<Target> find_target(Isa isa, dnnl_cpu_isa_t max_isa);

// Data caches in bytes: the first two levels of one core, and the last level, which cores share.
struct Caches {
    int64_t l1, l2, l3;
};
const Caches& caches();

bool has_fast_strings(); // for copy_string()

inline constexpr int cache_line = 64;

} // namespace plugdnn::jit
