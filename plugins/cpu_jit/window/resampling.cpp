// Resampling.

#include "window/plan.hpp"
#include "window/window.hpp"

namespace plugdnn::jit {

using namespace window;

Outcome plan_resampling(const Planner& planner, const Machine& machine) {
    const ProblemView problem = planner.problem();
    const Tensor &source = problem[problem.primal_or_gradient(DNNL_ARG_SRC)],
                 &result = problem[problem.primal_or_gradient(DNNL_ARG_DST)];
    const Window sizes = window_of(problem.parameters(), source, result);
    const bool is_nearest = problem.algorithm() == dnnl_resampling_nearest, backward = problem.is_backward();

    WindowPlan plan(planner, machine);
    const double taps =
        (is_nearest ? 1 : 1 << (source.rank - 2)) * double(volume(result)) / double(volume(plan.output()));
    TapRules rules;
    for (int axis = 0; axis < spatial_axes; ++axis)
        rules[axis] = (backward ? resampling_readers : resampling_taps)(sizes[axis].in, sizes[axis].out,
                                                                        problem.algorithm());
    return plan.finish({.fold = is_nearest && !backward ? WindowFold::copy : WindowFold::weighted_sum},
                       plan.spatial_shape(taps), rules);
}

} // namespace plugdnn::jit
