// Resampling. Positions are found in integers, so that no rounding moves a tap.

#include "window/plan.hpp"
#include "window/window.hpp"

namespace plugdnn::jit {
namespace {

using namespace window;

TapList resampling_taps(const WindowAxis& axis, bool is_nearest) {
    TapList taps(axis.in);
    const Dim unit = 2 * axis.out; // of an input's width
    for (Dim output = 0; output < axis.out; ++output) {
        const Dim centre = (2 * output + 1) * axis.in;
        const Dim point =
            is_nearest ? centre / unit * unit : std::clamp<Dim>(centre - axis.out, 0, (axis.in - 1) * unit);
        const double fraction = double(point % unit) / double(unit);
        taps.add(point / unit, float(1 - fraction));
        if (fraction > 0) taps.add(point / unit + 1, float(fraction));
        taps.end_output();
    }
    return taps;
}

} // namespace

Outcome plan_resampling(const Planner& planner, Target target) {
    const ProblemView problem = planner.problem();
    const Tensor &source = problem[problem.primal_or_gradient(DNNL_ARG_SRC)],
                 &result = problem[problem.primal_or_gradient(DNNL_ARG_DST)];
    const Window sizes = window_of(problem.parameters(), source, result);
    const bool is_nearest = problem.algorithm() == dnnl_resampling_nearest, backward = problem.is_backward();

    if (backward && volume(result) / volume(source) > longest_sum) return planner.decline(sum_too_long);

    WindowPlan plan(planner, target);
    const double taps =
        (is_nearest ? 1 : 1 << (source.rank - 2)) * double(volume(result)) / double(volume(plan.output()));
    return plan.finish({.fold = is_nearest && !backward ? Fold::copy : Fold::weighted_sum},
                       plan.spatial_shape(taps), [=](int axis) {
                           TapList list = resampling_taps(sizes[axis], is_nearest);
                           return backward ? transposed(list) : list;
                       });
}

} // namespace plugdnn::jit
