// Integer arithmetic is exact. These say where a kernel that sums in s32, or computes in f32, would not be,
// so that it can decline. They judge by types and shapes, since a plan sees no values.
#pragma once

#include <cmath>
#include <plugdnn/sdk/problem.hpp>

namespace plugdnn {

inline bool is_sum_of_products(ProblemView problem) {
    return is_one_of(problem.kind(), dnnl_convolution, dnnl_deconvolution, dnnl_inner_product, dnnl_matmul);
}

// The largest magnitude of a forward product or reduction of bytes, and zero for any other problem.
inline double largest_integer_sum(ProblemView problem) {
    const auto magnitude = [&](int id) {
        const DataType type = problem[id].type;
        if (!is_integer(type) || bit_width(type) > 8) return 0.0;
        const bool is_signed = is_one_of(type, dnnl_s8, dnnl_s4) && !problem.has(zero_points_of(id));
        return double(is_signed ? 1 << (bit_width(type) - 1) : (1 << bit_width(type)) - 1);
    };
    const Tensor &source = problem[DNNL_ARG_SRC], &result = problem[DNNL_ARG_DST];
    if (volume(result) == 0) return 0;
    if (problem.kind() == dnnl_reduction) {
        if (is_one_of(problem.algorithm(), dnnl_reduction_max, dnnl_reduction_min)) return 0;
        const bool adds = is_one_of(problem.algorithm(), dnnl_reduction_sum, dnnl_reduction_mean);
        return adds ? magnitude(DNNL_ARG_SRC) * double(volume(source)) / double(volume(result)) : INFINITY;
    }
    if (!is_sum_of_products(problem)) return 0;
    const Dim terms = problem.kind() == dnnl_matmul ? source.dims[source.rank - 1]
                                                    : volume(problem[DNNL_ARG_WEIGHTS]) / result.dims[1];
    return magnitude(DNNL_ARG_SRC) * magnitude(DNNL_ARG_WEIGHTS) * double(terms);
}

inline bool products_may_overflow_s32(ProblemView problem) {
    return is_sum_of_products(problem) && largest_integer_sum(problem) > INT32_MAX;
}

// Whether all tensors are integers, and a value on the way to the result may lie beyond 2^24.
inline bool f32_may_round_integers(ProblemView problem) {
    if (!problem.all_tensors([](const Tensor& tensor) { return is_integer(tensor.type); })) return false;
    const bool has_wide_result = problem[DNNL_ARG_DST].type == dnnl_s32;
    if (is_sum_of_products(problem) && !has_wide_result) return false;
    const auto is_wide_input = [&](const Argument& argument) {
        if (argument.id & DNNL_ARG_ATTR_ZERO_POINTS) return has_wide_result;
        if (argument.id == DNNL_ARG_DST) return has_wide_result && problem.has_feature(plugdnn_feature_sum);
        return argument.id != DNNL_ARG_WORKSPACE && argument.tensor->type == dnnl_s32;
    };
    const auto arguments = problem.arguments();
    return std::any_of(arguments.begin(), arguments.end(), is_wide_input) ||
           (has_wide_result && largest_integer_sum(problem) > 0x1p24);
}

// A reorder, concat or shuffle that does no arithmetic.
inline bool only_copies(ProblemView problem) {
    return is_one_of(problem.kind(), dnnl_reorder, dnnl_concat, dnnl_shuffle) &&
           !problem.has_feature(features::post_ops | features::quantization);
}

} // namespace plugdnn
