// The mathematics of the eltwise and binary algorithms. NaN goes through each function, and an infinite
// argument gives the function's limit.
#pragma once

#include <oneapi/dnnl/dnnl_types.h>

#include <cmath>

namespace plugdnn::reference {

struct Activation {
    dnnl_alg_kind_t algorithm;
    double alpha = 0;
    double beta = 0;

    double operator()(double x) const;
    // The derivative at `x`, which is the function's result for the algorithms named `use_dst_for_bwd`.
    double slope(double x) const;
};

// Every binary algorithm but select.
double combine(dnnl_alg_kind_t algorithm, double a, double b);

inline double maximum(double a, double b) { return a > b || std::isnan(a) ? a : b; }
inline double minimum(double a, double b) { return a < b || std::isnan(a) ? a : b; }
inline double prelu(double x, double weight) { return x > 0 ? x : weight * x; }

} // namespace plugdnn::reference
