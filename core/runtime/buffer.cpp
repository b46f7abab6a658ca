#include "runtime/buffer.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <cstdlib>
#include <utility>

#include "base/error.hpp"

namespace plugdnn::core {
namespace {

constexpr size_t cache_line = 64;
constexpr size_t huge_page = size_t{2} << 20;
constexpr size_t largest_kept_scratch = size_t{256} << 20;

// Huge pages spare large tensors their TLB misses, and their conflicts in physically indexed caches.
void* allocate_host(size_t size) {
    const size_t alignment = size >= huge_page ? huge_page : cache_line;
    void* memory = nullptr;
    if (posix_memalign(&memory, alignment, size) != 0)
        fail(dnnl_out_of_memory, "cannot allocate ", size, " bytes");
    if (alignment == huge_page) madvise(memory, size, MADV_HUGEPAGE);
    return memory;
}

} // namespace

Buffer::Buffer(Engine& engine, size_t size) : size_(size) {
    if (size == 0) return;
    void* handle = engine.is_cpu() ? allocate_host(size) : nullptr;
    if (!engine.is_cpu()) engine.check(engine.api().allocate(&engine.device, size, &handle));
    handle_ = {handle, Release{&engine}};
}

Buffer Buffer::retain(Engine& engine, void* handle) {
    Buffer buffer;
    engine.check(engine.api().retain(handle, &buffer.size_));
    buffer.handle_ = {handle, Release{&engine}};
    return buffer;
}

void Buffer::Release::operator()(void* handle) const {
    if (engine->is_cpu()) return std::free(handle);
    engine->api().release(handle);
}

// It has no destructor, because a program's static destructors run after those of its thread-locals.
thread_local ScratchLease::Block ScratchLease::kept_{};

ScratchLease::ScratchLease(size_t size) {
    if (size == 0) return;
    // Taken out while in use, so a call within a call gets a block of its own.
    block_ = std::exchange(kept_, {});
    if (block_.size >= size) return;
    std::free(std::exchange(block_, {}).memory);
    // Room to grow, and from a quarter of a huge page on, whole ones.
    const size_t room = size < huge_page / 4 ? 2 * size : round_up(Dim(size), huge_page);
    block_ = {allocate_host(room), room};

    static const pthread_key_t at_thread_exit = [] {
        pthread_key_t key{};
        pthread_key_create(&key, [](void*) { std::free(std::exchange(kept_, {}).memory); });
        return key;
    }();
    pthread_setspecific(at_thread_exit, &kept_);
}

ScratchLease::~ScratchLease() {
    if (block_.size > kept_.size && block_.size <= largest_kept_scratch) std::swap(block_, kept_);
    if (block_.memory) std::free(block_.memory);
}

} // namespace plugdnn::core
