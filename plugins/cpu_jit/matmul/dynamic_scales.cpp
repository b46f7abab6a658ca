// A matmul that finds the scales of its own destination. The product goes to scratch memory in f32, one
// formula finds the scales, another applies them as they were rounded, and a reorder narrows the result.

#include <plugdnn/sdk/lowering/dynamic_scales.hpp>

#include "compose/scratch_limit.hpp"
#include "compose/sequence.hpp"
#include "matmul/matmul.hpp"
#include "reorder/primitives.hpp"
#include "stream/pipeline.hpp"

namespace plugdnn::jit {
namespace {

using namespace stream;

// Both formulas see one group in each row.
void add_scaling(Sequence& steps, const Planner& planner, const Machine& machine, Home values_home) {
    const ProblemView problem = planner.problem();
    const DynamicScales rule(problem);
    const Tensor& given = problem[scales_of(DNNL_ARG_DST)];
    const Tensor values = row_major({volume(given), rule.group}, dnnl_f32),
                 scales = row_major({volume(given), 1}, given.type);
    const Home scales_home{problem.slot(scales_of(DNNL_ARG_DST))};

    Formula finding(problem, values);
    const Value largest = finding.fold(
        Fold::max, activate(dnnl_eltwise_abs, finding.input(values, values_home)), finding.axes_of(scales));
    const Value scale = combine(dnnl_binary_max, largest / float(rule.divisor), float(rule.least));
    finding.output(scales, scales_home, if_nonzero(largest, scale, float(rule.of_zeros)));
    steps.add(plan_pipeline(planner, machine, finding));
    const double seconds = planner.plan().seconds;

    Formula applying(problem, values);
    const Value scaled = applying.input(values, values_home) / applying.input(scales, scales_home);
    applying.output(values, values_home,
                    activate(dnnl_eltwise_clip, scaled, -float(rule.highest), float(rule.highest)));
    steps.add(plan_pipeline(planner, machine, applying));
    planner.estimate_seconds(seconds + planner.plan().seconds);
}

} // namespace

Outcome plan_dynamically_scaled(const Planner& planner, const Machine& machine) {
    const ProblemView problem = planner.problem();
    if (!problem.has_feature(plugdnn_feature_dynamic_scales))
        return planner.decline("it is for dynamic scales");
    const Tensor unscaled = row_major(shape_of(problem[DNNL_ARG_DST]), dnnl_f32);
    const ScratchSlot place = planner.book_scratch(byte_span(unscaled));
    planner.choose_layout(DNNL_ARG_DST, row_major(problem[DNNL_ARG_DST]));
    Sequence steps(planner);

    // The product may take half of the limit. Cuts of the rows can bring the rest within the other half.
    Subproblem& product = steps.add([&](const Planner& own) {
        const size_t limit = planner.plan().scratch_size + scratch_limit(problem, planner.threads()) / 2;
        return plan_within(limit, plan_matmul, own, machine);
    });
    product.problem().features &= ~plugdnn_feature_dynamic_scales;
    if (!problem.has(scales_of(DNNL_ARG_SRC)) && !problem.has(scales_of(DNNL_ARG_WEIGHTS)))
        product.problem().features &= ~plugdnn_feature_scales;
    for (const Argument& argument : problem.arguments())
        if (argument.access == plugdnn_read) product.take(argument.id, argument.id);
    product.take_scratch(DNNL_ARG_DST, unscaled, place, true);

    add_scaling(steps, planner, machine, Home::of(place));

    Subproblem& narrowing = steps.add([&](const Planner& own) { return plan_reorder(own, machine); });
    narrowing.set_post_ops({});
    narrowing.take_scratch(DNNL_ARG_FROM, unscaled, place, false);
    narrowing.take(DNNL_ARG_TO, DNNL_ARG_DST);
    return steps.plan();
}

} // namespace plugdnn::jit
