// The definitions of the eltwise and binary algorithms, in double precision. NaN goes through each function,
// and an infinite argument gives the function's limit.
#pragma once

#include <oneapi/dnnl/dnnl_types.h>

#include <cmath>
#include <numbers>

namespace plugdnn::reference {

struct Activation {
    dnnl_alg_kind_t algorithm;
    double alpha = 0;
    double beta = 0;

    double operator()(double x) const;
    // The derivative at `x`, which is the function's result for the algorithms named `use_dst_for_bwd`.
    double slope(double x) const;
};

inline double maximum(double a, double b) { return a > b || std::isnan(a) ? a : b; }
inline double minimum(double a, double b) { return a < b || std::isnan(a) ? a : b; }
inline double prelu(double x, double weight) { return x > 0 ? x : weight * x; }

namespace parts {

inline constexpr double gelu_cubic = 0.044715;
inline constexpr double root_of_two_over_pi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;

inline double logistic(double x) { return 1 / (1 + std::exp(-x)); }
inline double soft_plus(double x) { return maximum(x, 0) + std::log1p(std::exp(-std::abs(x))); }
inline double clip(double x, double lowest, double highest) { return minimum(maximum(x, lowest), highest); }
inline double normal_distribution(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }
inline double normal_density(double x) { return root_of_two_over_pi / 2 * std::exp(-x * x / 2); }
// (1 + tanh y) / 2 is the logistic function of 2y.
inline double gelu_gate(double x) { return logistic(2 * root_of_two_over_pi * x * (1 + gelu_cubic * x * x)); }

// A gate closes faster than its argument grows, so the product's limit is zero.
inline double gated(double x, double gate) { return gate == 0 && !std::isnan(x) ? 0 : x * gate; }

// The derivative of x * gate, for a logistic gate whose argument rises at `rate`.
inline double logistic_gate_slope(double x, double gate, double rate) {
    return gate + gated(x * rate, gate * (1 - gate));
}

} // namespace parts

inline double Activation::operator()(double x) const {
    using namespace parts;
    switch (algorithm) {
        case dnnl_eltwise_relu:
        case dnnl_eltwise_relu_use_dst_for_bwd: return x > 0 ? x : gated(x, alpha);
        case dnnl_eltwise_tanh:
        case dnnl_eltwise_tanh_use_dst_for_bwd: return std::tanh(x);
        case dnnl_eltwise_elu:
        case dnnl_eltwise_elu_use_dst_for_bwd: return x > 0 ? x : alpha * std::expm1(x);
        case dnnl_eltwise_sqrt:
        case dnnl_eltwise_sqrt_use_dst_for_bwd: return std::sqrt(x);
        case dnnl_eltwise_logistic:
        case dnnl_eltwise_logistic_use_dst_for_bwd: return logistic(x);
        case dnnl_eltwise_exp:
        case dnnl_eltwise_exp_use_dst_for_bwd: return std::exp(x);
        case dnnl_eltwise_clip:
        case dnnl_eltwise_clip_v2:
        case dnnl_eltwise_clip_v2_use_dst_for_bwd: return clip(x, alpha, beta);
        case dnnl_eltwise_square: return x * x;
        case dnnl_eltwise_abs: return std::abs(x);
        case dnnl_eltwise_linear: return alpha * x + beta;
        case dnnl_eltwise_soft_relu: return soft_plus(alpha * x) / alpha;
        case dnnl_eltwise_hardsigmoid: return clip(alpha * x + beta, 0, 1);
        case dnnl_eltwise_hardswish: return gated(x, clip(alpha * x + beta, 0, 1));
        case dnnl_eltwise_gelu_tanh: return gated(x, gelu_gate(x));
        case dnnl_eltwise_gelu_erf: return gated(x, normal_distribution(x));
        case dnnl_eltwise_swish: return gated(x, logistic(alpha * x));
        case dnnl_eltwise_mish: return gated(x, std::tanh(soft_plus(x)));
        case dnnl_eltwise_log: return std::log(x);
        case dnnl_eltwise_pow: return alpha * std::pow(x, beta);
        case dnnl_eltwise_round: return std::nearbyint(x);
        default: return NAN;
    }
}

inline double Activation::slope(double x) const {
    using namespace parts;
    const double line = alpha * x + beta;
    switch (algorithm) {
        case dnnl_eltwise_relu:
        case dnnl_eltwise_relu_use_dst_for_bwd: return x > 0 ? 1 : alpha;
        case dnnl_eltwise_tanh: return 1 - std::pow(std::tanh(x), 2);
        case dnnl_eltwise_tanh_use_dst_for_bwd: return 1 - x * x;
        case dnnl_eltwise_elu: return x > 0 ? 1 : alpha * std::exp(x);
        case dnnl_eltwise_elu_use_dst_for_bwd: return x > 0 ? 1 : x + alpha;
        case dnnl_eltwise_sqrt: return 0.5 / std::sqrt(x);
        case dnnl_eltwise_sqrt_use_dst_for_bwd: return 0.5 / x;
        case dnnl_eltwise_logistic: return logistic(x) * logistic(-x);
        case dnnl_eltwise_logistic_use_dst_for_bwd: return x * (1 - x);
        case dnnl_eltwise_exp: return std::exp(x);
        case dnnl_eltwise_exp_use_dst_for_bwd: return x;
        case dnnl_eltwise_clip: return alpha < x && x <= beta;
        case dnnl_eltwise_clip_v2:
        case dnnl_eltwise_clip_v2_use_dst_for_bwd: return alpha < x && x < beta;
        case dnnl_eltwise_square: return 2 * x;
        case dnnl_eltwise_abs: return (x > 0) - (x < 0);
        case dnnl_eltwise_linear: return alpha;
        case dnnl_eltwise_soft_relu: return logistic(alpha * x);
        case dnnl_eltwise_hardsigmoid: return line > 0 && line < 1 ? alpha : 0;
        case dnnl_eltwise_hardswish: return line <= 0 ? 0 : line >= 1 ? 1 : line + alpha * x;
        case dnnl_eltwise_gelu_tanh:
            return logistic_gate_slope(x, gelu_gate(x),
                                       2 * root_of_two_over_pi * (1 + 3 * gelu_cubic * x * x));
        case dnnl_eltwise_gelu_erf: return normal_distribution(x) + gated(x, normal_density(x));
        case dnnl_eltwise_swish: return logistic_gate_slope(x, logistic(alpha * x), alpha);
        case dnnl_eltwise_mish: {
            const double gate = std::tanh(soft_plus(x));
            return gate + gated(x, (1 - gate * gate) * logistic(x));
        }
        case dnnl_eltwise_log: return 1 / x;
        case dnnl_eltwise_pow: return beta == 0 ? 0 : alpha * beta * std::pow(x, beta - 1);
        default: return NAN;
    }
}

// Every binary algorithm but select.
inline double combine(dnnl_alg_kind_t algorithm, double a, double b) {
    switch (algorithm) {
        case dnnl_binary_add: return a + b;
        case dnnl_binary_sub: return a - b;
        case dnnl_binary_mul: return a * b;
        case dnnl_binary_div: return a / b;
        case dnnl_binary_max: return maximum(a, b);
        case dnnl_binary_min: return minimum(a, b);
        case dnnl_binary_ge: return a >= b;
        case dnnl_binary_gt: return a > b;
        case dnnl_binary_le: return a <= b;
        case dnnl_binary_lt: return a < b;
        case dnnl_binary_eq: return a == b;
        case dnnl_binary_ne: return a != b;
        default: return NAN;
    }
}

} // namespace plugdnn::reference
