#include "convolution/direct/direct.hpp"

#include <plugdnn/sdk/exactness.hpp>

#include "compose/restaging.hpp"
#include "convolution/direct/by_channels.hpp"
#include "convolution/direct/by_pixels.hpp"
#include "convolution/direct/finish.hpp"
#include "convolution/direct/padding_guard.hpp"
#include "convolution/direct/weights_gradient.hpp"
#include "plan/caches.hpp"
#include "plan/cycles.hpp"

namespace plugdnn::jit {
namespace {

using DataLayout = Tensor (*)(const Tensor&);
constexpr DataLayout plain = row_major;

Tensor in_channel_blocks(const Tensor& data, Dim size) {
    const Block block{1, size};
    return with_order(data, row_major_order(), {&block, 1});
}

// Whether the weights have one zero point or one for each output channel, of a type that the kernel reads.
bool follow_output_channels(ProblemView problem) {
    const Tensor& given = problem[zero_points_of(DNNL_ARG_WEIGHTS)];
    const Dim channels = volume(shape_of(given).first(given.rank > problem[DNNL_ARG_DST].rank ? 2 : 1));
    return (is_byte(given.type) || given.type == dnnl_s32) && is_row_major(given) &&
           volume(given) == channels && is_one_of(channels, 1, problem[DNNL_ARG_DST].dims[1]);
}

// Null if there is none.
const char* objection(ProblemView problem, const Workload& workload) {
    const bool floats = is_ordinary_float(workload.source_type) && is_ordinary_float(workload.weights_type);
    const bool bytes =
        is_byte(workload.source_type) && is_byte(workload.weights_type) && !problem.is_backward();
    const DataType result = workload.target_type;
    if (!(floats || bytes) || !(is_ordinary_float(result) || is_byte(result) || result == dnnl_s32))
        return "it multiplies f32, bf16 and f16, or 8-bit integers in a forward pass";
    if (problem.is_backward() && problem.has_feature(features::post_ops | features::quantization))
        return "a backward pass takes no attributes";
    if (workload.weights_zero_points && (floats || !follow_output_channels(problem)))
        return "zero points of the weights need integer data, whole bytes, and to vary only by output "
               "channel";
    const Tensor& zero_points = problem[zero_points_of(DNNL_ARG_SRC)];
    if (zero_points.rank > 0 && floats) return "a source of floating-point numbers has zero points";
    if (workload.channel_zero_points &&
        (volume(zero_points) != zero_points.dims[1] || zero_points.dims[1] != problem[DNNL_ARG_SRC].dims[1]))
        return "the source's zero points vary other than by channel";
    return nullptr;
}

Outcome plan_direct(const Planner& planner, const Machine& machine, bool may_multiply_padding);

Outcome plan_skipping_padding(const Planner& planner, const Machine& machine) {
    return plan_direct(planner, machine, false);
}

class DataPassPlanner {
public:
    DataPassPlanner(const Planner& planner, const Convolution& convolution, const Workload& workload)
        : planner_(planner),
          convolution_(convolution),
          workload_(workload),
          restaging_(planner, workload.machine),
          weights_(sweep_weights(convolution, problem_[sweep_.weights])) {
        const Tensor& source = problem_[sweep_.source];
        const Tensor& data = is_any(source) ? problem_[sweep_.target] : source;
        // Training frameworks ask for `any`, and then copy their own tensors to it and back on every call.
        const bool trains = problem_.propagation() != dnnl_forward_inference;
        const bool users_are_plain = is_any(data) ? trains : is_row_major(data) && !is_channels_last(data);
        users_layout_ = users_are_plain ? plain : channels_last;
        if (problem_.is_training() && is_any(weights_) && is_ordinary_float(workload.source_type))
            planner.choose_layout(sweep_.weights, users_weights(users_are_plain || is_row_major(data)));
        for (const int id : {sweep_.source, sweep_.target})
            if (problem_.is_training()) planner.choose_layout(id, users_layout_(problem_[id]));
        describe_weights();
        describe_blocks();
    }

    Outcome plan() {
        ChannelBlocking channels = choose_channel_blocking();
        if (channels.tile.amx() && !workload_.machine.claim_amx()) {
            workload_.machine.amx = false;
            channels = choose_channel_blocking();
        }
        const std::optional<PixelBlocking> pixels = block_by_pixels(workload_);
        const bool prefers_pixels =
            pixels && pixels->cycles + copy_cycles(1, 1) < cycles_with_copies(channels);
        Outcome kernel = prefers_pixels ? plan(*pixels) : plan(channels);
        planner_.estimate_seconds(
            workload_.machine.seconds(prefers_pixels ? pixels->cycles : channels.cycles) +
            restaging_.seconds());
        kernel = restaging_.around(std::move(kernel));
        if (!prefers_pixels && channels.walk != WalkKind::flat) return kernel;
        return guard_padding(planner_, workload_.machine, std::move(kernel), plan_skipping_padding);
    }

private:
    double cycles_with_copies(const ChannelBlocking& blocking) const {
        return blocking.cycles + copy_cycles(blocking.source_block, blocking.target_block);
    }

    ChannelBlocking choose_channel_blocking() const {
        const ChannelBlocking usual = block_by_channels(workload_);
        if (users_layout_ != plain || workload_.source_block) return usual;
        const double to_beat = cycles_with_copies(usual);
        const std::optional<ChannelBlocking> in_place = block_plain_by_channels(workload_, to_beat);
        return in_place && cycles_with_copies(*in_place) < to_beat ? *in_place : usual;
    }

    // The layout in which frameworks keep the weights of a plain or a channels-last model.
    Tensor users_weights(bool plain_model) const {
        const Tensor& weights = problem_[sweep_.weights];
        const int first = int(convolution_.has_group_axis);
        AxisOrder order = row_major_order();
        if (convolution_.transposed) std::swap(order[first], order[first + 1]);
        if (!plain_model) std::rotate(&order[first + 1], &order[first + 2], order.data() + weights.rank);
        return with_order(weights, order);
    }

    void describe_weights() {
        if (!is_any(problem_[sweep_.weights]))
            weights_ = sweep_weights(convolution_, problem_[sweep_.weights]);
        workload_.strided_weights = is_strided(weights_);
        workload_.depth_contiguous = is_strided(weights_) && weights_.strides[2] == 1;
        if (weights_.block_count == 0) return;
        const int lanes = workload_.machine.lanes;
        const Dim width = tile_extent(weights_, 1);
        const int group = channel_tile(workload_).group();
        const Dim depth = weights_.block_axes[0] == 2 ? tile_extent(weights_, 2) : 0;
        if (width % lanes != 0 || width > widest_panel(workload_.machine) || depth % group != 0) return;
        if (depth > 0 && workload_.channel_zero_points) return;
        if (!same_layout(weights_, in_panels(weights_, int(width), group, depth))) return;
        workload_.given_panel_width = int(width);
        workload_.given_depth_block = depth;
    }

    // The size of the tensor's blocks of channels, if it is dense and each group has whole ones; or zero.
    static int channel_block(const Tensor& data, Dim group_channels) {
        if (data.block_count != 1) return 0;
        const Dim size = data.block_sizes[0];
        return is_one_of(size, 8, 16) && group_channels % size == 0 &&
                       same_layout(data, in_channel_blocks(data, size))
                   ? int(size)
                   : 0;
    }

    void describe_blocks() {
        // A tile's rows cannot run on from one blocked image into the next, so tiny images are copied.
        constexpr Dim fewest_pixels = 6;
        if (sweep_.target_pixels() < fewest_pixels * sweep_.target_size(pixel::image)) return;
        const int source = channel_block(problem_[sweep_.source], sweep_.source_channels);
        const int target = channel_block(problem_[sweep_.target], sweep_.target_channels);
        if (source && !workload_.channel_zero_points && workload_.given_depth_block % source == 0)
            workload_.source_block = source;
        if (target >= workload_.machine.lanes && workload_.given_panel_width % target == 0)
            workload_.target_block = target;
        if (workload_.source_block || workload_.target_block)
            workload_.even_from = std::max<int>(workload_.even_from, pixel::depth);
    }

    // The source or the target with the blocks of channels that a form uses: none, single ones or its own.
    Tensor in_form(int id, int block) const {
        return block == 0 ? channels_last(problem_[id]) : block == 1 ? plain(problem_[id]) : problem_[id];
    }

    // What it costs to have the data in a form: ourselves, or the user who left the choice to us.
    double copy_cycles(int source_block, int target_block) const {
        constexpr double start = 300;
        double cycles = 0;
        for (const int id : {sweep_.source, sweep_.target}) {
            const Tensor& given = problem_[id];
            const Tensor wanted = in_form(id, id == sweep_.source ? source_block : target_block);
            if (same_layout(wanted, is_any(given) ? users_layout_(given) : given)) continue;
            const double copy = 2 * transposition_cycles(workload_.machine, double(volume(given)));
            // Our own copy may leave the cache. A user's may never happen, if the next layer wants the same.
            const double weight = !is_any(given) ? (byte_span(given) > workload_.machine.caches.l2 ? 2 : 1.5)
                                  : users_layout_ == plain ? 0.5
                                                           : 0.25;
            cycles += weight * (start + copy / workers_worth(workload_.machine, copy, Sharing::input));
        }
        return cycles;
    }

    void require_data(const Tensor& source, int source_block, int target_block) {
        planner_.choose_layout(sweep_.source, in_form(sweep_.source, source_block));
        restaging_.require(sweep_.source, source);
        const DataLayout layout = target_block == 1 ? plain : channels_last;
        const Tensor target = in_form(sweep_.target, target_block);
        restaging_.require(sweep_.target, target);
        planner_.choose_default_layouts();
        for (const Argument& argument : problem_.arguments()) {
            if (!is_post_op_operand(argument)) continue;
            const Tensor& operand = *argument.tensor;
            const bool is_like_target = same_shape(operand, target) && same_layout(operand, target);
            restaging_.require(argument.id, is_like_target ? operand : layout(operand));
        }
    }

    Outcome plan(const ChannelBlocking& blocking) {
        const BrgemmTile& tile = blocking.tile;
        if (!workload_.strided_weights)
            restaging_.require(sweep_.weights,
                               user_weights(convolution_, in_panels(weights_, tile.columns, tile.group(),
                                                                    blocking.depth_block)));
        const Tensor source = with_type(in_form(sweep_.source, blocking.source_block), tile.a_type);
        const bool pads = blocking.sweep.source_channels != sweep_.source_channels;
        require_data(pads ? in_channel_blocks(source, blocking.sweep.source_channels) : source,
                     blocking.source_block, blocking.target_block);
        return by_channels(planner_, restaging_.problem(), workload_, blocking);
    }

    Outcome plan(const PixelBlocking& blocking) {
        if (!is_strided(weights_) || weights_.type != dnnl_f32) {
            const Tensor depth_last = with_order(with_type(weights_, dnnl_f32), {0, 1, 3, 4, 5, 2});
            restaging_.require(sweep_.weights, user_weights(convolution_, depth_last));
        }
        require_data(plain(problem_[sweep_.source]), 1, 1);
        return by_pixels(planner_, restaging_.problem(), workload_, blocking);
    }

    const Planner& planner_;
    const ProblemView problem_ = planner_.problem();
    const Convolution& convolution_;
    Workload workload_;
    const Sweep& sweep_ = workload_.sweep;
    Restaging restaging_;
    Tensor weights_;
    DataLayout users_layout_;
};

// The workload that only sums a bias: no source channels and no taps, and the bias's own tensor as the
// target.
Workload bias_workload(Workload workload, bool transposed) {
    Sweep& sweep = workload.sweep;
    if (transposed) {
        sweep.target = sweep.source;
        sweep.target_channels = sweep.source_channels;
    }
    for (WindowAxis& axis : sweep.window)
        axis = transposed ? WindowAxis{axis.in, axis.in} : WindowAxis{axis.out, axis.out};
    sweep.target_channels *= std::exchange(sweep.groups, 1);
    sweep.source_channels = 0;
    return workload;
}

Outcome plan_weights_pass(const Planner& planner, const Convolution& convolution, Workload workload) {
    const ProblemView problem = planner.problem();
    const Sweep& sweep = workload.sweep;
    const Tensor &source = problem[sweep.source], &gradient = problem[sweep.target];
    // With so few channels there is too little arithmetic to hide a transposition behind.
    const bool is_narrow = sweep.source_channels <= workload.machine.lanes && sweep.taps() > 1 &&
                           is_one_panel(sweep, workload.machine);
    const bool is_plain = !is_any(source)    ? is_row_major(source)
                          : is_any(gradient) ? !is_narrow
                                             : is_row_major(gradient);
    GradientBlocking blocking = block_weights_gradient(workload, is_plain);
    if (blocking.tile.amx() && !workload.machine.claim_amx()) {
        workload.machine.amx = false;
        blocking = block_weights_gradient(workload, is_plain);
    }

    Restaging restaging(planner, workload.machine);
    for (const int id : {sweep.source, sweep.target}) {
        const Tensor& data = problem[id];
        const bool is_unrolled = id == sweep.source && blocking.form == GradientForm::unrolled;
        planner.choose_layout(id, is_plain || is_unrolled ? plain(data) : channels_last(data));
        const bool stays_plain =
            id == sweep.target ? is_row_major(data) : is_plain && blocking.form == GradientForm::usual;
        restaging.require(
            id, blocking.has_pairs() ? in_image_pairs(data, blocking.is_mirrored() && id == sweep.target)
                : blocking.form == GradientForm::dots || is_unrolled || stays_plain ? plain(data)
                                                                                    : channels_last(data));
    }
    const Tensor weights = with_type(sweep_weights(convolution, problem[sweep.weights]), dnnl_f32);
    const auto mirror = [&](const Tensor& tensor) {
        return blocking.is_mirrored() ? swap_axes(tensor, 1, 2) : tensor;
    };
    restaging.require(
        sweep.weights,
        user_weights(convolution, mirror(in_panels(mirror(weights), blocking.tile.columns, 1))));

    const bool has_bias = problem.has(DNNL_ARG_DIFF_BIAS);
    if (has_bias)
        restaging.require(DNNL_ARG_DIFF_BIAS, row_major(shape_of(problem[DNNL_ARG_DIFF_BIAS]), dnnl_f32));
    // The bias is summed in passing where its tensor is the one that is packed.
    Outcome bias;
    if (has_bias &&
        (convolution.transposed || blocking.form == GradientForm::dots || blocking.is_mirrored())) {
        const GradientBlocking summing =
            block_bias_gradient(bias_workload(workload, convolution.transposed), blocking);
        bias = weights_gradient(planner, restaging.problem(), workload.machine, summing, true);
    }
    planner.estimate_seconds(workload.machine.seconds(blocking.cycles) + restaging.seconds());
    const bool sums_bias = has_bias && !bias;
    Outcome kernel = restaging.around(weights_gradient(planner, restaging.problem(), workload.machine,
                                                       blocking, sums_bias, std::move(bias)));
    if (blocking.form != GradientForm::unrolled) return kernel;
    return guard_padding(planner, workload.machine, std::move(kernel), plan_skipping_padding);
}

Outcome plan_direct(const Planner& planner, const Machine& machine, bool may_multiply_padding) {
    const ProblemView problem = planner.problem();
    if (is_one_of(problem.algorithm(), dnnl_convolution_winograd, dnnl_deconvolution_winograd))
        return planner.decline("the problem asks for Winograd");
    const Convolution convolution(problem);
    const Sweep sweep(convolution);
    Workload workload{sweep, machine, problem[sweep.source].type, problem[sweep.weights].type,
                      problem[sweep.target].type};
    workload.may_multiply_padding = may_multiply_padding;
    workload.needs_s32_lanes = f32_may_round_integers(problem);
    describe_finish(problem, workload);
    if (const char* reason = objection(problem, workload)) return planner.decline(reason);
    if (convolution.pass == Convolution::Pass::backward_weights)
        return plan_weights_pass(planner, convolution, workload);
    return DataPassPlanner(planner, convolution, workload).plan();
}

} // namespace

Outcome plan_direct_convolution(const Planner& planner, const Machine& machine) {
    return plan_direct(planner, machine, true);
}

} // namespace plugdnn::jit
