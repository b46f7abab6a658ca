#include "stream/pipeline.hpp"
#include "stream/primitives.hpp"

namespace plugdnn::jit::stream {
namespace {

bool is_log(const Formula& formula) { return formula.problem().algorithm() == dnnl_softmax_log; }

// That spares the cache a second copy of a long line, and fetches the result's cache lines during the
// arithmetic. But short rows are better off aligned in a temporary, and a huge result bypassing the caches.
bool keeps_powers_in_result(const Machine& machine, ProblemView problem) {
    constexpr Dim long_line = 2048;
    const Tensor& result = problem[DNNL_ARG_DST];
    if (result.type != dnnl_f32 || problem.has_feature(features::post_ops)) return false;
    const int axis = problem.parameters().axis;
    const Dim row = result.strides[axis] == 1 ? result.dims[axis] : result.strides[axis];
    return result.dims[axis] >= long_line ||
           (bytes_of(dnnl_f32, row) % cache_line == 0 && 2 * byte_span(result) <= machine.caches.l3);
}

void forward(const Machine& machine, Formula& formula, Axes lines) {
    const ProblemView problem = formula.problem();
    const Value x = formula.input(DNNL_ARG_SRC);
    // A NaN that the peak drops still reaches the sum.
    const Value shifted = x - formula.fold(Fold::peak, x, lines);
    const Value scale = formula.input_or(1, scales_of(DNNL_ARG_SRC));
    Value e = exp_decaying(shifted);
    if (is_log(formula)) {
        const Value total = formula.fold(Fold::sum, e, lines);
        return output_with_post_ops(formula,
                                    (shifted - formula.keep(activate(dnnl_eltwise_log, total))) * scale);
    }
    e = keeps_powers_in_result(machine, problem) ? formula.keep_in(DNNL_ARG_DST, e) : formula.keep(e);
    output_with_post_ops(formula, e * formula.keep(scale / formula.fold(Fold::sum, e, lines)));
}

void backward(Formula& formula, Axes lines) {
    const Value y = formula.input(DNNL_ARG_DST);
    const Value gradient = formula.input(DNNL_ARG_DIFF_DST);
    const Value total = formula.fold(Fold::sum, is_log(formula) ? gradient : gradient * y, lines);
    formula.output(DNNL_ARG_DIFF_SRC, is_log(formula) ? fnma(activate(dnnl_eltwise_exp, y), total, gradient)
                                                      : (gradient - total) * y);
}

} // namespace

Outcome plan_softmax(const Planner& planner, const Machine& machine) {
    planner.choose_default_layouts();
    const ProblemView problem = planner.problem();
    Formula formula(problem, problem[DNNL_ARG_DST]);
    const Axes lines = formula.all_axes() & ~axis_bit(problem.parameters().axis);
    problem.is_backward() ? backward(formula, lines) : forward(machine, formula, lines);
    return plan_pipeline(planner, machine, formula);
}

} // namespace plugdnn::jit::stream
