// The mathematics that primitives share: activations, binary operations, and the way of a result
// through post-ops and quantization into memory.
#pragma once

#include "schedule/operations.hpp"

namespace plugdnn::opencl {

// No sum of terms times this overflows.
inline constexpr float sum_factor = 0x1p-40F;

struct Activation {
    dnnl_alg_kind_t algorithm;
    float alpha = 0, beta = 0;

    Expression operator()(const Expression& x) const;
    // The derivative at `x`, or for an algorithm that uses its result, at the point where that is `x`.
    Expression slope(const Expression& x) const;
};

Expression logistic(const Expression& x);
// The derivatives of the logistic function and of tanh, from their results.
Expression slope_from_logistic(const Expression& y);
Expression slope_from_tanh(const Expression& y);
Expression prelu(const Expression& x, const Expression& weight);
// Only a select reads `condition`.
Expression binary(dnnl_alg_kind_t algorithm, const Expression& a, const Expression& b,
                  const Expression& condition);

// An input less its zero points, and times its scales, broadcast over `shape`.
Expression real_value(const Schedule& schedule, int argument, Shape shape);

// target = post_ops(dropout(value)) / scale + zero point
Stores write_result(const Schedule& schedule, const Expression& value, int target = DNNL_ARG_DST);

// A factor of a product, apart from the scale that can wait until after the sum.
struct Factor {
    Expression value;
    Expression later_scale;
    bool is_integer;
};

Factor factor_of(const Schedule& schedule, int argument, const Axes& summed);

// Sums DNNL_ARG_DIFF_DST into DNNL_ARG_DIFF_BIAS, if the problem has it.
void write_bias_gradient(Schedule& schedule);

// A tensor of the same shape without gaps or blocks, whose axes lie in the same order.
Tensor plain_like(const Tensor& model, DataType type);

} // namespace plugdnn::opencl
