// How the work of a depthwise convolution is cut into pieces for the workers.
//
// It has three axes. `channels` are planes, or vectors of channels. `places` are the rows of all images, or
// for plain data their blocks of rows. `across` is what remains: the blocks or the vectors of a row.
#pragma once

#include <numeric>
#include <plugdnn/sdk/parallel.hpp>

namespace plugdnn::jit {

namespace cut {
enum : uint8_t { channels, places, across, count };
using Order = std::array<int, count>;
inline constexpr Order channels_first{channels, places, across}, places_first{places, across, channels};
} // namespace cut
using SlideCuts = std::array<Dim, cut::count>;
using SlideBox = std::array<Range, cut::count>;

// Part `index` of `parts` along each axis.
struct SlidePiece {
    SlideCuts index, parts;

    Range share(const SlideCuts& sizes, int axis) const {
        return even_share(sizes[axis], parts[axis], index[axis]);
    }
    SlideBox box(const SlideCuts& sizes) const { return {share(sizes, 0), share(sizes, 1), share(sizes, 2)}; }
};

class SlidePieces {
public:
    // Makes about `wanted` pieces. It cuts the axes in `order`, beyond the `least` parts, only as far as that
    // takes, and passes over an axis that would not divide evenly if a later one does.
    SlidePieces(const SlideCuts& sizes, const cut::Order& order, Dim wanted,
                const SlideCuts& least = {1, 1, 1})
        : parts_(least) {
        for (const bool evenly : {true, false}) {
            for (const int axis : order) {
                const Dim size = sizes[axis], needed = ceil_div(wanted, count() / parts_[axis]);
                const bool is_even = 10 * size >= 9 * round_up(size, needed);
                parts_[axis] = std::max(parts_[axis],
                                        is_even || !evenly ? std::min(needed, size) : std::gcd(needed, size));
            }
        }
    }

    Dim count() const { return volume(parts_); }
    Dim parts(int axis) const { return parts_[axis]; }
    // Neighbouring numbers go to the same worker, and differ in the last axis of `order`.
    SlidePiece piece(Dim number, const cut::Order& order) const {
        SlidePiece piece{{}, parts_};
        for (int place = cut::count - 1; place >= 0; number /= parts_[order[place--]])
            piece.index[order[place]] = number % parts_[order[place]];
        return piece;
    }

private:
    SlideCuts parts_;
};

} // namespace plugdnn::jit
