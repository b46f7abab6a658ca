// Random numbers that are the same on every machine and with every standard library.
#pragma once

#include <cstdint>

namespace plugdnn::harness {

// SplitMix64.
class Random {
public:
    // Each `stream` of one seed is a sequence of its own.
    Random(uint64_t seed, uint64_t stream) : state_(seed) {
        state_ = next() ^ stream;
        state_ = next();
    }

    uint64_t next() {
        uint64_t bits = state_ += 0x9e3779b97f4a7c15;
        bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
        bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
        return bits ^ bits >> 31;
    }

    // In [0, 1).
    double fraction() { return double(int64_t(next() >> 11)) * 0x1p-53; }
    // Both ends included.
    int64_t between(int64_t lowest, int64_t highest) {
        return lowest + int64_t(fraction() * double(highest - lowest + 1));
    }
    bool chance(double probability) { return fraction() < probability; }

private:
    uint64_t state_;
};

} // namespace plugdnn::harness
