#include "convolution/direct/workload.hpp"

#include <plugdnn/sdk/exactness.hpp>

#include "convolution/operands.hpp"
#include "math/activation.hpp"

namespace plugdnn::jit {
namespace {

// The first of the inner pixel axes along all of which the operand varies, or along none.
int even_from(const Tensor& operand, const Tensor& target) {
    bool varies = false, repeats = false;
    for (int axis = pixel::width; axis >= 0; --axis) {
        const int place = axis == pixel::image ? 0 : target.rank - pixel::axes + axis;
        if ((axis != pixel::image && place < 2) || target.dims[place] == 1) continue;
        (operand.dims[place] > 1 ? varies : repeats) = true;
        if (varies && repeats) return axis + 1;
    }
    return pixel::image;
}

} // namespace

Workload workload_of(ProblemView problem, const Machine& machine) {
    const Stencil stencil{Convolution(problem)};
    const DataType target = problem[stencil.target].type;
    const Dim zero_points = volume(problem[zero_points_of(DNNL_ARG_SRC)]);
    Workload workload{
        .stencil = stencil,
        .machine = machine,
        .source_type = factor_type(problem[stencil.source].type),
        .weights_type = factor_type(problem[stencil.weights].type),
        .target_type = problem.propagation() == dnnl_backward_weights ? factor_type(target) : target,
        .source_zero_point = zero_points == 1,
        .channel_zero_points = zero_points > 1,
        .needs_s32_lanes = f32_may_round_integers(problem),
        .finish_by_pixel = problem.has_feature(plugdnn_feature_sum)};
    if (const int id = zero_points_of(DNNL_ARG_WEIGHTS); problem.has(id))
        workload.weights_zero_points = {problem[id].type, volume(problem[id]) > 1};
    constexpr double heavy_activation = 24; // as Epilogue::cost() counts, which needs the layouts
    for (const PostOp& op : problem.post_ops())
        workload.finish +=
            op.kind == dnnl_eltwise && !is_light_activation(op.algorithm) ? heavy_activation : 1;
    for (const Argument& argument : problem.arguments()) {
        if (!is_post_op_operand(argument)) continue;
        const Tensor& operand = *argument.tensor;
        workload.finish_by_pixel |= volume(operand) > operand.dims[1];
        workload.even_from = std::max(workload.even_from, even_from(operand, problem[DNNL_ARG_DST]));
    }
    return workload;
}

} // namespace plugdnn::jit
