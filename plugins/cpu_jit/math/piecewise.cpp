#include "math/piecewise.hpp"

#include <cmath>
#include <numbers>

#include "vector/lanes.hpp"

namespace plugdnn::jit {
namespace {

// Chebyshev's nodes, stretched to include both ends so that neighbouring pieces meet.
template <int count>
std::array<double, count> nodes_within(double low, double high) {
    const auto cosine = [](int node) { return std::cos(std::numbers::pi * (node + .5) / count); };
    std::array<double, count> nodes;
    for (int node = 0; node < count; ++node)
        nodes[node] = std::lerp(low, high, (1 - cosine(node) / cosine(0)) / 2);
    return nodes;
}

// Turns values at the nodes into divided differences, and those into the coefficients of powers.
void interpolate(std::span<const double> nodes, std::span<double> values) {
    const int last = static_cast<int>(nodes.size()) - 1;
    for (int order = 1; order <= last; ++order)
        for (int k = last; k >= order; --k)
            values[k] = (values[k] - values[k - 1]) / (nodes[k] - nodes[k - order]);
    for (int node = last - 1; node >= 0; --node)
        for (int k = node; k < last; ++k) values[k] -= nodes[node] * values[k + 1];
}

} // namespace

Piecewise::Piecewise(double (*function)(double), float width) : width_(width) {
    for (int piece = 0; piece + 1 < pieces; ++piece) {
        const auto nodes = nodes_within<terms>(piece == 0 ? 0 : -width / 2, width / 2);
        std::array<double, terms> values;
        for (int k = 0; k < terms; ++k) values[k] = function(piece * double{width} + nodes[k]);
        interpolate(nodes, values);
        for (int k = 0; k < terms; ++k) coefficients_[k][piece] = static_cast<float>(values[k]);
    }
}

Bundle Piecewise::operator()(Bundle x) const {
    constexpr float rounder = 0x1.8p23f; // Adding it leaves the nearest whole number in the low bits.
    x = min((pieces - 1) * width_, std::move(x));
    const Bundle piece = fma(x, 1 / width_, rounder);
    x = fnma(piece - rounder, width_, std::move(x));
    const auto row = [&](int k) { return Bundle(Operand(constants(coefficients_[k]))); };
    Bundle sum = each([](Operand piece, Operand row) { return permute(std::move(piece), std::move(row)); },
                      piece, row(terms - 1));
    const auto add_term = [](Operand sum, Operand x, Operand piece, Operand row) {
        return fma(std::move(sum), std::move(x), permute(std::move(piece), std::move(row)));
    };
    for (int k = terms - 2; k >= 0; --k) sum = each(add_term, std::move(sum), x, piece, row(k));
    return sum;
}

} // namespace plugdnn::jit
