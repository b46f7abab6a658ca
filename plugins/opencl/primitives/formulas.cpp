#include "primitives/formulas.hpp"

#include <numbers>

#include "primitives/randomness.hpp"

namespace plugdnn::opencl {
namespace {

constexpr float gelu_cubic = 0.044715F;
constexpr auto root_of_two_over_pi = float(std::numbers::sqrt2 * std::numbers::inv_sqrtpi);

Expression clip(const Expression& x, float lowest, float highest) { return min(max(x, lowest), highest); }
Expression is_between(const Expression& x, float low, float high) { return (x > low) * (x < high); }
Expression soft_plus(const Expression& x) { return Expression(op_log1p, exp(-abs(x))) + max(x, 0); }
Expression normal_distribution(const Expression& x) {
    return Expression(op_erfc, x * -float(1 / std::numbers::sqrt2)) * 0.5F;
}
Expression normal_density(const Expression& x) { return exp(square(x) * -0.5F) * (root_of_two_over_pi / 2); }
Expression logistic_slope(const Expression& x) { return logistic(x) * logistic(-x); }

// (1 + tanh y) / 2 is the logistic function of 2y.
Expression gelu_argument(const Expression& x) {
    return (square(x) * gelu_cubic + 1) * x * (2 * root_of_two_over_pi);
}

// A gate closes faster than its argument grows, so the product's limit is zero and not NaN.
Expression gated(const Expression& x, const Expression& gate) { return only_if(gate, gate * x); }

// The derivative of x * logistic(argument), where the argument rises at `rate`.
Expression gate_slope(const Expression& x, const Expression& argument, const Expression& rate) {
    const Expression gate = logistic(argument);
    return gated(x * rate, gate * logistic(-argument)) + gate;
}

Expression mish_slope(const Expression& x) {
    const Expression gate = tanh(soft_plus(x));
    return gated(x, slope_from_tanh(gate) * logistic(x)) + gate;
}

Expression after_post_op(const Schedule& schedule, size_t number, const Expression& value,
                         const View& target) {
    const PostOp& post_op = schedule.problem().post_ops()[number];
    const auto operand = [&](int id) {
        return schedule.operand(post_op_argument(number, id), target.shape(), 0);
    };
    switch (post_op.kind) {
        case dnnl_eltwise: return Activation{post_op.algorithm, post_op.alpha, post_op.beta}(value);
        case dnnl_prelu: return prelu(value, operand(DNNL_ARG_WEIGHTS));
        case dnnl_binary:
            return binary(post_op.algorithm, value, operand(DNNL_ARG_SRC_1), operand(DNNL_ARG_SRC_2));
        default: {
            const Expression old = post_op.type ? target.as_type(post_op.type) : target;
            return value + (old - float(post_op.zero_point)) * post_op.scale;
        }
    }
}

} // namespace

Expression logistic(const Expression& x) { return 1 / (exp(-x) + 1); }
Expression slope_from_logistic(const Expression& y) { return (1 - y) * y; }
Expression slope_from_tanh(const Expression& y) { return (1 - y) * (y + 1); }
Expression prelu(const Expression& x, const Expression& weight) { return where(x > 0, x, x * weight); }

Expression Activation::operator()(const Expression& x) const {
    switch (algorithm) {
        case dnnl_eltwise_relu:
        case dnnl_eltwise_relu_use_dst_for_bwd: return alpha == 0 ? max(x, 0) : prelu(x, alpha);
        case dnnl_eltwise_tanh:
        case dnnl_eltwise_tanh_use_dst_for_bwd: return tanh(x);
        case dnnl_eltwise_elu:
        case dnnl_eltwise_elu_use_dst_for_bwd: return where(x > 0, x, Expression(op_expm1, x) * alpha);
        case dnnl_eltwise_sqrt:
        case dnnl_eltwise_sqrt_use_dst_for_bwd: return sqrt(x);
        case dnnl_eltwise_logistic:
        case dnnl_eltwise_logistic_use_dst_for_bwd: return logistic(x);
        case dnnl_eltwise_exp:
        case dnnl_eltwise_exp_use_dst_for_bwd: return exp(x);
        case dnnl_eltwise_clip:
        case dnnl_eltwise_clip_v2:
        case dnnl_eltwise_clip_v2_use_dst_for_bwd: return clip(x, alpha, beta);
        case dnnl_eltwise_square: return square(x);
        case dnnl_eltwise_abs: return abs(x);
        case dnnl_eltwise_linear: return x * alpha + beta;
        case dnnl_eltwise_soft_relu: return soft_plus(x * alpha) / alpha;
        case dnnl_eltwise_hardsigmoid: return clip(x * alpha + beta, 0, 1);
        case dnnl_eltwise_hardswish: return gated(x, clip(x * alpha + beta, 0, 1));
        case dnnl_eltwise_gelu_tanh: return gated(x, logistic(gelu_argument(x)));
        case dnnl_eltwise_gelu_erf: return gated(x, normal_distribution(x));
        case dnnl_eltwise_swish: return gated(x, logistic(x * alpha));
        case dnnl_eltwise_mish: return gated(x, tanh(soft_plus(x)));
        case dnnl_eltwise_log: return log(x);
        case dnnl_eltwise_pow: return pow(x, beta) * alpha;
        case dnnl_eltwise_round: return {op_round, x};
        default: throw Error(dnnl_unimplemented, "the activation is unknown");
    }
}

Expression Activation::slope(const Expression& x) const {
    const Expression line = x * alpha + beta;
    switch (algorithm) {
        case dnnl_eltwise_relu:
        case dnnl_eltwise_relu_use_dst_for_bwd: return alpha == 0 ? x > 0 : where(x > 0, 1, alpha);
        case dnnl_eltwise_tanh: return logistic_slope(x * 2) * 4;
        case dnnl_eltwise_tanh_use_dst_for_bwd: return slope_from_tanh(x);
        case dnnl_eltwise_elu: return where(x > 0, 1, exp(x) * alpha);
        case dnnl_eltwise_elu_use_dst_for_bwd: return where(x > 0, 1, x + alpha);
        case dnnl_eltwise_sqrt: return 0.5F / sqrt(x);
        case dnnl_eltwise_sqrt_use_dst_for_bwd: return 0.5F / x;
        case dnnl_eltwise_logistic: return logistic_slope(x);
        case dnnl_eltwise_logistic_use_dst_for_bwd: return slope_from_logistic(x);
        case dnnl_eltwise_exp: return exp(x);
        case dnnl_eltwise_exp_use_dst_for_bwd: return x;
        case dnnl_eltwise_clip: return (x > alpha) * (x <= beta);
        case dnnl_eltwise_clip_v2:
        case dnnl_eltwise_clip_v2_use_dst_for_bwd: return is_between(x, alpha, beta);
        case dnnl_eltwise_square: return x * 2;
        case dnnl_eltwise_abs: return (x > 0) - (x < 0);
        case dnnl_eltwise_linear: return alpha;
        case dnnl_eltwise_soft_relu: return logistic(x * alpha);
        case dnnl_eltwise_hardsigmoid: return is_between(line, 0, 1) * alpha;
        case dnnl_eltwise_hardswish: return where(line <= 0, 0, where(line >= 1, 1, line + x * alpha));
        case dnnl_eltwise_gelu_tanh:
            return gate_slope(x, gelu_argument(x),
                              (square(x) * (3 * gelu_cubic) + 1) * (2 * root_of_two_over_pi));
        case dnnl_eltwise_gelu_erf: return normal_distribution(x) + gated(x, normal_density(x));
        case dnnl_eltwise_swish: return gate_slope(x, x * alpha, alpha);
        case dnnl_eltwise_mish: return mish_slope(x);
        case dnnl_eltwise_log: return 1 / x;
        case dnnl_eltwise_pow: return beta == 0 ? 0 : pow(x, beta - 1) * (alpha * beta);
        default: throw Error(dnnl_unimplemented, "the activation has no derivative");
    }
}

Expression binary(dnnl_alg_kind_t algorithm, const Expression& a, const Expression& b,
                  const Expression& condition) {
    switch (algorithm) {
        case dnnl_binary_add: return a + b;
        case dnnl_binary_sub: return a - b;
        case dnnl_binary_mul: return a * b;
        case dnnl_binary_div: return a / b;
        case dnnl_binary_max: return max(a, b);
        case dnnl_binary_min: return min(a, b);
        case dnnl_binary_ge: return a >= b;
        case dnnl_binary_gt: return a > b;
        case dnnl_binary_le: return a <= b;
        case dnnl_binary_lt: return a < b;
        case dnnl_binary_eq: return equal(a, b);
        case dnnl_binary_ne: return 1 - equal(a, b);
        case dnnl_binary_select: return where(condition, a, b);
        default: throw Error(dnnl_unimplemented, "the binary operation is unknown");
    }
}

Expression real_value(const Schedule& schedule, int argument, Shape shape) {
    return (schedule.operand(argument, shape, 0) - schedule.operand(zero_points_of(argument), shape, 0)) *
           schedule.operand(scales_of(argument), shape, 1);
}

Stores write_result(const Schedule& schedule, const Expression& value, int target) {
    const View view = schedule.view(target);
    const Sizes shape = view.shape();
    const bool drops = schedule.problem().has(DNNL_ARG_ATTR_DROPOUT_PROBABILITY);
    const Expression kept = drops ? kept_by_dropout(schedule) : 1;
    Expression result = drops ? value * (kept * dropout_factor(schedule)) : value;
    for (size_t number = 0; number < schedule.problem().post_ops().size(); ++number)
        result = after_post_op(schedule, number, result, view);
    result = result / schedule.operand(scales_of(target), shape, 1) +
             schedule.operand(zero_points_of(target), shape, 0);
    Stores stores{{view, rounded_for(schedule, target, result)}};
    if (const View mask = schedule.view(DNNL_ARG_ATTR_DROPOUT_MASK)) stores.push_back({mask, kept});
    return stores;
}

Factor factor_of(const Schedule& schedule, int argument, const Axes& summed) {
    const Tensor& tensor = schedule.problem()[argument];
    const Tensor& scales = schedule.problem()[scales_of(argument)];
    const Shape shape = shape_of(tensor);
    if (std::any_of(summed.begin(), summed.end(), [&](int axis) { return scales.dims[axis] > 1; }))
        return {real_value(schedule, argument, shape), 1, false};
    return {schedule.view(argument) - schedule.operand(zero_points_of(argument), shape, 0),
            schedule.operand(scales_of(argument), shape, 1),
            is_integer(tensor.type) && bit_width(tensor.type) <= 8};
}

void write_bias_gradient(Schedule& schedule) {
    const View bias = schedule.view(DNNL_ARG_DIFF_BIAS);
    if (!bias) return;
    const View gradient = schedule.view(DNNL_ARG_DIFF_DST);
    reduce(schedule, op_add, gradient.shape(), gradient,
           {{bias.placed(1, gradient.rank()), Expression::result()}});
}

Tensor plain_like(const Tensor& model, DataType type) {
    return with_order(with_type(model, type), axis_order(model));
}

} // namespace plugdnn::opencl
