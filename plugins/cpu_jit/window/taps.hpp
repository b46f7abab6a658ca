// Which inputs each output of one axis reads.
//
// Pooling, resampling and LRN differ in their taps, not in their loops. Only taps that fall inside the input
// count, so borders need no code of their own, and a backward pass has the transposed taps.
#pragma once

#include <functional>
#include <plugdnn/sdk/lowering/window.hpp>
#include <plugdnn/sdk/parallel.hpp>
#include <vector>

namespace plugdnn::jit::window {

struct Tap {
    Dim input;
    double value; // a weight, a divisor or an index: see WindowFold
};

// The taps of an axis of any length.
struct TapRule {
    Dim inputs, outputs;
    Dim most_taps;                                             // of one output, at most
    std::function<void(Dim output, std::vector<Tap>&)> append; // by rising input
    // Within `steady`, outputs that are `period` apart have the same taps, but `advance` inputs apart.
    Range steady{0, 0};
    Dim period = 1, advance = 0;
};

// What a window's tap carries.
struct TapValue {
    enum class Kind : uint8_t { one, index, count_of_all, count_inside } kind;
    Dim index_stride = 1;
};

// The numbers of an output's taps that fall inside the input.
Range taps_inside(const WindowAxis& axis, Dim output);

TapRule window_taps(const WindowAxis& axis, TapValue value);
// For each input, the outputs that read it. A count of taps becomes its reciprocal.
TapRule window_readers(const WindowAxis& axis, TapValue value);
TapRule resampling_taps(Dim inputs, Dim outputs, dnnl_alg_kind_t algorithm);
TapRule resampling_readers(Dim inputs, Dim outputs, dnnl_alg_kind_t algorithm);

// Two axes as one. Indices add up, and other values multiply.
TapRule joined(const TapRule& outer, const TapRule& inner, bool values_are_indices);

// The taps of some outputs, written out.
class TapList {
public:
    explicit TapList(Dim inputs) : inputs_(inputs) {}

    // Appends these outputs of a rule, with their inputs `shift` further on.
    TapList& add(const TapRule& rule, Range outputs, Dim shift = 0);

    Dim inputs() const { return inputs_; }
    Dim outputs() const { return Dim(starts_.size()) - 1; }
    std::span<const Tap> operator[](Dim output) const {
        return {taps_.data() + starts_[output], taps_.data() + starts_[output + 1]};
    }
    Dim most_taps() const { return most_taps_; } // of one output
    Dim tap_count() const { return Dim(taps_.size()); }

private:
    Dim inputs_, most_taps_ = 0;
    std::vector<Tap> taps_;
    std::vector<size_t> starts_{0};
};

} // namespace plugdnn::jit::window
