#include "vector/vec.hpp"

#include <bit>

#include "vector/assembler.hpp"
#include "vector/lanes.hpp"

namespace plugdnn::jit {
namespace {

// Puts the operand that is already in a register first.
void order(Operand& a, Operand& b) {
    if (!a.place.in_register()) std::swap(a, b);
    a = in_register(std::move(a));
    b = readable(std::move(b));
}

Vec commutative(Operand a, Operand b, Instruction::Emit emit) {
    order(a, b);
    return binary(std::move(a), std::move(b), emit);
}

// Emits an instruction that reads its destination as well, so that it cannot be redirected.
Vec& accumulate(Vec& sum, Operand a, Operand b, Instruction::Emit emit) {
    a = in_register(std::move(a));
    b = readable(std::move(b));
    emit(assembler(), assembler().vector(sum.index()), {.a = a.place, .b = b.place});
    return sum;
}

// The three forms of a fused multiply-add differ in which source they overwrite.
using Form = void (Xbyak::CodeGenerator::*)(const Xbyak::Xmm&, const Xbyak::Xmm&, const Xbyak::Operand&);
template <Form form132, Form form213, Form form231>
void emit_fused(Assembler& as, const Xbyak::Xmm& d, const Instruction& i) {
    const auto overwrites = [&](const Place& x) { return x.in_register() && x.index == d.getIdx(); };
    if (overwrites(i.a) && !i.b.in_register()) return (as.*form132)(d, as.vector(i.c), as.operand(i.b));
    if (overwrites(i.a)) return (as.*form213)(d, as.vector(i.b), as.operand(i.c));
    if (overwrites(i.b)) return (as.*form213)(d, as.vector(i.a), as.operand(i.c));
    as.copy(d, i.c);
    (as.*form231)(d, as.vector(i.a), as.operand(i.b));
}

Vec fused(Operand a, Operand b, Operand c, Instruction::Emit emit) {
    order(a, b);
    c = b.place.in_register() ? readable(std::move(c)) : in_register(std::move(c));
    return define({.emit = emit, .a = a.place, .b = b.place, .c = c.place}, {&c, &a, &b});
}

Vec shifted(Operand x, int count, Instruction::Emit emit) {
    return unary(in_register(std::move(x)), emit, count);
}

Vec keeping_nan(Operand a, Operand b, Vec (*choose)(Operand, Operand)) {
    a = in_register(std::move(a));
    Vec chosen = choose(a, std::move(b));
    return select(is_nan(a), a, std::move(chosen));
}

} // namespace

Operand::Operand(const Vec& value) : place{.index = static_cast<int8_t>(value.index())} {}
Operand::Operand(Vec&& value)
    : place{.index = static_cast<int8_t>(value.index())}, owned(std::move(value.register_)) {}

Operand Operand::of_float(float constant) {
    return isa().doubles ? repeated(std::bit_cast<uint64_t>(double{constant}))
                         : bits(std::bit_cast<uint32_t>(constant));
}

Operand repeated(uint64_t pattern) {
    const uint64_t copies[] = {pattern, pattern, pattern, pattern};
    const bool embedded = isa().evex;
    return Operand(
        Place{.kind = embedded ? Place::Kind::broadcast : Place::Kind::memory,
              .zero = pattern == 0,
              .address = assembler().add_constant(copies, embedded ? isa().lane_bytes() : sizeof copies)});
}

Operand bits(uint32_t pattern) { return repeated(uint64_t{pattern} << 32 | pattern); }

Operand broadcast(const Address& scalar) {
    return Operand(Place{.kind = Place::Kind::broadcast, .address = scalar});
}

Address constants(std::span<const float> values) {
    return assembler().add_constant(values.data(), values.size_bytes());
}

Address constants(std::span<const int32_t> values) {
    return assembler().add_constant(values.data(), values.size_bytes());
}

Vec::Vec(Operand value) { assign(std::move(value)); }

Vec& Vec::assign(Operand value) {
    Assembler& as = assembler();
    if (!register_ && value.owned) {
        register_ = std::move(value.owned);
        return *this;
    }
    if (!register_) register_ = Register(RegisterFile::vector);
    if (!value.owned || !as.redirect(value.owned.index(), index()))
        as.emit({.emit = PLUGDNN_EMIT(copy(d, i.a)), .a = value.place}, index());
    return *this;
}

Vec& Vec::operator+=(Operand value) {
    return accumulate(*this, *this, std::move(value), PLUGDNN_ARITHMETIC(vadd));
}
Vec& Vec::operator-=(Operand value) {
    return accumulate(*this, *this, std::move(value), PLUGDNN_ARITHMETIC(vsub));
}
Vec& Vec::operator*=(Operand value) {
    return accumulate(*this, *this, std::move(value), PLUGDNN_ARITHMETIC(vmul));
}
Vec& Vec::operator/=(Operand value) {
    return accumulate(*this, *this, std::move(value), PLUGDNN_ARITHMETIC(vdiv));
}

void Vec::add_product(Operand a, Operand b) {
    order(a, b);
    accumulate(*this, std::move(a), std::move(b), PLUGDNN_ARITHMETIC(vfmadd231));
}

void Vec::add_dot_bf16(Operand a, Operand b) {
    order(a, b);
    accumulate(*this, std::move(a), std::move(b), PLUGDNN_BINARY(vdpbf16ps));
}

void Vec::add_dot_u8s8(Operand u8, Operand s8) {
    accumulate(*this, std::move(u8), std::move(s8),
               PLUGDNN_EMIT(vpdpbusd(d, as.vector(i.a), as.operand(i.b),
                                     as.isa.evex ? Xbyak::EvexEncoding : Xbyak::VexEncoding)));
}

void Vec::add_dot_s16(Operand a, Operand b) {
    order(a, b);
    if (isa().vnni) {
        accumulate(*this, std::move(a), std::move(b),
                   PLUGDNN_EMIT(vpdpwssd(d, as.vector(i.a), as.operand(i.b),
                                         as.isa.evex ? Xbyak::EvexEncoding : Xbyak::VexEncoding)));
    } else {
        accumulate(*this, *this, binary(std::move(a), in_full(std::move(b)), PLUGDNN_BINARY(vpmaddwd)),
                   PLUGDNN_BINARY(vpaddd));
    }
}

// One definition for each operation that is a single instruction.
#define PLUGDNN_OF_ONE(function, instruction) \
    Vec function(Operand x) { return unary(std::move(x), PLUGDNN_UNARY(instruction)); }
#define PLUGDNN_OF_TWO(function, kind, emit) \
    Vec function(Operand a, Operand b) { return kind(std::move(a), std::move(b), emit); }
#define PLUGDNN_SHIFT(function, instruction)                                       \
    Vec function(Operand x, int count) {                                           \
        return shifted(std::move(x), count, PLUGDNN_UNARY_IMMEDIATE(instruction)); \
    }
#define PLUGDNN_FUSED(function, stem)                                                                \
    Vec function(Operand a, Operand b, Operand c) {                                                  \
        using X = Xbyak::CodeGenerator;                                                              \
        return fused(std::move(a), std::move(b), std::move(c),                                       \
                     isa().doubles ? emit_fused<&X::stem##132pd, &X::stem##213pd, &X::stem##231pd>   \
                                   : emit_fused<&X::stem##132ps, &X::stem##213ps, &X::stem##231ps>); \
    }

PLUGDNN_OF_ONE(exponent_of, vgetexpps)
PLUGDNN_OF_ONE(to_f32, vcvtdq2ps)
PLUGDNN_OF_ONE(to_s32, vcvtps2dq)
PLUGDNN_OF_TWO(operator+, commutative, PLUGDNN_ARITHMETIC(vadd))
PLUGDNN_OF_TWO(operator-, binary, PLUGDNN_ARITHMETIC(vsub))
PLUGDNN_OF_TWO(operator*, commutative, PLUGDNN_ARITHMETIC(vmul))
PLUGDNN_OF_TWO(operator/, binary, PLUGDNN_ARITHMETIC(vdiv))
PLUGDNN_OF_TWO(min, binary, PLUGDNN_ARITHMETIC(vmin))
PLUGDNN_OF_TWO(max, binary, PLUGDNN_ARITHMETIC(vmax))
PLUGDNN_OF_TWO(scale_by_power_of_two, binary, PLUGDNN_ARITHMETIC(vscalef))
PLUGDNN_OF_TWO(operator&, commutative, PLUGDNN_ARITHMETIC(vand))
PLUGDNN_OF_TWO(operator|, commutative, PLUGDNN_ARITHMETIC(vor))
PLUGDNN_OF_TWO(operator^, commutative, PLUGDNN_ARITHMETIC(vxor))
PLUGDNN_OF_TWO(shift_left, binary, PLUGDNN_BINARY(vpsllvd))
PLUGDNN_OF_TWO(shift_right, binary, PLUGDNN_BINARY(vpsrlvd))
PLUGDNN_OF_TWO(add_s32, commutative, PLUGDNN_BINARY(vpaddd))
PLUGDNN_OF_TWO(subtract_s32, binary, PLUGDNN_BINARY(vpsubd))
PLUGDNN_OF_TWO(multiply_s32, commutative, PLUGDNN_BINARY(vpmulld))
PLUGDNN_OF_TWO(min_s32, commutative, PLUGDNN_BINARY(vpminsd))
PLUGDNN_OF_TWO(max_s32, commutative, PLUGDNN_BINARY(vpmaxsd))
PLUGDNN_SHIFT(operator<<, vpslld)
PLUGDNN_SHIFT(operator>>, vpsrld)
PLUGDNN_SHIFT(shift_right_signed, vpsrad)
PLUGDNN_SHIFT(shift_left_16, vpsllw)
PLUGDNN_SHIFT(shift_right_16, vpsrlw)
PLUGDNN_SHIFT(shift_right_signed_16, vpsraw)
PLUGDNN_FUSED(fma, vfmadd)
PLUGDNN_FUSED(fms, vfmsub)
PLUGDNN_FUSED(fnma, vfnmadd)

Vec abs(Operand x) { return std::move(x) & (isa().doubles ? repeated(INT64_MAX) : bits(INT32_MAX)); }
Vec sqrt(Operand x) { return unary(std::move(x), PLUGDNN_ON_LANES(vsqrt, d, as.operand(i.b))); }
Vec mantissa_of(Operand x) { return unary(std::move(x), PLUGDNN_UNARY_IMMEDIATE(vgetmantps), 0); }
Vec fraction_of(Operand x) { return unary(std::move(x), PLUGDNN_UNARY_IMMEDIATE(vreduceps), 9); }
Vec and_not(Operand a, Operand b) { return binary(std::move(b), std::move(a), PLUGDNN_ARITHMETIC(vandn)); }
Vec min_keeping_nan(Operand a, Operand b) { return keeping_nan(std::move(a), std::move(b), min); }
Vec max_keeping_nan(Operand a, Operand b) { return keeping_nan(std::move(a), std::move(b), max); }
Vec round(Operand x) {
    constexpr int quietly_to_even = 8;
    if (isa().evex)
        return unary(std::move(x), PLUGDNN_ON_LANES(vrndscale, d, as.operand(i.b), quietly_to_even));
    return unary(std::move(x), PLUGDNN_ON_LANES(vround, d, as.operand(i.b), quietly_to_even));
}

Vec multiply_high_u32(const Vec& a, const Vec& b) {
    const auto upper_halves = [](Operand x) {
        return unary(std::move(x), PLUGDNN_UNARY_IMMEDIATE(vpsrlq), 32);
    };
    Vec even = upper_halves(binary(a, b, PLUGDNN_BINARY(vpmuludq)));
    Vec odd = binary(upper_halves(a), b, PLUGDNN_BINARY(vpmuludq));
    return select_bits(per_lane([](int lane) { return -(lane % 2); }), std::move(odd), std::move(even));
}

Vec max_bytes(DataType type, Operand a, Operand b) {
    if (type == dnnl_s8) return binary(std::move(a), in_full(std::move(b)), PLUGDNN_BINARY(vpmaxsb));
    return binary(std::move(a), in_full(std::move(b)), PLUGDNN_BINARY(vpmaxub));
}

Vec approximate_reciprocal_sqrt(Operand x) {
    if (isa().evex) return unary(std::move(x), PLUGDNN_UNARY(vrsqrt14ps));
    return unary(std::move(x), PLUGDNN_UNARY(vrsqrtps));
}

Vec select_bits(Operand mask, Operand ones, Operand zeros) {
    if (!isa().evex || isa().doubles) return ((std::move(ones) ^ zeros) & std::move(mask)) ^ zeros;
    Vec result = std::move(ones);
    accumulate(result, std::move(zeros), std::move(mask),
               PLUGDNN_EMIT(vpternlogd(d, as.vector(i.a), as.operand(i.b), 0xe4)));
    return result;
}

} // namespace plugdnn::jit
