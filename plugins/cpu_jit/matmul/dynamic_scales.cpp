// A matmul that finds the scales of its own destination. The product goes to scratch memory in f32, one
// formula finds the scales, another applies them as they were rounded, and a reorder narrows the result.

#include <plugdnn/sdk/lowering/dynamic_scales.hpp>

#include "compose/scratch_limit.hpp"
#include "matmul/matmul.hpp"
#include "reorder/primitives.hpp"
#include "stream/pipeline.hpp"

namespace plugdnn::jit {
namespace {

using namespace stream;

class DynamicallyScaled final : public Kernel {
public:
    explicit DynamicallyScaled(ProblemView problem) : product_(problem), narrowing_(problem) {}

    bool plan(const Planner& planner, const Machine& machine) {
        const ProblemView problem = planner.problem();
        const Tensor unscaled = row_major(shape_of(problem[DNNL_ARG_DST]), dnnl_f32);
        const ScratchSlot place = planner.book_scratch(byte_span(unscaled));
        const double scaling_seconds = plan_scaling(planner, machine, Home::of(place));

        product_.problem().features &= ~plugdnn_feature_dynamic_scales;
        if (!problem.has(scales_of(DNNL_ARG_SRC)) && !problem.has(scales_of(DNNL_ARG_WEIGHTS)))
            product_.problem().features &= ~plugdnn_feature_scales;
        for (const Argument& argument : problem.arguments())
            if (argument.access == plugdnn_read) product_.take(argument.id, argument.id);
        product_.take_scratch(DNNL_ARG_DST, unscaled, place, true);

        planner.choose_layout(DNNL_ARG_DST, row_major(problem[DNNL_ARG_DST]));
        narrowing_.set_post_ops({});
        narrowing_.take_scratch(DNNL_ARG_FROM, unscaled, place, false);
        narrowing_.take(DNNL_ARG_TO, DNNL_ARG_DST);
        // The product may take half of the limit. Cuts of the rows can bring the rest within the other half.
        const size_t limit = planner.plan().scratch_size + scratch_limit(problem, planner.threads()) / 2;
        if (!product_.plan(
                planner, [&](const Planner& own) { return plan_within(limit, plan_matmul, own, machine); }) ||
            !narrowing_.plan(planner, [&](const Planner& own) { return plan_reorder(own, machine); }))
            return false;
        planner.book_scratch(std::max(product_.scratch_bytes(), narrowing_.scratch_bytes()));
        planner.estimate_seconds(product_.seconds() + scaling_seconds + narrowing_.seconds());
        return true;
    }

    void prepare() override {
        product_.prepare();
        finding_->prepare();
        applying_->prepare();
        narrowing_.prepare();
    }

    void execute(const Execution& execution) const override {
        product_.run(execution);
        finding_->execute(execution);
        applying_->execute(execution);
        narrowing_.run(execution);
    }

private:
    // Both formulas see one group in each row. Returns their time.
    double plan_scaling(const Planner& planner, const Machine& machine, Home values_home) {
        const ProblemView problem = planner.problem();
        const DynamicScales rule(problem);
        const Tensor& given = problem[scales_of(DNNL_ARG_DST)];
        const Tensor values = row_major({volume(given), rule.group}, dnnl_f32),
                     scales = row_major({volume(given), 1}, given.type);
        const Home scales_home{problem.slot(scales_of(DNNL_ARG_DST))};

        Formula finding(problem, values);
        const Value largest =
            finding.fold(Fold::max, activate(dnnl_eltwise_abs, finding.input(values, values_home)),
                         finding.axes_of(scales));
        const Value scale = combine(dnnl_binary_max, largest / float(rule.divisor), float(rule.least));
        finding.output(scales, scales_home, if_nonzero(largest, scale, float(rule.of_zeros)));
        finding_ = plan_pipeline(planner, machine, finding);
        const double seconds = planner.plan().seconds;

        Formula applying(problem, values);
        const Value scaled = applying.input(values, values_home) / applying.input(scales, scales_home);
        applying.output(values, values_home,
                        activate(dnnl_eltwise_clip, scaled, -float(rule.highest), float(rule.highest)));
        applying_ = plan_pipeline(planner, machine, applying);
        return seconds + planner.plan().seconds;
    }

    Subproblem product_, narrowing_;
    Outcome finding_, applying_;
};

} // namespace

Outcome plan_dynamically_scaled(const Planner& planner, const Machine& machine) {
    if (!planner.problem().has_feature(plugdnn_feature_dynamic_scales))
        return planner.decline("it is for dynamic scales");
    auto kernel = std::make_unique<DynamicallyScaled>(planner.problem());
    if (!kernel->plan(planner, machine)) return nullptr;
    return kernel;
}

} // namespace plugdnn::jit
