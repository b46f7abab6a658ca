#include "window/taps.hpp"

namespace plugdnn::jit::window {

Dim TapList::most_taps() const {
    size_t most = 0;
    for (Dim output = 0; output < outputs(); ++output) most = std::max(most, (*this)[output].size());
    return Dim(most);
}

TapList transposed(const TapList& list) {
    std::vector<std::vector<Tap>> readers(list.inputs());
    for (Dim output = 0; output < list.outputs(); ++output)
        for (const Tap& tap : list[output]) readers[tap.input].push_back({output, tap.value});

    TapList result(list.outputs());
    for (const std::vector<Tap>& taps : readers) {
        for (const Tap& tap : taps) result.add(tap.input, tap.value);
        result.end_output();
    }
    return result;
}

TapList joined(const TapList& outer, const TapList& inner, bool values_are_indices) {
    TapList result(outer.inputs() * inner.inputs());
    for (Dim output = 0; output < outer.outputs() * inner.outputs(); ++output) {
        for (const Tap& a : outer[output / inner.outputs()])
            for (const Tap& b : inner[output % inner.outputs()])
                result.add(a.input * inner.inputs() + b.input,
                           values_are_indices ? a.value + b.value : a.value * b.value);
        result.end_output();
    }
    return result;
}

} // namespace plugdnn::jit::window
