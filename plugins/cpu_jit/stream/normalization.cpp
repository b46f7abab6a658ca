// Batch, layer and group normalization, which differ in the axes of their statistics and of their channels.
//
// Mean and variance come from one pass, as sums of the deviations from a pivot and of their squares. The
// pivot is the mean of a thirty-second of the elements, so its squared distance from the true mean is at most
// 32 variances: whatever the data, taking that distance out again costs five bits at most, and usually none.
// Both sums are of the elements times a unit, which is one unless they have left the range of f32.

#include <cfloat>

#include "stream/pipeline.hpp"
#include "stream/primitives.hpp"
#include "stream/range.hpp"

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
        share_ = formula.number(double(populations) / double(volume(source)));
        planes_ = problem_.kind() == dnnl_layer_normalization ? statistics_ : statistics_ | channels_;
    }

    void forward(const Tensor& workspace) {
        const Value x = formula_.input(DNNL_ARG_SRC);
        const Value scale = formula_.input_or(1, DNNL_ARG_SCALE, channel_axis_);
        const Value shift = formula_.input_or(0, DNNL_ARG_SHIFT, channel_axis_);
        // Scale and shift join the statistics where that spares each element a step.
        const Affine early = has_planes() ? Affine{scale, shift} : Affine{1.f, 0.f};
        Value y =
            problem_.has_flag(dnnl_use_global_stats) ? normalize_as_given(x, early) : normalize(x, early);
        if (!has_planes()) y = fma(y, scale, shift);
        y = y * formula_.input_or(1, scales_of(DNNL_ARG_SRC));
        y = y + formula_.input_or(0, DNNL_ARG_SRC_1);
        // The core appends the workspace's row once planning is over.
        if (workspace.rank > 0)
            formula_.output(workspace, {static_cast<int>(problem_.arguments().size())},
                            combine(dnnl_binary_gt, y, 0.f));
        output_with_post_ops(formula_, has_relu(problem_) ? activate(dnnl_eltwise_relu, y) : y);
    }

    void backward() {
        const Value mean = given_mean();
        const Value inverse = formula_.keep(given_inverse_deviation());
        const Value deviation = formula_.input(DNNL_ARG_SRC) - mean;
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

        // What reaches the source through its statistics is linear in its deviation. The last factor of
        // `inverse` comes after the sum, since a third could leave the range of f32.
        const bool scales_last = statistics_ == channels_ && has_planes();
        const Value inner_scale = scales_last ? 1.f : scale;
        Value feedback = 0.f;
        if (feeds_back) {
            const Value through_mean = is_centered() ? sum(plain * inner_scale, statistics_) : 0.f;
            const Value through_variance = sum(weighted * inner_scale, statistics_);
            const Value weight = share_ * -1.f;
            const Value slope = formula_.keep(through_variance * inverse * weight * inverse, planes_);
            feedback =
                fma(deviation, slope, is_centered() ? formula_.keep(through_mean * weight, planes_) : 0.f);
        }
        const Value factor = formula_.keep(inverse * (scales_last ? scale : 1.f), planes_);
        formula_.output(DNNL_ARG_DIFF_SRC, fma(gradient, inner_scale, feedback) * factor);
        formula_.output(DNNL_ARG_DIFF_SRC_1, gradient);
        formula_.output(DNNL_ARG_DIFF_SHIFT, diff_shift, channel_axis_);
        formula_.output(DNNL_ARG_DIFF_SCALE, diff_scale, channel_axis_);
    }

private:
    struct Affine {
        Value scale, shift;
    };

    // Of the elements times a unit. The mean has more digits than one f32, and the residue holds the others.
    struct Moments {
        Value mean, residue, variance;
    };

    bool is_centered() const { return !problem_.has_flag(dnnl_rms_norm); }
    // Whether many elements share both their statistics and their channel.
    bool has_planes() const { return problem_.kind() != dnnl_layer_normalization; }
    Value sum(Value x, Axes remaining) { return formula_.fold(Fold::sum, x, remaining); }

    Value epsilon() { return formula_.number(problem_.parameters().epsilon); }
    static Value inverse_root(Value x) { return 1.f / activate(dnnl_eltwise_sqrt, x); }

    // The axes that the first sums leave. Neighbouring channels of a group are better summed apart at first.
    Axes first_sums() const {
        const Tensor& source = formula_.model();
        return has_planes() && (source.block_count > 0 || source.strides[1] == 1) ? planes_ : statistics_;
    }

    Value given_mean() {
        const Value mean = formula_.input_or(0, DNNL_ARG_MEAN, statistics_axis_);
        return formula_.keep(mean, mean.is(0) ? 0 : first_sums());
    }

    Value given_inverse_deviation() {
        return inverse_root(formula_.input(DNNL_ARG_VARIANCE, statistics_axis_) + epsilon());
    }

    Value normalize_as_given(Value x, const Affine& affine) {
        const Value mean = given_mean();
        const Value factor = formula_.keep(given_inverse_deviation() * affine.scale, planes_);
        return fma(x - mean, factor, formula_.keep(affine.shift, planes_));
    }

    Value normalize(Value x, const Affine& affine) {
        const Value unit = formula_.unit(statistics_), each_unit = spread_out(unit);
        const Value pivot = is_centered() ? choose_pivot(x * each_unit) : 0.f;
        const Moments moments = measure(x, pivot, each_unit);
        const Value worth = 1.f / unit;
        const Value mean = is_centered() ? moments.mean * worth : 0.f;
        formula_.output(DNNL_ARG_MEAN, mean, statistics_axis_);
        formula_.output(DNNL_ARG_VARIANCE, moments.variance * worth * worth, statistics_axis_);

        // Beside huge values epsilon counts only if they are all equal, and then it only has to be there.
        const Value epsilon_unit = combine(dnnl_binary_max, unit, 0x1p-45f);
        const Value spread = fma(epsilon() * epsilon_unit, epsilon_unit, moments.variance);
        const Value gain = inverse_root(spread) * affine.scale;
        const Value better_unit = if_finite(spread, unit_if_tiny(spread, pivot), unit_of_huge_values);
        if (!has_usual_epsilon()) {
            // Without its unit, the inverse of a deviation could overflow. So each element takes the unit.
            const Value factor = formula_.keep(gain, planes_);
            const Value centre = formula_.keep(moments.mean, is_centered() ? first_sums() : 0);
            const Value offset = formula_.keep(fnma(moments.residue, gain, affine.shift), planes_);
            formula_.retry_with(better_unit);
            return fnma(fnma(x, each_unit, centre), factor, offset);
        }
        const Value factor = formula_.keep(gain * unit, planes_);
        Value centre = 0.f;
        Value offset = affine.shift;
        if (is_centered()) {
            // Where an element's distance from the mean could overflow, the mean comes off after the scaling.
            const Value widest = unit * (1 / unit_of_huge_values) * (share_ * 0x1p74f);
            const Value too_wide = moments.variance - widest;
            centre = formula_.keep(if_positive(too_wide, 0.f, mean), first_sums());
            offset = fnma(if_positive(too_wide, moments.mean, moments.residue), gain, offset);
        }
        offset = formula_.keep(offset, planes_);
        formula_.retry_with(better_unit);
        return fma(x - centre, factor, offset);
    }

    // It outweighs whatever underflows.
    bool has_usual_epsilon() const { return problem_.parameters().epsilon >= least_safe_sum; }

    // Elements near a pivot that is not tiny differ by enough, if they differ at all.
    Value unit_if_tiny(Value spread, Value pivot) const {
        if (has_usual_epsilon()) return 1.f;
        const Value unit = if_tiny(spread, unit_of_tiny_values, 1.f);
        return is_centered() ? if_positive(0x1p-20f - activate(dnnl_eltwise_abs, pivot), unit, 1.f) : unit;
    }

    Value choose_pivot(Value x) {
        // An infinite pivot would turn an infinite mean into NaN. This one leaves room for rounding.
        constexpr float largest_pivot = FLT_MAX * .999f;
        const Value finite = activate(dnnl_eltwise_clip, x, -largest_pivot, largest_pivot);
        const Value mean = formula_.sample_mean(finite, first_sums());
        if (first_sums() == statistics_) return mean;
        return sum(mean * formula_.number(1.f / float(formula_.group_size())), statistics_);
    }

    Value spread_out(Value statistic) {
        return first_sums() == statistics_ ? statistic : formula_.keep(statistic, first_sums());
    }

    // The pivot has the unit already.
    Moments measure(Value x, Value pivot, Value unit) {
        const auto average = [&](Value sums) { return sum(sums, statistics_) * share_; };
        if (!is_centered()) {
            const Value scaled = x * unit;
            return {0.f, 0.f, average(sum(scaled * scaled, first_sums()))};
        }
        const Value shortfall = fnma(x, unit, spread_out(pivot));
        const Value shortfalls = sum(shortfall, first_sums());
        const Value square = average(sum(shortfall * shortfall, first_sums()));
        const Value excess = average(shortfalls); // of the pivot over the mean
        // Equal elements leave only rounding errors, which the inverse deviation would magnify.
        const Value rest = fnma(excess, excess, square);
        const Value variance = if_positive(square * 0x1p-20f - rest, 0.f, rest);
        const Value mean = pivot - excess;
        return {mean, if_nonzero(variance, (pivot - mean) - excess, 0.f), variance};
    }

    Formula& formula_;
    ProblemView problem_;
    Axes statistics_, channels_, planes_;
    int statistics_axis_ = 0, channel_axis_ = 1; // Where the axes of those tensors start among the source's.
    Value share_ = 0.f;                          // Of one element in its statistics.
};

} // namespace

Outcome plan_normalization(const Planner& planner, const Machine& machine) {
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
    return plan_pipeline(planner, machine, formula);
}

} // namespace plugdnn::jit::stream
