// Pooling, resampling, LRN and depthwise convolution: each slides over some axes by a rule of taps.
#include <cmath>
#include <plugdnn/sdk/lowering/convolution.hpp>

#include "primitives/primitives.hpp"

namespace plugdnn::opencl {
namespace {

// The last axes of a window, as those of a data tensor of this rank.
std::vector<SlidAxis> spatial_axes_of(const Window& window, int rank) {
    std::vector<SlidAxis> axes;
    for (int axis = 2; axis < rank; ++axis) axes.push_back({axis, window[spatial_axes - rank + axis]});
    return axes;
}

// From the source to the destination, or from the one's gradient to the other's.
void slide_either_way(Schedule& schedule, Sliding sliding, const Expression& value) {
    sliding.is_gradient = schedule.problem().is_backward();
    sliding.source = schedule.view(sliding.is_gradient ? DNNL_ARG_DIFF_DST : DNNL_ARG_SRC);
    slide(schedule, sliding,
          write_result(schedule, value, sliding.is_gradient ? DNNL_ARG_DIFF_SRC : DNNL_ARG_DST));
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

// A neighbourhood reaches equally far each way, so its gradient has the same taps.
std::vector<SlidAxis> lrn_axes(ProblemView problem) {
    const Tensor& source = problem[DNNL_ARG_SRC];
    const bool is_across = problem.algorithm() == dnnl_lrn_across_channels;
    std::vector<SlidAxis> axes;
    for (int axis = is_across ? 1 : 2; axis < (is_across ? 2 : source.rank); ++axis) {
        const Dim size = source.dims[axis];
        const Dim reach = std::min((problem.parameters().local_size - 1) / 2, size);
        axes.push_back({axis, {.in = size, .out = size, .kernel = 2 * reach + 1, .padding = reach}});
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
    Sliding sliding{.mode = pooling_mode(problem), .axes = spatial_axes_of(window, result.rank)};
    Dim taps = 1;
    for (const WindowAxis& axis : window) {
        if (axis.kernel > exact_numbers / taps)
            throw Error(dnnl_unimplemented, "the window has more than 2^24 taps");
        taps *= axis.kernel;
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
    const bool is_linear = problem.algorithm() == dnnl_resampling_linear;
    Sliding sliding{is_linear ? window_weighted_sum : window_sum, is_linear ? taps_linear : taps_nearest};
    for (int axis = 2; axis < source.rank; ++axis)
        sliding.axes.push_back({axis, {.in = source.dims[axis], .out = result.dims[axis]}});
    slide_either_way(schedule, sliding, Expression::result());
}

bool schedule_depthwise(Schedule& schedule) {
    // Channels are the lanes, and so few products of bytes are exact in f32.
    constexpr Dim fewest_channels = 8, most_integer_taps = 64;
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
    const Sliding sliding{.mode = window_filter,
                          .is_gradient = !is_forward,
                          .source = *data.value.view(),
                          .axes = spatial_axes_of(sizes.window, rank),
                          .companion = as_data(*weights.value.view())};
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
    Sliding sliding{.mode = window_sum_of_squares, .source = source, .axes = lrn_axes(problem)};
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
