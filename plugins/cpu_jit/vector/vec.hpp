// Vector values of generated code, and arithmetic on them.
//
// A Vec owns a vector register for as long as it lives. Its 32-bit lanes have no type: operators treat them
// as f32, and integer operations say so in their names. (Isa::in_doubles() makes them f64.) A temporary's
// register is reused for the result, and `x = fma(x, y, 1.f)` is one instruction. Nothing is spilled: a
// generator asks free_vectors() what it can afford.
#pragma once

#include <span>

#include "vector/scalar.hpp"

namespace plugdnn::jit {

class Vec;

inline int free_vectors() { return free_registers(RegisterFile::vector); }

// Where an operand lies.
struct Place {
    enum class Kind : uint8_t { in_register, memory, broadcast } kind = Kind::in_register;
    int8_t index = -1;
    bool zero = false; // a constant that is cheaper to make than to load
    Address address;

    bool in_register() const { return kind == Kind::in_register; }
};

// What a vector operation reads: a Vec, a float constant, bits(...), a whole vector at an Address, or
// broadcast(address). Constants are memory operands; hoist one out of a loop by naming it: `Vec one = 1.f;`.
class Operand {
public:
    Operand(const Vec& value);
    Operand(Vec&& value);
    template <std::same_as<float> Float>
    Operand(Float constant) : Operand(of_float(constant)) {}
    Operand(const Address& vector) : place{.kind = Place::Kind::memory, .address = vector} {}
    explicit Operand(const Place& where) : place(where) {}
    // A copy borrows what the original may own.
    Operand(const Operand& other) : place(other.place) {}
    Operand(Operand&&) noexcept = default;
    Operand& operator=(Operand&&) noexcept = default;

    Place place;
    Register owned; // of a temporary, for the result to reuse

private:
    static Operand of_float(float constant);
};

Operand bits(uint32_t pattern);           // an integer constant in every lane
Operand broadcast(const Address& scalar); // the lane at an address in every lane
// Constant data, aligned to its size up to a cache line. Its address takes no index register.
Address constants(std::span<const float> values);
Address constants(std::span<const int32_t> values);

// Assignment writes to the register that the variable has, so a variable can be carried around a loop.
class Vec {
public:
    Vec() = default; // takes a register when first assigned
    Vec(Operand value);
    template <std::same_as<float> Float>
    Vec(Float constant) : Vec(Operand(constant)) {}
    explicit Vec(Register owned) : register_(std::move(owned)) {}
    Vec(const Vec& other) : Vec(Operand(other)) {}
    Vec(Vec&&) noexcept = default;

    Vec& operator=(const Vec& other) { return assign(other); }
    template <std::convertible_to<Operand> Value>
    Vec& operator=(Value&& value) {
        return assign(std::forward<Value>(value));
    }

    // These work in place, and need no spare register if the last operand is one that the instruction can
    // read.
    Vec& operator+=(Operand value);
    Vec& operator-=(Operand value);
    Vec& operator*=(Operand value);
    Vec& operator/=(Operand value);
    void add_product(Operand a, Operand b);
    void add_dot_bf16(Operand a, Operand b);   // two bf16 products a lane; needs isa().bf16
    void add_dot_u8s8(Operand u8, Operand s8); // four products a lane, into s32; needs isa().vnni
    void add_dot_s16(Operand a, Operand b);    // two products a lane, into s32; a spare register without vnni

    int index() const { return register_.index(); }
    explicit operator bool() const { return static_cast<bool>(register_); }

private:
    friend Operand;
    Vec& assign(Operand value);
    Register register_;
};

Vec operator+(Operand a, Operand b);
Vec operator-(Operand a, Operand b);
Vec operator*(Operand a, Operand b);
Vec operator/(Operand a, Operand b);
Vec fma(Operand a, Operand b, Operand c);  // a * b + c, rounded once
Vec fms(Operand a, Operand b, Operand c);  // a * b - c
Vec fnma(Operand a, Operand b, Operand c); // c - a * b

// If either is NaN the result is b, so `max(0.f, x)` keeps a NaN in x and `max(x, 0.f)` drops it.
Vec min(Operand a, Operand b);
Vec max(Operand a, Operand b);
// NaN if either is.
Vec min_keeping_nan(Operand a, Operand b);
Vec max_keeping_nan(Operand a, Operand b);

Vec abs(Operand x);
Vec sqrt(Operand x);
Vec round(Operand x); // ties to even
// Good to 14 bits with has_fine_estimates(), and otherwise to 11.
Vec approximate_reciprocal_sqrt(Operand x);
// With has_exponent_instructions(): x * 2^floor(n), the unbiased exponent of x, and its mantissa in [1, 2).
Vec scale_by_power_of_two(Operand x, Operand n);
Vec exponent_of(Operand x);
Vec mantissa_of(Operand x);
Vec fraction_of(Operand x); // Likewise: x - floor(x), and zero for an infinity.

Vec to_f32(Operand s32);
// Ties to even. NaN and values out of range give INT32_MIN: store() saturates instead.
Vec to_s32(Operand x);

Vec operator&(Operand a, Operand b);
Vec operator|(Operand a, Operand b);
Vec operator^(Operand a, Operand b);
Vec and_not(Operand a, Operand b); // a & ~b
Vec select_bits(Operand mask, Operand ones, Operand zeros);
Vec operator<<(Operand x, int count);
Vec operator>>(Operand x, int count); // shifts zeros in
Vec shift_right_signed(Operand x, int count);
Vec shift_left(Operand x, Operand counts);
Vec shift_right(Operand x, Operand counts);
Vec add_s32(Operand a, Operand b);
Vec subtract_s32(Operand a, Operand b);
Vec multiply_s32(Operand a, Operand b);
Vec multiply_high_u32(const Vec& a, const Vec& b); // the upper half; `b` has one value in all lanes
Vec min_s32(Operand a, Operand b);
Vec max_s32(Operand a, Operand b);
Vec max_bytes(DataType type, Operand a, Operand b); // on the four s8 or u8 of each lane
// On both halves of each lane.
Vec shift_left_16(Operand x, int count);
Vec shift_right_16(Operand x, int count);
Vec shift_right_signed_16(Operand x, int count);

// A truth value for each lane: a mask register on AVX-512 (there are seven), a vector register on AVX2.
class Mask {
public:
    Mask() = default;
    explicit Mask(Register owned) : register_(std::move(owned)) {}
    static Mask of_bits(uint32_t lane_bits);
    static Mask of_bits(const Int& lane_bits);
    int index() const { return register_.index(); }

private:
    Register register_;
};

// As in C++, only != holds for a NaN.
Mask operator==(Operand a, Operand b);
Mask operator!=(Operand a, Operand b);
Mask operator<(Operand a, Operand b);
Mask operator<=(Operand a, Operand b);
Mask operator>(Operand a, Operand b);
Mask operator>=(Operand a, Operand b);
Mask not_below(Operand a, Operand b); // a >= b, or either is NaN
Mask either_nan(Operand a, Operand b);
Mask is_nan(Operand x);
Mask equal_s32(Operand a, Operand b);
Mask greater_s32(Operand a, Operand b);
Mask operator&(const Mask& a, const Mask& b);
Mask operator|(const Mask& a, const Mask& b);
Mask operator~(const Mask& a);

Vec select(const Mask& mask, Operand yes, Operand no);
Vec keep(const Mask& mask, Operand x);                             // zero elsewhere
Vec scale_by_power_of_two(const Mask& mask, Operand x, Operand n); // likewise
Int lane_bits(const Mask& mask);
Int count_lanes(const Mask& mask);
Condition any(const Mask& mask); // for when(); it looks at the mask once

} // namespace plugdnn::jit
