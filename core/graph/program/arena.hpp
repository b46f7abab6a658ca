// Lays temporaries in one buffer, so that those whose lives do not overlap share memory and stay in cache.
#pragma once

#include <cstddef>
#include <map>
#include <set>

namespace plugdnn::core::graph {

class Arena {
public:
    // The smallest gap that fits, or else the end. Offsets are multiples of the alignment.
    size_t allocate(size_t size);
    void release(size_t offset, size_t size);
    size_t size() const { return size_; }

    // What any device asks of a buffer, and two cache lines.
    static constexpr size_t alignment = 128;

private:
    void add_gap(size_t offset, size_t size);
    void remove_gap(size_t offset, size_t size);

    std::map<size_t, size_t> gaps_;                    // Sizes by offset.
    std::set<std::pair<size_t, size_t>> gaps_by_size_; // A size and an offset.
    size_t size_ = 0;
};

} // namespace plugdnn::core::graph
