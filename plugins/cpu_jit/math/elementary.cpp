#include "math/elementary.hpp"

#include <bit>
#include <cmath>
#include <numbers>

#include "math/piecewise.hpp"

namespace plugdnn::jit {
namespace {

using std::numbers::ln2;
using std::numbers::log2e;
using Coefficients = std::span<const float>;

// e^x and (e^x - 1) / x for |x| <= ln 2 / 2.
constexpr float exp_terms[] = {1.f, 0.999999702f, 0.499991506f, 0.166676506f, 0.0418978408f, 0.00828944519f};
constexpr float expm1_terms[] = {1.f,           0.49999997f,    0.166665465f,
                                 0.0416674353f, 0.00836625416f, 0.00138706306f};
// (ln(1 + x) - x) / x^2 for 1 + x within [sqrt 1/2, sqrt 2], and ln(1 + x) / x within [0, 1].
constexpr float log_terms[] = {-0.499999881f, 0.333333254f, -0.250016004f, 0.20002f,      -0.166087627f,
                               0.14181219f,   -0.1324469f,  0.129085019f,  -0.0762285963f};
constexpr float log1p_terms[] = {1.f,           -0.499999315f,  0.333304763f, -0.249582469f,
                                 0.196937457f,  -0.153508499f,  0.106731683f, -0.0575940609f,
                                 0.0201682355f, -0.00331061683f};

// Adding this rounds to a whole number n, and leaves the exponent field of 2^n in the low bits.
constexpr float rounder = 0x1.8p23f + 127;
// Where 2^n, for the n nearest to x / ln 2, has the exponent field of zero and of infinity.
constexpr float exp_vanishes = -88;
constexpr float exp_overflows = 88.7f;

// Whether multiples of ln 2 come off an argument in one step, or with a second for its lower digits.
enum class Reduction : uint8_t { quick, precise };

// The sum of terms[k] * (rate * x)^k * factor.
Bundle polynomial(const Bundle& x, Coefficients terms, double rate = 1, double factor = 1) {
    const auto term = [&](size_t k) { return static_cast<float>(terms[k] * std::pow(rate, k) * factor); };
    Bundle sum = term(terms.size() - 1);
    for (size_t k = terms.size() - 1; k-- > 0;) sum = fma(x, std::move(sum), term(k));
    return sum;
}

// 2^n from n + rounder: zero for n = -127, infinite for n = 128.
Bundle power_of_two(Bundle rounded) {
    return each([](Operand x) { return std::move(x) << 23; }, std::move(rounded));
}

// Takes from x the multiple n of ln 2 / rate that is nearest to it, and returns n + rounder.
Bundle reduce_by_ln2(Bundle& x, double rate, Reduction reduction) {
    Bundle rounded = fma(x, static_cast<float>(rate * log2e), rounder);
    Bundle n = rounded - rounder;
    const auto step = static_cast<float>(ln2 / rate);
    x = fnma(n, step, std::move(x));
    if (reduction == Reduction::precise)
        x = fnma(std::move(n), static_cast<float>(ln2 / rate - step), std::move(x));
    return rounded;
}

Bundle exp_in_range(Bundle x, float rate, Reduction reduction, float addend = 0) {
    Bundle scale = power_of_two(reduce_by_ln2(x, rate, reduction));
    Bundle mantissa = polynomial(x, exp_terms, rate);
    x = {};
    return addend == 0 ? std::move(mantissa) * std::move(scale)
                       : fma(std::move(mantissa), std::move(scale), addend);
}

// x * 2^n for a whole n within [-250, 250], rounded once even where the result is subnormal.
Vec scaled(Operand x, Operand n) {
    if (isa().has_exponent_instructions()) return scale_by_power_of_two(std::move(x), std::move(n));
    Vec half = fma(n, .5f, rounder);
    Vec rest = (std::move(n) + rounder) - half + rounder;
    return std::move(x) * (std::move(half) << 23) * (std::move(rest) << 23);
}

// A rate goes into the polynomial, unless its powers could leave the range of f32.
void absorb_extreme_rate(Bundle& x, float& rate) {
    if (std::abs(rate) < 0x1p-10f || std::abs(rate) > 0x1p10f) x = std::move(x) * std::exchange(rate, 1.f);
}

// Splits a positive x into 2^exponent * (1 + fraction), with 1 + fraction within [sqrt 1/2, sqrt 2).
struct Logarithm {
    explicit Logarithm(const Bundle& x) { isa().has_exponent_instructions() ? split(x) : split_bits(x); }

    // The exponent of zero, an infinity or a NaN is its logarithm.
    void split(const Bundle& x) {
        for (int part = 0; part < x.size(); ++part) {
            const Operand value = Bundle(x).take(part, x.size());
            Vec mantissa = mantissa_of(abs(value));
            const Mask is_large = mantissa >= std::numbers::sqrt2_v<float>;
            fraction.add(fms(std::move(mantissa), select(is_large, .5f, 1.f), 1.f));
            exponent.add(exponent_of(value) + keep(is_large, 1.f));
        }
    }

    void split_bits(const Bundle& x) {
        const auto root_half = std::bit_cast<uint32_t>(std::numbers::sqrt2_v<float> / 2);
        const auto if_subnormal = [](const Operand& x, float value) {
            return keep(abs(x) < 0x1p-126f, value);
        };
        fraction = each(
            [&](const Operand& x) {
                return subtract_s32(abs(x) * (if_subnormal(x, 0x1p23f - 1) + 1.f), bits(root_half));
            },
            x);
        exponent = each(
            [&](const Operand& x, Operand shifted) {
                Vec correction = if_subnormal(x, 23.f);
                return to_f32(shift_right_signed(std::move(shifted), 23)) - std::move(correction);
            },
            x, fraction);
        fraction = each(
            [&](Operand shifted) {
                return add_s32(std::move(shifted) & bits(0x7fffff), bits(root_half)) - 1.f;
            },
            std::move(fraction));
    }

    // (ln(1 + fraction) - fraction) * factor
    Bundle curvature(double factor) const {
        return polynomial(fraction, log_terms, 1, factor) * fraction * fraction;
    }

    Bundle exponent, fraction;
};

// |x|^power for a finite x other than zero.
Bundle power_of_magnitude(const Bundle& x, float power) {
    Logarithm logarithm(x);
    const double rate = power * log2e;
    const auto rounded_rate = static_cast<float>(rate);
    // The whole number comes off each large term of log2(result) before that term is rounded.
    Bundle small =
        fma(logarithm.fraction, static_cast<float>(rate - rounded_rate), logarithm.curvature(rate));
    Bundle n = fma(logarithm.exponent, power, fma(logarithm.fraction, rounded_rate, small));
    n = each([](Operand n) { return round(std::move(n)); }, std::move(n));
    Bundle rest = fms(std::move(logarithm.exponent), power, n);
    rest = fma(std::move(logarithm.fraction), rounded_rate, std::move(rest)) + std::move(small);
    rest = clamp(std::move(rest), -1.f, 1.f); // A huge power leaves no fraction, only rounding errors.
    Bundle mantissa = polynomial(rest, exp_terms, ln2);
    rest = {};
    return each(scaled, std::move(mantissa), clamp(std::move(n), -250.f, 250.f));
}

// The tail of the normal distribution beyond x, and its density there.
double normal_tail(double x) { return std::erfc(x / std::numbers::sqrt2) / 2; }
double normal_density(double x) { return std::exp(-x * x / 2) / std::sqrt(2 * std::numbers::pi); }
// Fifteen pieces of this width reach to where GELU and its slope are within 7e-8 of their asymptotes.
constexpr float gelu_piece = 13.f / 32;

// |x| * tail(|x|), which is how far GELU lies below ReLU.
Bundle gelu_dip(Bundle magnitude) {
    static const Piecewise dip([](double x) { return x * normal_tail(x); }, gelu_piece);
    return dip(std::move(magnitude));
}

// The slope of GELU at -|x|.
Bundle gelu_slope_below(Bundle magnitude) {
    if (Piecewise::is_available()) {
        static const Piecewise slope([](double x) { return normal_tail(x) - x * normal_density(x); },
                                     gelu_piece);
        return slope(std::move(magnitude));
    }
    // The slope divided by e^(-x^2 / 2), which is zero at `far`.
    constexpr float terms[] = {
        0.5f,           -0.79788065f,   0.249931186f,    -0.132563248f,    0.0612456761f,  -0.0244115964f,
        0.00800366607f, -0.0020007228f, 0.000346089742f, -3.60543381e-05f, 1.67904125e-06f};
    constexpr float far = 13.268f;
    magnitude = min(far, std::move(magnitude));
    Bundle bell = exp_in_range(magnitude * magnitude, -.5f, Reduction::quick);
    return polynomial(magnitude, terms) * std::move(bell);
}

} // namespace

Bundle exp(Bundle x) {
    x = clamp(std::move(x), -104.f, 89.f); // Beyond these it is zero, even as a subnormal, or infinite.
    Bundle n = reduce_by_ln2(x, 1, Reduction::precise) - rounder;
    Bundle mantissa = polynomial(x, exp_terms);
    x = {};
    return each(scaled, std::move(mantissa), std::move(n));
}

Bundle exp_of_multiple(Bundle x, float rate, float addend) {
    absorb_extreme_rate(x, rate);
    const auto [low, high] = std::minmax({exp_vanishes / rate, exp_overflows / rate});
    return exp_in_range(clamp(std::move(x), low, high), rate, Reduction::precise, addend);
}

Bundle exp_decaying(Bundle x, float rate) {
    absorb_extreme_rate(x, rate);
    const float limit = exp_vanishes / rate;
    return exp_in_range(rate > 0 ? max(limit, std::move(x)) : min(limit, std::move(x)), rate,
                        Reduction::quick);
}

Bundle exp2_decaying(Bundle x, bool coarse) {
    if (!isa().has_exponent_instructions()) return exp_decaying(std::move(x), std::numbers::ln2_v<float>);
    // 2^x within [0, 1].
    constexpr float fine_terms[] = {1.f,           0.693151295f,   0.240164444f,
                                    0.0557999313f, 0.00901700556f, 0.00186714169f};
    constexpr float coarse_terms[] = {1.f, 0.695116937f, 0.22764425f, 0.0770677254f};
    Bundle mantissa = polynomial(each(fraction_of, x), coarse ? Coefficients(coarse_terms) : fine_terms);
    // Some processors take a hundred cycles to make a subnormal number.
    return each(
        [](Operand mantissa, Operand x, Operand least) {
            const Mask is_normal = not_below(x, std::move(least));
            return scale_by_power_of_two(is_normal, std::move(mantissa), std::move(x));
        },
        std::move(mantissa), std::move(x), Bundle(-126.f));
}

Bundle expm1(Bundle x, float rate) {
    Bundle scale = power_of_two(reduce_by_ln2(x, rate, Reduction::quick));
    Bundle growth = polynomial(x, expm1_terms, rate, rate);
    growth = std::move(growth) * std::move(x);
    Bundle offset = scale - 1.f;
    return fma(std::move(growth), std::move(scale), std::move(offset));
}

Bundle log(Bundle x) {
    Logarithm logarithm(x);
    constexpr auto rounded_ln2 = static_cast<float>(ln2);
    Bundle result = logarithm.curvature(1);
    result =
        fma(std::move(logarithm.exponent), rounded_ln2, std::move(result) + std::move(logarithm.fraction));
    const auto with_limits = [](const Operand& x, Operand result) {
        if (isa().has_exponent_instructions()) return select(x < 0.f, NAN, std::move(result));
        Vec fixed = select(x < INFINITY, std::move(result), x);
        fixed = select(x < 0.f, NAN, std::move(fixed));
        return select(x == 0.f, -INFINITY, std::move(fixed));
    };
    return each(with_limits, std::move(x), std::move(result));
}

Bundle log1p(Bundle x) {
    Bundle ratio = polynomial(x, log1p_terms);
    return std::move(ratio) * std::move(x);
}

Bundle pow(Bundle x, float power) {
    if (power == 0) return each([](const Operand&) { return Vec(1.f); }, std::move(x));
    if (power == 1) return each([](Operand x) { return Vec(std::move(x)); }, std::move(x));
    if (power == 2) return x * x;
    if (power == 3) return x * x * x;
    if (power == -1) return 1.f / std::move(x);
    if (power == .5f || power == -.5f || power == 1.5f) {
        // Unlike their square roots, the powers of -0 and of -infinity are positive.
        x = each([](const Operand& x) { return select(x == -INFINITY, INFINITY, x + 0.f); }, std::move(x));
        return power == 1.5f ? sqrt(x) * x : power < 0 ? 1.f / sqrt(std::move(x)) : sqrt(std::move(x));
    }
    const auto with_limits = [&](Operand x, Operand magnitude) {
        const bool whole = power == std::floor(power);
        Vec result = select(whole ? x == x : x >= 0.f, std::move(magnitude), NAN);
        result = select(x == 0.f, power > 0 ? 0.f : INFINITY, std::move(result));
        result = select(abs(x) == INFINITY, power > 0 ? INFINITY : 0.f, std::move(result));
        return whole && std::fmod(power, 2) != 0 ? std::move(result) | (std::move(x) & -0.f)
                                                 : std::move(result);
    };
    Bundle magnitude = power_of_magnitude(x, power);
    return each(with_limits, std::move(x), std::move(magnitude));
}

Bundle gelu(Bundle x) {
    if (Piecewise::is_available()) {
        Bundle dip = gelu_dip(abs(x));
        return max(0.f, std::move(x)) - std::move(dip);
    }
    // gelu(x) = max(x, 0) - |x| * tail(|x|), with the tail of the normal distribution. This is its binary
    // logarithm, which reaches -127, and so stands for zero, at `far`.
    constexpr float terms[] = {-1.f,
                               -1.151106f,
                               -0.459198594f,
                               -0.0525327958f,
                               0.00712585077f,
                               -0.000191039726f,
                               -0.000161527088f,
                               3.37790188e-05f,
                               -2.33778655e-06f};
    constexpr float far = 10.184f;
    Bundle distance = min(far, abs(x));
    Bundle exponent = polynomial(distance, terms);
    Bundle rounded = exponent + rounder;
    exponent = each([](Operand e, Operand rounded) { return std::move(e) - (std::move(rounded) - rounder); },
                    std::move(exponent), rounded);
    distance = std::move(distance) * power_of_two(std::move(rounded));
    Bundle mantissa = polynomial(exponent, exp_terms, ln2);
    exponent = {};
    return fnma(std::move(distance), std::move(mantissa), max(0.f, std::move(x)));
}

Bundle gelu_slope(Bundle x) {
    Bundle below = gelu_slope_below(abs(x));
    return each(
        [](Operand x, const Operand& below) { return select(std::move(x) > 0.f, 1.f - below, below); },
        std::move(x), std::move(below));
}

} // namespace plugdnn::jit
