#include "check/guarded_buffers.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <plugdnn/sdk/types.hpp>

namespace plugdnn::check {

GuardedBuffers::~GuardedBuffers() {
    for (const std::span<std::byte> mapping : mappings_) munmap(mapping.data(), mapping.size());
}

dnnl::memory GuardedBuffers::allocate(const dnnl::memory::desc& desc, const dnnl::engine& engine) {
    if (engine.get_kind() != dnnl::engine::kind::cpu) return {desc, engine};
    std::vector<void*> buffers(desc.get_num_handles());
    for (size_t index = 0; index < buffers.size(); ++index)
        buffers[index] = place(Dim(desc.get_size(int(index))));
    return {desc, engine, buffers};
}

void* GuardedBuffers::place(Dim size) {
    const Dim page = getpagesize();
    const Dim guard = 16 * page; // Wide enough for a stray row, as well as a stray element.
    const Dim usable = round_up(size, page);
    void* mapping = mmap(nullptr, usable + 2 * guard, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) throw std::bad_alloc();
    std::byte* first =
        mappings_.emplace_back(static_cast<std::byte*>(mapping), usable + 2 * guard).data() + guard;
    if (mprotect(first, usable, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
    return guard_ == Guard::after ? first + usable - size : first;
}

} // namespace plugdnn::check
