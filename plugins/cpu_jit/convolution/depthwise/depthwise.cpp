#include <plugdnn/sdk/exactness.hpp>

#include "convolution/depthwise/passes.hpp"
#include "convolution/operands.hpp"
#include "convolution/primitives.hpp"
#include "epilogue/apply.hpp"

namespace plugdnn::jit {
namespace {

// A copy of the data, in cycles and as a multiple of its transposition.
constexpr double cycles_to_start_copy = 1000, copy_per_transposition = 1.5;
// Only in a forward pass is a user who leaves us the layout likely to be a framework with nothing to reuse.
constexpr double chance_of_backward_copy = 0.05;

const char* objection(ProblemView problem, const Stencil& stencil) {
    // Bytes are multiplied as f32, which is exact while a sum stays below 2^24. The others keep the code
    // small.
    constexpr Dim most_integer_terms = 256, most_taps = 64, longest_step = 1024, most_phases = 64;
    if (stencil.source_channels > 1 && stencil.target_channels > 1)
        return "a group has several channels on both sides";
    if (stencil.groups == 1 && stencil.source_channels > 1) return "it has no groups";
    if (const char* reason = common_objection(problem, stencil)) return reason;
    if (f32_may_round_integers(problem) ||
        (is_byte(problem[stencil.source].type) && stencil.taps() > most_integer_terms))
        return "its f32 arithmetic would round s32 values";
    if (is_float8(problem[stencil.target].type) && problem.has_feature(plugdnn_feature_sum))
        return "it cannot add to f8";
    if (problem.has(zero_points_of(DNNL_ARG_WEIGHTS))) return "the weights have zero points";
    if (const int id = zero_points_of(DNNL_ARG_SRC); problem.has(id) && problem[id].type != dnnl_s32)
        return "the source's zero points must be s32";
    for (const WindowAxis& axis : stencil.window)
        if (axis.kernel > most_taps || std::max(axis.stride, axis.step) > longest_step)
            return "the window is too long";
    return stencil.phases() > most_phases ? "the strides are too long" : nullptr;
}

class DepthwisePlanner {
public:
    DepthwisePlanner(const Planner& planner, const Machine& machine) : planner_(planner), machine_(machine) {}

    Outcome plan() const {
        if (const char* reason = objection(problem_, stencil_)) return planner_.decline(reason);
        std::optional<Form> form = describe(false);
        if (auto rows = describe(true); rows && (!form || rows->total_cycles < form->total_cycles))
            form = rows;
        if (!form) return planner_.decline("it has no kernel for this channel multiplier or padding");
        if (stencil_.target_channels > 1 && !beats_product(*form))
            return planner_.decline("the direct kernel is faster for this shape");

        Restaging restaging(planner_, machine_);
        if (problem_.is_training())
            planner_.choose_layout(stencil_.weights, row_major(given(stencil_.weights)));
        restaging.require(stencil_.weights, user_weights(convolution_, form->weights));
        restaging.require(stencil_.source, form->source);
        restaging.require(stencil_.target, form->target);
        require_operands(planner_, restaging, form->target, form->along_rows);
        if (sums_bias())
            restaging.require(DNNL_ARG_DIFF_BIAS, row_major(with_type(given(DNNL_ARG_DIFF_BIAS), dnnl_f32)));
        const Dim block = tile_extent(form->target, 1);
        auto epilogue =
            pixel_epilogue(restaging.problem(), pixel::depth, form->along_rows, block > 1 ? block : 0);
        if (!epilogue) return planner_.decline(Epilogue::unsupported);
        DepthwiseWork work = *work_of(*form, steps_before_storing(epilogue->steps(), form->target.type));
        planner_.estimate_seconds(machine_.seconds(work.cycles / work.workers()) + restaging.seconds());
        Outcome kernel = restaging.around(
            gradient() ? depthwise_weights_gradient(planner_, stencil_, std::move(work), form->weights)
                       : depthwise_data_pass(stencil_, std::move(work), std::move(*epilogue)));
        return sums_bias() ? std::move(kernel) : with_bias_gradient(planner_, machine_, std::move(kernel));
    }

private:
    // The layouts that the kernel works on. The weights have the axes of stencil_weights().
    struct Form {
        bool along_rows;
        Machine machine; // with the lanes that it uses
        Tensor source, weights, target;
        double total_cycles = 0; // with the copies
    };

    bool gradient() const { return convolution_.pass == Convolution::Pass::backward_weights; }
    // A deconvolution's bias belongs to what the stencil calls its source.
    bool sums_bias() const { return problem_.has(DNNL_ARG_DIFF_BIAS) && !convolution_.transposed; }
    const Tensor& given(int id) const { return problem_[id]; }
    const Tensor& given_data() const {
        return given(is_any(given(stencil_.source)) ? stencil_.target : stencil_.source);
    }

    bool can_take_rows() const {
        return stencil_.window[pixel::width].stride <= (stencil_.backward ? 1 : 2) &&
               !is_byte(given(stencil_.source).type);
    }

    bool can_take_channels() const {
        const bool repeats_in_lanes =
            8 % stencil_.target_channels == 0 && volume(given(zero_points_of(DNNL_ARG_SRC))) <= 1;
        return stencil_.source_channels == 1 && convolution_.has_group_axis &&
               (stencil_.target_channels == 1 || repeats_in_lanes);
    }

    // The channels of a block, or zero if they are to be last. Blocks of whole vectors serve as they are.
    // Plain data is transposed into blocks, so that each worker goes on with the channels that it has
    // transposed.
    Dim channel_block() const {
        const Tensor& data = given_data();
        if (is_any(data) || is_channels_last(data) || stencil_.target_channels > 1) return 0;
        if (const Dim block = tile_extent(data, 1); block % 8 == 0) return block;
        // Wider blocks make fewer calls. Padding must not make a large copy larger than its tensor.
        constexpr Dim many_channels = 256, small_copy = 1 << 20;
        const Dim block = stencil_.groups > many_channels ? 64 : 16;
        return stencil_.groups % block == 0 || (stencil_.groups > block && byte_span(data) < small_copy)
                   ? block
                   : 0;
    }

    std::optional<Form> describe(bool along_rows) const {
        if (along_rows ? !can_take_rows() : !can_take_channels()) return std::nullopt;
        Form form{along_rows, machine_, given(stencil_.source),
                  stencil_weights(convolution_, given(stencil_.weights)), given(stencil_.target)};
        form.source.type = along_rows && !machine_.has_masks() ? dnnl_f32 : factor_type(form.source.type);
        form.weights.type = gradient() ? dnnl_f32 : factor_type(form.weights.type);
        form.target.type = result_type(form.target.type);
        const Block block{1, along_rows ? 0 : channel_block()};
        for (Tensor* data : {&form.source, &form.target})
            *data = along_rows   ? row_major(*data)
                    : block.size ? with_order(*data, row_major_order(), {&block, 1})
                                 : channels_last(*data);
        const Dim extent = along_rows ? stencil_.target_size(pixel::width) : form.target.dims[1];
        if (extent <= 8 || block.size % 16 == 8) form.machine = machine_.narrowed();
        form.weights = weights_layout(form);
        const auto work = work_of(form, {});
        if (!work) return std::nullopt;
        form.total_cycles = work->cycles + copy_cycles(stencil_.source, form.source) +
                            copy_cycles(stencil_.target, form.target);
        return form;
    }

    Tensor weights_layout(const Form& form) const {
        const Tensor& weights = form.weights;
        if (form.along_rows && gradient()) return row_major(weights);
        if (form.along_rows)
            return is_strided(weights)
                       ? weights
                       : stencil_weights(convolution_,
                                         row_major(with_type(given(stencil_.weights), weights.type)));
        const Dim copies = stencil_.target_channels;
        const std::array<Block, 2> vector{{{0, form.machine.lanes / copies}, {1, copies}}};
        return with_order(weights, row_major_order(), std::span(vector).first(copies > 1 ? 2 : 1));
    }

    // Ours, or those of a user who left the choice to us. Training frameworks ask for `any`, and then copy
    // their plain tensors to it and back on every call.
    double copy_cycles(int id, const Tensor& layout) const {
        const Tensor &tensor = given(id), &model = is_any(tensor) ? given_data() : tensor;
        const Tensor users = !is_any(model) ? with_layout_of(tensor, model)
                             : problem_.propagation() != dnnl_forward_inference ? row_major(tensor)
                                                                                : channels_last(tensor);
        if (same_layout(is_any(tensor) ? users : tensor, layout) && tensor.type == layout.type) return 0;
        return (is_any(model) && problem_.is_backward() ? chance_of_backward_copy : 1) *
               (cycles_to_start_copy +
                copy_per_transposition * transposition_cycles(machine_, double(volume(tensor))));
    }

    std::optional<DepthwiseWork> work_of(const Form& form, const EpilogueSteps& epilogue) const {
        using ZeroPoints = SlideTile::ZeroPoints;
        const Dim zero_points = volume(given(zero_points_of(DNNL_ARG_SRC)));
        const SlideTile tile{.along_rows = form.along_rows,
                             .gradient = gradient(),
                             .bias_gradient = sums_bias(),
                             .zero_points = zero_points > 1    ? ZeroPoints::per_channel
                                            : zero_points == 1 ? ZeroPoints::common
                                                               : ZeroPoints::none,
                             .epilogue = epilogue};
        SlideLayouts layouts{as_volume(form.source), form.weights, as_volume(form.target)};
        if (gradient() && form.along_rows)
            for (Dim& stride : layouts.weights.strides) stride *= form.machine.lanes;
        DepthwiseWork work{.machine = form.machine,
                           .along_rows = form.along_rows,
                           .channels_outermost = form.along_rows || form.target.block_count > 0,
                           .bytes = byte_span(form.source) + byte_span(form.target)};
        for (Dim phase = 0; phase < stencil_.phases(); ++phase) {
            auto slider = Slider::plan(form.machine, tile, stencil_, stencil_.phase(phase), layouts);
            if (!slider) return std::nullopt;
            work.cycles += slider->cycles();
            work.phases.push_back(std::move(*slider));
        }
        const auto bytes = double(work.bytes);
        work.cycles = std::max(work.cycles, bytes / bandwidth(machine_, machine_.speeds.streaming,
                                                              bytes / machine_.cores, bytes, machine_.cores));
        return work;
    }

    // With several outputs to a group, the direct kernel's product over those is the alternative.
    bool beats_product(const Form& form) const {
        const bool users_have_form = copy_cycles(stencil_.target, form.target) == 0;
        if (stencil_.groups == 1 ? !users_have_form : !form.along_rows) return stencil_.groups > 1;
        const double cycles =
            form.total_cycles / workers_worth(machine_, form.total_cycles, Sharing::borders);
        constexpr double benefit_of_doubt = 1.1; // Where the models see a tie, this kernel is the faster.
        return cycles < benefit_of_doubt * direct_cycles(problem_, machine_, form.along_rows);
    }

    const Planner& planner_;
    const Machine& machine_;
    const ProblemView problem_ = planner_.problem();
    const Convolution convolution_{problem_};
    const Stencil stencil_{convolution_};
};

} // namespace

Outcome plan_depthwise(const Planner& planner, const Machine& machine) {
    return DepthwisePlanner(planner, machine).plan();
}

} // namespace plugdnn::jit
