// Which inputs each output of one axis reads.
//
// Pooling, resampling and LRN differ in their taps, not in their loops. A list holds only taps that fall
// inside the input, so borders need no code of their own, and a backward pass is the transposed list.
#pragma once

#include <algorithm>
#include <plugdnn/sdk/lowering/window.hpp>
#include <vector>

namespace plugdnn::jit::window {

struct Tap {
    Dim input;
    float value; // a weight, a divisor or an index: see Fold
};

class TapList {
public:
    explicit TapList(Dim inputs) : inputs_(inputs) {}

    // Add the taps of each output by rising input, and then end it.
    void add(Dim input, float value) { taps_.push_back({input, value}); }
    void end_output() { starts_.push_back(taps_.size()); }

    Dim inputs() const { return inputs_; }
    Dim outputs() const { return Dim(starts_.size()) - 1; }
    std::span<const Tap> operator[](Dim output) const {
        return {taps_.data() + starts_[output], taps_.data() + starts_[output + 1]};
    }
    Dim most_taps() const; // of one output
    bool has_empty_window() const {
        return std::adjacent_find(starts_.begin(), starts_.end()) != starts_.end();
    }
    Dim tap_count() const { return Dim(taps_.size()); }

private:
    Dim inputs_;
    std::vector<Tap> taps_;
    std::vector<size_t> starts_{0};
};

// The taps of a sliding window. `value_of(tap, count)` gets the tap's number in the window, and how many of
// the window's taps fall inside the input.
template <class ValueOf>
TapList window_taps(const WindowAxis& axis, ValueOf value_of) {
    TapList list(axis.in);
    for (Dim output = 0; output < axis.out; ++output) {
        const Dim origin = axis.input_position(output, 0);
        const Dim first = ceil_div(std::max<Dim>(-origin, 0), axis.step);
        const Dim end = std::min(ceil_div(std::max<Dim>(axis.in - origin, 0), axis.step), axis.kernel);
        for (Dim tap = first; tap < end; ++tap)
            list.add(axis.input_position(output, tap), float(value_of(tap, end - first)));
        list.end_output();
    }
    return list;
}

// For each input, the outputs that read it.
TapList transposed(const TapList& list);

// Two axes as one. Indices add up, and other values multiply.
TapList joined(const TapList& outer, const TapList& inner, bool values_are_indices);

} // namespace plugdnn::jit::window
