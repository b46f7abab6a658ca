#include <cfloat>

#include "stream/pipeline.hpp"
#include "stream/primitives.hpp"
#include "stream/range.hpp"

namespace plugdnn::jit::stream {
namespace {

// Whether no sum of `count` elements can overflow s32.
bool sums_fit_s32(DataType type, Dim count) { return is_byte(type) && count <= INT32_MAX / UINT8_MAX; }

Value magnitude(Value x) { return activate(dnnl_eltwise_abs, x); }

Value power(Value x, float p) {
    if (p == 2) return x * x;
    return p == 1 ? magnitude(x) : activate(dnnl_eltwise_pow, magnitude(x), 1, p);
}

Value with_epsilon(const Formula& formula, Value total, Value epsilon) {
    const bool adds = is_one_of(formula.problem().algorithm(), dnnl_reduction_norm_lp_sum,
                                dnnl_reduction_norm_lp_power_p_sum);
    return combine(adds ? dnnl_binary_add : dnnl_binary_max, total, epsilon);
}

Value sum_of_powers(Formula& formula, Axes remaining) {
    const auto& parameters = formula.problem().parameters();
    const Value total = formula.fold(Fold::sum, power(formula.input(DNNL_ARG_SRC), parameters.p), remaining);
    return with_epsilon(formula, total, formula.number(parameters.epsilon));
}

Value euclidean_norm(Formula& formula, Axes remaining) {
    const Value unit = formula.unit(remaining);
    const Value squares = formula.fold(Fold::sum, power(formula.input(DNNL_ARG_SRC) * unit, 2), remaining);
    const Value total =
        with_epsilon(formula, squares, formula.number(formula.problem().parameters().epsilon) * unit * unit);
    formula.retry_with(if_finite(total, if_tiny(total, unit_of_tiny_values, 1.f), unit_of_huge_values));
    return activate(dnnl_eltwise_sqrt, total) / unit;
}

// No fixed unit suits every power, so the largest element gives it.
Value other_norm(Formula& formula, Axes remaining) {
    const float p = formula.problem().parameters().p;
    const float epsilon = formula.problem().parameters().epsilon;
    const Value x = formula.input(DNNL_ARG_SRC);
    const Value unit = formula.unit(remaining);
    const Value powers = formula.fold(Fold::sum, power(x * unit, p), remaining);
    const Value epsilon_root = formula.number(std::pow(std::abs(double{epsilon}), 1. / p));
    const Value peak =
        combine(dnnl_binary_max, formula.fold(Fold::peak, magnitude(x), remaining), epsilon_root);
    const Value total =
        with_epsilon(formula, powers, power(epsilon_root * unit, p) * std::copysign(1.f, epsilon));
    const Value better = if_finite(peak, 1.f / combine(dnnl_binary_max, peak, FLT_MIN), 1.f);
    formula.retry_with(if_finite(total, if_tiny(total, better, 1.f), better));
    return activate(dnnl_eltwise_pow, total, 1, 1 / p) / unit;
}

Value norm(Formula& formula, Axes remaining) {
    const float p = formula.problem().parameters().p;
    if (p == 1 ||
        !is_one_of(formula.problem().algorithm(), dnnl_reduction_norm_lp_max, dnnl_reduction_norm_lp_sum))
        return sum_of_powers(formula, remaining);
    return p == 2 ? euclidean_norm(formula, remaining) : other_norm(formula, remaining);
}

Value mean_of_floats(Formula& formula, Axes remaining, Dim count) {
    const Value unit = formula.unit(remaining);
    const Value total = formula.fold(Fold::sum, formula.input(DNNL_ARG_SRC) * unit, remaining);
    formula.retry_with(if_finite(magnitude(total), 1.f, unit_of_huge_values));
    return total / (formula.number(double(count)) * unit);
}

} // namespace

Outcome plan_reduction(const Planner& planner, const Machine& machine) {
    planner.choose_default_layouts();
    const ProblemView problem = planner.problem();
    const Tensor& source = problem[DNNL_ARG_SRC];
    const Tensor& result = problem[DNNL_ARG_DST];
    const dnnl_alg_kind_t algorithm = problem.algorithm();
    const Dim count = volume(source) / volume(result);
    const bool exact = is_one_of(algorithm, dnnl_reduction_max, dnnl_reduction_min)
                           ? is_integer(source.type)
                           : sums_fit_s32(source.type, count);

    Formula formula(problem, source);
    const Axes remaining = formula.axes_of(result);
    const auto fold = [&](Fold of_floats, Fold of_integers) {
        return exact && formula.precision() == dnnl_f32
                   ? formula.fold(of_integers, formula.integer_input(DNNL_ARG_SRC), remaining)
                   : formula.fold(of_floats, formula.input(DNNL_ARG_SRC), remaining);
    };
    const auto value = [&] {
        switch (algorithm) {
            case dnnl_reduction_max: return fold(Fold::max, Fold::max_s32);
            case dnnl_reduction_min: return fold(Fold::min, Fold::min_s32);
            case dnnl_reduction_sum: return fold(Fold::sum, Fold::sum_s32);
            case dnnl_reduction_mean:
                if (is_one_of(source.type, dnnl_f32, dnnl_bf16))
                    return mean_of_floats(formula, remaining, count);
                return fold(Fold::sum, Fold::sum_s32) / formula.number(double(count));
            case dnnl_reduction_mul:
                return formula.fold(Fold::product, formula.input(DNNL_ARG_SRC), remaining);
            default: return norm(formula, remaining);
        }
    };
    output_with_post_ops(formula, value());
    return plan_pipeline(planner, machine, formula);
}

} // namespace plugdnn::jit::stream
