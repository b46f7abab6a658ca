#include "runtime/blocks.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <atomic>
#include <bit>
#include <cstdlib>
#include <thread>
#include <utility>

#include "base/error.hpp"
#include "base/fork.hpp"

namespace plugdnn::core {
namespace {

constexpr size_t cache_line = 64;
constexpr size_t huge_page = size_t{2} << 20;
constexpr size_t smallest_mapped = size_t{120} << 10; // Just under where glibc starts to map blocks itself.
constexpr size_t largest_of_a_thread = size_t{512} << 10;
constexpr size_t largest_kept_object = size_t{32} << 20;
constexpr size_t shared_budget = size_t{128} << 20;

size_t rounded_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

// Huge pages spare large tensors their TLB misses, and their conflicts in physically indexed caches.
void* map_pages(size_t size) {
    const size_t slack = size >= huge_page ? huge_page : 0;
    void* mapped = mmap(nullptr, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) return nullptr;
    if (slack == 0) return mapped;
    const size_t before = -reinterpret_cast<uintptr_t>(mapped) % huge_page;
    std::byte* aligned = static_cast<std::byte*>(mapped) + before;
    if (before > 0) munmap(mapped, before);
    munmap(aligned + size, slack - before);
    madvise(aligned, size, MADV_HUGEPAGE);
    return aligned;
}

HostBlock allocate(size_t size) {
    constexpr size_t largest_page = size_t{64} << 10;
    const bool maps = size >= smallest_mapped;
    if (maps) size = rounded_up(size, largest_page);
    void* memory = maps ? map_pages(size) : std::aligned_alloc(cache_line, rounded_up(size, cache_line));
    if (!memory) fail(dnnl_out_of_memory, "cannot allocate ", size, " bytes");
    return {memory, size};
}

void release(HostBlock block) {
    if (block.size < smallest_mapped) return std::free(block.memory);
    munmap(block.memory, block.size);
}

// The mapped blocks that nobody uses.
class Spares {
public:
    // The latest to come back is the likeliest to be in a cache still. Without one, the block is null.
    HostBlock take(size_t least, size_t most) {
        const std::lock_guard lock(mutex_);
        for (Spare** link = &latest_; *link; link = &(*link)->earlier)
            if ((*link)->size >= least && (*link)->size <= most) return unlink(*link);
        return {};
    }

    void keep(HostBlock block) {
        const std::lock_guard lock(mutex_);
        latest_ = new (block.memory) Spare{block.size, latest_};
        // While calls are in progress, more are likely to come, so as much again as they use may stay.
        size_t room = shared_budget + leased;
        size_t places = most_spares;
        for (Spare** link = &latest_; *link;) {
            if ((*link)->size > room || places == 0) {
                release(unlink(*link));
            } else {
                room -= (*link)->size;
                --places;
                link = &(*link)->earlier;
            }
        }
    }

    std::atomic<size_t> leased = 0; // As scratch, now.

private:
    static constexpr size_t most_spares = 128;

    // Lies at the start of its block, so keeping one allocates nothing.
    struct Spare {
        size_t size;
        Spare* earlier;
    };

    static HostBlock unlink(Spare*& link) {
        Spare* spare = std::exchange(link, link->earlier);
        return {spare, spare->size};
    }

    Mutex mutex_;
    Spare* latest_ = nullptr;
};

constinit Spares spares;

HostBlock spare_or_new(size_t size, size_t most) {
    const HostBlock spare = spares.take(size, most);
    return spare.memory ? spare : allocate(size);
}

// It has no destructor, because a program's static destructors run after those of its thread-locals.
struct ThreadsOwn {
    HostBlock block;
    bool is_in_use;
};
thread_local ThreadsOwn own{};
std::atomic<size_t> owned_by_threads = 0;

void drop_own_block(void* /*unused*/ = nullptr) {
    const HostBlock block = std::exchange(own.block, {});
    owned_by_threads -= block.size;
    release(block);
}

// False if the threads together have enough already.
bool grow_own_block(size_t size) {
    static const size_t budget =
        (size_t{16} << 20) + std::thread::hardware_concurrency() * largest_of_a_thread;
    static const pthread_key_t at_thread_exit = [] {
        pthread_key_t key{};
        pthread_key_create(&key, drop_own_block);
        return key;
    }();
    const size_t room = std::bit_ceil(size);
    if (owned_by_threads + room - own.block.size > budget) return false;
    drop_own_block();
    own.block = allocate(room);
    owned_by_threads += own.block.size;
    pthread_setspecific(at_thread_exit, &own);
    return true;
}

} // namespace

HostBlock take_block(size_t size) {
    return size < smallest_mapped ? allocate(size) : spare_or_new(size, 2 * size);
}

void return_block(HostBlock block) noexcept {
    if (block.size < smallest_mapped || block.size > largest_kept_object) return release(block);
    spares.keep(block);
}

ScratchLease::ScratchLease(size_t size) {
    ThreadsOwn& mine = own;
    // A call within a call gets a shared block.
    if (!mine.is_in_use &&
        (size <= mine.block.size || (size <= largest_of_a_thread && grow_own_block(size)))) {
        mine.is_in_use = true;
        block_ = mine.block;
        return;
    }
    is_threads_own_ = false;
    block_ = spare_or_new(rounded_up(size, size > largest_of_a_thread ? huge_page : largest_of_a_thread),
                          SIZE_MAX);
    spares.leased += block_.size;
}

ScratchLease::~ScratchLease() {
    if (is_threads_own_) {
        own.is_in_use = false;
    } else {
        spares.leased -= block_.size;
        spares.keep(block_);
    }
}

} // namespace plugdnn::core
