#include "convolution/depthwise/depthwise.hpp"

#include <plugdnn/sdk/exactness.hpp>

#include "compose/restaging.hpp"
#include "convolution/depthwise/passes.hpp"
#include "convolution/direct/finish.hpp"
#include "epilogue/apply.hpp"
#include "plan/caches.hpp"
#include "plan/cycles.hpp"

namespace plugdnn::jit {
namespace {

const char* objection(ProblemView problem, const Convolution& convolution) {
    // Bytes are multiplied as f32, which is exact while a sum stays below 2^24.
    constexpr Dim most_integer_terms = 256, most_taps = 64, longest_step = 1024, most_phases = 64;
    if (convolution.in_channels > 1 && convolution.out_channels > 1)
        return "a group has several channels on both sides";
    if (is_one_of(problem.algorithm(), dnnl_convolution_winograd, dnnl_deconvolution_winograd))
        return "the problem asks for Winograd";
    const Sweep sweep(convolution);
    if (sweep.groups == 1 && sweep.source_channels > 1) return "it has no groups";
    const DataType source = problem[sweep.source].type, weights = problem[sweep.weights].type,
                   target = problem[sweep.target].type;
    const bool bytes =
        is_byte(source) && is_byte(weights) && !problem.is_backward() && sweep.taps() <= most_integer_terms;
    if (!(bytes || (is_ordinary_float(source) && is_ordinary_float(weights))) ||
        !(is_ordinary_float(target) || is_byte(target) || target == dnnl_s32))
        return "it multiplies f32, bf16 and f16, or up to 256 taps of 8-bit integers in a forward pass";
    if (problem.is_backward() && problem->features != 0) return "a backward pass takes no attributes";
    if (convolution.transposed && problem.has(DNNL_ARG_DIFF_BIAS) &&
        sweep.source_channels * sweep.target_channels > 1)
        return "a deconvolution's bias gradient needs one channel to a group";
    if (f32_may_round_integers(problem)) return "its f32 arithmetic would round s32 values";
    if (problem.has(zero_points_of(DNNL_ARG_WEIGHTS))) return "the weights have zero points";
    if (const Tensor& zeros = problem[zero_points_of(DNNL_ARG_SRC)]; volume(zeros) > 0) {
        if (zeros.type != dnnl_s32 || volume(zeros) != zeros.dims[1] ||
            !is_one_of(volume(zeros), 1, problem[sweep.source].dims[1]))
            return "the source's zero points must be s32, for all channels or for each";
    }
    for (const WindowAxis& axis : convolution.window)
        if (axis.kernel > most_taps || std::max(axis.stride, axis.step) > longest_step)
            return "the window is too long";
    return sweep.phases() > most_phases ? "the strides are too long" : nullptr;
}

class DepthwisePlanner {
public:
    DepthwisePlanner(const Planner& planner, const Machine& machine, const Convolution& convolution)
        : planner_(planner), widest_(machine), convolution_(convolution), sweep_(convolution) {}

    Outcome plan() const {
        std::optional<Form> form = describe(false);
        if (auto rows = describe(true); rows && (!form || rows->total_cycles < form->total_cycles))
            form = rows;
        if (!form) return planner_.decline("it has no kernel for this channel multiplier or padding");
        // With one group, a matrix product over the output channels is the alternative.
        if (sweep_.groups == 1 && sweep_.target_channels > 1 && !beats_product(*form))
            return planner_.decline("the direct kernel is faster for this shape");

        Restaging restaging(planner_, widest_);
        settle_layouts(*form, restaging);
        const uint32_t pixels = axis_range(2, given(sweep_.target).rank);
        const Dim block = tile_extent(form->target, 1);
        auto epilogue = epilogue_of(restaging.problem(),
                                    form->along_rows ? EpilogueAxes{axes(1), pixels}
                                                     : EpilogueAxes{pixels, axes(1), block > 1 ? block : 0});
        if (!epilogue) return planner_.decline(Epilogue::unsupported);
        DepthwiseWork work = *work_of(*form, steps_before_storing(epilogue->steps(), form->target.type));
        planner_.estimate_seconds(widest_.seconds(work.cycles / work.workers()) + restaging.seconds());
        return restaging.around(
            gradient() ? depthwise_weights_gradient(planner_, sweep_, std::move(work), form->weights)
                       : depthwise_data_pass(sweep_, std::move(work), std::move(*epilogue)));
    }

private:
    // The layouts that the kernel works on. The weights have the axes of sweep_weights().
    struct Form {
        bool along_rows;
        Machine lanes;
        Tensor source, weights, target;
        double total_cycles = 0; // with the copies
    };

    bool gradient() const { return convolution_.pass == Convolution::Pass::backward_weights; }
    const Tensor& given(int id) const { return problem_[id]; }
    const Tensor& given_data() const {
        return given(is_any(given(sweep_.source)) ? sweep_.target : sweep_.source);
    }
    // Training frameworks ask for `any`, and then copy their plain tensors to it and back on every call.
    bool trains() const { return problem_.propagation() != dnnl_forward_inference; }

    bool can_take_rows() const {
        const WindowAxis& row = sweep_.window[pixel::width];
        const DataType type = given(sweep_.source).type;
        return row.stride <= (sweep_.backward ? 1 : 2) && is_ordinary_float(type) &&
               !problem_.has(zero_points_of(DNNL_ARG_SRC));
    }

    bool can_take_channels() const {
        const bool repeats_in_lanes =
            8 % sweep_.target_channels == 0 && volume(given(zero_points_of(DNNL_ARG_SRC))) <= 1;
        return sweep_.source_channels == 1 && convolution_.has_group_axis &&
               (sweep_.target_channels == 1 || repeats_in_lanes);
    }

    // The channels of a block, or zero if they are to be last. Blocks of whole vectors serve as they are.
    // Plain data is transposed into blocks, so that each worker goes on with the channels that it has
    // transposed.
    Dim channel_block() const {
        const Tensor& data = given_data();
        // Pixels that are a large power of two apart crowd the cache, and no later layer depends on this
        // choice.
        if (is_any(data) && problem_.is_backward() && sweep_.phases() == 1 && sweep_.target_channels == 1 &&
            sweep_.groups % 256 == 0)
            return widest_.lanes;
        if (is_any(data) || is_channels_last(data) || sweep_.target_channels > 1) return 0;
        if (const Dim block = tile_extent(data, 1); block % 8 == 0) return block;
        // Padding must not make a large copy larger than its tensor.
        const Dim block = sweep_.groups > 256 ? 64 : 16;
        return sweep_.groups % block == 0 || (sweep_.groups > block && byte_span(data) < 1 << 20) ? block : 0;
    }

    std::optional<Form> describe(bool along_rows) const {
        if (along_rows ? !can_take_rows() : !can_take_channels()) return std::nullopt;
        Form form{along_rows, widest_, given(sweep_.source),
                  sweep_weights(convolution_, given(sweep_.weights)), given(sweep_.target)};
        const Block block{1, along_rows ? 0 : channel_block()};
        for (Tensor* data : {&form.source, &form.target})
            *data = along_rows   ? row_major(*data)
                    : block.size ? with_order(*data, row_major_order(), {&block, 1})
                                 : channels_last(*data);
        // AVX2 has no masks for narrower elements.
        if (along_rows && !widest_.has_masks()) form.source.type = dnnl_f32;
        const Dim extent = along_rows ? sweep_.target_size(pixel::width) : form.target.dims[1];
        if (extent <= 8 || block.size % 16 == 8) form.lanes = widest_.narrowed();
        form.weights = weights_layout(form);
        const auto work = work_of(form, {});
        if (!work) return std::nullopt;
        form.total_cycles =
            work->cycles + copy_cycles(sweep_.source, form.source) + copy_cycles(sweep_.target, form.target);
        return form;
    }

    Tensor weights_layout(const Form& form) const {
        const Tensor weights = gradient() ? with_type(form.weights, dnnl_f32) : form.weights;
        if (form.along_rows) {
            if (!gradient() && is_strided(weights)) return weights;
            return gradient() ? row_major(weights)
                              : sweep_weights(convolution_, row_major(given(sweep_.weights)));
        }
        const Dim copies = sweep_.target_channels;
        const std::array<Block, 2> vector{{{0, form.lanes.lanes / copies}, {1, copies}}};
        return with_order(weights, row_major_order(), std::span(vector).first(copies > 1 ? 2 : 1));
    }

    // Ours, or those of a user who left the choice to us. Only in a forward pass is that user likely to be a
    // framework that has nothing to reuse, so in the others the faster kernel counts for more.
    double copy_cycles(int id, const Tensor& layout) const {
        const Tensor &tensor = given(id), &model = is_any(tensor) ? given_data() : tensor;
        const Tensor users = !is_any(model) ? with_layout_of(tensor, model)
                             : trains()     ? row_major(tensor)
                                            : channels_last(tensor);
        if (same_layout(is_any(tensor) ? users : tensor, layout) && tensor.type == layout.type) return 0;
        const double share = is_any(model) && problem_.is_backward() ? 0.05 : 1;
        return share * (1000 + 1.5 * transposition_cycles(widest_, double(volume(tensor))));
    }

    std::optional<DepthwiseWork> work_of(const Form& form, const EpilogueSteps& epilogue) const {
        using ZeroPoints = SlideTile::ZeroPoints;
        const Dim zero_points = volume(given(zero_points_of(DNNL_ARG_SRC)));
        const SlideTile tile{.along_rows = form.along_rows,
                             .gradient = gradient(),
                             .bias_gradient = problem_.has(DNNL_ARG_DIFF_BIAS) && !convolution_.transposed,
                             .zero_points = zero_points > 1    ? ZeroPoints::per_channel
                                            : zero_points == 1 ? ZeroPoints::common
                                                               : ZeroPoints::none,
                             .epilogue = epilogue};
        SlideLayouts layouts{as_volume(form.source), form.weights, as_volume(form.target)};
        if (gradient() && form.along_rows)
            for (Dim& stride : layouts.weights.strides) stride *= form.lanes.lanes;
        DepthwiseWork work{form.lanes,
                           {},
                           form.along_rows,
                           form.along_rows || form.target.block_count > 0,
                           0,
                           byte_span(form.source) + byte_span(form.target)};
        for (Dim phase = 0; phase < sweep_.phases(); ++phase) {
            auto slider = Slider::plan(form.lanes, tile, sweep_, sweep_.phase(phase), layouts);
            if (!slider) return std::nullopt;
            work.cycles += slider->cycles();
            work.phases.push_back(std::move(*slider));
        }
        if (problem_.has(DNNL_ARG_DIFF_BIAS) && convolution_.transposed)
            work.phases.push_back(source_summer(form, tile, layouts, work.phases.front().block_vectors()));
        work.cycles = std::max(work.cycles, double(work.bytes) / (work.bytes < widest_.caches.l3 ? 20 : 8));
        return work;
    }

    // The bias gradient of a deconvolution sums what the sweep calls its source: a window without taps does
    // it.
    Slider source_summer(const Form& form, SlideTile tile, const SlideLayouts& layouts, int vectors) const {
        Phase whole;
        for (int axis = 0; axis < pixel::axes; ++axis)
            whole[axis].in = whole[axis].out = sweep_.source_size(axis);
        whole[form.along_rows ? pixel::height : pixel::width].kernel = 0;
        tile.bias_gradient = true;
        tile.vectors = vectors;
        return *Slider::plan(form.lanes, tile, sweep_, whole,
                             {layouts.source, layouts.weights, layouts.source});
    }

    bool beats_product(const Form& rows) const {
        const double vectors =
            double(sweep_.target_pixels() * ceil_div(sweep_.target_channels, widest_.widest.lanes));
        const bool users_are_plain = copy_cycles(sweep_.target, rows.target) == 0;
        const double transposition = gradient() && is_any(given_data()) ? 1 : 6;
        return users_are_plain && rows.total_cycles < vectors * (0.6 * double(sweep_.taps()) + transposition);
    }

    void settle_layouts(const Form& form, Restaging& restaging) const {
        if (problem_.is_training()) planner_.choose_layout(sweep_.weights, row_major(given(sweep_.weights)));
        restaging.require(sweep_.weights, user_weights(convolution_, form.weights));
        restaging.require(sweep_.source, form.source);
        restaging.require(sweep_.target, form.target);
        planner_.choose_default_layouts();
        if (problem_.has(DNNL_ARG_DIFF_BIAS))
            restaging.require(DNNL_ARG_DIFF_BIAS, row_major(with_type(given(DNNL_ARG_DIFF_BIAS), dnnl_f32)));
        for (const Argument& argument : problem_.arguments()) {
            if (!is_post_op_operand(argument)) continue;
            const Tensor& operand = *argument.tensor;
            const bool varies_both_ways = operand.dims[1] > 1 && volume(operand) > operand.dims[1];
            restaging.require(argument.id,
                              varies_both_ways ? with_layout_of(operand, form.target) : row_major(operand));
        }
    }

    const Planner& planner_;
    const ProblemView problem_ = planner_.problem();
    Machine widest_;
    const Convolution& convolution_;
    Sweep sweep_;
};

} // namespace

Outcome plan_depthwise(const Planner& planner, const Machine& machine) {
    const Convolution convolution(planner.problem());
    if (const char* reason = objection(planner.problem(), convolution)) return planner.decline(reason);
    return DepthwisePlanner(planner, machine, convolution).plan();
}

} // namespace plugdnn::jit
