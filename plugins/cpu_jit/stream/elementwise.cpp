// Eltwise, binary, PReLU and sum.

#include "math/binary.hpp"
#include "stream/pipeline.hpp"
#include "stream/primitives.hpp"

namespace plugdnn::jit::stream {
namespace {

// The loops follow the result, so that only inputs are ever copied.
const Tensor& settled_result(const Planner& planner) {
    planner.choose_default_layouts();
    return planner.problem()[planner.problem().is_backward() ? DNNL_ARG_DIFF_SRC : DNNL_ARG_DST];
}

} // namespace

Outcome plan_eltwise(const Planner& planner, Target target) {
    const ProblemView problem = planner.problem();
    const dnnl_alg_kind_t algorithm = problem.algorithm();
    const float alpha = problem.parameters().alpha, beta = problem.parameters().beta;
    Formula formula(problem, settled_result(planner));
    if (problem.is_backward()) {
        const Value x = formula.input(problem.has(DNNL_ARG_SRC) ? DNNL_ARG_SRC : DNNL_ARG_DST);
        formula.output(DNNL_ARG_DIFF_SRC,
                       activation_slope(algorithm, x, alpha, beta) * formula.input(DNNL_ARG_DIFF_DST));
    } else if (problem[DNNL_ARG_SRC].type == dnnl_s32 && algorithm == dnnl_eltwise_relu && alpha == 0) {
        output_with_post_ops(formula, combine(dnnl_binary_max, formula.integer_input(DNNL_ARG_SRC), 0.f));
    } else {
        output_with_post_ops(formula, activate(algorithm, formula.input(DNNL_ARG_SRC), alpha, beta));
    }
    return plan_pipeline(planner, target, formula);
}

Outcome plan_binary(const Planner& planner, Target target) {
    const ProblemView problem = planner.problem();
    const dnnl_alg_kind_t algorithm = problem.algorithm();
    Formula formula(problem, settled_result(planner));
    // Smaller integers are exact in f32. Arithmetic on s32 lanes saturates, which is right only as the last
    // step.
    const DataType first = problem[DNNL_ARG_SRC_0].type, second = problem[DNNL_ARG_SRC_1].type;
    const bool may_saturate = is_integer(problem[DNNL_ARG_DST].type) && problem->features == features::none;
    const bool exact =
        is_integer(first) && is_integer(second) && is_one_of(dnnl_s32, first, second) &&
        (may_saturate || !is_one_of(algorithm, dnnl_binary_add, dnnl_binary_sub, dnnl_binary_mul));
    const auto source = [&](int id) {
        const Value x = exact ? formula.integer_input(id) : formula.input(id);
        return x * formula.input_or(1, scales_of(id));
    };
    const Value a = source(DNNL_ARG_SRC_0), b = source(DNNL_ARG_SRC_1);
    output_with_post_ops(formula, algorithm == dnnl_binary_select
                                      ? if_nonzero(formula.input(DNNL_ARG_SRC_2), a, b)
                                      : combine(algorithm, a, b));
    return plan_pipeline(planner, target, formula);
}

Outcome plan_prelu(const Planner& planner, Target target) {
    const ProblemView problem = planner.problem();
    Formula formula(problem, settled_result(planner));
    const Value x = formula.input(DNNL_ARG_SRC), weights = formula.input(DNNL_ARG_WEIGHTS);
    if (!problem.is_backward()) {
        output_with_post_ops(formula, if_positive(x, x, x * weights));
        return plan_pipeline(planner, target, formula);
    }
    const Value gradient = formula.input(DNNL_ARG_DIFF_DST), terms = if_positive(x, 0.f, gradient * x);
    // The source's gradient may overwrite `gradient`, so one stage must be all that reads it.
    const Value total = formula.fold(Fold::sum, terms, formula.axes_of(problem[DNNL_ARG_DIFF_WEIGHTS]));
    formula.output(DNNL_ARG_DIFF_SRC, if_positive(x, gradient, gradient * weights));
    formula.output(DNNL_ARG_DIFF_WEIGHTS, total);
    return plan_pipeline(planner, target, formula);
}

Outcome plan_sum(const Planner& planner, Target target) {
    const ProblemView problem = planner.problem();
    Formula formula(problem, settled_result(planner));
    Value total = 0.f;
    for (int source = 0, count = problem.source_count(); source < count && !formula.refusal; ++source) {
        const int id = DNNL_ARG_MULTIPLE_SRC + source;
        if (problem[id].type == dnnl_s32 && problem[DNNL_ARG_DST].type == dnnl_s32)
            return planner.decline("its f32 arithmetic would round s32 values");
        const float scale = problem->sum_scales[source];
        total = fma(formula.input(id), scale == 1 ? 1.f : formula.number(scale), total);
    }
    formula.output(DNNL_ARG_DST, total);
    return plan_pipeline(planner, target, formula);
}

} // namespace plugdnn::jit::stream
