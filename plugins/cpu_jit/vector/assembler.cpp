#include "vector/assembler.hpp"

#include <bit>
#include <stdexcept>

namespace plugdnn::jit {
namespace {

using Name = Xbyak::Operand;

thread_local Assembler* current = nullptr;

// The prologue depends on what the body uses, so it is written last, into room left before the body.
constexpr size_t prologue_room = cache_line;
// Registers that cost no save come first. RBP and R13 come last: as a base they need a displacement.
constexpr int general_order[] = {Name::RAX, Name::RCX, Name::RDX, Name::RSI, Name::R8,  Name::R9, Name::R10,
                                 Name::RBX, Name::R12, Name::R14, Name::R15, Name::RBP, Name::R13};
constexpr size_t first_callee_saved = 7;

size_t aligned(size_t value, size_t alignment) { return (value + alignment - 1) / alignment * alignment; }
size_t natural_alignment(size_t size) { return std::min<size_t>(std::bit_ceil(size), cache_line); }

} // namespace

Assembler& assembler() { return *current; }
const Isa& isa() { return current->isa; }
int free_registers(RegisterFile file) { return current->count_free(file); }

Register::Register(RegisterFile file) : file_(file), index_(static_cast<int8_t>(current->take(file))) {}
void Register::release() const noexcept { current->release(file_, index_); }

Assembler::Assembler(Isa isa, uint8_t* buffer, size_t size)
    : CodeGenerator(size, buffer),
      isa(isa),
      free_{0, isa.evex ? 0xffffffffU : 0xffffU, isa.evex ? 0xfeU : 0U},
      outer_(current) {
    for (const int index : general_order) release(RegisterFile::general, index);
    setDefaultJmpNEAR(true);
    std::fill_n(buffer, prologue_room, 0xcc);
    setSize(prologue_room);
    current = this;
}

Assembler::~Assembler() { current = outer_; }

int Assembler::take(RegisterFile file) {
    uint32_t& available = free_[static_cast<int>(file)];
    if (available == 0) {
        static constexpr const char* names[] = {"general", "vector", "mask"};
        throw std::logic_error(std::string("a kernel ran out of ") + names[static_cast<int>(file)] +
                               " registers");
    }
    int index = std::countr_zero(available);
    if (file == RegisterFile::general) {
        index = *std::find_if(std::begin(general_order), std::end(general_order),
                              [&](int candidate) { return available >> candidate & 1; });
        used_general_ |= 1U << index;
    }
    available &= ~(1U << index);
    return index;
}

int Assembler::count_free(RegisterFile file) const { return std::popcount(free_[static_cast<int>(file)]); }

Address Assembler::add_constant(const void* data, size_t size) {
    const std::string_view bytes(static_cast<const char*>(data), size);
    const size_t alignment = natural_alignment(size);
    size_t distance = aligned(size, alignment);
    while (distance <= constants_.size() &&
           constants_.compare(constants_.size() - distance, size, bytes) != 0)
        distance += alignment;
    if (distance > constants_.size()) {
        distance = aligned(constants_.size() + size, alignment);
        constants_.insert(0, distance - constants_.size(), '\0').replace(0, size, bytes);
    }
    return {.base = constant_pool, .offset = -static_cast<int64_t>(distance)};
}

Address Assembler::add_local(int size) {
    // The frame starts with the caller's stack pointer.
    const int offset = static_cast<int>(aligned(std::max(frame_size_, 8), natural_alignment(size)));
    frame_size_ = offset + size;
    return {.base = Name::RSP, .offset = offset};
}

int Assembler::add_label() {
    labels_.emplace_back();
    return static_cast<int>(labels_.size()) - 1;
}

void Assembler::place(Xbyak::Label& label) {
    last_.destination = -1;
    L(label);
}

Xbyak::Xmm Assembler::vector(int index, int bytes) {
    if (index < 0) throw std::logic_error("a kernel reads a vector that has no value");
    if (bytes <= 16) return Xbyak::Xmm(index);
    return {bytes == 32 ? Name::YMM : Name::ZMM, index};
}

Xbyak::Address Assembler::memory(const Address& address, const Xbyak::AddressFrame& frame) {
    if (address.base == constant_pool)
        return frame[rip + static_cast<const void*>(getCode() + address.offset)];
    Xbyak::RegExp sum = Xbyak::Reg64(address.base);
    if (address.offset == static_cast<int32_t>(address.offset)) {
        sum = sum + static_cast<size_t>(address.offset);
    } else {
        mov(scratch, address.offset);
        lea(scratch, ptr[sum + scratch]);
        sum = scratch;
    }
    return frame[address.index < 0 ? sum : sum + Xbyak::Reg64(address.index) * address.scale];
}

Encoded Assembler::operand(const Place& place) {
    if (place.in_register()) return {true, vector(place), Xbyak::Address(0, false, Xbyak::RegExp())};
    return {false, Xbyak::Xmm(), memory(place.address, place.kind == Place::Kind::broadcast ? ptr_b : ptr)};
}

void Assembler::copy(const Xbyak::Xmm& destination, const Place& source) {
    if (source.zero) {
        const Xbyak::Xmm low(destination.getIdx());
        vxorps(low, low, low);
    } else if (source.kind == Place::Kind::broadcast) {
        isa.doubles ? vbroadcastsd(wide(destination), memory(source.address))
                    : vbroadcastss(destination, memory(source.address));
    } else if (!source.in_register() || source.index != destination.getIdx()) {
        vmovups(destination, operand(source));
    }
}

void Assembler::emit(const Instruction& instruction, int destination) {
    const size_t begin = getSize();
    instruction.emit(*this, vector(destination), instruction);
    last_ = {instruction, destination, begin, getSize()};
}

bool Assembler::redirect(int from, int to) {
    if (last_.destination != from || last_.end != getSize()) return false;
    setSize(last_.begin);
    emit(Instruction(last_.instruction), to);
    return true;
}

Image Assembler::finish() {
    std::vector<Xbyak::Reg64> saved;
    for (const int index : std::span(general_order).subspan(first_callee_saved))
        if (used_general_ >> index & 1) saved.emplace_back(index);

    if (frame_size_ > 0) mov(rsp, ptr[rsp]);
    for (size_t i = saved.size(); i-- > 0;) pop(saved[i]);
    vzeroupper();
    ret();
    if (hasUndefinedLabel()) throw std::logic_error("a kernel jumps to a label that it never placed");

    const size_t end = getSize();
    for (const Xbyak::Reg64& each : saved) push(each);
    if (frame_size_ > 0) {
        mov(scratch, rsp);
        sub(rsp, frame_size_);
        and_(rsp, -cache_line);
        mov(ptr[rsp], scratch);
    }
    const char* code = getCode<const char*>();
    const std::string_view prologue(code + end, getSize() - end);

    Image image{std::string(aligned(constants_.size(), cache_line) - constants_.size(), '\0') + constants_,
                0};
    image.entry = image.bytes.size() + prologue_room - prologue.size();
    image.bytes.append(code, end).replace(image.entry, prologue.size(), prologue);
    return image;
}

Image assemble(Isa isa, Body generator) {
    // Generators are pure, so one that overflows its buffer simply runs again in a larger one.
    for (size_t size = 64 << 10;; size *= 4) {
        const auto buffer = std::make_unique_for_overwrite<uint8_t[]>(size);
        try {
            Assembler function(isa, buffer.get(), size);
            generator();
            return function.finish();
        } catch (const Xbyak::Error& error) {
            if (error != Xbyak::ERR_CODE_IS_TOO_BIG) throw;
        }
    }
}

Operand in_register(Operand x) { return x.place.in_register() ? std::move(x) : Operand(Vec(std::move(x))); }

Operand in_full(Operand x) {
    return x.place.kind == Place::Kind::broadcast ? in_register(std::move(x)) : std::move(x);
}
Operand readable(Operand x) { return isa().evex ? std::move(x) : in_full(std::move(x)); }

Vec define(const Instruction& instruction, std::initializer_list<Operand*> sources) {
    const auto temporary =
        std::find_if(sources.begin(), sources.end(), [](Operand* x) { return !!x->owned; });
    Vec result(temporary != sources.end() ? std::move((*temporary)->owned) : Register(RegisterFile::vector));
    current->emit(instruction, result.index());
    for (Operand* source : sources) source->owned = Register();
    return result;
}

Vec unary(Operand x, Instruction::Emit emit, int immediate) {
    x = readable(std::move(x));
    return define({.emit = emit, .b = x.place, .immediate = immediate}, {&x});
}

Vec binary(Operand a, Operand b, Instruction::Emit emit, int immediate) {
    a = in_register(std::move(a));
    b = readable(std::move(b));
    return define({.emit = emit, .a = a.place, .b = b.place, .immediate = immediate}, {&a, &b});
}

} // namespace plugdnn::jit
