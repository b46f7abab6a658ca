// A fast running hash for cache keys. It differs between releases, so it is never stored.
#pragma once

#include <cstdint>
#include <cstring>

namespace plugdnn::core {

class Hasher {
public:
    void add(uint64_t word) {
        state_ = (state_ ^ word) * 0x9E3779B97F4A7C15ULL;
        state_ ^= state_ >> 29;
    }

    // For structs without padding. The words are mixed independently, so the multiplications overlap.
    template <class Plain>
    void add_bytes(const Plain& value) {
        static_assert(sizeof value % sizeof(uint64_t) == 0);
        uint64_t sum = 0;
#pragma GCC unroll 32 // So that the factors are constants.
        for (size_t index = 0; index < sizeof value / sizeof(uint64_t); ++index) {
            uint64_t word = 0;
            std::memcpy(&word, reinterpret_cast<const char*>(&value) + index * sizeof word, sizeof word);
            sum += (word ^ word >> 32) * (0xD6E8FEB86659FD93ULL * (2 * index * index + 1));
        }
        add(sum);
    }

    uint64_t value() const { return state_; }

private:
    uint64_t state_ = 0x243F6A8885A308D3ULL;
};

// Equality as a cache key needs it: NaN equals itself, and the two zeros differ.
template <class Plain>
bool same_bytes(const Plain& a, const Plain& b) {
    return std::memcmp(reinterpret_cast<const char*>(&a), reinterpret_cast<const char*>(&b), sizeof a) == 0;
}

} // namespace plugdnn::core
