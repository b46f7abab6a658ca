// AMX: eight registers that each hold a matrix of up to 16 rows of 64 bytes, and their products.
//
// The registers' shapes are a state of the thread, which is slow to change. So generated code sets them only
// if they differ, and leaves them set; a loop nest puts an AmxScope around its calls to undo that.
#pragma once

#include <array>

#include "vector/vec.hpp"

namespace plugdnn::jit {

using AmxShapes = std::array<uint8_t, 64>; // zeros while the registers are free
inline AmxShapes present_amx_shapes() {
    AmxShapes shapes;
    asm volatile("sttilecfg %0" : "=m"(shapes));
    return shapes;
}

inline void release_amx() { asm volatile("tilerelease"); }

// Gives the thread back the shapes that it had, since the application may rely on its own. If it had none,
// that frees the registers.
class AmxScope {
public:
    explicit AmxScope(bool uses_amx) : active_(uses_amx) {
        if (active_) saved_ = present_amx_shapes();
    }
    AmxScope(const AmxScope&) = delete;
    bool active() const { return active_; }
    ~AmxScope() {
        if (!active_) return;
        if (saved_[0] == 0) {
            release_amx();
        } else {
            asm volatile("ldtilecfg %0" : : "m"(saved_));
        }
    }

private:
    bool active_;
    AmxShapes saved_;
};

// For the ukernel, whose caller frees the registers after many calls. Shapes that the last such scope left
// are not the application's, so they need no restoring, and the next call will probably find the ones that it
// needs.
class LastingAmxScope {
public:
    LastingAmxScope();
    ~LastingAmxScope();

private:
    AmxScope foreign_;
};

namespace amx {

inline constexpr int registers = 8, most_rows = 16, row_bytes = 64;

struct Shape {
    IntOperand rows, bytes;
};
// What the registers held is lost.
void set_shapes(const std::array<Shape, registers>& shapes);

void zero(int matrix);
// `rows` is at(first row, stride). What is `streamed` does not push other data out of the first cache.
void load(int matrix, const Address& rows, bool streamed = false);
void store(const Address& rows, int matrix);
// sums += a * b, for bf16 or bytes. Each row of b has 32 bits of depth for every column.
void add_product(int sums, int a, DataType a_type, int b, DataType b_type);

// For rows that a register cannot load in place: 0 to 63 bytes, and a vector of them followed by zeros.
Mask first_bytes(const IntOperand& count);
Vec load_bytes(const Address& from, const Mask& bytes);

} // namespace amx
} // namespace plugdnn::jit
