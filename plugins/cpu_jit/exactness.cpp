#include "exactness.hpp"

#include <plugdnn/sdk/exactness.hpp>

#include "plan/partition.hpp"
#include "stream/pipeline.hpp"

namespace plugdnn::jit {
namespace {

// The post-ops that the product kernel applies in s32 lanes.
bool is_integer_step(const PostOp& step) {
    if (step.kind == dnnl_sum) return step.scale == 1 && step.zero_point == 0;
    if (step.kind == dnnl_eltwise) return step.algorithm == dnnl_eltwise_relu && step.alpha == 0;
    return is_one_of(step.algorithm, dnnl_binary_add, dnnl_binary_max, dnnl_binary_min);
}

// The axes that the sums run along.
struct DepthAxes {
    int source, weights;

    explicit DepthAxes(ProblemView problem) {
        const int rank = problem[DNNL_ARG_SRC].rank;
        const bool is_matmul = problem.kind() == dnnl_matmul;
        source = is_matmul ? rank - 1 : 1;
        weights = is_matmul ? rank - 2 : 1 + problem[DNNL_ARG_WEIGHTS].rank - rank;
    }
};

// Whether scales keep each integer sum short, by ending it with every group.
bool has_short_groups(ProblemView problem) {
    constexpr Dim longest = 1 << 15;
    const auto [source, weights] = DepthAxes(problem);
    const Dim groups = std::max(problem[scales_of(DNNL_ARG_SRC)].dims[source],
                                problem[scales_of(DNNL_ARG_WEIGHTS)].dims[weights]);
    return problem.kind() == dnnl_matmul && groups * longest >= problem[DNNL_ARG_SRC].dims[source];
}

class ExactProduct final : public Kernel {
public:
    // The problem must have all of its layouts. Returns why it cannot be done, or null.
    const char* plan(const Planner& planner, const Machine& machine, Implementation implementation) {
        const ProblemView problem = planner.problem();
        const Tensor& result = problem[DNNL_ARG_DST];
        sums_ = with_layout_of(with_type(result, dnnl_s32), result);
        stream::Formula formula(problem, sums_);
        if (is_integer(result.type)) formula.use_doubles();

        const DepthAxes depth(problem);
        const Dim size = problem[DNNL_ARG_SRC].dims[depth.source];
        const Dim most = Dim(
            std::min(double(size), INT32_MAX / std::max(largest_integer_sum(problem), 1.0) * double(size)));
        // Round lengths start on whole words and blocks.
        const Dim unit = most >= 64  ? 64
                         : most >= 4 ? 4
                                     : 1,
                  length = most == size ? size : even_block_size(size, most, unit);
        if (most < size && (most == 0 || size != problem[DNNL_ARG_WEIGHTS].dims[depth.weights]))
            return too_long;
        std::optional<stream::Value> total;
        bool can_cut = true;
        for_blocks({0, size}, std::max<Dim>(length, 1), [&](Range range) {
            const ScratchSlot buffer = planner.book_scratch(byte_span(sums_));
            const Half part = most < size ? Half{{depth.source, range}, {depth.weights, range}} : Half{};
            can_cut = can_cut && add_part(problem, part, buffer);
            const stream::Value sums = formula.input(sums_, Home::of(buffer));
            total = total ? *total + sums : sums;
        });
        if (!can_cut) return too_long;
        if (!finish(formula, *total)) return "cannot apply these scales to exact sums";
        plugdnn_plan finishing = planner.plan();
        finish_ = plan_pipeline(Planner(finishing), machine, formula);
        if (!finish_) return formula.refusal;
        planner.book_scratch(finishing.scratch_size - planner.plan().scratch_size);

        size_t scratch = 0;
        double seconds = finishing.seconds;
        for (Subproblem& part : parts_) {
            if (!part.plan(planner, [&](const Planner& inner) { return implementation(inner, machine); }))
                return "cannot keep its integer sums exact";
            scratch = std::max(scratch, part.scratch_bytes());
            seconds += part.seconds();
        }
        planner.book_scratch(scratch);
        planner.estimate_seconds(seconds);
        return nullptr;
    }

    void prepare() override {
        for (Subproblem& part : parts_) part.prepare();
        finish_->prepare();
    }

    void execute(const Execution& execution) const override {
        for (const Subproblem& part : parts_) part.run(execution);
        finish_->execute(execution);
    }

private:
    static constexpr const char* too_long = "so many products may overflow its s32 sums";

    bool add_part(ProblemView problem, const Half& slices, ScratchSlot buffer) {
        Subproblem& part = parts_.emplace_back(problem);
        part.set_post_ops({});
        part.problem().features &= ~uint32_t{plugdnn_feature_scales};
        part.take_scratch(DNNL_ARG_DST, sums_, buffer, true);
        for (const int id : {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, zero_points_of(DNNL_ARG_SRC),
                             zero_points_of(DNNL_ARG_WEIGHTS)}) {
            if (!problem.has(id)) continue;
            const auto view = slices.view_of(problem, problem.arguments()[problem.slot(id)]);
            if (!view) return false;
            part.take_view(id, id, view->tensor, view->offset);
        }
        return true;
    }

    // False if a scale varies along the sums.
    bool finish(stream::Formula& formula, stream::Value x) {
        const ProblemView problem = formula.problem();
        const bool is_matmul = problem.kind() == dnnl_matmul;
        const DepthAxes depth(problem);
        for (const auto& [id, axis] : {std::pair{scales_of(DNNL_ARG_SRC), depth.source},
                                       {scales_of(DNNL_ARG_WEIGHTS), depth.weights}}) {
            if (!problem.has(id)) continue;
            const Tensor& scales = problem[id];
            if (scales.dims[axis] > 1) return false;
            if (is_matmul || volume(scales) == 1) {
                x = x * formula.input(is_matmul ? scales : by_channel(scales), {problem.slot(id)});
            } else if (id == scales_of(DNNL_ARG_WEIGHTS) &&
                       volume(shape_of(scales).first(axis)) == volume(scales) &&
                       volume(scales) == sums_.dims[1]) {
                x = x * formula.input(by_channel(scales), {problem.slot(id)});
            } else {
                return false;
            }
        }
        if (problem.has(DNNL_ARG_BIAS)) x = x + formula.input(DNNL_ARG_BIAS, is_matmul ? 0 : 1);
        output_with_post_ops(formula, x);
        return true;
    }

    const Tensor& by_channel(const Tensor& values) {
        Index shape;
        shape.fill(1);
        shape[1] = volume(values);
        return operands_.emplace_back(row_major(Shape(shape.data(), sums_.rank), values.type));
    }

    Tensor sums_;
    std::list<Tensor> operands_;
    std::list<Subproblem> parts_;
    Outcome finish_;
};

} // namespace

Outcome plan_exactly(Implementation implementation, const Planner& planner, const Machine& machine) {
    const ProblemView problem = planner.problem();
    const auto post_ops = problem.post_ops();
    const bool overflows = products_may_overflow_s32(problem) && !has_short_groups(problem);
    const bool rounds =
        f32_may_round_integers(problem) && !std::all_of(post_ops.begin(), post_ops.end(), is_integer_step);
    if (!overflows && !rounds) return implementation(planner, machine);
    if (problem.has_feature(plugdnn_feature_depthwise))
        return planner.decline("cannot keep a chain's integer sums exact");

    plugdnn_plan for_layouts = planner.plan();
    if (!implementation(Planner(for_layouts), machine)) return nullptr;
    auto kernel = std::make_unique<ExactProduct>();
    if (const char* reason = kernel->plan(planner, machine, implementation)) return planner.decline(reason);
    return kernel;
}

} // namespace plugdnn::jit
