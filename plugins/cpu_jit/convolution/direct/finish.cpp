#include "convolution/direct/finish.hpp"

#include <plugdnn/sdk/values.hpp>

#include "math/activation.hpp"

namespace plugdnn::jit {
namespace {

// The axis of a tensor that a pixel axis is, or -1 if the tensor lacks it.
int tensor_axis(int rank, int axis) {
    if (axis == pixel::image) return 0;
    const int place = rank - pixel::axes + axis;
    return place >= 2 ? place : -1;
}

// The first of the inner pixel axes along all of which the operand varies, or along none.
int even_from(const Tensor& operand, const Tensor& target) {
    bool varies = false, repeats = false;
    for (int axis = pixel::width; axis >= 0; --axis) {
        const int place = tensor_axis(target.rank, axis);
        if (place < 0 || target.dims[place] == 1) continue;
        (operand.dims[place] > 1 ? varies : repeats) = true;
        if (varies && repeats) return axis + 1;
    }
    return pixel::image;
}

} // namespace

void describe_finish(ProblemView problem, Workload& workload) {
    constexpr double heavy_activation = 24;
    const Dim zero_points = volume(problem[zero_points_of(DNNL_ARG_SRC)]);
    workload.source_zero_point = zero_points == 1;
    workload.channel_zero_points = zero_points > 1;
    if (const int id = zero_points_of(DNNL_ARG_WEIGHTS); problem.has(id))
        workload.weights_zero_points = {problem[id].type, volume(problem[id]) > 1};
    workload.finish_by_pixel = problem.has_feature(plugdnn_feature_sum);
    for (const PostOp& op : problem.post_ops())
        workload.finish +=
            op.kind == dnnl_eltwise && !is_light_activation(op.algorithm) ? heavy_activation : 1;
    for (const Argument& argument : problem.arguments()) {
        if (!is_post_op_operand(argument)) continue;
        const Tensor& operand = *argument.tensor;
        workload.finish_by_pixel |= volume(operand) > operand.dims[1];
        workload.even_from = std::max(workload.even_from, even_from(operand, problem[DNNL_ARG_DST]));
    }
}

uint32_t target_axes(ProblemView problem, const Sweep& sweep, int first, int last) {
    uint32_t set = 0;
    for (int axis = 0; axis < pixel::axes; ++axis) {
        const int part = axis >= sweep.joined_from ? int(pixel::width) : axis;
        const int place = tensor_axis(problem[sweep.target].rank, axis);
        if (part >= first && part <= last && place >= 0) set |= axes(place);
    }
    return set;
}

std::optional<Epilogue> epilogue_of(ProblemView problem, EpilogueAxes axes) {
    return problem.is_backward() ? Epilogue() : Epilogue::of(problem, axes);
}

std::optional<Epilogue> plane_epilogue(ProblemView problem, const Sweep& sweep, bool pixels_are_columns) {
    const uint32_t pixels = target_axes(problem, sweep, pixel::height, pixel::width);
    if (pixels_are_columns) return epilogue_of(problem, {.rows = axes(1), .columns = pixels});
    return epilogue_of(
        problem,
        {.rows = pixels, .columns = axes(1), .crosses_blocks = problem[sweep.target].block_count > 0});
}

Dim source_zero_point(const Execution& execution) {
    const int id = zero_points_of(DNNL_ARG_SRC);
    return Dim(load_value(execution.data(id), execution.problem()[id].type, 0));
}

std::optional<RowEpilogues> RowEpilogues::of(ProblemView problem, const Sweep& sweep, bool vary_by_pixel) {
    RowEpilogues result;
    for (int axis = vary_by_pixel ? 0 : int(pixel::width); axis < pixel::axes; ++axis) {
        auto epilogue = epilogue_of(problem, {.rows = target_axes(problem, sweep, axis, axis),
                                              .columns = axes(1),
                                              .crosses_blocks = problem[sweep.target].block_count > 0});
        if (!epilogue) return std::nullopt;
        result.by_axis_.push_back(std::move(*epilogue));
    }
    return result;
}

EpilogueSteps RowEpilogues::steps() const {
    EpilogueSteps steps = by_axis_.front().steps();
    for (const Epilogue& epilogue : by_axis_)
        for (int step = 0; step < steps.count; ++step)
            steps.steps[step].varies_by_row |= epilogue.steps().steps[step].varies_by_row;
    return steps;
}

} // namespace plugdnn::jit
