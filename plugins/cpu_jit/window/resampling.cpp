// Resampling.

#include <plugdnn/sdk/lowering/resampling.hpp>

#include "window/plan.hpp"
#include "window/window.hpp"

namespace plugdnn::jit {
namespace {

using namespace window;

TapList resampling_taps(const WindowAxis& axis, dnnl_alg_kind_t algorithm) {
    TapList taps(axis.in);
    for (Dim output = 0; output < axis.out; ++output) {
        for_each_resampling_tap(algorithm, axis.in, axis.out, output,
                                [&](Dim input, float weight) { taps.add(input, weight); });
        taps.end_output();
    }
    return taps;
}

} // namespace

Outcome plan_resampling(const Planner& planner, const Machine& machine) {
    const ProblemView problem = planner.problem();
    const Tensor &source = problem[problem.primal_or_gradient(DNNL_ARG_SRC)],
                 &result = problem[problem.primal_or_gradient(DNNL_ARG_DST)];
    const Window sizes = window_of(problem.parameters(), source, result);
    const bool is_nearest = problem.algorithm() == dnnl_resampling_nearest, backward = problem.is_backward();

    if (backward && volume(result) / volume(source) > longest_sum) return planner.decline(sum_too_long);

    WindowPlan plan(planner, machine);
    const double taps =
        (is_nearest ? 1 : 1 << (source.rank - 2)) * double(volume(result)) / double(volume(plan.output()));
    return plan.finish({.fold = is_nearest && !backward ? Fold::copy : Fold::weighted_sum},
                       plan.spatial_shape(taps), [=, algorithm = problem.algorithm()](int axis) {
                           TapList list = resampling_taps(sizes[axis], algorithm);
                           return backward ? transposed(list) : list;
                       });
}

} // namespace plugdnn::jit
