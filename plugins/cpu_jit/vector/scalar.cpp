#include "vector/scalar.hpp"

#include <stdexcept>

#include "vector/assembler.hpp"

namespace plugdnn::jit {
namespace {

using Kind = IntOperand::Kind;
using Relation = Condition::Relation;

Xbyak::Reg64 general(int64_t index) {
    if (index < 0) throw std::logic_error("a kernel reads an integer that has no value");
    return Xbyak::Reg64(static_cast<int>(index));
}

bool is_immediate(const IntOperand& x) {
    return x.kind == Kind::number && x.number == static_cast<int32_t>(x.number);
}

void move(const Xbyak::Reg64& to, const IntOperand& x) {
    Assembler& as = assembler();
    if (x.kind == Kind::number) {
        as.mov(to, x.number);
    } else if (x.kind == Kind::memory) {
        as.mov(to, as.memory(x.address));
    } else if (x.number != to.getIdx()) {
        as.mov(to, general(x.number));
    }
}

// The operand's own register, or else a copy of it in the scratch register.
Xbyak::Reg64 registered(const IntOperand& x) {
    if (x.kind == Kind::in_register) return general(x.number);
    move(Assembler::scratch, x);
    return Assembler::scratch;
}

// Calls `emit` with x as an immediate, a memory operand or a register.
template <class Emit>
void with_source(const IntOperand& x, Emit emit) {
    if (is_immediate(x)) {
        emit(static_cast<uint32_t>(x.number));
    } else if (x.kind == Kind::memory) {
        emit(assembler().memory(x.address));
    } else {
        emit(registered(x));
    }
}

// Calls `emit` with a 64-bit variable in memory and with x as an immediate or a register.
template <class Emit>
void with_variable(const Address& variable, const IntOperand& x, const Xbyak::AddressFrame& frame,
                   Emit emit) {
    Assembler& as = assembler();
    if (is_immediate(x)) return emit(as.memory(variable, frame), static_cast<int32_t>(x.number));
    const bool far = variable.offset != static_cast<int32_t>(variable.offset); // takes the scratch register
    const IntOperand source = far && x.kind != Kind::in_register ? IntOperand(Int(x)) : x;
    const Xbyak::Reg value = registered(source).changeBit(frame.bit_);
    emit(as.memory(variable, frame), value);
}

void compare(const Condition& condition) {
    Assembler& as = assembler();
    const bool on_bits = condition.relation >= Relation::shares_bits;
    const auto emit = [&](const Xbyak::Operand& a, const auto& b) { on_bits ? as.test(a, b) : as.cmp(a, b); };
    if (condition.a.kind == Kind::memory)
        return with_variable(condition.a.address, condition.b, as.qword, emit);
    const IntOperand a = condition.a.kind == Kind::number ? IntOperand(Int(condition.a)) : condition.a;
    if (is_immediate(condition.b)) return emit(general(a.number), static_cast<uint32_t>(condition.b.number));
    emit(general(a.number), registered(condition.b));
}

Int extreme(IntOperand a, const IntOperand& b, bool greatest) {
    Assembler& as = assembler();
    Int result = std::move(a);
    const Xbyak::Reg64 own = general(result.index()), other = registered(b);
    as.cmp(own, other);
    greatest ? as.cmovl(own, other) : as.cmovg(own, other);
    return result;
}

// Applies a compound assignment to a's register if a is a temporary, or else to a copy.
Int apply(IntOperand a, Int& (Int::*operation)(const IntOperand&), const IntOperand& b) {
    Int result = std::move(a);
    (result.*operation)(b);
    return result;
}

} // namespace

IntOperand::IntOperand(const Int& value) : kind(Kind::in_register), number(value.index()) {}
IntOperand::IntOperand(Int&& value)
    : kind(Kind::in_register), number(value.index()), owned(std::move(value.register_)) {}

Int::Int(IntOperand value) { assign(std::move(value)); }

Int& Int::assign(IntOperand value) {
    if (!register_) register_ = value.owned ? std::move(value.owned) : Register(RegisterFile::general);
    move(general(index()), value);
    return *this;
}

Int& Int::operator+=(const IntOperand& value) {
    if (value.kind == Kind::number && value.number == 0) return *this;
    with_source(value, [&](const auto& source) { assembler().add(general(index()), source); });
    return *this;
}

Int& Int::operator-=(const IntOperand& value) {
    with_source(value, [&](const auto& source) { assembler().sub(general(index()), source); });
    return *this;
}

Int& Int::operator*=(const IntOperand& value) {
    const Xbyak::Reg64 self = general(index());
    if (!is_immediate(value)) {
        assembler().imul(self, registered(value));
    } else if (value.number != 1) {
        assembler().imul(self, self, static_cast<int>(value.number));
    }
    return *this;
}

Int& Int::operator&=(const IntOperand& value) {
    with_source(value, [&](const auto& source) { assembler().and_(general(index()), source); });
    return *this;
}

Int& Int::operator|=(const IntOperand& value) {
    with_source(value, [&](const auto& source) { assembler().or_(general(index()), source); });
    return *this;
}

Int& Int::operator<<=(const IntOperand& bits) {
    const Xbyak::Reg64 self = general(index());
    is_immediate(bits) ? assembler().shl(self, static_cast<int>(bits.number))
                       : assembler().shlx(self, self, registered(bits));
    return *this;
}

Int& Int::operator>>=(const IntOperand& bits) {
    const Xbyak::Reg64 self = general(index());
    is_immediate(bits) ? assembler().sar(self, static_cast<int>(bits.number))
                       : assembler().sarx(self, self, registered(bits));
    return *this;
}

Int operator+(IntOperand a, const IntOperand& b) { return apply(std::move(a), &Int::operator+=, b); }
Int operator-(IntOperand a, const IntOperand& b) { return apply(std::move(a), &Int::operator-=, b); }
Int operator*(IntOperand a, const IntOperand& b) { return apply(std::move(a), &Int::operator*=, b); }
Int operator&(IntOperand a, const IntOperand& b) { return apply(std::move(a), &Int::operator&=, b); }
Int operator|(IntOperand a, const IntOperand& b) { return apply(std::move(a), &Int::operator|=, b); }
Int operator<<(IntOperand a, const IntOperand& bits) { return apply(std::move(a), &Int::operator<<=, bits); }
Int operator>>(IntOperand a, const IntOperand& bits) { return apply(std::move(a), &Int::operator>>=, bits); }
Int min(IntOperand a, const IntOperand& b) { return extreme(std::move(a), b, false); }
Int max(IntOperand a, const IntOperand& b) { return extreme(std::move(a), b, true); }

Address at(const Int& pointer, int64_t offset) {
    return {.base = static_cast<int8_t>(general(pointer.index()).getIdx()), .offset = offset};
}

Address at(const Int& pointer, const Int& index, int scale, int64_t offset) {
    return element(at(pointer, offset), index, scale);
}

Address element(const Address& array, const Int& index, int scale) {
    return {array.base, at(index).base, static_cast<int8_t>(scale), array.offset};
}

Int address_of(const Address& address) {
    Assembler& as = assembler();
    Int result{Register(RegisterFile::general)};
    as.lea(general(result.index()), as.memory(address));
    return result;
}

Address argument(size_t offset) {
    return {.base = Xbyak::Operand::RDI, .offset = static_cast<int64_t>(offset)};
}
Address local(int bytes) { return assembler().add_local(bytes); }

Address spill(const IntOperand& value) {
    const Address variable = local();
    store_int(variable, value);
    return variable;
}

Int load_int(DataType type, const Address& from) {
    Assembler& as = assembler();
    Int result{Register(RegisterFile::general)};
    const Xbyak::Reg64 to = general(result.index());
    const Xbyak::Address source = as.memory(from, Xbyak::AddressFrame(bit_width(type)));
    bit_width(type) == 32 ? as.movsxd(to, source)
    : type == dnnl_s8     ? as.movsx(to, source)
                          : as.movzx(to, source);
    return result;
}

void store_int(const Address& to, const IntOperand& value, int bytes) {
    with_variable(
        to, value, Xbyak::AddressFrame(bytes * 8),
        [](const Xbyak::Operand& variable, const auto& source) { assembler().mov(variable, source); });
}

void add_to(const Address& variable, const IntOperand& value) {
    with_variable(variable, value, assembler().qword,
                  [](const Xbyak::Operand& sum, const auto& source) { assembler().add(sum, source); });
}

void copy_string(const Int& to, const Int& from, const Int& bytes) {
    Assembler& as = assembler();
    for (const Xbyak::Reg64& fixed : {as.rdi, as.rsi, as.rcx}) as.push(fixed);
    for (const Int* value : {&to, &from, &bytes}) as.push(Xbyak::Reg64(value->index()));
    for (const Xbyak::Reg64& fixed : {as.rcx, as.rsi, as.rdi}) as.pop(fixed);
    as.rep();
    as.movsb();
    for (const Xbyak::Reg64& fixed : {as.rcx, as.rsi, as.rdi}) as.pop(fixed);
}

void prefetch(const Address& address, Prefetch kind) {
    Assembler& as = assembler();
    if (kind == Prefetch::to_write) return as.prefetchw(as.memory(address));
    kind == Prefetch::l1 ? as.prefetcht0(as.memory(address)) : as.prefetcht1(as.memory(address));
}

Condition operator==(IntOperand a, IntOperand b) { return {Relation::equal, std::move(a), std::move(b)}; }
Condition operator!=(IntOperand a, IntOperand b) { return {Relation::unequal, std::move(a), std::move(b)}; }
Condition operator<(IntOperand a, IntOperand b) { return {Relation::less, std::move(a), std::move(b)}; }
Condition operator<=(IntOperand a, IntOperand b) { return {Relation::at_most, std::move(a), std::move(b)}; }
Condition operator>(IntOperand a, IntOperand b) { return {Relation::greater, std::move(a), std::move(b)}; }
Condition operator>=(IntOperand a, IntOperand b) { return {Relation::at_least, std::move(a), std::move(b)}; }
Condition shares_bits(IntOperand a, IntOperand b) {
    return {Relation::shares_bits, std::move(a), std::move(b)};
}

Condition operator!(Condition condition) {
    // Relations are listed in opposite pairs.
    condition.relation = static_cast<Relation>(static_cast<int>(condition.relation) ^ 1);
    return condition;
}

Label::Label() : id_(assembler().add_label()) {}
void Label::place() const { assembler().place(assembler().label(id_)); }
void Label::jump() const { assembler().jmp(assembler().label(id_)); }

void Label::jump_if(const Condition& condition) const {
    Assembler& as = assembler();
    compare(condition);
    const Xbyak::Label& to = as.label(id_);
    switch (condition.relation) {
        case Relation::equal:
        case Relation::no_bits: return as.je(to);
        case Relation::unequal:
        case Relation::shares_bits: return as.jne(to);
        case Relation::less: return as.jl(to);
        case Relation::at_least: return as.jge(to);
        case Relation::greater: return as.jg(to);
        case Relation::at_most: return as.jle(to);
    }
}

void when(Condition condition, Body then) {
    const Label end;
    end.jump_if(!std::move(condition));
    then();
    end.place();
}

void when(Condition condition, Body then, Body otherwise) {
    const Label end;
    when(std::move(condition), [&] {
        then();
        end.jump();
    });
    otherwise();
    end.place();
}

void do_while(Body body, const Condition& condition) {
    if (condition.a.owned) throw std::logic_error("a kernel's loop tests a temporary, which never changes");
    const Label start;
    start.place();
    body();
    start.jump_if(condition);
}

void loop_while(const Condition& condition, Body body) {
    when(condition, [&] { do_while(body, condition); });
}

void repeat(IntOperand count, Body body) {
    const bool known = count.kind == Kind::number;
    if (known && count.number <= 0) return;
    if (known && count.number == 1) return body();
    Assembler& as = assembler();
    const Int left = std::move(count);
    const auto loop = [&] {
        Xbyak::Label start;
        as.place(start);
        body();
        as.dec(general(left.index()));
        as.jnz(start);
    };
    known ? loop() : when(left > 0, loop);
}

} // namespace plugdnn::jit
