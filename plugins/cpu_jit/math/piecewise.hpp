// A smooth function as sixteen polynomials, each for a short stretch of its argument.
//
// One coefficient of all sixteen fills a vector of AVX-512, so looking it up is one permutation. That takes
// far fewer multiplications than one polynomial for the whole range.
#pragma once

#include <array>

#include "math/bundle.hpp"

namespace plugdnn::jit {

class Piecewise {
public:
    static constexpr int pieces = 16;
    static bool is_available() { return lanes() == pieces; }

    // For a function of x >= 0 that is as good as zero in the last piece and beyond. Piece n lies around
    // n * width, and the first is exact at zero.
    Piecewise(double (*function)(double), float width);

    // Takes x in registers, and three more for each of its vectors. Keeps a NaN.
    Bundle operator()(Bundle x) const;

private:
    static constexpr int terms = 6;

    float width_;
    std::array<std::array<float, pieces>, terms> coefficients_{};
};

} // namespace plugdnn::jit
