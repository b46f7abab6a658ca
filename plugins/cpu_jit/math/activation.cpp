#include "math/activation.hpp"

#include <cfloat>
#include <cmath>
#include <numbers>
#include <plugdnn/sdk/functions.hpp>

#include "math/elementary.hpp"
#include "vector/lanes.hpp"

namespace plugdnn::jit {
namespace {

// gelu_tanh is x * logistic(linear * x + cubic * x^3).
constexpr double gelu_linear = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
constexpr double gelu_cubic = 0.044715 * gelu_linear;
// Beyond these, the function equals its limit or its asymptote in f32.
constexpr float tanh_flat = 10;
constexpr float gelu_flat = 12;
constexpr float exp_flat = 20;
constexpr float logistic_flat = 100;

dnnl_alg_kind_t forward_algorithm(dnnl_alg_kind_t algorithm) {
    switch (algorithm) {
        case dnnl_eltwise_relu_use_dst_for_bwd: return dnnl_eltwise_relu;
        case dnnl_eltwise_tanh_use_dst_for_bwd: return dnnl_eltwise_tanh;
        case dnnl_eltwise_elu_use_dst_for_bwd: return dnnl_eltwise_elu;
        case dnnl_eltwise_sqrt_use_dst_for_bwd: return dnnl_eltwise_sqrt;
        case dnnl_eltwise_logistic_use_dst_for_bwd: return dnnl_eltwise_logistic;
        case dnnl_eltwise_exp_use_dst_for_bwd: return dnnl_eltwise_exp;
        case dnnl_eltwise_clip_v2_use_dst_for_bwd:
        case dnnl_eltwise_clip_v2: return dnnl_eltwise_clip;
        default: return algorithm;
    }
}

// The registers that one vector needs besides its own.
int spare_for_value(dnnl_alg_kind_t algorithm) {
    if (is_light_activation(algorithm)) return 2;
    if (algorithm == dnnl_eltwise_pow) return 5;
    return is_one_of(algorithm, dnnl_eltwise_exp, dnnl_eltwise_tanh, dnnl_eltwise_logistic) ? 2 : 3;
}

int spare_for_slope(dnnl_alg_kind_t algorithm) {
    if (is_light_activation(algorithm)) return 3;
    return algorithm == dnnl_eltwise_pow ? 5 : 4;
}

Bundle times(Bundle x, float factor) { return factor == 1 ? std::move(x) : std::move(x) * factor; }

// x, made finite on the side where a gate that opens at `rate` is shut: their product must be zero, not NaN.
Bundle finite_where_shut(Bundle x, float rate) {
    if (rate == 0) return x;
    return rate > 0 ? max(-FLT_MAX, std::move(x)) : min(FLT_MAX, std::move(x));
}

Bundle logistic_denominator(Bundle x, float rate) { return exp_of_multiple(std::move(x), -rate, 1); }
Bundle hard_sigmoid(Bundle x, float alpha, float beta) {
    return clamp(fma(std::move(x), alpha, beta), 0.f, 1.f);
}

// x * (linear + factor * cubic * x^2)
Bundle gelu_argument(const Bundle& x, double factor) {
    return fma(x * x, static_cast<float>(factor * gelu_cubic), static_cast<float>(gelu_linear)) * x;
}

// e / (e + 2), which is both tanh x for e = e^2x - 1, and tanh(ln(1 + y)) for e = y * (y + 2).
Bundle over_itself_plus_two(Bundle e) {
    return each([](const Operand& e) { return e / (e + 2.f); }, std::move(e));
}

Bundle mish_gate(const Bundle& exponential) {
    return over_itself_plus_two(fma(exponential, exponential, exponential + exponential));
}

// The derivative of the logistic function at rate * x, without the cancellation of 1 - logistic.
Bundle logistic_slope(Bundle x, float rate) {
    const auto slope = [](const Operand& e) { return e / fma(e, e + 2.f, 1.f); };
    return each(slope, exp_decaying(abs(std::move(x)), -rate));
}

// logistic(v) + weight * logistic'(v), for a finite weight.
Bundle gated_slope(Bundle v, Bundle weight) {
    Bundle e = exp_decaying(abs(v), -1);
    Bundle numerator = if_positive(std::move(v), 1.f, e);
    const Bundle share = 1.f / (e + 1.f);
    return fma(std::move(e) * share, std::move(weight), std::move(numerator)) * share;
}

Bundle gelu_tanh_slope(Bundle x) {
    x = clamp(std::move(x), -gelu_flat, gelu_flat);
    Bundle argument = gelu_argument(x, 1);
    Bundle weight = gelu_argument(x, 3);
    x = {}; // Frees its registers.
    return gated_slope(std::move(argument), std::move(weight));
}

// gate + x * 4e(e + 1) / (e^2 + 2e + 2)^2
Bundle mish_slope(Bundle x) {
    x = clamp(std::move(x), -logistic_flat, exp_flat);
    const Bundle e = exp_of_multiple(x, 1);
    Bundle half_denominator = fma(e, fma(e, .5f, 1.f), 1.f);
    half_denominator = half_denominator * half_denominator;
    x = std::move(x) * (fma(e, e, e) / std::move(half_denominator));
    return mish_gate(e) + std::move(x);
}

Bundle value_of(dnnl_alg_kind_t algorithm, float alpha, float beta, Bundle x) {
    switch (algorithm) {
        case dnnl_eltwise_relu:
            if (alpha == 0) return max(0.f, std::move(x));
            if (alpha > 0 && alpha <= 1) return max(x * alpha, x);
            return each([&](const Operand& x) { return select(x > 0.f, x, x * alpha); }, std::move(x));
        case dnnl_eltwise_square: return x * x;
        case dnnl_eltwise_abs: return abs(std::move(x));
        case dnnl_eltwise_sqrt: return sqrt(std::move(x));
        case dnnl_eltwise_linear: return fma(std::move(x), alpha, beta);
        case dnnl_eltwise_clip: return clamp(std::move(x), alpha, beta);
        case dnnl_eltwise_round: return each([](Operand x) { return round(std::move(x)); }, std::move(x));
        case dnnl_eltwise_hardsigmoid: return hard_sigmoid(std::move(x), alpha, beta);
        case dnnl_eltwise_hardswish: {
            Bundle gate = hard_sigmoid(x, alpha, beta);
            return std::move(gate) * finite_where_shut(std::move(x), alpha);
        }
        case dnnl_eltwise_exp: return exp(std::move(x));
        case dnnl_eltwise_log: return log(std::move(x));
        case dnnl_eltwise_pow: return times(pow(std::move(x), beta), alpha);
        case dnnl_eltwise_tanh:
            return over_itself_plus_two(expm1(clamp(std::move(x), -tanh_flat, tanh_flat), 2));
        case dnnl_eltwise_logistic: return 1.f / logistic_denominator(std::move(x), 1);
        case dnnl_eltwise_elu: return if_positive(x, x, times(expm1(clamp(x, -exp_flat, 0.f)), alpha));
        case dnnl_eltwise_swish: {
            Bundle denominator = logistic_denominator(x, alpha);
            return finite_where_shut(std::move(x), alpha) / std::move(denominator);
        }
        case dnnl_eltwise_gelu_tanh: {
            Bundle denominator = logistic_denominator(gelu_argument(x, 1), 1);
            return finite_where_shut(std::move(x), 1) / std::move(denominator);
        }
        case dnnl_eltwise_gelu_erf: return gelu(std::move(x));
        case dnnl_eltwise_soft_relu: {
            Bundle bend = log1p(exp_decaying(abs(x), -std::abs(alpha)));
            return fma(std::move(bend), 1 / alpha,
                       alpha < 0 ? min(0.f, std::move(x)) : max(0.f, std::move(x)));
        }
        default: { // mish
            Bundle gate = mish_gate(exp_of_multiple(min(exp_flat, x), 1));
            return std::move(gate) * finite_where_shut(std::move(x), 1);
        }
    }
}

Bundle slope_of(dnnl_alg_kind_t algorithm, float alpha, float beta, Bundle x) {
    const auto piecewise = [&](auto slope) { return each(slope, std::move(x)); };
    switch (algorithm) {
        case dnnl_eltwise_relu:
        case dnnl_eltwise_relu_use_dst_for_bwd: return if_positive(std::move(x), 1.f, alpha);
        case dnnl_eltwise_square: return x + x;
        case dnnl_eltwise_abs:
            return piecewise([](const Operand& x) { return keep(abs(x) > 0.f, select_bits(-0.f, x, 1.f)); });
        case dnnl_eltwise_linear: return piecewise([&](const Operand&) { return Vec(alpha); });
        case dnnl_eltwise_clip:
            return piecewise([&](const Operand& x) { return keep(x > alpha, keep(x <= beta, 1.f)); });
        case dnnl_eltwise_clip_v2:
        case dnnl_eltwise_clip_v2_use_dst_for_bwd:
            return piecewise([&](const Operand& x) { return keep(x > alpha, keep(x < beta, 1.f)); });
        case dnnl_eltwise_hardsigmoid:
            x = fma(std::move(x), alpha, beta);
            return piecewise([&](const Operand& line) { return keep(line > 0.f, keep(line < 1.f, alpha)); });
        case dnnl_eltwise_hardswish:
            return piecewise([&](Operand x) {
                const Vec line = fma(x, alpha, beta);
                Vec slope = fma(std::move(x), alpha, line);
                slope = select(line >= 1.f, 1.f, std::move(slope));
                return select(line <= 0.f, 0.f, std::move(slope));
            });
        case dnnl_eltwise_sqrt: return .5f / sqrt(std::move(x));
        case dnnl_eltwise_sqrt_use_dst_for_bwd: return .5f / std::move(x);
        case dnnl_eltwise_exp: return exp(std::move(x));
        case dnnl_eltwise_exp_use_dst_for_bwd: return x;
        case dnnl_eltwise_log: return 1.f / std::move(x);
        case dnnl_eltwise_pow: return times(pow(std::move(x), beta == 0 ? 0 : beta - 1), alpha * beta);
        case dnnl_eltwise_tanh: return logistic_slope(std::move(x), 2) * 4.f;
        case dnnl_eltwise_tanh_use_dst_for_bwd: return fnma(x, x, 1.f);
        case dnnl_eltwise_logistic: return logistic_slope(std::move(x), 1);
        case dnnl_eltwise_logistic_use_dst_for_bwd: return fnma(x, x, x);
        case dnnl_eltwise_elu: return if_positive(x, 1.f, times(exp_of_multiple(x, 1), alpha));
        case dnnl_eltwise_elu_use_dst_for_bwd: return if_positive(x, 1.f, x + alpha);
        case dnnl_eltwise_soft_relu: return 1.f / logistic_denominator(std::move(x), alpha);
        case dnnl_eltwise_swish:
            x = clamp(times(std::move(x), alpha), -logistic_flat, logistic_flat);
            return gated_slope(x, x);
        case dnnl_eltwise_gelu_tanh: return gelu_tanh_slope(std::move(x));
        case dnnl_eltwise_gelu_erf: return gelu_slope(std::move(x));
        default: return mish_slope(std::move(x));
    }
}

// The polynomials have only the digits of f32, so doubles take the definition itself.
template <bool takes_slope>
Bundle by_definition(dnnl_alg_kind_t algorithm, float alpha, float beta, Bundle x) {
    const LaneFunction function = [](void* lanes, int count, const float* given) {
        const reference::Activation activation{dnnl_alg_kind_t(given[0]), given[1], given[2]};
        for (double& value : std::span(static_cast<double*>(lanes), count))
            value = takes_slope ? activation.slope(value) : activation(value);
    };
    const float parameters[] = {float(algorithm), alpha, beta};
    return each([&](Operand part) { return call_on_lanes(function, parameters, std::move(part)); },
                std::move(x));
}

} // namespace

bool is_activation(dnnl_alg_kind_t algorithm) {
    algorithm = forward_algorithm(algorithm);
    return algorithm >= dnnl_eltwise_relu && algorithm <= dnnl_eltwise_hardswish;
}

bool is_light_activation(dnnl_alg_kind_t algorithm) {
    return is_one_of(forward_algorithm(algorithm), dnnl_eltwise_relu, dnnl_eltwise_square, dnnl_eltwise_abs,
                     dnnl_eltwise_sqrt, dnnl_eltwise_linear, dnnl_eltwise_clip, dnnl_eltwise_round,
                     dnnl_eltwise_hardsigmoid, dnnl_eltwise_hardswish);
}

Bundle activate(dnnl_alg_kind_t algorithm, float alpha, float beta, Bundle x) {
    algorithm = forward_algorithm(algorithm);
    if (isa().doubles && !is_light_activation(algorithm))
        return by_definition<false>(algorithm, alpha, beta, std::move(x));
    return in_groups(spare_for_value(algorithm), std::move(x),
                     [&](Bundle group) { return value_of(algorithm, alpha, beta, std::move(group)); });
}

void activate(dnnl_alg_kind_t algorithm, float alpha, float beta, std::span<Vec> values) {
    Bundle bundle;
    for (Vec& value : values) bundle.add(std::move(value));
    bundle = activate(algorithm, alpha, beta, std::move(bundle));
    for (int part = 0; part < bundle.size(); ++part) values[part] = bundle.take(part, bundle.size());
}

Vec activate(dnnl_alg_kind_t algorithm, float alpha, float beta, Vec x) {
    activate(algorithm, alpha, beta, std::span(&x, 1));
    return x;
}

Bundle activation_slope(dnnl_alg_kind_t algorithm, float alpha, float beta, Bundle x) {
    if (isa().doubles && !is_light_activation(algorithm))
        return by_definition<true>(algorithm, alpha, beta, std::move(x));
    return in_groups(spare_for_slope(algorithm), std::move(x),
                     [&](Bundle group) { return slope_of(algorithm, alpha, beta, std::move(group)); });
}

} // namespace plugdnn::jit
