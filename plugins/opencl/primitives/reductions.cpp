// Reduction, softmax and PReLU.
#include <cfloat>
#include <cmath>

#include "primitives/primitives.hpp"

namespace plugdnn::opencl {
namespace {

Operation operation_of(dnnl_alg_kind_t algorithm) {
    if (algorithm == dnnl_reduction_max) return op_max;
    if (algorithm == dnnl_reduction_min) return op_min;
    return algorithm == dnnl_reduction_mul ? op_multiply : op_add;
}

Expression reduction_result(ProblemView problem, const Expression& epsilon) {
    const Expression total = Expression::result();
    const float p = problem.parameters().p;
    const auto root = [&](const Expression& x) { return p == 2 ? sqrt(x) : pow(x, 1 / p); };
    const Dim count = volume(problem[DNNL_ARG_SRC]) / std::max<Dim>(volume(problem[DNNL_ARG_DST]), 1);
    switch (problem.algorithm()) {
        case dnnl_reduction_mean: return total / float(count);
        case dnnl_reduction_norm_lp_max: return root(max(total, epsilon));
        case dnnl_reduction_norm_lp_sum: return root(total + epsilon);
        case dnnl_reduction_norm_lp_power_p_max: return max(total, epsilon);
        case dnnl_reduction_norm_lp_power_p_sum: return total + epsilon;
        default: return Expression::result();
    }
}

// A second sum, of smaller terms, stands in for the first if that overflows.
void mean_of_any_size(Schedule& schedule, const View& source) {
    const View plain = schedule.temporary(schedule.view(DNNL_ARG_DST).shape());
    const Expression mean = reduction_result(schedule.problem(), 0);
    reduce(schedule, source.shape(),
           {{op_add, source, {{plain, mean}}},
            {op_add, source * sum_factor,
             write_result(schedule, where(abs(plain) <= FLT_MAX, plain, mean / sum_factor))}});
}

// Powers are taken of the elements over the largest, so that none overflows and none that counts is lost.
void norm_of_any_size(Schedule& schedule, const View& source) {
    const float p = schedule.problem().parameters().p, epsilon = schedule.problem().parameters().epsilon;
    const float epsilon_root = std::pow(std::abs(epsilon), 1 / p);
    const View unit = schedule.temporary(schedule.view(DNNL_ARG_DST).shape());
    reduce(schedule, op_max, source.shape(), abs(source),
           {{unit, min(max(Expression::result(), std::max(epsilon_root, FLT_MIN)), FLT_MAX)}});
    const Expression norm = reduction_result(
        schedule.problem(), pow(epsilon_root / Expression(unit), p) * std::copysign(1.0F, epsilon));
    reduce(schedule, op_add, source.shape(), pow(abs(source) / unit, p), write_result(schedule, norm * unit));
}

// Room for one value for each line along the softmax's axis.
View per_line(const Schedule& schedule, const View& data) {
    Sizes shape = data.shape();
    shape[schedule.problem().parameters().axis] = 1;
    return schedule.temporary(shape, dnnl_f32, data);
}

void softmax_backward(Schedule& schedule) {
    const bool is_log = schedule.problem().algorithm() == dnnl_softmax_log;
    const View y = schedule.view(DNNL_ARG_DST);
    const Expression dy = schedule.view(DNNL_ARG_DIFF_DST);
    const View total = per_line(schedule, y);
    reduce_then_map(schedule, {Pass{{op_add, is_log ? dy : dy * y, {{total, Expression::result()}}}}},
                    {{schedule.view(DNNL_ARG_DIFF_SRC), is_log ? dy - exp(y) * total : (dy - total) * y}});
}

} // namespace

void schedule_reduction(Schedule& schedule) {
    const ProblemView problem = schedule.problem();
    const View source = schedule.view(DNNL_ARG_SRC);
    if (is_one_of(source.type, dnnl_f32, dnnl_bf16)) {
        if (problem.algorithm() == dnnl_reduction_mean) return mean_of_any_size(schedule, source);
        if (is_one_of(problem.algorithm(), dnnl_reduction_norm_lp_max, dnnl_reduction_norm_lp_sum) &&
            problem.parameters().p != 1)
            return norm_of_any_size(schedule, source);
    }
    const bool is_norm = problem.algorithm() >= dnnl_reduction_norm_lp_max;
    reduce(schedule, operation_of(problem.algorithm()), source.shape(),
           is_norm ? pow(abs(source), problem.parameters().p) : source,
           write_result(schedule, reduction_result(problem, problem.parameters().epsilon)));
}

void schedule_softmax(Schedule& schedule) {
    if (schedule.problem().is_backward()) return softmax_backward(schedule);
    const bool is_log = schedule.problem().algorithm() == dnnl_softmax_log;
    const View source = schedule.view(DNNL_ARG_SRC);
    const View largest = per_line(schedule, source);
    const View normalizer = per_line(schedule, source);
    const Expression shifted = source - largest;
    const Expression total = Expression::result();
    const Expression value = is_log ? shifted - normalizer : exp(shifted) * normalizer;
    // oneDNN applies the source's scale to the result.
    const Expression scale = schedule.operand(scales_of(DNNL_ARG_SRC), source.shape(), 1);
    reduce_then_map(schedule,
                    {Pass{{op_max, source, {{largest, total}}}},
                     Pass{{op_add, exp(shifted), {{normalizer, is_log ? log(total) : 1 / total}}}}},
                    write_result(schedule, value * scale));
}

void schedule_prelu(Schedule& schedule) {
    const View source = schedule.view(DNNL_ARG_SRC);
    const Expression x = source;
    const Expression weight = schedule.operand(DNNL_ARG_WEIGHTS, source.shape(), 0);
    if (!schedule.problem().is_backward()) return map(schedule, write_result(schedule, prelu(x, weight)));
    // The weights come first, because the source's gradient may overwrite the destination's.
    const Expression dy = schedule.view(DNNL_ARG_DIFF_DST);
    const View weight_gradient = schedule.view(DNNL_ARG_DIFF_WEIGHTS).placed(0, source.rank());
    reduce(schedule, op_add, source.shape(), Expression(op_unless, dy * x, x > 0),
           {{weight_gradient, Expression::result()}});
    map(schedule, {{schedule.view(DNNL_ARG_DIFF_SRC), where(x > 0, 1, weight) * dy}});
}

} // namespace plugdnn::opencl
