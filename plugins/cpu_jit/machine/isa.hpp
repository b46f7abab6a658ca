// An instruction set, as generators see it. It is a small value and a part of each function's key in the
// code cache, so one generator serves every vector width. Ask it for the capability that the code relies on.
#pragma once

#include <cstdint>
#include <plugdnn/sdk/types.hpp>

namespace plugdnn::jit {

inline constexpr int cache_line = 64;

struct Isa {
    uint8_t lanes = 8;      // 32-bit lanes of a vector
    bool evex = false;      // AVX-512's encoding. Only the vector layer reads this.
    bool vnni = false;      // has integer dot products
    bool bf16 = false;      // has conversion to bf16
    bool bf16_dots = false; // has bf16 dot products that beat converting to f32
    bool amx = false;       // has matrix registers, which also need Machine::claim_amx()

    int bytes() const { return lanes * 4; }
    int registers() const { return has_many_registers() ? 32 : 16; }
    bool has_many_registers() const { return evex; }
    // Any lanes of any element size can be loaded, stored or selected at no cost.
    bool has_masks() const { return evex; }
    bool permutes_two_vectors() const { return evex; }
    // See scale_by_power_of_two(), exponent_of() and mantissa_of().
    bool has_exponent_instructions() const { return evex; }
    // Reciprocals and their square roots are estimated to 14 bits, not 11.
    bool has_fine_estimates() const { return evex; }
    // See look_up_bytes(). Every processor that has one of these has that too.
    bool has_byte_tables() const { return bf16_dots || amx; }

    // The same on eight lanes, for data too narrow to fill sixteen.
    Isa narrowed() const { return {8, evex, vnni, bf16, bf16_dots}; }
    bool operator==(const Isa&) const = default;
};

} // namespace plugdnn::jit
