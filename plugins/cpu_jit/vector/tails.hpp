// The inside of loads and stores: moving raw bytes without touching any beyond a tail.
#pragma once

#include "vector/assembler.hpp"
#include "vector/memory.hpp"

namespace plugdnn::jit {

// While one lives, code for doubles works on eight 32-bit lanes instead. That is how it reaches other types.
class WordLanes {
public:
    WordLanes() {
        if (outer_.doubles) assembler().isa = {.evex = outer_.evex};
    }
    WordLanes(const WordLanes&) = delete;
    ~WordLanes() { assembler().isa = outer_; }

private:
    const Isa outer_ = isa();
};

inline Xbyak::Xmm zeroing(const Xbyak::Xmm& x, int mask) {
    return mask > 0 ? x | Xbyak::Opmask(mask) | Xbyak::util::T_z : x;
}

// The emitter of an instruction that widens elements of `size` bytes to lanes.
inline Encoded narrow_source(Assembler& as, const Place& place, int size) {
    Encoded source = as.operand(place);
    if (source.in_register) source.vector = Assembler::vector(place.index, lanes() * size);
    return source;
}
#define PLUGDNN_WIDEN(name, size) PLUGDNN_EMIT(name(zeroing(d, i.immediate), narrow_source(as, i.b, size)))

// Elements of one or two bytes, widened by the instruction that `emit` makes with PLUGDNN_WIDEN.
Vec load_widening(int size, const Address& from, const Tail& tail, Instruction::Emit emit);
// Stores such elements, which lie side by side in the low part of a register.
void store_packed(int size, const Address& to, Vec packed, const Tail& tail);

// Whole lanes.
Vec load_words(const Address& from, const Tail& tail);
void store_words(const Address& to, Operand x, const Tail& tail);

} // namespace plugdnn::jit
