#include "harness/tolerance.hpp"

#include <cmath>
#include <plugdnn/sdk/lowering/attention.hpp>
#include <plugdnn/sdk/lowering/convolution.hpp>
#include <plugdnn/sdk/lowering/matrix_product.hpp>
#include <plugdnn/sdk/lowering/recurrent.hpp>
#include <plugdnn/sdk/random.hpp>

namespace plugdnn::harness {
namespace {

// Single precision: approximated functions, and the rounding errors of a sum, which add up as a random walk.
constexpr double function_error = 2e-5;
constexpr double error_per_root_term = 5e-7;
// Winograd's transforms, and dividing by a deviation, magnify rounding errors.
constexpr double winograd_gain = 16;
constexpr double normalization_gain = 4;
// In an integer RNN, one value that rounds the other way moves all later ones by a step or two.
constexpr double integer_rnn_error = 0.04;
// Of the elements, those that may lie so near the edge of a step function as to fall on either side.
constexpr double share_at_a_step = 1e-4;

// Whether only the last rounding stands between the inputs and the result.
bool is_exact(ProblemView problem, int output) {
    if (output == DNNL_ARG_ATTR_DROPOUT_MASK) return true;
    if (problem.has_feature(features::post_ops | features::randomness | plugdnn_feature_depthwise |
                            plugdnn_feature_scales))
        return false;
    if (is_product(problem)) {
        return problem[output].type == dnnl_s32 &&
               problem.all_tensors([](const Tensor& tensor) { return is_integer(tensor.type); });
    }
    if (problem.has_feature(plugdnn_feature_zero_points) || problem[DNNL_ARG_SRC].type == dnnl_f64)
        return false;
    return is_one_of(problem.kind(), dnnl_reorder, dnnl_concat, dnnl_shuffle) ||
           (is_one_of(problem.algorithm(), dnnl_pooling_max, dnnl_resampling_nearest, dnnl_reduction_max,
                      dnnl_reduction_min) &&
            !problem.is_backward());
}

// The error from values that an implementation may hold in a narrow type on the way to the result.
double intermediate_error(ProblemView problem) {
    double error = 0;
    const auto allow = [&](DataType type, double roundings) {
        if (type != dnnl_data_type_undef && !is_integer(type))
            error = std::max(error, roundings * step_at(type, 1));
    };
    if (problem.kind() == dnnl_rnn) {
        if (problem.has_feature(plugdnn_feature_rnn_quantization)) return integer_rnn_error;
        allow(problem[DNNL_ARG_SRC_LAYER].type, 4);
    }
    // The weights of attention, and keys and values once they are scaled, are held in the queries' type.
    if (problem.kind() == plugdnn_attention && bit_width(problem[PLUGDNN_ARG_QUERIES].type) == 16)
        allow(problem[PLUGDNN_ARG_QUERIES].type, problem.has_feature(features::quantization) ? 4 : 1);
    if (is_product(problem) || is_one_of(problem.kind(), dnnl_rnn, plugdnn_attention)) {
        if (is_one_of(problem->fpmath_mode, dnnl_fpmath_mode_bf16, dnnl_fpmath_mode_any)) allow(dnnl_bf16, 4);
        if (is_one_of(problem->fpmath_mode, dnnl_fpmath_mode_f16, dnnl_fpmath_mode_tf32)) allow(dnnl_f16, 4);
        // Integer weights are scaled into the type of the source.
        if (is_integer(problem[DNNL_ARG_WEIGHTS].type)) allow(problem[DNNL_ARG_SRC].type, 2);
    }
    if (is_one_of(problem->accumulation_mode, dnnl_accumulation_mode_relaxed, dnnl_accumulation_mode_any,
                  dnnl_accumulation_mode_f16))
        for (const Argument& argument : problem.arguments()) allow(argument.tensor->type, 8);
    // A backward pass may start from a forward result that was rounded the other way.
    if (problem.is_backward()) allow(problem[DNNL_ARG_DST].type, 2);
    for (const PostOp& post_op : problem.post_ops()) {
        if (post_op.kind != dnnl_convolution) continue;
        allow(post_op.type, 2);
        if (is_integer(post_op.type)) error = std::max(error, integer_rnn_error);
    }
    return error;
}

bool is_step_function(dnnl_alg_kind_t algorithm) {
    return algorithm == dnnl_eltwise_round || (algorithm >= dnnl_binary_ge && algorithm <= dnnl_binary_ne);
}

bool has_step_function(ProblemView problem) {
    if (problem.is_backward()) {
        return problem.parameters().activation == dnnl_eltwise_relu ||
               (problem.kind() == dnnl_batch_normalization && problem.has(DNNL_ARG_WORKSPACE));
    }
    const auto post_ops = problem.post_ops();
    return std::any_of(post_ops.begin(), post_ops.end(),
                       [](const PostOp& step) { return is_step_function(step.algorithm); });
}

// The inputs keep results near one, but for sums that no weight makes smaller.
double magnitude_of(ProblemView problem, int output) {
    if (problem.kind() == dnnl_rnn && is_integer(problem[output].type)) return problem->rnn_data_scale;
    if (primal_of(output) >= DNNL_ARG_WEIGHTS && primal_of(output) != output)
        return std::sqrt(terms_of(problem, output)) / 2;
    if (problem.kind() == plugdnn_attention &&
        is_one_of(output, PLUGDNN_ARG_DIFF_KEYS, PLUGDNN_ARG_DIFF_VALUES)) {
        // A key sums over all the queries that see it, and each of them weighs its keys to a total of one.
        const Attention sizes(problem);
        return std::sqrt(
            std::max(double(sizes.group() * sizes.queries) / std::max(sizes.mean_visible_keys(), 1.0), 1.0));
    }
    if (problem.kind() == dnnl_softmax && problem.post_ops().empty()) return 1 / terms_of(problem, output);
    return 1;
}

double share_of_ties(ProblemView problem, int output) {
    // Where a function is flat, all of its results may be one value, such as a half.
    if (is_integer(problem[output].type) && problem.has_feature(plugdnn_feature_eltwise)) return 1;
    const bool averages =
        is_one_of(problem.kind(), dnnl_pooling, dnnl_resampling, dnnl_reduction, dnnl_sum, dnnl_eltwise);
    return averages ? 0.25 : 0.02;
}

// Zero or not a number for some empty tensors.
double count_terms(ProblemView problem, int output) {
    const auto elements = [&](int id) {
        return double(std::max<Dim>(volume(problem[problem.primal_or_gradient(id)]), 1));
    };
    const Tensor& source = problem[problem.primal_or_gradient(DNNL_ARG_SRC)];
    if (problem.kind() == dnnl_rnn) {
        const Recurrence sizes(problem);
        return double(sizes.steps * (sizes.input_channels + sizes.state_channels + sizes.batch));
    }
    if (problem.kind() == plugdnn_attention) {
        const Attention sizes(problem);
        return double(sizes.depth + sizes.keys + (problem.is_backward() ? sizes.group() * sizes.queries : 0));
    }
    if (problem.kind() == plugdnn_brgemm) return double(source.dims[1] * problem[DNNL_ARG_SRC_1].dims[0]);
    if (is_one_of(output, DNNL_ARG_DIFF_BIAS, DNNL_ARG_DIFF_SCALE, DNNL_ARG_DIFF_SHIFT))
        return elements(DNNL_ARG_DST) / double(std::max<Dim>(volume(problem[output]), 1));
    switch (problem.kind()) {
        case dnnl_convolution:
        case dnnl_deconvolution: return Convolution(problem).flops() / 2 / elements(primal_of(output));
        case dnnl_inner_product: return double(MatrixProduct(problem).k);
        case dnnl_matmul: return double(shape_of(source).back());
        case dnnl_softmax: return double(source.dims[problem.parameters().axis]);
        case dnnl_layer_normalization: return double(shape_of(source).back());
        case dnnl_batch_normalization: return elements(DNNL_ARG_SRC) / double(source.dims[1]);
        case dnnl_group_normalization:
            return elements(DNNL_ARG_SRC) / double(source.dims[0] * problem.parameters().group_size);
        default: return elements(DNNL_ARG_SRC) / elements(primal_of(output));
    }
}

} // namespace

bool is_product(ProblemView problem) {
    return is_one_of(problem.kind(), dnnl_convolution, dnnl_deconvolution, dnnl_inner_product, dnnl_matmul,
                     plugdnn_brgemm);
}

bool is_normalization(ProblemView problem) {
    return is_one_of(problem.kind(), dnnl_batch_normalization, dnnl_layer_normalization,
                     dnnl_group_normalization);
}

double step_at(DataType type, double value) {
    if (is_integer(type)) return 1;
    const TypeTraits& format = traits_of(type);
    const int least_exponent = 2 - (1 << std::max(format.exponent_bits - 1, 0));
    return std::ldexp(1.0, std::max(std::ilogb(value), least_exponent) - format.fraction_bits);
}

double terms_of(ProblemView problem, int output) {
    const double count = count_terms(problem, output);
    return std::isfinite(count) ? std::max(count, 1.0) : 1;
}

Tolerance tolerance_of(ProblemView problem, int output) {
    if (is_exact(problem, output)) return {};
    double arithmetic = function_error + error_per_root_term * std::sqrt(terms_of(problem, output));
    if (is_one_of(problem.algorithm(), dnnl_convolution_winograd, dnnl_convolution_auto,
                  dnnl_deconvolution_winograd))
        arithmetic *= winograd_gain;
    if (is_normalization(problem)) arithmetic *= normalization_gain;
    return {.arithmetic = arithmetic + intermediate_error(problem),
            .magnitude = magnitude_of(problem, output),
            .ties = share_of_ties(problem, output),
            .outliers = has_step_function(problem) ? share_at_a_step : 0};
}

} // namespace plugdnn::harness
