#include "window/taps.hpp"

#include <numeric>
#include <plugdnn/sdk/lowering/resampling.hpp>

namespace plugdnn::jit::window {
namespace {

// The multiples of `step` that lie in [begin, end), by their numbers below `count`.
Range multiples_within(Dim begin, Dim end, Dim step, Dim count) {
    const auto first_from = [&](Dim place) {
        return std::min(ceil_div(std::max<Dim>(place, 0), step), count);
    };
    return {first_from(begin), std::max(first_from(begin), first_from(end))};
}

// The outputs whose windows hold no padding.
Range whole_windows(const WindowAxis& axis) {
    return multiples_within(axis.padding, axis.in + axis.padding - axis.reach() + 1, axis.stride, axis.out);
}

double value_of(const WindowAxis& axis, TapValue value, Dim tap, Range inside) {
    switch (value.kind) {
        case TapValue::Kind::index: return double(tap * value.index_stride);
        case TapValue::Kind::count_of_all: return double(axis.kernel);
        case TapValue::Kind::count_inside: return double(inside.size());
        default: return 1;
    }
}

Dim most_resampling_taps(Dim inputs, Dim outputs, dnnl_alg_kind_t algorithm) {
    return algorithm == dnnl_resampling_linear && inputs > 1 && inputs != outputs ? 2 : 1;
}

} // namespace

Range taps_inside(const WindowAxis& axis, Dim output) {
    const Dim origin = axis.input_position(output, 0);
    return multiples_within(-origin, axis.in - origin, axis.step, axis.kernel);
}

TapRule window_taps(const WindowAxis& axis, TapValue value) {
    const auto append = [=](Dim output, std::vector<Tap>& taps) {
        const Range inside = taps_inside(axis, output);
        for (Dim tap = inside.begin; tap < inside.end; ++tap)
            taps.push_back({axis.input_position(output, tap), value_of(axis, value, tap, inside)});
    };
    return {
        axis.in, axis.out,   std::min(axis.kernel, ceil_div(axis.in, axis.step)), append, whole_windows(axis),
        1,       axis.stride};
}

TapRule window_readers(const WindowAxis& axis, TapValue value) {
    // Taps this far apart read the same inputs.
    const Dim tap_period = axis.stride / std::gcd(axis.stride, axis.step);
    const auto append = [=](Dim input, std::vector<Tap>& taps) {
        const Dim place = input + axis.padding;
        const Range near =
            multiples_within(place - (axis.out - 1) * axis.stride, place + 1, axis.step, axis.kernel);
        Dim tap = near.end - 1;
        if (axis.step == 1) tap -= (tap - place % axis.stride + axis.stride) % axis.stride;
        while (tap >= near.begin && (place - tap * axis.step) % axis.stride != 0) --tap;
        for (; tap >= near.begin; tap -= tap_period) {
            const Dim output = (place - tap * axis.step) / axis.stride;
            const double forward = value_of(axis, value, tap, taps_inside(axis, output));
            taps.push_back({output, value.kind == TapValue::Kind::index ? forward : 1 / forward});
        }
    };
    const Range whole = whole_windows(axis);
    const Range steady = multiples_within(axis.input_position(whole.begin - 1, axis.kernel - 1) + 1,
                                          axis.input_position(whole.end, 0), 1, axis.in);
    return {axis.out,    axis.in, std::min(ceil_div(axis.kernel, tap_period), axis.out), append, steady,
            axis.stride, 1};
}

TapRule resampling_taps(Dim inputs, Dim outputs, dnnl_alg_kind_t algorithm) {
    const auto append = [=](Dim output, std::vector<Tap>& taps) {
        for_each_resampling_tap(algorithm, inputs, outputs, output, [&](Dim input, double weight) {
            taps.push_back({input, weight});
        });
    };
    const Dim common = std::gcd(inputs, outputs), border = ceil_div(outputs, inputs);
    return {inputs,
            outputs,
            most_resampling_taps(inputs, outputs, algorithm),
            append,
            {border, outputs - border},
            outputs / common,
            inputs / common};
}

TapRule resampling_readers(Dim inputs, Dim outputs, dnnl_alg_kind_t algorithm) {
    const auto append = [=](Dim input, std::vector<Tap>& taps) {
        // The first output whose centre lies at or beyond so many half inputs.
        const auto first_from = [&](Dim halves) {
            return std::min(ceil_div(std::max<Dim>(halves, 0) * outputs, inputs) / 2, outputs);
        };
        const Dim margin = algorithm == dnnl_resampling_linear;
        const Dim end = first_from(2 * input + 2 + margin);
        for (Dim output = first_from(2 * input - margin); output < end; ++output)
            for_each_resampling_tap(algorithm, inputs, outputs, output, [&](Dim read, double weight) {
                if (read == input) taps.push_back({output, weight});
            });
    };
    const Dim common = std::gcd(inputs, outputs);
    const Dim most_taps = ceil_div(most_resampling_taps(inputs, outputs, algorithm) * outputs, inputs);
    return {outputs, inputs, most_taps, append, {1, inputs - 1}, inputs / common, outputs / common};
}

TapRule joined(const TapRule& outer, const TapRule& inner, bool values_are_indices) {
    // Each axis first appends its own taps, which then make way for their pairs.
    const auto append = [=](Dim output, std::vector<Tap>& taps) {
        const Dim begin = std::ssize(taps);
        outer.append(output / inner.outputs, taps);
        const Dim middle = std::ssize(taps);
        inner.append(output % inner.outputs, taps);
        const Dim end = std::ssize(taps);
        for (Dim first = begin; first < middle; ++first) {
            for (Dim second = middle; second < end; ++second) {
                const Tap a = taps[first], b = taps[second];
                taps.push_back({a.input * inner.inputs + b.input,
                                values_are_indices ? a.value + b.value : a.value * b.value});
            }
        }
        taps.erase(taps.begin() + begin, taps.begin() + end);
    };
    const bool is_flat = outer.outputs == 1 && outer.inputs == 1;
    const TapRule& repeating = is_flat ? inner : outer;
    const Dim outputs = is_flat ? 1 : inner.outputs,
              inputs = is_flat ? 1 : inner.inputs; // of one of its steps
    return {outer.inputs * inner.inputs,
            outer.outputs * inner.outputs,
            outer.most_taps * inner.most_taps,
            append,
            {repeating.steady.begin * outputs, repeating.steady.end * outputs},
            repeating.period * outputs,
            repeating.advance * inputs};
}

TapList& TapList::add(const TapRule& rule, Range outputs, Dim shift) {
    const size_t first = taps_.size();
    taps_.reserve(first + outputs.size() * rule.most_taps);
    starts_.reserve(starts_.size() + outputs.size());
    for (Dim output = outputs.begin; output < outputs.end; ++output) {
        rule.append(output, taps_);
        most_taps_ = std::max(most_taps_, Dim(taps_.size() - starts_.back()));
        starts_.push_back(taps_.size());
    }
    for (Tap& tap : std::span(taps_).subspan(first)) tap.input += shift;
    return *this;
}

} // namespace plugdnn::jit::window
