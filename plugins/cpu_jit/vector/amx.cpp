#include "vector/amx.hpp"

#include "vector/assembler.hpp"
#include "vector/vector.hpp"

namespace plugdnn::jit {

namespace {

thread_local AmxShapes left_shapes;

bool has_foreign_shapes() {
    const AmxShapes present = present_amx_shapes();
    return present[0] != 0 && present != left_shapes;
}

} // namespace

LastingAmxScope::LastingAmxScope() : foreign_(has_foreign_shapes()) {}

LastingAmxScope::~LastingAmxScope() {
    if (!foreign_.active()) left_shapes = present_amx_shapes();
}

namespace amx {

using Xbyak::Tmm;

// The description is built in a vector, since comparing one that was stored in pieces would wait for them.
void set_shapes(const std::array<Shape, registers>& shapes) {
    Assembler& as = assembler();
    constexpr int palette = 1, first_width = 16, first_height = 48;
    Vec wanted = per_lane([](int lane) { return lane == 0 ? palette : 0; });
    const auto add_field = [&](IntOperand Shape::*field, int first_byte, int size) {
        const int together = 4 / size;
        for (int first = 0; first < registers; first += together) {
            Int word = 0;
            for (int i = 0; i < together; ++i) word |= shapes[first + i].*field << (8 * size * i);
            wanted = wanted | keep(Mask::of_bits(1U << (first_byte + first * size) / 4), splat(word));
        }
    };
    add_field(&Shape::bytes, first_width, 2);
    add_field(&Shape::rows, first_height, 1);

    const Address description = local(row_bytes);
    as.sttilecfg(as.memory(description));
    when(any(~equal_s32(wanted, description)), [&] {
        jit::store(description, wanted);
        as.ldtilecfg(as.memory(description));
    });
}

void zero(int matrix) { assembler().tilezero(Tmm(matrix)); }

void load(int matrix, const Address& rows, bool streamed) {
    Assembler& as = assembler();
    streamed ? as.tileloaddt1(Tmm(matrix), as.memory(rows)) : as.tileloadd(Tmm(matrix), as.memory(rows));
}

void store(const Address& rows, int matrix) { assembler().tilestored(assembler().memory(rows), Tmm(matrix)); }

void add_product(int sums, int a, DataType a_type, int b, DataType b_type) {
    using X = Xbyak::CodeGenerator;
    const auto instruction = a_type == dnnl_bf16 ? &X::tdpbf16ps
                             : a_type == dnnl_s8 ? (b_type == dnnl_s8 ? &X::tdpbssd : &X::tdpbsud)
                                                 : (b_type == dnnl_s8 ? &X::tdpbusd : &X::tdpbuud);
    (assembler().*instruction)(Tmm(sums), Tmm(a), Tmm(b));
}

Mask first_bytes(const IntOperand& count) {
    const Int byte_bits = (Int(1) << count) - 1;
    Mask result{Register(RegisterFile::mask)};
    assembler().kmovq(Xbyak::Opmask(result.index()), Xbyak::Reg64(byte_bits.index()));
    return result;
}

Vec load_bytes(const Address& from, const Mask& bytes) {
    return unary(from, PLUGDNN_EMIT(vmovdqu8(d | Xbyak::Opmask(i.immediate) | as.T_z, as.operand(i.b))),
                 bytes.index());
}

} // namespace amx
} // namespace plugdnn::jit
