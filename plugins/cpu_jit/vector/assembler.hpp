// The inside of the vector layer: Xbyak, the free registers, the constants and the stack frame of the
// function being generated on this thread. Only the layer's own source files include this.
#pragma once

#define XBYAK_NO_OP_NAMES
#include <xbyak/xbyak.h>

#include <deque>
#include <vector>

#include "vector/image.hpp"
#include "vector/vec.hpp"

namespace plugdnn::jit {

class Assembler;

// A vector instruction with its destination left open. It must be right for any destination, even one of its
// own sources, so that an assignment can redirect it instead of adding a move.
struct Instruction {
    using Emit = void (*)(Assembler&, const Xbyak::Xmm& destination, const Instruction&);
    Emit emit = nullptr;
    Place a, b, c;
    int immediate = 0;
};

// A register or a memory operand, as Xbyak wants it.
struct Encoded {
    bool in_register;
    Xbyak::Xmm vector;
    Xbyak::Address memory;
    operator const Xbyak::Operand&() const {
        return in_register ? static_cast<const Xbyak::Operand&>(vector) : memory;
    }
};

class Assembler : public Xbyak::CodeGenerator {
public:
    static constexpr int8_t constant_pool = -2; // as the base of an Address
    // Never handed out: for offsets and numbers beyond 32 bits, and within one operation.
    static constexpr Xbyak::Reg64 scratch{Xbyak::Operand::R11};

    Assembler(Isa isa, uint8_t* buffer, size_t size);
    ~Assembler() override;
    Image finish();

    int take(RegisterFile file);
    void release(RegisterFile file, int index) { free_[static_cast<int>(file)] |= 1U << index; }
    int count_free(RegisterFile file) const;
    Address add_constant(const void* data, size_t size);
    Address add_local(int size);
    int add_label();
    Xbyak::Label& label(int id) { return labels_[id]; }
    void place(Xbyak::Label& label);

    Xbyak::Xmm vector(int index) const { return vector(index, isa.bytes()); }
    Xbyak::Xmm vector(const Place& place) const { return vector(place.index); }
    static Xbyak::Xmm vector(int index, int bytes);
    Xbyak::Address memory(const Address& address, const Xbyak::AddressFrame& frame);
    Xbyak::Address memory(const Address& address) { return memory(address, ptr); }
    Encoded operand(const Place& place);
    void copy(const Xbyak::Xmm& destination, const Place& source);

    void emit(const Instruction& instruction, int destination);
    // Makes the instruction just emitted write `to` instead of `from`, if that is what it wrote.
    bool redirect(int from, int to);

    Isa isa;

private:
    uint32_t free_[3];
    uint32_t used_general_ = 0;
    int frame_size_ = 0;
    std::string constants_; // they grow downwards from the code, so their distance is known at once
    std::deque<Xbyak::Label> labels_;
    struct {
        Instruction instruction;
        int destination = -1;
        size_t begin = 0, end = 0;
    } last_;
    Assembler* outer_;
};

Assembler& assembler();

// A constant with these 64 bits all along the vector.
Operand repeated(uint64_t pattern);

// The operand in a register, and in a form that an instruction's last source may take.
Operand in_register(Operand x);
Operand readable(Operand x);
Operand in_full(Operand x); // for an instruction that cannot broadcast

// Emits an instruction into the register of a temporary among `sources`, or into a new one.
Vec define(const Instruction& instruction, std::initializer_list<Operand*> sources);
// In both, `a` is in a register. unary() gives the source as `b`, which may be in memory.
Vec unary(Operand x, Instruction::Emit emit, int immediate = 0);
Vec binary(Operand a, Operand b, Instruction::Emit emit, int immediate = 0);

// The emitter of an instruction with one source or two, and with or without an immediate.
#define PLUGDNN_EMIT(...) [](Assembler& as, const Xbyak::Xmm& d, const Instruction& i) { as.__VA_ARGS__; }
#define PLUGDNN_UNARY(name) PLUGDNN_EMIT(name(d, as.operand(i.b)))
#define PLUGDNN_UNARY_IMMEDIATE(name) PLUGDNN_EMIT(name(d, as.operand(i.b), i.immediate))
#define PLUGDNN_BINARY(name) PLUGDNN_EMIT(name(d, as.vector(i.a), as.operand(i.b)))
#define PLUGDNN_BINARY_IMMEDIATE(name) PLUGDNN_EMIT(name(d, as.vector(i.a), as.operand(i.b), i.immediate))
// The same for the instruction that ends in `ps`, or in `pd` where lanes hold doubles.
#define PLUGDNN_ON_LANES(stem, ...) \
    PLUGDNN_EMIT(isa.doubles ? as.stem##pd(__VA_ARGS__) : as.stem##ps(__VA_ARGS__))
#define PLUGDNN_ARITHMETIC(stem) PLUGDNN_ON_LANES(stem, d, as.vector(i.a), as.operand(i.b))

// Xbyak asks for this class where an instruction has no 128-bit form, and takes the width from the value.
inline Xbyak::Ymm wide(const Xbyak::Xmm& x) { return Xbyak::Ymm(x.getIdx(), x.getKind(), x.getBit()); }

} // namespace plugdnn::jit
