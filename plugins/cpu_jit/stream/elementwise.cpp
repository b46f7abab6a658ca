// Eltwise, binary, PReLU and sum.

#include "stream/pipeline.hpp"
#include "stream/primitives.hpp"

namespace plugdnn::jit::stream {
namespace {

void describe_eltwise(Formula& formula) {
    const ProblemView problem = formula.problem();
    const dnnl_alg_kind_t algorithm = problem.algorithm();
    const float alpha = problem.parameters().alpha;
    const float beta = problem.parameters().beta;
    if (problem.is_backward()) {
        const Value x = formula.input(problem.has(DNNL_ARG_SRC) ? DNNL_ARG_SRC : DNNL_ARG_DST);
        formula.output(DNNL_ARG_DIFF_SRC,
                       activation_slope(algorithm, x, alpha, beta) * formula.input(DNNL_ARG_DIFF_DST));
    } else if (is_integer(problem[DNNL_ARG_SRC].type) && algorithm == dnnl_eltwise_relu && alpha == 0) {
        output_with_post_ops(formula, combine(dnnl_binary_max, formula.integer_input(DNNL_ARG_SRC), 0.f));
    } else {
        output_with_post_ops(formula, activate(algorithm, formula.input(DNNL_ARG_SRC), alpha, beta));
    }
}

void describe_binary(Formula& formula) {
    const ProblemView problem = formula.problem();
    const dnnl_alg_kind_t algorithm = problem.algorithm();
    const bool exact = is_integer(problem[DNNL_ARG_SRC_0].type) && is_integer(problem[DNNL_ARG_SRC_1].type);
    const auto source = [&](int id) {
        const Value x = exact ? formula.integer_input(id) : formula.input(id);
        return x * formula.input_or(1, scales_of(id));
    };
    const Value a = source(DNNL_ARG_SRC_0);
    const Value b = source(DNNL_ARG_SRC_1);
    output_with_post_ops(formula, algorithm == dnnl_binary_select
                                      ? if_nonzero(formula.input(DNNL_ARG_SRC_2), a, b)
                                      : combine(algorithm, a, b));
}

void describe_prelu(Formula& formula) {
    const ProblemView problem = formula.problem();
    const Value x = formula.input(DNNL_ARG_SRC);
    const Value weights = formula.input(DNNL_ARG_WEIGHTS);
    if (!problem.is_backward()) return output_with_post_ops(formula, if_positive(x, x, x * weights));
    // The source's gradient may overwrite `gradient`, so only one stage may read it.
    const Value gradient = formula.input(DNNL_ARG_DIFF_DST);
    const Value total = formula.fold(Fold::sum, if_positive(x, 0.f, gradient * x),
                                     formula.axes_of(problem[DNNL_ARG_DIFF_WEIGHTS]));
    formula.output(DNNL_ARG_DIFF_SRC, if_positive(x, gradient, gradient * weights));
    formula.output(DNNL_ARG_DIFF_WEIGHTS, total);
}

void describe_sum(Formula& formula) {
    const ProblemView problem = formula.problem();
    Value total = 0.f;
    for (int source = 0, count = problem.source_count(); source < count && !formula.refusal; ++source) {
        const int id = DNNL_ARG_MULTIPLE_SRC + source;
        const float scale = problem->sum_scales[source];
        total = fma(formula.input(id), scale == 1 ? 1.f : formula.number(scale), total);
    }
    formula.output(DNNL_ARG_DST, total);
}

// Whether the result is zero where all inputs are, so that padding can be computed like any other elements.
bool keeps_zero(ProblemView problem) {
    if (problem->features != features::none) return false;
    return problem.kind() == dnnl_sum ||
           is_one_of(problem.algorithm(), dnnl_eltwise_relu, dnnl_eltwise_relu_use_dst_for_bwd,
                     dnnl_eltwise_tanh, dnnl_eltwise_elu, dnnl_eltwise_swish, dnnl_eltwise_gelu_erf,
                     dnnl_eltwise_gelu_tanh, dnnl_eltwise_mish, dnnl_eltwise_hardswish, dnnl_eltwise_square,
                     dnnl_eltwise_abs, dnnl_binary_add, dnnl_binary_sub, dnnl_binary_mul, dnnl_binary_max,
                     dnnl_binary_min);
}

} // namespace

Outcome plan_elementwise(const Planner& planner, const Machine& machine) {
    planner.choose_default_layouts();
    const ProblemView problem = planner.problem();
    // The loops follow the result, so that only inputs are ever copied.
    const Tensor& result = problem[problem.is_backward() ? DNNL_ARG_DIFF_SRC : DNNL_ARG_DST];
    std::optional<Tensor> flat;
    if (has_padding(result) && is_dense(result) && keeps_zero(problem) &&
        problem.all_tensors([&](const Tensor& tensor) { return same_layout(tensor, result); })) {
        flat = row_major({element_span(result)}, result.type);
        planner.promise_zero_padding();
    }
    Formula formula(problem, flat ? *flat : result);
    if (flat) formula.flatten();
    switch (problem.kind()) {
        case dnnl_eltwise: describe_eltwise(formula); break;
        case dnnl_binary: describe_binary(formula); break;
        case dnnl_prelu: describe_prelu(formula); break;
        default: describe_sum(formula);
    }
    return plan_pipeline(planner, machine, formula);
}

} // namespace plugdnn::jit::stream
