// AMX for processors without it, as a library to preload. It answers the system calls that offer and grant
// the registers, and carries out each of their instructions when the processor refuses it. It aborts where a
// real one would fault. With AMX_EMULATOR=refuse it denies the permission. A processor with AMX never calls
// it. All processes count their products and refusals in the file that AMX_EMULATOR_COUNTER names.

#include <asm/prctl.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <bit>
#include <cerrno>
#include <csignal>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

namespace {

constexpr int tile_data = 18;
std::atomic<bool> permitted;
std::atomic<uint64_t> own_counter, *counter = &own_counter;

void require(bool holds, const char* otherwise) {
    if (holds) return;
    std::fprintf(stderr, "AMX fault: %s\n", otherwise);
    std::abort();
}

struct Shapes {
    uint8_t palette;
    std::array<uint8_t, 15> reserved;
    std::array<uint16_t, 16> bytes;
    std::array<uint8_t, 16> rows;
};
using Matrix = std::array<std::array<uint32_t, 16>, 16>;

[[gnu::tls_model("initial-exec")]] thread_local Shapes shapes;
[[gnu::tls_model("initial-exec")]] thread_local std::array<Matrix, 8> matrices;

// An instruction with a three-byte VEX prefix.
struct Instruction {
    enum Prefix : uint8_t { none, x66, xf3, xf2 };

    Instruction(const uint8_t* code, const greg_t* context)
        : prefix(Prefix(code[2] & 3)),
          opcode(code[3]),
          first(code[4] >> 3 & 7),
          second(code[4] & 7),
          third(~code[2] >> 3 & 15) {
        const auto general = [&](int low_bits, int extension_bit) {
            static constexpr int order[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                            REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                            REG_R12, REG_R13, REG_R14, REG_R15};
            return context[order[low_bits + (code[1] >> extension_bit & 1 ? 0 : 8)]];
        };
        const int mode = code[4] >> 6;
        if (mode == 3) return;
        int base = second;
        if (second == 4) {
            const uint8_t scaled = code[length++];
            base = scaled & 7;
            if ((scaled >> 3 & 7) != 4 || (code[1] & 0x40) == 0)
                stride = general(scaled >> 3 & 7, 6) << (scaled >> 6);
        }
        require(mode != 0 || base != 5, "an address without a base is not emulated");
        int32_t offset = mode == 1 ? int8_t(code[length]) : 0;
        if (mode == 2) std::memcpy(&offset, code + length, sizeof offset);
        length += mode == 2 ? 4 : mode;
        memory = std::bit_cast<char*>(general(base, 5) + offset);
    }

    Prefix prefix;
    int opcode, first, second, third, length = 5;
    char* memory = nullptr;
    int64_t stride = 0;
};

Matrix& usable(int matrix) {
    require(permitted, "the process has no permission");
    require(shapes.palette == 1 && shapes.rows[matrix] > 0, "a register has no shape");
    require(shapes.bytes[matrix] % 4 == 0, "a register's rows are not whole words");
    return matrices[matrix];
}

void set_shapes(const char* description) {
    shapes = {};
    matrices = {};
    if (!description || *description == 0) return;
    std::memcpy(&shapes, description, sizeof shapes);
    require(shapes.palette == 1 && shapes.reserved == decltype(shapes.reserved){},
            "the palette is not valid");
    for (int i = 0; i < 16; ++i)
        require(shapes.rows[i] <= (i < 8 ? 16 : 0) && shapes.bytes[i] <= 64 &&
                    (shapes.rows[i] == 0) == (shapes.bytes[i] == 0),
                "a shape is not valid");
}

void move_rows(const Instruction& instruction) {
    Matrix& matrix = usable(instruction.first);
    const bool stores = instruction.prefix == Instruction::xf3;
    for (int row = 0; row < shapes.rows[instruction.first]; ++row) {
        void *in_memory = instruction.memory + row * instruction.stride, *held = matrix[row].data();
        std::memcpy(stores ? in_memory : held, stores ? held : in_memory, shapes.bytes[instruction.first]);
    }
}

// `add(sum, a, b)` takes a word of each.
template <class Add>
void multiply(const Instruction& instruction, Add add) {
    const int c = instruction.first, a = instruction.second, b = instruction.third;
    require(c != a && a != b && b != c && shapes.rows[c] == shapes.rows[a] &&
                shapes.bytes[c] == shapes.bytes[b] && shapes.bytes[a] == 4 * shapes.rows[b],
            "the registers of a product do not match");
    const Matrix left = usable(a), right = usable(b);
    Matrix sums = usable(c);
    for (int row = 0; row < shapes.rows[c]; ++row)
        for (int depth = 0; depth < shapes.rows[b]; ++depth)
            for (int column = 0; column < 16; ++column)
                sums[row][column] = add(sums[row][column], left[row][depth], right[depth][column]);
    matrices[c] = sums;
    ++*counter;
}

void multiply_bf16(const Instruction& instruction) {
    multiply(instruction, [](uint32_t sum, uint32_t a, uint32_t b) {
        const auto value = [](uint32_t bits) {
            return std::bit_cast<float>((bits & 0x7f800000) != 0 ? bits & 0xffff0000 : 0);
        };
        return std::bit_cast<uint32_t>(std::bit_cast<float>(sum) + value(a << 16) * value(b << 16) +
                                       value(a) * value(b));
    });
}

void multiply_bytes(const Instruction& instruction) {
    const uint32_t a_sign = instruction.prefix & 2 ? 128 : 0, b_sign = instruction.prefix & 1 ? 128 : 0;
    multiply(instruction, [=](uint32_t sum, uint32_t a, uint32_t b) {
        for (int bit = 0; bit < 32; bit += 8)
            sum += (((a >> bit & 255) ^ a_sign) - a_sign) * (((b >> bit & 255) ^ b_sign) - b_sign);
        return sum;
    });
}

void manage_state(const Instruction& instruction) {
    switch (instruction.prefix) {
        case Instruction::none: return set_shapes(instruction.memory);
        case Instruction::x66: std::memcpy(instruction.memory, &shapes, sizeof shapes); return;
        default: usable(instruction.first) = {};
    }
}

void emulate(int /*signal*/, siginfo_t* info, void* context) {
    greg_t* const registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
    const auto* code = static_cast<const uint8_t*>(info->si_addr);
    require(code[0] == 0xc4 && (code[1] & 31) == 2, "the illegal instruction is not of AMX");
    const Instruction instruction(code, registers);
    switch (instruction.opcode) {
        case 0x49: manage_state(instruction); break;
        case 0x4b: move_rows(instruction); break;
        case 0x5c: multiply_bf16(instruction); break;
        case 0x5e: multiply_bytes(instruction); break;
        default: require(false, "the illegal instruction is not of AMX");
    }
    registers[REG_RIP] += instruction.length;
}

[[gnu::constructor]] void install() {
    struct sigaction action {};
    action.sa_sigaction = emulate;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGILL, &action, nullptr);

    const char* path = std::getenv("AMX_EMULATOR_COUNTER");
    if (!path) return;
    const int file = open(path, O_RDWR);
    void* shared = mmap(nullptr, sizeof *counter, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    require(shared != MAP_FAILED, "the counter cannot be opened");
    counter = static_cast<std::atomic<uint64_t>*>(shared);
    close(file);
}

} // namespace

extern "C" [[gnu::visibility("default")]] long syscall(long number, ...) noexcept {
    std::array<long, 6> words{};
    va_list list;
    va_start(list, number);
    for (long& word : words) word = va_arg(list, long);
    va_end(list);
    const auto pass_on = [&] {
        static const auto real = reinterpret_cast<long (*)(long, ...)>(dlsym(RTLD_NEXT, "syscall"));
        return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
    };

    const int request = number == SYS_arch_prctl && __builtin_cpu_supports("avx512bf16") ? int(words[0]) : 0;
    if (request == ARCH_GET_XCOMP_SUPP || request == ARCH_GET_XCOMP_PERM) {
        *std::bit_cast<uint64_t*>(words[1]) =
            request == ARCH_GET_XCOMP_SUPP || permitted ? 1U << tile_data : 0;
        return 0;
    }
    if (request != ARCH_REQ_XCOMP_PERM) return pass_on();
    if (const char* mode = std::getenv("AMX_EMULATOR"); mode && mode == std::string_view("refuse")) {
        ++*counter;
        errno = EPERM;
        return -1;
    }
    pass_on();
    permitted = true;
    return 0;
}
