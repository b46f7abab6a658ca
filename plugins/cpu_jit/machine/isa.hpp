// An instruction set, as generators see it. It is a small value and a part of each function's key in the
// code cache, so one generator serves every vector width. Ask it for the capability that the code relies on.
#pragma once

#include <cstdint>
#include <plugdnn/sdk/types.hpp>

namespace plugdnn::jit {

inline constexpr int cache_line = 64;

struct Isa {
    uint8_t lanes = 8;      // of a vector; they have 32 bits, unless they hold doubles
    bool evex = false;      // AVX-512's encoding. Only the vector layer reads this.
    bool vnni = false;      // has integer dot products
    bool bf16 = false;      // has conversion to bf16
    bool bf16_dots = false; // has bf16 dot products that beat converting to f32
    bool amx = false;       // has matrix registers, which also need Machine::claim_amx()
    bool doubles = false;   // see in_doubles()

    DataType lane_type() const { return doubles ? dnnl_f64 : dnnl_f32; }
    int lane_bytes() const { return doubles ? 8 : 4; }
    int bytes() const { return lanes * lane_bytes(); }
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
    Isa narrowed() const { return doubles ? *this : Isa{8, evex, vnni, bf16, bf16_dots}; }
    // Half as many lanes of f64, for the integers that f32 would round. Loads, stores, arithmetic,
    // comparisons, reductions and activations then work on those. Integer operations and permutations do not.
    Isa in_doubles() const { return {.lanes = uint8_t(bytes() / 8), .evex = evex, .doubles = true}; }
    bool operator==(const Isa&) const = default;
};

} // namespace plugdnn::jit
