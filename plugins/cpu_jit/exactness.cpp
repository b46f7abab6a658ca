#include "exactness.hpp"

#include <plugdnn/sdk/exactness.hpp>

#include "compose/sequence.hpp"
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

// The pass that applies all that follows the sums.
Outcome plan_finish(const Planner& planner, const Machine& machine, stream::Formula& formula,
                    stream::Value x) {
    const ProblemView problem = formula.problem();
    const Tensor& result = problem[DNNL_ARG_DST];
    const bool is_matmul = problem.kind() == dnnl_matmul;
    const DepthAxes depth(problem);
    std::list<Tensor> factors;
    for (const auto& [id, axis] :
         {std::pair{scales_of(DNNL_ARG_SRC), depth.source}, {scales_of(DNNL_ARG_WEIGHTS), depth.weights}}) {
        if (!problem.has(id)) continue;
        const Tensor& scales = problem[id];
        const bool is_by_channel = id == scales_of(DNNL_ARG_WEIGHTS) &&
                                   volume(shape_of(scales).first(axis)) == volume(scales) &&
                                   volume(scales) == result.dims[1];
        if (scales.dims[axis] > 1 || !(is_matmul || volume(scales) == 1 || is_by_channel))
            return planner.decline("cannot apply these scales to exact sums");
        Index shape;
        shape.fill(1);
        shape[1] = volume(scales);
        factors.push_back(is_matmul ? scales : row_major(Shape(shape.data(), result.rank), scales.type));
        x = x * formula.input(factors.back(), {problem.slot(id)});
    }
    if (problem.has(DNNL_ARG_BIAS)) x = x + formula.input(DNNL_ARG_BIAS, is_matmul ? 0 : 1);
    output_with_post_ops(formula, x);
    return plan_pipeline(planner, machine, formula);
}

// The longest axis of the weights that the sums run along.
int longest_depth_axis(ProblemView problem) {
    const Tensor& weights = problem[DNNL_ARG_WEIGHTS];
    const int first = DepthAxes(problem).weights,
              end = problem.kind() == dnnl_matmul ? first + 1 : weights.rank;
    return int(std::max_element(weights.dims + first, weights.dims + end) - weights.dims);
}

// False if a layout cannot be cut there.
bool take_factors(Subproblem& part, ProblemView problem, const Half& slices) {
    part.set_post_ops({});
    part.problem().features &= ~uint32_t{plugdnn_feature_scales};
    part.problem().parameters = slices.parameters;
    for (const int id :
         {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, zero_points_of(DNNL_ARG_SRC), zero_points_of(DNNL_ARG_WEIGHTS)}) {
        if (!problem.has(id)) continue;
        const auto view = slices.view_of(problem, problem.arguments()[problem.slot(id)]);
        if (!view) return false;
        part.take_view(id, id, view->tensor, view->offset);
    }
    return true;
}

// The problem must have all of its layouts.
Outcome plan_in_parts(Implementation implementation, const Planner& planner, const Machine& machine) {
    constexpr const char* too_long = "so many products may overflow its s32 sums";
    const ProblemView problem = planner.problem();
    const Tensor &weights = problem[DNNL_ARG_WEIGHTS], &result = problem[DNNL_ARG_DST];
    const int axis = longest_depth_axis(problem);
    const Dim size = weights.dims[axis];
    const Dim most =
        Dim(std::min(double(size), INT32_MAX / std::max(largest_integer_sum(problem), 1.0) * double(size)));
    if (most < size && weights.rank > result.rank && weights.dims[0] > 1) {
        // A part of each group's channels is no view of the source, so the groups are taken apart first.
        const auto plan_half = [&](const Planner& half) {
            return plan_in_parts(implementation, half, machine);
        };
        for (const Cut& cut : cuts_of(problem))
            if (cut.halves[0].weights.axis == 0) return plan_in_halves(planner, machine, cut, plan_half);
        return planner.decline(too_long);
    }
    if (most == 0 && size > 0) return planner.decline(too_long);
    // Round lengths start on whole words and blocks.
    const Dim unit = most >= 64 ? 64 : most >= 4 ? 4 : 1;
    const Dim length = most == size ? size : even_block_size(size, most, unit);

    const Tensor sums = with_layout_of(with_type(result, dnnl_s32), result);
    stream::Formula formula(problem, sums);
    if (is_integer(result.type)) formula.use_doubles();
    Sequence steps(planner);
    std::optional<stream::Value> total;
    bool can_cut = true;
    for_blocks({0, size}, std::max<Dim>(length, 1), [&](Range range) {
        const ScratchSlot buffer = planner.book_scratch(byte_span(sums));
        Subproblem& part = steps.add([&](const Planner& own) { return implementation(own, machine); });
        part.take_scratch(DNNL_ARG_DST, sums, buffer, true);
        can_cut &= take_factors(
            part, problem,
            most < size ? part_of_sums(problem, {axis, range}) : Half{.parameters = problem.parameters()});
        const stream::Value own = formula.input(sums, Home::of(buffer));
        total = total ? *total + own : own;
    });
    if (!can_cut) return planner.decline(too_long);
    steps.add(plan_finish(planner, machine, formula, *total));
    return steps.plan();
}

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

    // A convolution's own layout of weights has long blocks of channels, inside which no sum can be cut.
    if (overflows && is_one_of(problem.kind(), dnnl_convolution, dnnl_deconvolution))
        planner.choose_default_layouts();
    plugdnn_plan for_layouts = planner.plan();
    if (!implementation(Planner(for_layouts), machine)) return nullptr;
    return plan_in_parts(implementation, planner, machine);
}

} // namespace plugdnn::jit
