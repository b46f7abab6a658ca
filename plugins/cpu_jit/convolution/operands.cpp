#include "convolution/operands.hpp"

#include <plugdnn/sdk/values.hpp>

#include "compose/sequence.hpp"
#include "stream/primitives.hpp"

namespace plugdnn::jit {

const char* common_objection(ProblemView problem, const Stencil& stencil) {
    if (is_one_of(problem.algorithm(), dnnl_convolution_winograd, dnnl_deconvolution_winograd))
        return "the problem asks for Winograd";
    const DataType source = factor_type(problem[stencil.source].type),
                   weights = factor_type(problem[stencil.weights].type),
                   target = result_type(problem[stencil.target].type);
    const bool floats = is_ordinary_float(source) && is_ordinary_float(weights);
    const bool bytes = is_byte(source) && is_byte(weights) && !problem.is_backward();
    if (!(floats || bytes) || !(is_ordinary_float(target) || is_byte(target) || target == dnnl_s32))
        return "it multiplies f32, bf16, f16 and f8, or 8-bit integers in a forward pass";
    const Tensor& zero_points = problem[zero_points_of(DNNL_ARG_SRC)];
    if (floats && (zero_points.rank > 0 || problem.has(zero_points_of(DNNL_ARG_WEIGHTS))))
        return "floating-point factors have zero points";
    if (volume(zero_points) > 1 &&
        (volume(zero_points) != zero_points.dims[1] || zero_points.dims[1] != problem[DNNL_ARG_SRC].dims[1]))
        return "the source's zero points vary other than by channel";
    return nullptr;
}

bool may_round_to_bf16(ProblemView problem, const Stencil& stencil, Isa isa) {
    const bool is_gradient = problem.propagation() == dnnl_backward_weights;
    return is_one_of(problem->fpmath_mode, dnnl_fpmath_mode_bf16, dnnl_fpmath_mode_any) &&
           (isa.bf16_dots || isa.amx) && problem[stencil.source].type == dnnl_f32 &&
           problem[is_gradient ? stencil.target : stencil.weights].type == dnnl_f32;
}

void require_operands(const Planner& planner, Restaging& restaging, const Tensor& target, bool is_plain) {
    planner.choose_default_layouts();
    for (const Argument& argument : planner.problem().arguments()) {
        if (!is_post_op_operand(argument) && argument.id != DNNL_ARG_BIAS) continue;
        const Tensor operand = with_type(*argument.tensor, result_type(argument.tensor->type));
        restaging.require(argument.id, same_shape(operand, target)     ? with_layout_of(operand, target)
                                       : is_plain || operand.rank == 1 ? row_major(operand)
                                                                       : channels_last(operand));
    }
}

std::optional<Epilogue> pixel_epilogue(ProblemView problem, int first, bool is_plain, Dim channel_block) {
    if (problem.is_backward()) return Epilogue();
    const Tensor& target = problem[DNNL_ARG_DST];
    const uint32_t pixels = axis_range(std::max(target.rank - pixel::axes + first, 2), target.rank) |
                            (first == pixel::image && !is_plain ? axes(0) : 0);
    if (is_plain) return Epilogue::of(problem, {.rows = axes(1), .columns = pixels});
    return Epilogue::of(problem,
                        {pixels, axes(1), channel_block, target.block_count > 0 && channel_block == 0});
}

Dim source_zero_point(const Execution& execution, Dim channel) {
    const int id = zero_points_of(DNNL_ARG_SRC);
    return Dim(load_value(execution.data(id), execution.problem()[id].type, channel));
}

Outcome with_bias_gradient(const Planner& planner, const Machine& machine, Outcome kernel) {
    const ProblemView problem = planner.problem();
    if (!kernel || !problem.has(DNNL_ARG_DIFF_BIAS)) return kernel;
    planner.choose_default_layouts();
    Tensor bias = insert_axis(problem[DNNL_ARG_DIFF_BIAS], 0);
    while (bias.rank < problem[DNNL_ARG_DIFF_DST].rank) bias = insert_axis(bias, 2);
    Sequence both(planner);
    both.add(std::move(kernel));
    Subproblem& reduction =
        both.add([&](const Planner& own) { return stream::plan_reduction(own, machine); });
    reduction.problem() = {.kind = dnnl_reduction, .algorithm = dnnl_reduction_sum};
    reduction.take(DNNL_ARG_SRC, DNNL_ARG_DIFF_DST);
    reduction.take_view(DNNL_ARG_DST, DNNL_ARG_DIFF_BIAS, bias, 0);
    return both.plan();
}

} // namespace plugdnn::jit
