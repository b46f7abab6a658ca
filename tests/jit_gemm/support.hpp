#pragma once

#include <sys/mman.h>

#include <vector>

#include "vector/amx.hpp"

namespace plugdnn::jit {

// Every target that this processor can run, with and without its dot-product instructions.
inline std::vector<Target> runnable_targets() {
    std::vector<Target> found;
    for (const auto& [isa, limit] : {std::pair{Isa::avx2, dnnl_cpu_isa_avx2},
                                     {Isa::avx2, dnnl_cpu_isa_default},
                                     {Isa::avx512, dnnl_cpu_isa_avx512_core},
                                     {Isa::avx512, dnnl_cpu_isa_default}}) {
        const auto target = find_target(isa, limit);
        if (target && (found.empty() || found.back() != *target)) found.push_back(*target);
    }
    return found;
}

inline std::optional<Target> amx_target() {
    return amx_permitted() ? find_target(Isa::avx512, dnnl_cpu_isa_avx512_core_amx) : std::nullopt;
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
