// Pooling, resampling, LRN and depthwise convolution. Each is a list of taps per axis, and its gradient has
// the lists transposed.
#include <cmath>
#include <plugdnn/sdk/lowering/convolution.hpp>
#include <plugdnn/sdk/lowering/resampling.hpp>

#include "primitives/primitives.hpp"

namespace plugdnn::opencl {
namespace {

using Taps = std::vector<WeightedTap>;

// For each of `sources` positions, the results that read it.
TapLists transposed(const TapLists& lists, Dim sources) {
    TapLists readers{lists.axis, std::vector<Taps>(sources)};
    for (Dim result = 0; result < std::ssize(lists.taps); ++result)
        for (const WeightedTap& tap : lists.taps[result])
            readers.taps[tap.position].push_back({result, tap.weight, tap.number});
    return readers;
}

// Runs the forward pass with the lists that `sliding` has, or the backward pass with their transposes.
void slide_either_way(Schedule& schedule, Sliding sliding, const Expression& value) {
    const bool is_backward = schedule.problem().is_backward();
    const int target = is_backward ? DNNL_ARG_DIFF_SRC : DNNL_ARG_DST;
    sliding.source = schedule.view(is_backward ? DNNL_ARG_DIFF_DST : DNNL_ARG_SRC);
    if (is_backward)
        for (TapLists& lists : sliding.axes)
            lists = transposed(lists, schedule.problem()[target].dims[lists.axis]);
    slide(schedule, sliding, write_result(schedule, value, target));
}

// A tap's number counts `numbering` for each tap before it.
TapLists window_taps(int axis, const WindowAxis& window, Dim numbering) {
    TapLists lists{axis, std::vector<Taps>(window.out)};
    for (Dim output = 0; output < window.out; ++output) {
        for (Dim tap = 0; tap < window.kernel; ++tap) {
            const Dim input = window.input_position(output, tap);
            if (input >= 0 && input < window.in)
                lists.taps[output].push_back({input, 1, int(tap * numbering)});
        }
    }
    return lists;
}

void make_averages(TapLists& lists) {
    for (Taps& taps : lists.taps)
        for (WeightedTap& tap : taps) tap.weight = 1.0F / float(taps.size());
}

WindowMode pooling_mode(ProblemView problem) {
    if (problem.algorithm() == dnnl_pooling_max)
        return problem.is_backward() ? window_chosen_sum : window_max;
    // A division rounds once, so that an average of integers has the right ties.
    if (problem.algorithm() == dnnl_pooling_avg_include_padding) return window_sum;
    return problem.is_backward() ? window_weighted_sum : window_mean;
}

// Whether each output averages a whole plane, which workers can share as a reduction.
bool is_global_average(ProblemView problem, const Window& window) {
    return problem.algorithm() != dnnl_pooling_max && !problem.is_backward() &&
           std::all_of(window.begin(), window.end(), [](const WindowAxis& axis) {
               return axis.out == 1 && axis.kernel == axis.in && axis.step == 1 && axis.padding == 0;
           });
}

TapLists resampling_taps(int axis, Dim in, Dim out, dnnl_alg_kind_t algorithm) {
    TapLists lists{axis, std::vector<Taps>(out)};
    for (Dim output = 0; output < out; ++output)
        for_each_resampling_tap(algorithm, in, out, output, [&](Dim input, float weight) {
            lists.taps[output].push_back({input, weight});
        });
    return lists;
}

// A neighbourhood reaches equally far each way, so these lists are their own transposes.
std::vector<TapLists> lrn_taps(ProblemView problem) {
    const Tensor& source = problem[DNNL_ARG_SRC];
    const bool is_across = problem.algorithm() == dnnl_lrn_across_channels;
    std::vector<TapLists> axes;
    for (int axis = is_across ? 1 : 2; axis < (is_across ? 2 : source.rank); ++axis) {
        const Dim size = source.dims[axis];
        const Dim reach = std::min((problem.parameters().local_size - 1) / 2, size);
        axes.push_back(
            window_taps(axis, {.in = size, .out = size, .kernel = 2 * reach + 1, .padding = reach}, 0));
    }
    return axes;
}

} // namespace

void schedule_pooling(Schedule& schedule) {
    constexpr Dim exact_numbers = 1 << 24;
    const ProblemView problem = schedule.problem();
    const Tensor& result = problem[problem.primal_or_gradient(DNNL_ARG_DST)];
    const Window window =
        window_of(problem.parameters(), problem[problem.primal_or_gradient(DNNL_ARG_SRC)], result);
    if (is_global_average(problem, window)) {
        const View source = schedule.view(DNNL_ARG_SRC);
        const auto count = float(window[0].in * window[1].in * window[2].in);
        return reduce(schedule, op_add, source.shape(), source,
                      write_result(schedule, Expression::result() / count));
    }
    const bool averages = problem.algorithm() == dnnl_pooling_avg_exclude_padding && problem.is_backward();
    Sliding sliding{pooling_mode(problem)};
    Dim taps = 1;
    for (int axis = result.rank - 1; axis >= 2; --axis) {
        const WindowAxis& own = window[spatial_axes - result.rank + axis];
        if (own.kernel > exact_numbers / taps)
            throw Error(dnnl_unimplemented, "the window has more than 2^24 taps");
        sliding.axes.insert(sliding.axes.begin(), window_taps(axis, own, taps));
        if (averages) make_averages(sliding.axes.front());
        taps *= own.kernel;
    }
    if (problem.algorithm() == dnnl_pooling_max && problem.propagation() != dnnl_forward_inference)
        sliding.companion = schedule.workspace(plain_like(result, taps <= 256 ? dnnl_u8 : dnnl_s32));
    const bool counts_padding = problem.algorithm() == dnnl_pooling_avg_include_padding;
    slide_either_way(schedule, sliding, Expression::result() / float(counts_padding ? taps : 1));
}

void schedule_resampling(Schedule& schedule) {
    const ProblemView problem = schedule.problem();
    const Tensor& source = problem[problem.primal_or_gradient(DNNL_ARG_SRC)];
    const Tensor& result = problem[problem.primal_or_gradient(DNNL_ARG_DST)];
    Sliding sliding{window_weighted_sum};
    for (int axis = 2; axis < source.rank; ++axis)
        sliding.axes.push_back(
            resampling_taps(axis, source.dims[axis], result.dims[axis], problem.algorithm()));
    slide_either_way(schedule, sliding, Expression::result());
}

bool schedule_depthwise(Schedule& schedule) {
    // Channels are the lanes, and so few products of bytes are exact in f32.
    constexpr Dim fewest_channels = 8, most_integer_taps = 64, longest_lists = 1 << 18;
    const Convolution sizes(schedule.problem());
    if (sizes.pass == Convolution::Pass::backward_weights || sizes.groups < fewest_channels ||
        sizes.in_channels * sizes.out_channels != 1)
        return false;
    const bool is_forward = sizes.pass == Convolution::Pass::forward;
    const int rank = 2 + sizes.spatial_rank;
    Axes tap_axes = all_axes(rank + 1);
    tap_axes.erase(tap_axes.begin(), tap_axes.begin() + 3);
    const Factor data = factor_of(schedule, is_forward ? sizes.input : sizes.output, all_axes(rank));
    const Factor weights = factor_of(schedule, sizes.weights, tap_axes);
    if (!data.value.view() || !weights.value.view() || (data.is_integer && sizes.taps() > most_integer_taps))
        return false;

    Axes order{new_axis, 0};
    order.insert(order.end(), tap_axes.begin(), tap_axes.end());
    const ViewChange as_data = [&](const View& view) { return view.arranged(order); };
    Sliding sliding{window_filter, *data.value.view(), {}, as_data(*weights.value.view())};
    for (int axis = 2; axis < rank; ++axis) {
        const WindowAxis& window = sizes.window[spatial_axes - rank + axis];
        if (window.out * window.kernel > longest_lists) return false;
        const TapLists lists = window_taps(axis, window, 1);
        sliding.axes.push_back(is_forward ? lists : transposed(lists, window.in));
    }
    const int target = is_forward ? sizes.output : sizes.input;
    const Expression bias = schedule.operand(DNNL_ARG_BIAS, shape_of(schedule.problem()[target]), 0, 1);
    const Expression scaled =
        Expression::result() * with_views(weights.later_scale, as_data) * data.later_scale;
    slide(schedule, sliding, write_result(schedule, scaled + bias, target));
    return true;
}

// y = x * base ^ -beta, where base = k + alpha * the mean of x^2 over a neighbourhood.
void schedule_lrn(Schedule& schedule) {
    const ProblemView problem = schedule.problem();
    const Parameters& parameters = problem.parameters();
    const View source = schedule.view(DNNL_ARG_SRC);
    const auto temporary = [&] { return schedule.temporary(source.shape(), dnnl_f32, source); };
    Sliding sliding{window_sum_of_squares, source, lrn_taps(problem)};
    const auto weight =
        float(parameters.alpha / std::pow(double(parameters.local_size), double(sliding.axes.size())));
    const Expression x = source;
    const Expression base = Expression::result() * weight + parameters.k;
    // The usual exponent takes two roots, which cost far less than a power.
    const Expression root = sqrt(base);
    const Expression factor =
        parameters.beta == 0.75F ? 1 / (root * sqrt(root)) : pow(base, -parameters.beta);
    if (!problem.is_backward()) return slide(schedule, sliding, write_result(schedule, factor * x));

    const Expression direct = factor * schedule.view(DNNL_ARG_DIFF_DST);
    const View own_share = temporary();
    const View for_neighbours = temporary();
    slide(schedule, sliding, {{own_share, direct}, {for_neighbours, direct * x / base}});
    sliding.mode = window_sum;
    sliding.source = for_neighbours;
    const Expression through_neighbours = Expression::result() * x * (2 * weight * parameters.beta);
    slide(schedule, sliding, {{schedule.view(DNNL_ARG_DIFF_SRC), own_share - through_neighbours}});
}

} // namespace plugdnn::opencl
