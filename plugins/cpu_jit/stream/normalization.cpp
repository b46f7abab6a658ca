// Batch, layer and group normalization, which differ in the axes of their statistics and of their channels.
//
// Mean and variance come from one pass, as sums of the deviations from a pivot and of their squares. The
// pivot is the mean of a thirty-second of the elements, so its squared distance from the true mean is at most
// 32 variances: whatever the data, taking that distance out again costs five bits at most, and usually none.

#include <cmath>

#include "stream/pipeline.hpp"
#include "stream/primitives.hpp"

namespace plugdnn::jit::stream {
namespace {

bool has_relu(ProblemView problem) { return problem.has_flag(dnnl_fuse_norm_relu | dnnl_fuse_norm_add_relu); }

class Normalization {
public:
    explicit Normalization(Formula& formula) : formula_(formula), problem_(formula.problem()) {
        const Tensor& source = formula.model();
        const Axes all = formula.all_axes();
        Dim populations = source.dims[1];
        channels_ = all & (axis_bit(1) | within_group);
        statistics_ = channels_;
        if (problem_.kind() == dnnl_layer_normalization) {
            channel_axis_ = source.rank - 1;
            channels_ = all & axis_bit(channel_axis_);
            statistics_ = all & ~channels_;
            populations = volume(source) / source.dims[channel_axis_];
        } else if (problem_.kind() == dnnl_group_normalization) {
            statistics_ = all & (axis_bit(0) | axis_bit(1));
            populations = source.dims[0] * problem_.parameters().group_size;
        } else {
            statistics_axis_ = 1;
        }
        share_ = formula.number(float(double(populations) / double(volume(source))));
        planes_ = problem_.kind() == dnnl_layer_normalization ? statistics_ : statistics_ | channels_;
    }

    void forward(const Tensor& workspace) {
        const Value x = formula_.input(DNNL_ARG_SRC);
        const Moments moments = problem_.has_flag(dnnl_use_global_stats) ? given_moments() : measure(x);
        const Value scale = formula_.input_or(1, DNNL_ARG_SCALE, channel_axis_);
        const Value shift = formula_.input_or(0, DNNL_ARG_SHIFT, channel_axis_);
        // Scale and shift join the statistics where that spares each element a step.
        const Value factor =
            formula_.keep(inverse_deviation(moments.variance) * (has_planes() ? scale : 1.f), planes_);
        const Value offset = formula_.keep(fnma(moments.drift, factor, has_planes() ? shift : 0.f), planes_);
        Value y = fma(x - moments.pivot, factor, offset);
        if (!has_planes()) y = fma(y, scale, shift);
        y = y * formula_.input_or(1, scales_of(DNNL_ARG_SRC));
        y = y + formula_.input_or(0, DNNL_ARG_SRC_1);
        // The core appends the workspace's row once planning is over.
        if (workspace.rank > 0)
            formula_.output(workspace, static_cast<int>(problem_.arguments().size()), 0,
                            combine(dnnl_binary_gt, y, 0.f));
        output_with_post_ops(formula_, has_relu(problem_) ? activate(dnnl_eltwise_relu, y) : y);
    }

    void backward() {
        const Moments moments = given_moments();
        const Value inverse = formula_.keep(inverse_deviation(moments.variance));
        const Value deviation = formula_.input(DNNL_ARG_SRC) - moments.pivot;
        const Value scale = formula_.input_or(1, DNNL_ARG_SCALE, channel_axis_);
        Value gradient = formula_.input(DNNL_ARG_DIFF_DST);
        if (has_relu(problem_)) gradient = if_nonzero(formula_.input(DNNL_ARG_WORKSPACE), gradient, 0.f);

        // Every sum starts from these two, so planes are summed first.
        const bool feeds_back = !problem_.has_flag(dnnl_use_global_stats);
        Value plain = gradient;
        Value weighted = gradient * deviation;
        if (has_planes() && (feeds_back || problem_.has(DNNL_ARG_DIFF_SHIFT))) plain = sum(plain, planes_);
        if (has_planes() && (feeds_back || problem_.has(DNNL_ARG_DIFF_SCALE)))
            weighted = sum(weighted, planes_);
        // Those that read the gradient must precede the source's gradient, which may overwrite it.
        const Value diff_shift = problem_.has(DNNL_ARG_DIFF_SHIFT) ? sum(plain, channels_) : 0.f;
        const Value diff_scale = problem_.has(DNNL_ARG_DIFF_SCALE) ? sum(weighted * inverse, channels_) : 0.f;

        // What reaches the source through its statistics is linear in its deviation.
        Value feedback = 0.f;
        if (feeds_back) {
            const Value through_mean = is_centered() ? sum(plain * scale, statistics_) : 0.f;
            const Value through_variance = sum(weighted * scale, statistics_);
            const Value weight = inverse * share_ * -1.f;
            const Value slope = formula_.keep(through_variance * inverse * inverse * weight, planes_);
            feedback =
                fma(deviation, slope, is_centered() ? formula_.keep(through_mean * weight, planes_) : 0.f);
        }
        const Value direct = has_planes() ? gradient : gradient * scale;
        formula_.output(
            DNNL_ARG_DIFF_SRC,
            fma(direct, has_planes() ? formula_.keep(inverse * scale, planes_) : inverse, feedback));
        formula_.output(DNNL_ARG_DIFF_SRC_1, gradient);
        formula_.output(DNNL_ARG_DIFF_SHIFT, diff_shift, channel_axis_);
        formula_.output(DNNL_ARG_DIFF_SCALE, diff_scale, channel_axis_);
    }

private:
    // The mean is pivot + drift. Kept apart, they have more digits than one f32.
    struct Moments {
        Value pivot, drift, variance;
    };

    bool is_centered() const { return !problem_.has_flag(dnnl_rms_norm); }
    // Whether many elements share both their statistics and their channel.
    bool has_planes() const { return problem_.kind() != dnnl_layer_normalization; }
    Value sum(Value x, Axes remaining) { return formula_.fold(Fold::sum, x, remaining); }

    Value inverse_deviation(Value variance) {
        return 1.f / activate(dnnl_eltwise_sqrt, variance + formula_.number(problem_.parameters().epsilon));
    }

    // The axes that the first sums leave. Neighbouring channels of a group are better summed apart at first.
    Axes first_sums() const {
        const Tensor& source = formula_.model();
        return has_planes() && (source.block_count > 0 || source.strides[1] == 1) ? planes_ : statistics_;
    }

    Moments given_moments() {
        const Value mean = formula_.input_or(0, DNNL_ARG_MEAN, statistics_axis_);
        return {formula_.keep(mean, mean.is(0) ? 0 : first_sums()), 0.f,
                formula_.input(DNNL_ARG_VARIANCE, statistics_axis_)};
    }

    Value choose_pivot(Value x) {
        // An infinite pivot would turn an infinite mean into NaN.
        const Value finite = if_positive(INFINITY - activate(dnnl_eltwise_abs, x), x, 0.f);
        const Value mean = formula_.sample_mean(finite, first_sums());
        if (first_sums() == statistics_) return mean;
        return sum(mean * formula_.number(1.f / float(formula_.group_size())), statistics_);
    }

    Moments measure(Value x) {
        const Value centre = is_centered() ? choose_pivot(x) : 0.f;
        const Value pivot = formula_.keep(centre, first_sums());
        const Value deviation = x - pivot;
        const Value deviations = is_centered() ? sum(deviation, first_sums()) : 0.f;
        Value variance = sum(deviation * deviation, first_sums());
        variance = sum(variance, statistics_) * share_;
        const Value drift = is_centered() ? sum(deviations, statistics_) * share_ : 0.f;
        if (is_centered()) variance = activate(dnnl_eltwise_relu, fnma(drift, drift, variance));
        formula_.output(DNNL_ARG_MEAN, centre + drift, statistics_axis_);
        formula_.output(DNNL_ARG_VARIANCE, variance, statistics_axis_);
        return {pivot, drift, variance};
    }

    Formula& formula_;
    ProblemView problem_;
    Axes statistics_, channels_, planes_;
    int statistics_axis_ = 0, channel_axis_ = 1; // Where the axes of those tensors start among the source's.
    Value share_ = 0.f;                          // Of one element in its statistics.
};

} // namespace

Outcome plan_normalization(const Planner& planner, Target target) {
    planner.choose_default_layouts();
    const ProblemView problem = planner.problem();
    const Tensor& source = problem[DNNL_ARG_SRC];
    Formula formula(problem, source, problem.parameters().group_size);
    // One byte for each element: whether the ReLU let it through.
    const bool keeps_mask = has_relu(problem) && problem.is_training();
    const Tensor workspace = keeps_mask ? with_layout_of(with_type(source, dnnl_u8), source) : no_tensor;
    if (keeps_mask) planner.keep_workspace(workspace, 0);
    Normalization normalization(formula);
    problem.is_backward() ? normalization.backward() : normalization.forward(workspace);
    return plan_pipeline(planner, target, formula);
}

} // namespace plugdnn::jit::stream
