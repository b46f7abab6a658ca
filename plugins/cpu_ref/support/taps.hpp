// How a sliding window ties the positions of its input to those of its output.
//
// A tap is a position within the window. Indices are a data tensor's: batch, channel, then space.
#pragma once

#include <plugdnn/sdk/lowering/window.hpp>
#include <plugdnn/sdk/parallel.hpp>

namespace plugdnn::reference {

class Taps {
public:
    using Tap = std::array<Dim, spatial_axes>;

    Taps(const Window& window, int spatial_rank) : rank_(spatial_rank) {
        std::copy(window.end() - rank_, window.end(), axes_.begin());
    }

    int rank() const { return rank_; }
    double count() const {
        return double(axes_[0].kernel) * double(axes_[1].kernel) * double(axes_[2].kernel);
    }

    // Calls `body(tap)` for each tap, in row-major order.
    template <class Body>
    void for_each(const Body& body) const {
        for_each_in([](const WindowAxis& window, int) { return Range{0, window.kernel}; }, body);
    }

    // The same for the taps of `output` that fall on the input, of which a huge window may have few.
    template <class Body>
    void for_each_of_output(const Index& output, const Body& body) const {
        const auto between_ends = [&](const WindowAxis& window, int axis) {
            const Dim first = axis < rank_ ? window.input_position(output[2 + axis], 0) : 0;
            return taps_within(window, -first, window.in - first);
        };
        for_each_in(between_ends, body);
    }

    // And for those through which an output may read `input`.
    template <class Body>
    void for_each_of_input(const Index& input, const Body& body) const {
        const auto between_ends = [&](const WindowAxis& window, int axis) {
            const Dim last = axis < rank_ ? input[2 + axis] + window.padding : 0;
            return taps_within(window, last - (window.out - 1) * window.stride, last + 1);
        };
        for_each_in(between_ends, body);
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
    // The taps whose distance from the window's start lies in [begin, end).
    static Range taps_within(const WindowAxis& window, Dim begin, Dim end) {
        const auto first_from = [&](Dim distance) {
            return std::min(ceil_div(std::max<Dim>(distance, 0), window.step), window.kernel);
        };
        return {first_from(begin), first_from(end)};
    }

    template <class RangeOf, class Body>
    void for_each_in(const RangeOf& range_of, const Body& body) const {
        const Range outer = range_of(axes_[0], 0), middle = range_of(axes_[1], 1),
                    inner = range_of(axes_[2], 2);
        for (Dim a = outer.begin; a < outer.end; ++a)
            for (Dim b = middle.begin; b < middle.end; ++b)
                for (Dim c = inner.begin; c < inner.end; ++c) body(Tap{a, b, c});
    }

    int rank_;
    Window axes_; // The problem's own first.
};

} // namespace plugdnn::reference
