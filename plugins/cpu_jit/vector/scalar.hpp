// Integers, addresses and control flow of generated code.
//
// An Int owns a 64-bit general register for as long as it lives, and holds a pointer, an offset or a count.
// Thirteen exist. Values that are seldom used can stay in memory: an Address serves wherever an Int is read.
#pragma once

#include <concepts>
#include <cstdint>
#include <utility>

#include "vector/code.hpp"

namespace plugdnn::jit {

// The instruction set of the code being generated on this thread.
const Isa& isa();
inline int lanes() { return isa().lanes; }

enum class RegisterFile : uint8_t { general, vector, mask };

// How many registers of a file no value holds. Taking one too many throws std::logic_error.
int free_registers(RegisterFile file);

// Ownership of one register.
class Register {
public:
    Register() = default;
    explicit Register(RegisterFile file);
    Register(Register&& other) noexcept : file_(other.file_), index_(std::exchange(other.index_, -1)) {}
    Register& operator=(Register&& other) noexcept {
        std::swap(file_, other.file_);
        std::swap(index_, other.index_);
        return *this;
    }
    ~Register() {
        if (*this) release();
    }
    int index() const { return index_; }
    explicit operator bool() const { return index_ >= 0; }

private:
    void release() const noexcept;
    RegisterFile file_{};
    int8_t index_ = -1;
};

// base + index * scale + offset, in bytes. It borrows its registers. The offset may be of any size.
struct Address {
    int8_t base = -1, index = -1, scale = 1;
    int64_t offset = 0;

    Address operator+(int64_t bytes) const { return {base, index, scale, offset + bytes}; }
    Address operator-(int64_t bytes) const { return *this + -bytes; }
};

class Int;

// What an integer operation reads: an Int, a number, or the 64 bits at an address.
class IntOperand {
public:
    IntOperand(const Int& value);
    IntOperand(Int&& value);
    template <std::integral Number>
    IntOperand(Number value) : kind(Kind::number), number(static_cast<int64_t>(value)) {}
    IntOperand(const Address& where) : kind(Kind::memory), address(where) {}
    // A copy borrows what the original may own.
    IntOperand(const IntOperand& other) : kind(other.kind), number(other.number), address(other.address) {}
    IntOperand(IntOperand&&) noexcept = default;

    enum class Kind : uint8_t { in_register, number, memory } kind;
    int64_t number = 0; // the value, or the register's index
    Address address;
    Register owned; // of a temporary, for the result to reuse
};

// Assignment emits a move and keeps the register, so a variable can be carried around a loop.
class Int {
public:
    Int() = default; // takes a register when first assigned
    Int(IntOperand value);
    template <std::integral Number>
    Int(Number value) : Int(IntOperand(value)) {}
    Int(const Address& where) : Int(IntOperand(where)) {}
    explicit Int(Register owned) : register_(std::move(owned)) {}
    Int(const Int& other) : Int(IntOperand(other)) {}
    Int(Int&&) noexcept = default;

    Int& operator=(const Int& other) { return assign(other); }
    template <std::convertible_to<IntOperand> Value>
    Int& operator=(Value&& value) {
        return assign(std::forward<Value>(value));
    }
    Int& operator+=(const IntOperand& value);
    Int& operator-=(const IntOperand& value);
    Int& operator*=(const IntOperand& value);
    Int& operator&=(const IntOperand& value);
    Int& operator|=(const IntOperand& value);
    Int& operator<<=(const IntOperand& bits);
    Int& operator>>=(const IntOperand& bits); // keeps the sign

    int index() const { return register_.index(); }

private:
    friend IntOperand;
    Int& assign(IntOperand value);
    Register register_;
};

Int operator+(IntOperand a, const IntOperand& b);
Int operator-(IntOperand a, const IntOperand& b);
Int operator*(IntOperand a, const IntOperand& b);
Int operator&(IntOperand a, const IntOperand& b);
Int operator|(IntOperand a, const IntOperand& b);
Int operator<<(IntOperand a, const IntOperand& bits);
Int operator>>(IntOperand a, const IntOperand& bits);
Int min(IntOperand a, const IntOperand& b);
Int max(IntOperand a, const IntOperand& b);

Address at(const Int& pointer, int64_t offset = 0);
Address at(const Int& pointer, const Int& index, int scale = 1, int64_t offset = 0); // scale: 1, 2, 4 or 8
Address element(const Address& array, const Int& index, int scale = 1); // of a local() or an at(pointer)
Int address_of(const Address& address);

// Where a member of the function's argument struct lies: `Int src = argument(&Arguments::src);`.
Address argument(size_t offset);
template <class Arguments, class Member>
size_t offset_of(Member Arguments::*member) {
    static const Arguments sample{};
    return reinterpret_cast<const char*>(&(sample.*member)) - reinterpret_cast<const char*>(&sample);
}
template <class Arguments, class Member>
Address argument(Member Arguments::*member) {
    return argument(offset_of(member));
}

// Stack memory for the rest of the function, aligned to its size up to a cache line.
Address local(int bytes = 8);
// A new 64-bit stack variable.
Address spill(const IntOperand& value);

Int load_int(DataType type, const Address& from); // an integer, or the bits of a float
void store_int(const Address& to, const IntOperand& value, int bytes = 8);
void add_to(const Address& variable, const IntOperand& value);

// One string instruction, which need not fetch the lines that it overwrites. It takes a while to start, and
// is slow on some processors unless both addresses lie alike within their cache lines.
void copy_string(const Int& to, const Int& from, const Int& bytes);

enum class Prefetch : uint8_t { l1, l2, to_write }; // The last also takes the line from other cores.
void prefetch(const Address& address, Prefetch kind = Prefetch::l1);

// A signed comparison. Nothing is emitted until a branch uses it.
struct Condition {
    enum class Relation : uint8_t { equal, unequal, less, at_least, greater, at_most, shares_bits, no_bits };
    Relation relation;
    IntOperand a, b;
};
Condition operator==(IntOperand a, IntOperand b);
Condition operator!=(IntOperand a, IntOperand b);
Condition operator<(IntOperand a, IntOperand b);
Condition operator<=(IntOperand a, IntOperand b);
Condition operator>(IntOperand a, IntOperand b);
Condition operator>=(IntOperand a, IntOperand b);
Condition operator!(Condition condition);
Condition shares_bits(IntOperand a, IntOperand b); // (a & b) != 0

void when(Condition condition, Body then);
void when(Condition condition, Body then, Body otherwise);
// The comparison is made before every turn, but an expression on its right is computed only once. Its left
// side must be a variable.
void loop_while(const Condition& condition, Body body);
void do_while(Body body, const Condition& condition);
// Runs `body` count times, or not at all if count <= 0. Holds one general register meanwhile.
void repeat(IntOperand count, Body body);

// For the few shapes of control flow that the above cannot express.
class Label {
public:
    Label();
    void place() const;
    void jump() const;
    void jump_if(const Condition& condition) const;

private:
    int id_;
};

} // namespace plugdnn::jit
