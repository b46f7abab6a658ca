#include "graph/program/arena.hpp"

#include "base/error.hpp"

namespace plugdnn::core::graph {
namespace {

size_t aligned(size_t size) { return round_up(std::max<Dim>(Dim(size), 1), Arena::alignment); }

} // namespace

size_t Arena::allocate(size_t size) {
    size = aligned(size);
    if (const auto fitting = gaps_by_size_.lower_bound({size, 0}); fitting != gaps_by_size_.end()) {
        const auto [room, offset] = *fitting;
        remove_gap(offset, room);
        if (room > size) add_gap(offset + size, room - size);
        return offset;
    }
    size_t offset = size_;
    if (!gaps_.empty() && gaps_.rbegin()->first + gaps_.rbegin()->second == size_) {
        offset = gaps_.rbegin()->first;
        remove_gap(offset, size_ - offset);
    }
    if (__builtin_add_overflow(offset, size, &size_) || size_ > size_t{1} << 62)
        fail(dnnl_out_of_memory, "the temporaries do not fit in memory");
    return offset;
}

void Arena::release(size_t offset, size_t size) {
    size = aligned(size);
    if (const auto next = gaps_.find(offset + size); next != gaps_.end()) {
        size += next->second;
        remove_gap(next->first, next->second);
    }
    if (auto previous = gaps_.lower_bound(offset); previous != gaps_.begin()) {
        const auto [start, room] = *--previous;
        if (start + room == offset) {
            remove_gap(start, room);
            return add_gap(start, room + size);
        }
    }
    add_gap(offset, size);
}

void Arena::add_gap(size_t offset, size_t size) {
    gaps_.emplace(offset, size);
    gaps_by_size_.emplace(size, offset);
}

void Arena::remove_gap(size_t offset, size_t size) {
    gaps_.erase(offset);
    gaps_by_size_.erase({size, offset});
}

} // namespace plugdnn::core::graph
