// The few instructions that the core needs and C++ does not have.
#pragma once

#include <elf.h>

#include <cstdint>

namespace plugdnn::core {

// The calling thread's rounding mode, flushing of denormals and masks of exceptions.
using FloatControl = uint32_t;

#ifdef __x86_64__

inline FloatControl float_control() {
    constexpr uint32_t status_flags = 0x3F;
    return __builtin_ia32_stmxcsr() & ~status_flags;
}
inline void set_float_control(FloatControl control) { __builtin_ia32_ldmxcsr(control); }
// Tells the processor that this thread is spinning.
inline void relax() { __builtin_ia32_pause(); }
inline uint64_t ticks() { return __builtin_ia32_rdtsc(); }
inline constexpr uint32_t elf_machine = EM_X86_64;

#else

inline FloatControl float_control() {
    uint64_t control = 0;
    asm volatile("mrs %0, fpcr" : "=r"(control));
    return FloatControl(control);
}
inline void set_float_control(FloatControl control) {
    asm volatile("msr fpcr, %0" : : "r"(uint64_t{control}));
}
inline void relax() { asm volatile("isb"); }
inline uint64_t ticks() {
    uint64_t count = 0;
    asm volatile("mrs %0, cntvct_el0" : "=r"(count));
    return count;
}
inline constexpr uint32_t elf_machine = EM_AARCH64;

#endif

} // namespace plugdnn::core
