#include "harness/result.hpp"

#include <cstdio>
#include <cstring>

namespace plugdnn::harness {
namespace {

// One huge special value must not excuse errors in all the others.
double mean_magnitude(const HostTensor& values) {
    constexpr double huge = 1e12;
    double sum = 0;
    for (Dim position = 0, size = values.size(); position < size; ++position)
        if (const double value = values[position]; std::abs(value) < huge) sum += std::abs(value);
    return sum / double(std::max<Dim>(values.size(), 1));
}

// The elements that are off in one way: how many are, how many may be, and the first.
struct Misses {
    Dim count = 0;
    double allowed = 0;
    Dim first = 0;

    void add(Dim position) {
        if (count++ == 0) first = position;
    }
    bool are_too_many() const { return double(count) > allowed; }
};

std::string explain(const Output& expected, const HostTensor& actual, const Misses& misses,
                    const char* fault) {
    const Index index = unravel(misses.first, shape_of(actual.tensor()));
    std::string text = expected.name + "[";
    for (int axis = 0; axis < actual.tensor().rank; ++axis)
        text += (axis ? "," : "") + std::to_string(index[axis]);
    std::array<char, 64> values{};
    std::snprintf(values.data(), values.size(), "] is %.9g, not %.9g; ", actual[misses.first],
                  expected.values[misses.first]);
    return text + values.data() + std::to_string(misses.count) + " of " + std::to_string(actual.size()) +
           " elements " + fault;
}

Difference compare(const Output& expected, const HostTensor& actual, const Tolerance& tolerance) {
    const std::span bytes = actual.bytes();
    if (bytes.empty() || (expected.values.tensor().type == actual.tensor().type &&
                          std::memcmp(bytes.data(), expected.values.bytes().data(), bytes.size()) == 0))
        return {};
    const DataType type = actual.tensor().type;
    const bool has_coarse_steps = is_integer(type) || bit_width(type) < 32;
    const Dim size = actual.size();
    const double typical = std::max(tolerance.magnitude, mean_magnitude(expected.values));
    Difference difference;
    Misses wrong{.allowed = std::ceil(tolerance.outliers * double(size))};
    // Rounding the other way is right only now and then. Always doing so is truncation.
    Misses rounded{.allowed = 3 + tolerance.ties * double(size)};
    for (Dim position = 0; position < size; ++position) {
        const double want = expected.values[position];
        const double got = actual[position];
        const double scale = std::max(std::abs(want), typical);
        const double slack = tolerance.arithmetic * scale;
        const double step = has_coarse_steps && slack > 0 && std::isfinite(want) ? step_at(type, want) : 0;
        if (step > 0) rounded.allowed += std::min(slack / step, 1.0);
        if (want == got || (std::isnan(want) && std::isnan(got))) continue;

        const double distance = std::isfinite(want) && std::isfinite(got) ? std::abs(want - got) : HUGE_VAL;
        difference.error = std::max(difference.error, std::isinf(distance) ? distance : distance / scale);
        if (std::isinf(distance)) wrong.allowed = 0;
        if (std::isinf(distance) || distance > slack + step) {
            wrong.add(position);
        } else if (distance > slack) {
            rounded.add(position);
        }
    }
    if (wrong.are_too_many())
        difference.explanation = explain(expected, actual, wrong, "are wrong");
    else if (rounded.are_too_many())
        difference.explanation = explain(expected, actual, rounded, "are rounded the wrong way");
    difference.agrees = difference.explanation.empty();
    return difference;
}

} // namespace

Difference compare(const Result& expected, const Result& actual) {
    Difference worst;
    for (const auto& [id, output] : expected) {
        const auto other = actual.find(id);
        if (other == actual.end() || !same_shape(output.values.tensor(), other->second.values.tensor()))
            return {false, HUGE_VAL, output.name + " is missing or has another shape"};
        // Either side may have chosen the less exact algorithm.
        const Tolerance& theirs = other->second.tolerance;
        const Difference difference =
            compare(output, other->second.values,
                    theirs.arithmetic > output.tolerance.arithmetic ? theirs : output.tolerance);
        worst.error = std::max(worst.error, difference.error);
        if (worst.agrees && !difference.agrees) worst = {false, worst.error, difference.explanation};
    }
    return worst;
}

} // namespace plugdnn::harness
