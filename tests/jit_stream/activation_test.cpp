// Sweeps every activation and its derivative over all magnitudes of f32, against libm in double precision.

#include "math/activation.hpp"

#include <gtest/gtest.h>

#include <bit>
#include <cfloat>
#include <cmath>
#include <numbers>

#include "support/machines.hpp"
#include "vector/vector.hpp"

namespace plugdnn::jit {
namespace {

using Exact = double (*)(double);

struct Function {
    const char* name;
    dnnl_alg_kind_t algorithm;
    float alpha, beta;
    Exact value, slope;
    // An error below these passes however many ulp it is: they hold near a zero of the function.
    double value_error = 0, slope_error = 0;
};

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double bell(double x) { return sigmoid(x) * sigmoid(-x); }
double softplus(double x) { return x > 40 ? x : std::log1p(std::exp(x)); }
double gated(double x, double gate) { return gate == 0 ? 0 : x * gate; }
double normal(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }
double gelu_cubic(double x, double k) {
    return std::sqrt(8 / std::numbers::pi) * x * (1 + k * .044715 * x * x);
}

template <int numerator, int denominator>
Function power() {
    static constexpr float p = float(numerator) / denominator;
    return {"pow", dnnl_eltwise_pow, 1, p, [](double x) { return std::pow(x, p); }, nullptr};
}

// What is flushed to zero at the end of the exponential's range.
constexpr double tiny = 1e-35;

const Function functions[] = {
    {"exp", dnnl_eltwise_exp, 0, 0, std::exp, std::exp},
    {"log", dnnl_eltwise_log, 0, 0, std::log, [](double x) { return 1 / x; }},
    {"sqrt", dnnl_eltwise_sqrt, 0, 0, std::sqrt, [](double x) { return .5 / std::sqrt(x); }},
    {"tanh", dnnl_eltwise_tanh, 0, 0, std::tanh, [](double x) { return 4 * bell(2 * x); }, 0, 1e-8},
    {"logistic", dnnl_eltwise_logistic, 0, 0, sigmoid, bell, tiny, 1e-8},
    {"elu", dnnl_eltwise_elu, .5f, 0, [](double x) { return x > 0 ? x : .5 * std::expm1(x); },
     [](double x) { return x > 0 ? 1 : .5 * std::exp(x); }, 0, tiny},
    {"swish", dnnl_eltwise_swish, 1, 0, [](double x) { return gated(x, sigmoid(x)); },
     [](double x) { return sigmoid(x) + gated(x, bell(x)); }, tiny, 2e-7},
    {"swish", dnnl_eltwise_swish, -1.702f, 0, [](double x) { return gated(x, sigmoid(-1.702f * x)); },
     [](double x) { return sigmoid(-1.702f * x) + gated(-1.702f * x, bell(-1.702f * x)); }, tiny, 2e-7},
    {"soft_relu", dnnl_eltwise_soft_relu, 1, 0, softplus, sigmoid, 1e-8, tiny},
    {"soft_relu", dnnl_eltwise_soft_relu, -1, 0, [](double x) { return -softplus(-x); },
     [](double x) { return sigmoid(-x); }, 1e-8, tiny},
    {"gelu_erf", dnnl_eltwise_gelu_erf, 0, 0, [](double x) { return gated(x, normal(x)); },
     [](double x) { return normal(x) + gated(x, std::exp(-x * x / 2)) / std::sqrt(2 * std::numbers::pi); },
     1e-7, 2e-7},
    {"gelu_tanh", dnnl_eltwise_gelu_tanh, 0, 0, [](double x) { return gated(x, sigmoid(gelu_cubic(x, 1))); },
     [](double x) { return sigmoid(gelu_cubic(x, 1)) + gated(gelu_cubic(x, 3), bell(gelu_cubic(x, 1))); },
     1e-7, 2e-7},
    {"mish", dnnl_eltwise_mish, 0, 0, [](double x) { return gated(x, std::tanh(softplus(x))); },
     [](double x) { return std::tanh(softplus(x)) + gated(x, 4 * bell(2 * softplus(x)) * sigmoid(x)); }, 1e-7,
     2e-7},
    {"hardswish", dnnl_eltwise_hardswish, .25f, .5f,
     [](double x) { return gated(x, std::clamp(x / 4 + .5, 0., 1.)); },
     [](double x) { return x <= -2                  ? 0
                           : float(x / 4 + .5) >= 1 ? 1
                                                    : x / 2 + .5; }, 0, 2e-7},
    {"relu", dnnl_eltwise_relu, 0, 0, [](double x) { return x < 0 ? 0 : x; },
     [](double x) { return x > 0 ? 1. : 0; }},
    {"relu", dnnl_eltwise_relu, .25f, 0, [](double x) { return x < 0 ? x / 4 : x; }, nullptr},
    {"relu", dnnl_eltwise_relu, -2, 0, [](double x) { return x < 0 ? x * -2 : x; }, nullptr},
    {"abs", dnnl_eltwise_abs, 0, 0, std::fabs, [](double x) { return double((x > 0) - (x < 0)); }},
    {"clip", dnnl_eltwise_clip, -1, 2, [](double x) { return std::clamp(x, -1., 2.); },
     [](double x) { return double(x > -1 && x <= 2); }},
    {"pow", dnnl_eltwise_pow, 2, 2.5f, nullptr, [](double x) { return 5 * std::pow(x, 1.5); }, 0, tiny},
    power<0, 1>(),
    power<1, 2>(),
    power<-1, 2>(),
    power<3, 1>(),
    power<-3, 4>(),
    power<1, 3>(),
    power<-2, 1>(),
    power<7, 1>(),
    power<-79, 10>(),
};

struct Sweep {
    dnnl_alg_kind_t algorithm;
    float alpha, beta;
    bool slope;
    int vectors, spare_registers;
};

struct Arguments {
    float* values;
    Dim count;
};

void generate(const Sweep& sweep) {
    std::vector<Vec> occupied;
    while (free_vectors() > sweep.vectors + sweep.spare_registers) occupied.emplace_back(0.f);
    Int values = argument(&Arguments::values), count = argument(&Arguments::count);
    loop_while(count > 0, [&] {
        Bundle x;
        for (int i = 0; i < sweep.vectors; ++i) x.add(load(at(values, i * isa().bytes())));
        x = sweep.slope ? activation_slope(sweep.algorithm, sweep.alpha, sweep.beta, std::move(x))
                        : activate(sweep.algorithm, sweep.alpha, sweep.beta, std::move(x));
        for (int i = 0; i < sweep.vectors; ++i)
            store(at(values, i * isa().bytes()), x.take(i, sweep.vectors));
        values += sweep.vectors * isa().bytes();
        count -= sweep.vectors * lanes();
    });
}

// Special values, evenly spaced bit patterns, and more of the range where the functions bend.
std::vector<float> make_inputs() {
    std::vector<float> inputs{0.f,       -0.f, 1,       -1,       2,     INFINITY,
                              -INFINITY, NAN,  FLT_MAX, -FLT_MAX, 1e30f, 1e-45f};
    for (uint64_t pattern = 0; pattern < 1ULL << 32; pattern += 100'003)
        inputs.push_back(std::bit_cast<float>(uint32_t(pattern)));
    for (int step = -40'000; step < 40'000; ++step) inputs.push_back(step * std::abs(step) * 6.7e-8);
    inputs.resize(round_up(std::ssize(inputs), 64));
    return inputs;
}

double ulps_apart(float actual, double exact, double negligible) {
    if (actual == float(exact) || (std::isnan(actual) && std::isnan(exact))) return 0;
    const double error = std::abs(actual - exact);
    if (!std::isfinite(error)) return INFINITY;
    return error <= negligible ? 0 : std::ldexp(error, 23 - std::max(std::ilogb(exact), -126));
}

void check(const Function& function, bool slope) {
    static const std::vector<float> inputs = make_inputs();
    const Exact exact = slope ? function.slope : function.value;
    if (!exact) return;
    const int least = is_light_activation(function.algorithm) && !slope ? 2
                      : function.algorithm == dnnl_eltwise_pow          ? 5
                                                                        : 4;
    for (const Machine& machine : host_machines()) {
        SCOPED_TRACE(testing::Message() << function.name << (slope ? " slope " : " ") << function.alpha << ' '
                                        << function.beta << " on " << int(machine.lanes) << " lanes");
        const auto run = [&](int vectors, int spare) {
            std::vector<float> values = inputs;
            const Sweep sweep{function.algorithm, function.alpha, function.beta, slope, vectors, spare};
            EXPECT_NO_THROW(Code<Arguments>(machine, sweep, generate)({values.data(), std::ssize(values)}))
                << spare;
            return values;
        };
        const std::vector<float> alone = run(1, least), together = run(4, 32);
        for (int spare = least; spare < 24; ++spare) {
            const Sweep sweep{function.algorithm, function.alpha, function.beta, slope, 4, spare};
            EXPECT_NO_THROW(Code<Arguments>(machine, sweep, generate)) << spare << " spare registers";
        }
        double worst = 0;
        float where = 0;
        for (size_t i = 0; i < inputs.size(); ++i) {
            ASSERT_TRUE(alone[i] == together[i] || (std::isnan(alone[i]) && std::isnan(together[i])));
            const double error =
                ulps_apart(alone[i], exact(inputs[i]), slope ? function.slope_error : function.value_error);
            if (error > worst) worst = error, where = inputs[i];
        }
        EXPECT_LE(worst, 4) << "ulp at " << where;
    }
}

TEST(Activations, AreWithinFourUlpAndReachTheirLimits) {
    for (const Function& function : functions) check(function, false);
}

TEST(Activations, HaveDerivativesWithinFourUlp) {
    for (const Function& function : functions) check(function, true);
}

} // namespace
} // namespace plugdnn::jit
