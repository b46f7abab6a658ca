#include "convolution/direct/channels/by_channels.hpp"
#include "convolution/direct/gradient/weights_gradient.hpp"
#include "convolution/direct/padding_guard.hpp"
#include "convolution/direct/pixels/by_pixels.hpp"
#include "convolution/operands.hpp"
#include "convolution/primitives.hpp"
#include "plan/cycles.hpp"

namespace plugdnn::jit {
namespace {

// What a copy of the data counts for, as a multiple of its transposition. Ours may leave the cache. That of a
// user who left the choice to us may never happen, if the next layer wants the same layout.
// For a narrow gradient it does not count: those who train in such types mostly keep channels last.
constexpr double own_cached_copy = 1.5, own_large_copy = 2, plain_users_copy = 0.5, other_users_copy = 0.25;
constexpr double cycles_to_start_copy = 300;
// The model flatters the form by pixels a little, so a tie does not justify leaving channels-last.
constexpr double clearly_less = 0.96;
// A tile's rows cannot run on from one image into the next in a blocked layout, so tinier ones are copied.
constexpr Dim fewest_pixels_in_blocks = 6;

using DataLayout = Tensor (*)(const Tensor&);
constexpr DataLayout plain = row_major;

Tensor in_channel_blocks(const Tensor& data, Dim size) {
    const Block block{1, size};
    return with_order(data, row_major_order(), {&block, 1});
}

// The size of the tensor's blocks of channels, if it is dense and each group has whole ones; or zero.
int channel_block(const Tensor& data, Dim group_channels) {
    const Dim size = data.block_count == 1 ? data.block_sizes[0] : 0;
    const bool fits = is_one_of(size, 8, 16) && group_channels % size == 0;
    return fits && same_layout(data, in_channel_blocks(data, size)) ? int(size) : 0;
}

// Whether the weights have one zero point or one for each output channel, of a type that the kernel reads.
bool follow_output_channels(ProblemView problem) {
    const Tensor& given = problem[zero_points_of(DNNL_ARG_WEIGHTS)];
    const Dim channels = volume(shape_of(given).first(given.rank > problem[DNNL_ARG_DST].rank ? 2 : 1));
    return (is_byte(given.type) || given.type == dnnl_s32) && is_row_major(given) &&
           volume(given) == channels && is_one_of(channels, 1, problem[DNNL_ARG_DST].dims[1]);
}

template <bool may_multiply_padding>
Outcome plan_direct(const Planner& planner, const Machine& machine);

class DataPassPlanner {
public:
    DataPassPlanner(const Planner& planner, const Workload& workload)
        : planner_(planner), workload_(workload), restaging_(planner, workload.machine) {
        const Tensor& source = problem_[stencil_.source];
        const Tensor& data = is_any(source) ? problem_[stencil_.target] : source;
        // Training frameworks ask for `any`, and then copy their own tensors to it and back on every call.
        const bool trains = problem_.propagation() != dnnl_forward_inference;
        const bool users_are_plain = is_any(data) ? trains : is_row_major(data) && !is_channels_last(data);
        users_layout_ = users_are_plain ? plain : channels_last;
        if (!problem_.is_training()) return;
        if (is_ordinary_float(workload.source_type))
            planner.choose_layout(stencil_.weights, users_weights(users_are_plain || is_row_major(data)));
        for (const int id : {stencil_.source, stencil_.target})
            planner.choose_layout(id, users_layout_(problem_[id]));
    }

    Outcome plan() {
        Choice choice = choose(workload_.machine);
        if (choice.channels.tile.amx() && !workload_.machine.claim_amx()) {
            workload_.machine.amx = false;
            choice = choose(workload_.machine);
        }
        const std::optional<PixelBlocking> pixels =

            block_by_pixels(described(workload_),
                            choice.cycles_with_copies * (users_layout_ == plain ? 1 : clearly_less) -
                                copy_cycles(workload_, 1, 1));
        Outcome kernel = restaging_.around(pixels ? plan(*pixels) : plan(choice.workload, choice.channels));
        planner_.estimate_seconds(
            workload_.machine.seconds(pixels ? pixels->cycles : choice.channels.cycles) +
            restaging_.seconds());
        if (!pixels && choice.channels.walk != WalkKind::flat && !choice.channels.folded_window)
            return kernel;
        return guard_padding(planner_, workload_.machine, std::move(kernel), plan_direct<false>);
    }

private:
    // A way to run the form by channels.
    struct Choice {
        Workload workload;
        ChannelBlocking channels;
        double cycles_with_copies;
    };

    Choice choose(const Machine& machine) const {
        Workload workload = described(workload_);
        Choice best = priced(workload, block_by_channels(workload));
        const auto consider = [&](const ChannelBlocking& blocking) {
            if (Choice other = priced(workload, blocking); other.cycles_with_copies < best.cycles_with_copies)
                best = other;
        };
        if (users_layout_ == plain && !workload.source_block)
            if (const auto in_place = block_plain_by_channels(workload, best.cycles_with_copies))
                consider(*in_place);
        if (may_round_to_bf16(problem_, stencil_, machine)) {
            workload = workload_;
            workload.source_type = workload.weights_type = dnnl_bf16;
            workload = described(workload);
            consider(block_by_channels(workload));
        }
        return best;
    }

    Choice priced(const Workload& workload, const ChannelBlocking& blocking) const {
        double copies = copy_cycles(workload, blocking.source_block, blocking.target_block);
        const Tensor& given = problem_[stencil_.weights];
        const bool turns = blocking.takes_dots() && !workload.depth_contiguous && !is_any(given);
        if (turns || (given.type != workload.weights_type && !blocking.packs))
            copies += streaming_cycles(workload.machine, 2 * double(bytes_of(given.type, volume(given)))) /
                      blocking.workers;
        return {workload, blocking, blocking.cycles + copies};
    }

    // The layout in which frameworks keep the weights of a plain or a channels-last model.
    Tensor users_weights(bool plain_model) const {
        const Tensor& weights = problem_[stencil_.weights];
        const int first = int(convolution_.has_group_axis);
        AxisOrder order = row_major_order();
        if (convolution_.transposed) std::swap(order[first], order[first + 1]);
        if (!plain_model) std::rotate(&order[first + 1], &order[first + 2], order.data() + weights.rank);
        return with_order(weights, order);
    }

    Tensor weights(DataType type) const {
        return with_type(stencil_weights(convolution_, problem_[stencil_.weights]), type);
    }

    Tensor depth_last(DataType type) const {
        return user_weights(convolution_, with_order(weights(type), {0, 1, 3, 4, 5, 2}));
    }

    bool has_contiguous_depth(DataType type) const {
        const Tensor given = weights(type);
        return problem_[stencil_.weights].type == type && is_strided(given) && given.strides[2] == 1;
    }

    // With what the layouts say.
    Workload described(Workload workload) const {
        const Tensor given = weights(workload.weights_type);
        workload.strided_weights = is_strided(given);
        workload.depth_contiguous = has_contiguous_depth(workload.weights_type);
        if (given.block_count > 0) describe_panels(given, workload);
        if (stencil_.target_pixels() < fewest_pixels_in_blocks * stencil_.target_size(pixel::image))
            return workload;
        const int source = channel_block(problem_[stencil_.source], stencil_.source_channels);
        const int target = channel_block(problem_[stencil_.target], stencil_.target_channels);
        if (source && !workload.channel_zero_points && workload.given_depth_block % source == 0)
            workload.source_block = source;
        if (target >= workload.machine.lanes && workload.given_panel_width % target == 0)
            workload.target_block = target;
        if (workload.source_block || workload.target_block)
            workload.even_from = std::max<int>(workload.even_from, pixel::depth);
        return workload;
    }

    static void describe_panels(const Tensor& given, Workload& workload) {
        const Dim width = tile_extent(given, 1), depth = given.block_axes[0] == 2 ? tile_extent(given, 2) : 0;
        const int group = channel_tile(workload).group();
        if (width % workload.machine.lanes != 0 || width > widest_panel(workload.machine) ||
            depth % group != 0)
            return;
        if (depth > 0 && workload.channel_zero_points) return;
        if (!same_layout(given, in_panels(given, int(width), group, depth))) return;
        workload.given_panel_width = int(width);
        workload.given_depth_block = depth;
    }

    // The source or the target with the blocks of channels that a form uses: none, single ones or its own.
    Tensor in_form(int id, int block, DataType type) const {
        const Tensor data = with_type(problem_[id], type);
        return block == 0 ? channels_last(data) : block == 1 ? plain(data) : data;
    }

    // What it costs to have the data in a form: ourselves, or the user who left the choice to us.
    double copy_cycles(const Workload& workload, int source_block, int target_block) const {
        const Machine& machine = workload.machine;
        double cycles = 0;
        for (const int id : {stencil_.source, stencil_.target}) {
            const Tensor& given = problem_[id];
            const Tensor wanted = id == stencil_.source ? in_form(id, source_block, workload.source_type)
                                                        : in_form(id, target_block, workload.target_type);
            const bool converts = wanted.type != given.type;
            if (!converts && same_layout(wanted, is_any(given) ? users_layout_(given) : given)) continue;
            const double copy = 2 * transposition_cycles(machine, double(volume(given)));
            const double own =
                bytes_of(given.type, volume(given)) > machine.caches.l2 ? own_large_copy : own_cached_copy;
            const double users = users_layout_ != plain                              ? other_users_copy
                                 : given.type == dnnl_f32 || !problem_.is_backward() ? plain_users_copy
                                                                                     : 0;
            cycles += (is_any(given) && !converts ? users : own) *
                      (cycles_to_start_copy + copy / workers_worth(machine, copy, Sharing::input));
        }
        return cycles;
    }

    Outcome plan(const Workload& workload, const ChannelBlocking& blocking) {
        const BrgemmTile& tile = blocking.tile;
        if (blocking.folded_window)
            restaging_.require(stencil_.weights, depth_last(problem_[stencil_.weights].type));
        else if (blocking.takes_dots())
            require_contiguous_depth(tile.b_type);
        else if (!workload.strided_weights)
            restaging_.require(stencil_.weights,
                               user_weights(convolution_, in_panels(weights(tile.b_type), tile.columns,
                                                                    tile.group(), blocking.depth_block)));
        const Tensor source = in_form(stencil_.source, blocking.source_block, tile.a_type);
        const Dim channels =
            blocking.folded_window ? 0 : blocking.stencil.source_channels; // which may be padded
        planner_.choose_layout(stencil_.source, with_type(source, problem_[stencil_.source].type));
        restaging_.require(stencil_.source, channels > stencil_.source_channels
                                                ? in_channel_blocks(source, channels)
                                                : source);
        auto epilogue = require_target(blocking.target_block, workload.even_from);
        if (!epilogue) return planner_.decline(Epilogue::unsupported);
        return by_channels(planner_, restaging_.problem(), workload, blocking, std::move(*epilogue));
    }

    Outcome plan(const PixelBlocking& blocking) {
        if (const Tensor& given = problem_[stencil_.weights];
            blocking.paired > 1 || !is_strided(given) || given.type != dnnl_f32)
            require_contiguous_depth(blocking.factor_type());
        restaging_.require(stencil_.source, in_form(stencil_.source, 1, workload_.source_type));
        auto epilogue = require_target(1, workload_.even_from);
        if (!epilogue) return planner_.decline(Epilogue::unsupported);
        return by_pixels(planner_, restaging_.problem(), workload_, blocking, std::move(*epilogue));
    }

    void require_contiguous_depth(DataType type) {
        if (!has_contiguous_depth(type)) restaging_.require(stencil_.weights, depth_last(type));
    }

    std::optional<Epilogue> require_target(int block, int even_from) {
        const Tensor target = in_form(stencil_.target, block, workload_.target_type);
        restaging_.require(stencil_.target, target);
        require_operands(planner_, restaging_, target, block == 1);
        return pixel_epilogue(restaging_.problem(), even_from, block == 1);
    }

    const Planner& planner_;
    const ProblemView problem_ = planner_.problem();
    const Convolution convolution_{problem_};
    Workload workload_;
    const Stencil& stencil_ = workload_.stencil;
    Restaging restaging_;
    DataLayout users_layout_;
};

GradientBlocking choose_gradient_blocking(ProblemView problem, const Workload& workload, bool is_plain) {
    const GradientBlocking exact = block_weights_gradient(workload, is_plain);
    if (!may_round_to_bf16(problem, workload.stencil, workload.machine)) return exact;
    Workload rounded = workload;
    rounded.source_type = rounded.target_type = dnnl_bf16;
    const GradientBlocking other = block_weights_gradient(rounded, is_plain);
    return other.has_pairs() && other.cycles + other.pairing_cycles < exact.cycles ? other : exact;
}

Outcome plan_weights_pass(const Planner& planner, Workload workload) {
    const ProblemView problem = planner.problem();
    const Convolution convolution(problem);
    const Stencil& stencil = workload.stencil;
    Machine& machine = workload.machine;
    const Tensor &source = problem[stencil.source], &gradient = problem[stencil.target];
    // With so few channels there is too little arithmetic to hide a transposition behind.
    const bool is_narrow =
        stencil.source_channels <= machine.lanes && stencil.taps() > 1 && is_one_panel(stencil, machine);
    const bool is_plain = !is_any(source)    ? is_row_major(source)
                          : is_any(gradient) ? !is_narrow
                                             : is_row_major(gradient);
    GradientBlocking blocking = choose_gradient_blocking(problem, workload, is_plain);
    if (blocking.tile.amx() && !machine.claim_amx()) {
        machine.amx = false;
        blocking = choose_gradient_blocking(problem, workload, is_plain);
    }

    Restaging restaging(planner, machine);
    planner.choose_layout(stencil.source, is_plain ? plain(source) : channels_last(source));
    planner.choose_layout(stencil.target, is_plain ? plain(gradient) : channels_last(gradient));
    if (blocking.has_pairs()) {
        restaging.require(stencil.source, in_image_pairs(source, false));
        restaging.require(stencil.target, in_image_pairs(gradient, blocking.is_mirrored()));
    } else {
        const bool is_dots = blocking.form == GradientForm::dots;
        restaging.require(stencil.source,
                          with_type(blocking.has_plain_source ? plain(source) : channels_last(source),
                                    blocking.tile.a_type));
        restaging.require(
            stencil.target,
            with_type(is_dots || is_row_major(gradient) ? plain(gradient) : channels_last(gradient),
                      workload.target_type));
    }
    const auto mirror = [&](const Tensor& tensor) {
        return blocking.is_mirrored() ? swap_axes(tensor, 1, 2) : tensor;
    };
    const Tensor weights = with_type(stencil_weights(convolution, problem[stencil.weights]), dnnl_f32);
    restaging.require(
        stencil.weights,
        user_weights(convolution, mirror(in_panels(mirror(weights), blocking.tile.columns, 1))));
    // The bias is summed in passing where its tensor is the one that is packed, and is not rounded.
    const bool sums_bias = problem.has(DNNL_ARG_DIFF_BIAS) && !convolution.transposed &&
                           blocking.has_panels_of_gradient() &&
                           !(blocking.has_pairs() && gradient.type == dnnl_f32);
    if (sums_bias)
        restaging.require(DNNL_ARG_DIFF_BIAS, row_major(shape_of(problem[DNNL_ARG_DIFF_BIAS]), dnnl_f32));

    planner.estimate_seconds(machine.seconds(blocking.cycles) + restaging.seconds());
    Outcome kernel =
        restaging.around(weights_gradient(planner, restaging.problem(), machine, blocking, sums_bias));
    return sums_bias ? std::move(kernel) : with_bias_gradient(planner, machine, std::move(kernel));
}

template <bool may_multiply_padding>
Outcome plan_direct(const Planner& planner, const Machine& machine) {
    const ProblemView problem = planner.problem();
    Workload workload = workload_of(problem, machine);
    workload.may_multiply_padding = may_multiply_padding;
    if (const char* reason = common_objection(problem, workload.stencil)) return planner.decline(reason);
    if (workload.weights_zero_points && !follow_output_channels(problem))
        return planner.decline(
            "zero points of the weights must be whole bytes, and vary only by output channel");
    if (problem.propagation() == dnnl_backward_weights) return plan_weights_pass(planner, workload);
    return DataPassPlanner(planner, workload).plan();
}

} // namespace

double direct_cycles(ProblemView problem, const Machine& machine, bool is_plain) {
    Workload workload = workload_of(problem, machine.with_isa(machine.widest));
    workload.finish = 1;
    if (problem.propagation() == dnnl_backward_weights)
        return choose_gradient_blocking(problem, workload, is_plain).cycles;
    if (const auto pixels = is_plain ? block_by_pixels(workload) : std::nullopt) return pixels->cycles;
    if (may_round_to_bf16(problem, workload.stencil, workload.machine))
        workload.source_type = workload.weights_type = dnnl_bf16;
    return block_by_channels(workload).cycles;
}

Outcome plan_direct_convolution(const Planner& planner, const Machine& machine) {
    const ProblemView problem = planner.problem();
    if (!problem.has_feature(plugdnn_feature_mx_types)) return plan_direct<true>(planner, machine);
    // Four-bit floats cannot be rearranged, so the kernel gets wider copies.
    planner.choose_default_layouts();
    return plan_on_copies(planner, machine, plan_direct<true>, [&](Restaging& copies) {
        for (const auto& [id, access, tensor] : problem.arguments())
            if (is_float4(tensor->type))
                copies.require(id, with_type(*tensor, access == plugdnn_read ? dnnl_bf16 : dnnl_f32));
    });
}

} // namespace plugdnn::jit
