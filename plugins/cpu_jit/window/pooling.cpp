// Pooling. A maximum's workspace has the destination's shape, and holds the number of the tap that
// won: the first of equals, or the first NaN.

#include "stream/pipeline.hpp"
#include "window/plan.hpp"
#include "window/window.hpp"

namespace plugdnn::jit {
namespace {

using namespace window;

constexpr int workspace_format = 1;

TapRules pooling_taps(ProblemView problem, const Window& window) {
    using enum TapValue::Kind;
    TapValue value{problem.algorithm() == dnnl_pooling_max                   ? index
                   : problem.algorithm() == dnnl_pooling_avg_include_padding ? count_of_all
                                                                             : count_inside};
    TapRules rules;
    for (int axis = spatial_axes - 1; axis >= 0; --axis) {
        rules[axis] = (problem.is_backward() ? window_readers : window_taps)(window[axis], value);
        value.index_stride *= window[axis].kernel;
    }
    return rules;
}

WindowFold pooling_fold(ProblemView problem) {
    if (problem.algorithm() != dnnl_pooling_max)
        return problem.is_backward() ? WindowFold::weighted_sum : WindowFold::average;
    if (problem.is_backward()) return WindowFold::routed_sum;
    return problem.is_training() ? WindowFold::max_with_index : WindowFold::max;
}

// One window over a whole plane is a reduction. That kernel is the better one where a plane is contiguous,
// and where it is large: it can share a plane among workers, and keeps the digits of a long sum.
bool is_reduction(ProblemView problem, const Window& window, double taps) {
    const Tensor& source = problem[DNNL_ARG_SRC];
    const auto covers = [](const WindowAxis& axis) {
        return axis.out == 1 && axis.kernel == axis.in && axis.padding == 0 && axis.reach() == axis.in;
    };
    return is_one_of(pooling_fold(problem), WindowFold::average, WindowFold::max) &&
           std::all_of(window.begin(), window.end(), covers) &&
           (taps > 256 || (is_blocked(source) && is_row_major(source)));
}

Outcome plan_as_reduction(const Planner& planner, const Machine& machine, double taps) {
    planner.choose_default_layouts();
    const ProblemView problem = planner.problem();
    using namespace stream;
    Formula formula(problem, problem[DNNL_ARG_SRC]);
    const Axes planes = formula.axes_of(problem[DNNL_ARG_DST]);
    const bool is_maximum = problem.algorithm() == dnnl_pooling_max;
    const bool in_s32 =
        is_maximum && problem[DNNL_ARG_SRC].type == dnnl_s32 && formula.precision() == dnnl_f32;
    const Value total =
        in_s32 ? formula.fold(Fold::max_s32, formula.integer_input(DNNL_ARG_SRC), planes)
               : formula.fold(is_maximum ? Fold::max : Fold::sum, formula.input(DNNL_ARG_SRC), planes);
    output_with_post_ops(formula, is_maximum ? total : total / formula.number(taps));
    return plan_pipeline(planner, machine, formula);
}

} // namespace

Outcome plan_pooling(const Planner& planner, const Machine& machine) {
    const ProblemView problem = planner.problem();
    const Tensor &source = problem[problem.primal_or_gradient(DNNL_ARG_SRC)],
                 &result = problem[problem.primal_or_gradient(DNNL_ARG_DST)];
    const Window window = window_of(problem.parameters(), source, result);
    const double taps = double(window[0].kernel) * double(window[1].kernel) * double(window[2].kernel);
    if (is_reduction(problem, window, taps)) return plan_as_reduction(planner, machine, taps);
    if (taps > 0x1p24) return planner.decline("f32 lanes cannot number the taps of so large a window");

    FoldTile tile{.fold = pooling_fold(problem)};
    if (tile.fold == WindowFold::routed_sum && problem->workspace_format != workspace_format)
        return planner.decline("the forward pass kept no workspace of ours");
    const Tensor& workspace = problem[DNNL_ARG_WORKSPACE];
    const bool is_open = is_any(source) && is_any(result);
    // Vectors along such short rows would be mostly empty, which costs a large window more than turning the
    // data.
    constexpr double many_taps = 9;
    const Tensor turned = channels_last(source);
    const bool turns = 2 * window.back().in <= machine.lanes && taps >= many_taps &&
                       source.dims[1] >= machine.lanes && is_row_major(is_any(source) ? result : source);
    WindowPlan plan(planner, machine, turns ? &turned : is_open ? &workspace : nullptr);
    if (uses_indices(tile.fold)) tile.workspace = taps <= 256 ? dnnl_u8 : dnnl_s32;
    if (tile.fold == WindowFold::routed_sum) plan.require_layout(DNNL_ARG_WORKSPACE);
    if (tile.fold == WindowFold::max_with_index)
        planner.keep_workspace(with_type(plan.output(), tile.workspace), workspace_format);

    const double taps_of_output = taps * double(volume(result)) / double(volume(plan.output()));
    return plan.finish(tile, plan.spatial_shape(taps_of_output), pooling_taps(problem, window));
}

} // namespace plugdnn::jit
