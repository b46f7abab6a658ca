#include "vector/tails.hpp"

#include <algorithm>

#include "vector/lanes.hpp"

namespace plugdnn::jit {
namespace {

using Xbyak::Opmask;
using Xbyak::Xmm;

Xbyak::Address masked(const Xbyak::Address& to, const Tail& tail) {
    return tail.full() ? to : to | Opmask(tail.mask().index());
}
bool has_masks(const Tail& tail) { return tail.full() || isa().evex; }

// For AVX2: all ones in the real lanes.
Operand lane_mask(const Tail& tail) {
    return isa().doubles ? Operand(unary(tail.mask_address(), PLUGDNN_UNARY(vpmovsxdq)))
                         : tail.mask_address();
}

// AVX2 has no masks for bytes and halves. Such a tail moves in pieces of 8, 4, 2 and 1 elements, one for each
// bit of its count: this calls `move(address, bytes)` for each, from the first piece or from the last.
template <class Move>
void for_each_piece(int size, const Address& start, const Tail& tail, bool backwards, Move move) {
    Assembler& as = assembler();
    Address next = start + (backwards && tail.known() ? tail.known_count() * size : 0);
    if (!tail.known()) {
        as.lea(Assembler::scratch, as.memory(start));
        for (int i = 0; backwards && i < size; ++i)
            as.add(Assembler::scratch, as.memory(tail.count().address));
        next = {.base = static_cast<int8_t>(Assembler::scratch.getIdx())};
    }
    for (int step = 0; step < 4; ++step) {
        const int count = backwards ? 1 << step : 8 >> step, bytes = count * size;
        const int advance = backwards ? -bytes : bytes;
        const auto piece = [&] { move(as.memory(backwards ? next - bytes : next), bytes); };
        if (!tail.known()) {
            when(shares_bits(tail.count(), count), [&] {
                piece();
                as.add(Assembler::scratch, advance);
            });
        } else if (tail.known_count() & count) {
            piece();
            next = next + advance;
        }
    }
}

// The elements of an AVX2 tail, packed into the low bytes of a register.
Vec load_pieces(int size, const Address& from, const Tail& tail) {
    Assembler& as = assembler();
    Vec result = 0.f;
    const Xmm x(result.index());
    bool empty = true;
    for_each_piece(size, from, tail, true, [&](const Xbyak::Address& piece, int bytes) {
        if (!std::exchange(empty, false)) as.vpslldq(x, x, bytes);
        switch (bytes) {
            case 1: return as.vpinsrb(x, x, piece, 0);
            case 2: return as.vpinsrw(x, x, piece, 0);
            case 4: return as.vpinsrd(x, x, piece, 0);
            case 8: return as.vpinsrq(x, x, piece, 0);
            default: return as.vmovups(x, piece);
        }
    });
    return result;
}

void store_pieces(int size, const Address& to, Operand packed, const Tail& tail) {
    Assembler& as = assembler();
    const int total = tail.known() ? tail.known_count() * size : -1;
    // One piece leaves the register as it is.
    const Operand source = (total & (total - 1)) == 0 ? std::move(packed) : Operand(Vec(std::move(packed)));
    const Xmm x(source.place.index);
    int left = total;
    for_each_piece(size, to, tail, false, [&](const Xbyak::Address& piece, int bytes) {
        switch (bytes) {
            case 1: as.vpextrb(piece, x, 0); break;
            case 2: as.vpextrw(piece, x, 0); break;
            case 4: as.vmovd(piece, x); break;
            case 8: as.vmovq(piece, x); break;
            default: as.vmovups(piece, x);
        }
        left -= bytes;
        if (left == 0) return;
        bytes == 16 && size == 4 ? as.vextractf128(x, Xbyak::Ymm(x.getIdx()), 1) : as.vpsrldq(x, x, bytes);
    });
}

// The elements of an AVX-512 tail, side by side.
// A widening load could take the mask itself, but Bochs then reads the masked-off bytes.
Vec load_masked(int size, const Address& from, const Tail& tail) {
    const int mask = tail.mask().index();
    if (size == 1)
        return unary(from, PLUGDNN_EMIT(vmovdqu8(zeroing(Xmm(d.getIdx()), i.immediate), as.operand(i.b))),
                     mask);
    return unary(
        from,
        PLUGDNN_EMIT(vmovdqu16(zeroing(as.vector(d.getIdx(), lanes() * 2), i.immediate), as.operand(i.b))),
        mask);
}

} // namespace

Tail::Tail(int count) : count_(count >= lanes() ? all : std::max(count, 0)) {
    if (full()) return;
    const WordLanes words;
    if (isa().evex) {
        mask_ = Mask::of_bits((1U << count_) - 1);
    } else {
        mask_address_ = per_lane([&](int lane) { return lane < count_ ? -1 : 0; }).place.address;
    }
}

Tail::Tail(const Int& count) : count_(at_run_time) {
    Assembler& as = assembler();
    Int clamped = min(max(count, 0), lanes());
    count_variable_ = spill(clamped);
    const WordLanes words;
    if (isa().evex) {
        const Xbyak::Reg32 lane_bits(clamped.index());
        as.mov(Assembler::scratch.cvt32(), 0xffff);
        as.bzhi(lane_bits, Assembler::scratch.cvt32(), lane_bits);
        mask_ = Mask::of_bits(clamped);
    } else {
        mask_address_ = local(isa().bytes());
        const Mask real = greater_s32(splat(clamped), lane_numbers());
        as.vmovups(as.memory(mask_address_), as.vector(real.index()));
    }
}

Vec Tail::fill(Operand x, Operand filler) const {
    if (full()) return x;
    if (isa().evex) return select(mask_, std::move(x), std::move(filler));
    if (filler.place.zero) return std::move(x) & lane_mask(*this);
    return select_bits(lane_mask(*this), std::move(x), std::move(filler));
}

Vec load_widening(int size, const Address& from, const Tail& tail, Instruction::Emit emit) {
    if (tail.full()) return unary(from, emit);
    return unary(isa().evex ? load_masked(size, from, tail) : load_pieces(size, from, tail), emit);
}

Vec load_words(const Address& from, const Tail& tail) {
    if (has_masks(tail))
        return unary(from, PLUGDNN_ON_LANES(vmovu, zeroing(d, i.immediate), as.operand(i.b)),
                     tail.mask().index());
    Assembler& as = assembler();
    Vec result = lane_mask(tail);
    as.vmaskmovps(as.vector(result.index()), as.vector(result.index()), as.memory(from));
    return result;
}

void store_words(const Address& to, Operand x, const Tail& tail) {
    Assembler& as = assembler();
    if (has_masks(tail))
        return isa().doubles ? as.vmovupd(masked(as.memory(to), tail), as.vector(x.place))
                             : as.vmovups(masked(as.memory(to), tail), as.vector(x.place));
    if (tail.known() && !isa().doubles) return store_pieces(4, to, std::move(x), tail);
    const Vec mask = lane_mask(tail);
    as.vmaskmovps(as.memory(to), as.vector(mask.index()), as.vector(x.place));
}

void store_packed(int size, const Address& to, Vec packed, const Tail& tail) {
    Assembler& as = assembler();
    if (!isa().evex) return store_pieces(size, to, std::move(packed), tail);
    const Xmm x = Assembler::vector(packed.index(), lanes() * size);
    if (size == 2) return as.vmovdqu16(masked(as.memory(to), tail), x);
    lanes() == 8 && tail.full() ? as.vmovq(as.memory(to), x) : as.vmovdqu8(masked(as.memory(to), tail), x);
}

} // namespace plugdnn::jit
