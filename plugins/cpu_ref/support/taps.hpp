// How a sliding window ties the positions of its input to those of its output.
//
// A tap is a position within the window. Indices are a data tensor's: batch, channel, then space.
#pragma once

#include <plugdnn/sdk/lowering/window.hpp>

namespace plugdnn::reference {

class Taps {
public:
    using Tap = std::array<Dim, spatial_axes>;

    Taps(const Window& window, int spatial_rank) : rank_(spatial_rank) {
        std::copy(window.end() - rank_, window.end(), axes_.begin());
    }

    int rank() const { return rank_; }
    Dim count() const { return axes_[0].kernel * axes_[1].kernel * axes_[2].kernel; }

    // Calls `body(tap, number)` for each tap, in row-major order.
    template <class Body>
    void for_each(const Body& body) const {
        Dim number = 0;
        for (Dim a = 0; a < axes_[0].kernel; ++a)
            for (Dim b = 0; b < axes_[1].kernel; ++b)
                for (Dim c = 0; c < axes_[2].kernel; ++c) body(Tap{a, b, c}, number++);
    }

    // Moves from an output to the input that it reads through `tap`. False if that is padding.
    bool move_to_input(Index& index, const Tap& tap) const {
        for (int axis = 0; axis < rank_; ++axis) {
            Dim& position = index[2 + axis];
            position = axes_[axis].input_position(position, tap[axis]);
            if (position < 0 || position >= axes_[axis].in) return false;
        }
        return true;
    }

    // Moves from an input to the output that reads it through `tap`. False if none does.
    bool move_to_output(Index& index, const Tap& tap) const {
        for (int axis = 0; axis < rank_; ++axis) {
            const WindowAxis& window = axes_[axis];
            const Dim distance = index[2 + axis] - window.input_position(0, tap[axis]);
            index[2 + axis] = distance / window.stride;
            if (distance < 0 || distance % window.stride != 0 || index[2 + axis] >= window.out) return false;
        }
        return true;
    }

private:
    int rank_;
    Window axes_; // The problem's own first.
};

} // namespace plugdnn::reference
