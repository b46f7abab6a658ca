// The elementary functions that activations are made of.
//
// Each takes vectors in registers, keeps a NaN, and gives its limit at an infinity. Unless a comment says
// otherwise, it is within 4 ulp everywhere. The polynomials are minimax fits, rounded to f32 term by term.
#pragma once

#include "math/bundle.hpp"

namespace plugdnn::jit {

Bundle exp(Bundle x);
// e^(rate * x) + addend, without the error of rounding the product. The power is zero below 2^-126.5 and
// infinite above 2^127.5.
Bundle exp_of_multiple(Bundle x, float rate, float addend = 0);
// The power alone where rate * x is never positive, for two instructions less. Its error grows to 7 ulp at
// 2^-126.
Bundle exp_decaying(Bundle x, float rate = 1);
// 2^x where x is never much above zero. It is zero below 2^-126.5. A `coarse` one may be off by 1e-4.
Bundle exp2_decaying(Bundle x, bool coarse);
Bundle expm1(Bundle x, float rate = 1); // e^(rate * x) - 1, for rate * x within [-87, 88]
Bundle log(Bundle x);
Bundle log1p(Bundle x);            // for x within [0, 1]
Bundle pow(Bundle x, float power); // Beyond |power| = 8 the error grows in proportion to it.

// x times the normal distribution function, and its derivative. Small results are within 1e-7 and 2e-7.
Bundle gelu(Bundle x);
Bundle gelu_slope(Bundle x);

} // namespace plugdnn::jit
