#include "stream/pipeline.hpp"
#include "stream/primitives.hpp"

namespace plugdnn::jit::stream {
namespace {

// Whether no sum of `count` elements can overflow s32.
bool sums_fit_s32(DataType type, Dim count) {
    return is_one_of(type, dnnl_s8, dnnl_u8) && count <= INT32_MAX / UINT8_MAX;
}

Value norm(Formula& formula, Axes remaining) {
    const dnnl_alg_kind_t algorithm = formula.problem().algorithm();
    const float p = formula.problem().parameters().p;
    const Value x = formula.input(DNNL_ARG_SRC);
    const Value epsilon = formula.number(formula.problem().parameters().epsilon);
    const Value magnitude = p == 2 ? x : activate(dnnl_eltwise_abs, x);
    const Value terms = p == 1 ? magnitude : p == 2 ? x * x : activate(dnnl_eltwise_pow, magnitude, 1, p);
    const bool adds = is_one_of(algorithm, dnnl_reduction_norm_lp_sum, dnnl_reduction_norm_lp_power_p_sum);
    const Value total =
        combine(adds ? dnnl_binary_add : dnnl_binary_max, formula.fold(Fold::sum, terms, remaining), epsilon);
    const bool takes_root = is_one_of(algorithm, dnnl_reduction_norm_lp_max, dnnl_reduction_norm_lp_sum);
    return takes_root && p != 1 ? activate(dnnl_eltwise_pow, total, 1, 1 / p) : total;
}

} // namespace

Outcome plan_reduction(const Planner& planner, Target target) {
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
        return exact ? formula.fold(of_integers, formula.integer_input(DNNL_ARG_SRC), remaining)
                     : formula.fold(of_floats, formula.input(DNNL_ARG_SRC), remaining);
    };
    const auto value = [&] {
        switch (algorithm) {
            case dnnl_reduction_max: return fold(Fold::max, Fold::max_s32);
            case dnnl_reduction_min: return fold(Fold::min, Fold::min_s32);
            case dnnl_reduction_sum: return fold(Fold::sum, Fold::sum_s32);
            case dnnl_reduction_mean: return fold(Fold::sum, Fold::sum_s32) / formula.number(float(count));
            case dnnl_reduction_mul:
                return formula.fold(Fold::product, formula.input(DNNL_ARG_SRC), remaining);
            default: return norm(formula, remaining);
        }
    };
    output_with_post_ops(formula, value());
    return plan_pipeline(planner, target, formula);
}

} // namespace plugdnn::jit::stream
