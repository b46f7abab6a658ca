#pragma once

#include <sys/mman.h>

#include <vector>

#include "support/machines.hpp"
#include "vector/amx.hpp"

namespace plugdnn::jit {

inline std::optional<Machine> amx_machine() {
    const auto machine = host_machine("avx512", dnnl_cpu_isa_avx512_core_amx);
    return machine && machine->claim_amx() ? machine : std::nullopt;
}

// Zeroed memory that ends at an unreadable page.
class GuardedBuffer {
public:
    explicit GuardedBuffer(Dim bytes) : bytes_(bytes), room_(round_up(bytes, page)) {
        pages_ = static_cast<std::byte*>(mmap(nullptr, room_ + page, PROT_READ | PROT_WRITE,
                                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
        mprotect(pages_ + room_, page, PROT_NONE);
    }
    GuardedBuffer(const GuardedBuffer&) = delete;
    ~GuardedBuffer() { munmap(pages_, room_ + page); }
    std::byte* data() const { return pages_ + room_ - bytes_; }

private:
    static constexpr Dim page = 4096;
    Dim bytes_, room_;
    std::byte* pages_;
};

} // namespace plugdnn::jit
