// Host memory for scratch and for memory objects, with one budget for what the process keeps unused.
//
// Large blocks are mapped, not taken from malloc: freeing one there would change how glibc treats the
// application's own blocks. Mapping costs a fault for each page, so blocks that come back are kept for reuse.
#pragma once

#include <cstddef>

namespace plugdnn::core {

// Aligned to a cache line.
struct HostBlock {
    void* memory;
    size_t size;
};

// For a memory object, which may hold it for long. Fails if there is no memory.
HostBlock take_block(size_t size);
void return_block(HostBlock block) noexcept;

// Scratch memory for one call. A thread keeps a small block between its calls, so a small call takes no lock.
// Large ones are shared, so that idle threads hold none.
class ScratchLease {
public:
    explicit ScratchLease(size_t size);
    ScratchLease(const ScratchLease&) = delete;
    ScratchLease& operator=(const ScratchLease&) = delete;
    ~ScratchLease();

    void* get() const { return block_.memory; }

private:
    HostBlock block_{};
    bool is_threads_own_ = true;
};

} // namespace plugdnn::core
