#include "vector/assembler.hpp"
#include "vector/lanes.hpp"

namespace plugdnn::jit {
namespace {

using Xbyak::Opmask;

// Predicates of vcmpps.
enum Predicate {
    equal = 0,
    unordered = 3,
    unequal = 4,
    less = 17,
    at_most = 18,
    not_less = 21,
    at_least = 29,
    greater = 30
};

// On AVX2 a mask is a vector with all ones in its true lanes.
Mask from_vector(Vec lanes) { return Mask(std::move(Operand(std::move(lanes)).owned)); }
Operand as_vector(const Mask& mask) { return Operand(Place{.index = static_cast<int8_t>(mask.index())}); }

template <class Emit>
Mask define_mask(Emit emit) {
    Mask result{Register(RegisterFile::mask)};
    emit(assembler(), Opmask(result.index()));
    return result;
}

// `emit` takes a destination of either kind.
template <class Emit>
Mask compare(Operand a, Operand b, int immediate, Emit emit) {
    if (!isa().evex) return from_vector(binary(std::move(a), std::move(b), emit, immediate));
    a = in_register(std::move(a));
    return define_mask([&](Assembler& as, const Opmask& result) {
        emit(as, result, {.a = a.place, .b = b.place, .immediate = immediate});
    });
}

Mask compare(Operand a, Operand b, Predicate predicate) {
    return compare(std::move(a), std::move(b), predicate,
                   [](Assembler& as, const auto& d, const Instruction& i) {
                       as.isa.doubles ? as.vcmppd(d, as.vector(i.a), as.operand(i.b), i.immediate)
                                      : as.vcmpps(d, as.vector(i.a), as.operand(i.b), i.immediate);
                   });
}

} // namespace

Mask Mask::of_bits(uint32_t lane_bits) {
    if (!isa().evex) return from_vector(per_lane([&](int lane) { return lane_bits >> lane & 1 ? -1 : 0; }));
    return define_mask([&](Assembler& as, const Opmask& result) {
        as.kmovw(result, as.memory(as.add_constant(&lane_bits, sizeof lane_bits)));
    });
}

Mask Mask::of_bits(const Int& lane_bits) {
    if (isa().evex)
        return define_mask(
            [&](Assembler& as, const Opmask& k) { as.kmovw(k, Xbyak::Reg32(lane_bits.index())); });
    const Operand own_bit = per_lane([](int lane) { return 1 << lane; });
    return equal_s32(splat(lane_bits) & own_bit, own_bit);
}

Mask operator==(Operand a, Operand b) { return compare(std::move(a), std::move(b), equal); }
Mask operator!=(Operand a, Operand b) { return compare(std::move(a), std::move(b), unequal); }
Mask operator<(Operand a, Operand b) { return compare(std::move(a), std::move(b), less); }
Mask operator<=(Operand a, Operand b) { return compare(std::move(a), std::move(b), at_most); }
Mask operator>(Operand a, Operand b) { return compare(std::move(a), std::move(b), greater); }
Mask operator>=(Operand a, Operand b) { return compare(std::move(a), std::move(b), at_least); }
Mask not_below(Operand a, Operand b) { return compare(std::move(a), std::move(b), not_less); }
Mask either_nan(Operand a, Operand b) { return compare(std::move(a), std::move(b), unordered); }

Mask is_nan(Operand x) {
    x = in_register(std::move(x));
    const Operand same = x;
    return either_nan(std::move(x), same);
}

Mask equal_s32(Operand a, Operand b) {
    return compare(std::move(a), std::move(b), 0, [](Assembler& as, const auto& d, const Instruction& i) {
        as.vpcmpeqd(d, as.vector(i.a), as.operand(i.b));
    });
}

Mask greater_s32(Operand a, Operand b) {
    return compare(std::move(a), std::move(b), 0, [](Assembler& as, const auto& d, const Instruction& i) {
        as.vpcmpgtd(d, as.vector(i.a), as.operand(i.b));
    });
}

Mask operator&(const Mask& a, const Mask& b) {
    if (!isa().evex) return from_vector(as_vector(a) & as_vector(b));
    return define_mask(
        [&](Assembler& as, const Opmask& k) { as.kandw(k, Opmask(a.index()), Opmask(b.index())); });
}

Mask operator|(const Mask& a, const Mask& b) {
    if (!isa().evex) return from_vector(as_vector(a) | as_vector(b));
    return define_mask(
        [&](Assembler& as, const Opmask& k) { as.korw(k, Opmask(a.index()), Opmask(b.index())); });
}

Mask operator~(const Mask& a) {
    if (!isa().evex) return from_vector(as_vector(a) ^ bits(~0U));
    return define_mask([&](Assembler& as, const Opmask& k) {
        lanes() == 16 ? as.knotw(k, Opmask(a.index())) : as.knotb(k, Opmask(a.index()));
    });
}

Vec select(const Mask& mask, Operand yes, Operand no) {
    if (no.place.zero) return keep(mask, std::move(yes));
    if (isa().evex) {
        return binary(std::move(no), std::move(yes),
                      PLUGDNN_ON_LANES(vblendm, d | Opmask(i.immediate), as.vector(i.a), as.operand(i.b)),
                      mask.index());
    }
    if (yes.place.zero) return and_not(std::move(no), as_vector(mask));
    return binary(std::move(no), std::move(yes),
                  PLUGDNN_EMIT(vblendvps(d, as.vector(i.a), as.operand(i.b), as.vector(i.immediate))),
                  mask.index());
}

Vec keep(const Mask& mask, Operand x) {
    if (!isa().evex) return as_vector(mask) & std::move(x);
    return unary(in_register(std::move(x)),
                 PLUGDNN_ON_LANES(vmova, d | Opmask(i.immediate) | as.T_z, as.operand(i.b)), mask.index());
}

Vec scale_by_power_of_two(const Mask& mask, Operand x, Operand n) {
    return binary(std::move(x), std::move(n),
                  PLUGDNN_EMIT(vscalefps(d | Opmask(i.immediate) | as.T_z, as.vector(i.a), as.operand(i.b))),
                  mask.index());
}

Int lane_bits(const Mask& mask) {
    Assembler& as = assembler();
    Int result{Register(RegisterFile::general)};
    const Xbyak::Reg32 to(result.index());
    isa().evex ? as.kmovw(to, Opmask(mask.index())) : as.vmovmskps(to, as.vector(mask.index()));
    return result;
}

Int count_lanes(const Mask& mask) {
    Int count = lane_bits(mask);
    assembler().popcnt(Xbyak::Reg32(count.index()), Xbyak::Reg32(count.index()));
    return count;
}

Condition any(const Mask& mask) { return lane_bits(mask) != 0; }

} // namespace plugdnn::jit
