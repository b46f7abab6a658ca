// Local response normalization: y = x * base ^ -beta, where base = k + alpha * the mean of x^2 over a window.
//
// Training keeps two tensors in the source's layout, y / base and then base ^ -beta, which make the backward
// pass one more window sum.

#include <cmath>

#include "window/plan.hpp"
#include "window/window.hpp"

namespace plugdnn::jit {
namespace {

using namespace window;

constexpr int workspace_format = 1;

// The shape whose columns are the tensor's channels.
WindowShape across_channels(const Tensor& tensor, Dim contiguous_channels, double taps) {
    const Dim images = tensor.dims[0], channels = tensor.dims[1],
              pixels = volume(shape_of(tensor).subspan(2));
    WindowShape shape{
        .planes = images, .channels = pixels, .input_plane_stride = channels * pixels, .taps = taps};
    if (tensor.block_count > 0) {
        shape.images = images;
        shape.image_stride = tensor.padded_dims[1] * pixels;
        shape.planes = pixels;
        shape.blocks = {contiguous_channels, contiguous_channels * pixels};
    } else if (contiguous_channels > 1) {
        shape.planes = images * pixels;
    }
    if (contiguous_channels > 1) {
        shape.channels = 1;
        shape.input_plane_stride = contiguous_channels;
    }
    shape.output_plane_stride = shape.input_plane_stride;
    return shape;
}

// A window reaches equally far each way, so an even size covers one position less.
WindowAxis centred_window(Dim length, Dim size) {
    const Dim reach = std::min((size - 1) / 2, length);
    return {.in = length, .out = length, .kernel = 2 * reach + 1, .padding = reach};
}

} // namespace

Outcome plan_lrn(const Planner& planner, const Machine& machine) {
    const ProblemView problem = planner.problem();
    const Parameters& parameters = problem.parameters();
    const Tensor& source = problem[DNNL_ARG_SRC];
    if (problem.is_backward() && problem->workspace_format != workspace_format)
        return planner.decline("the forward pass kept no workspace of ours");
    WindowPlan plan(planner, machine, &problem[DNNL_ARG_WORKSPACE]);
    if (problem.is_backward()) plan.require_layout(DNNL_ARG_SRC);
    if (problem.is_training()) {
        Tensor halves = with_type(source, dnnl_f32);
        halves.dims[0] *= 2;
        planner.keep_workspace(plan.in_layout(halves), workspace_format);
    }

    const bool is_across = problem.algorithm() == dnnl_lrn_across_channels;
    const Window sizes = window_of(parameters, source, source);
    TapRules rules;
    for (int axis = 0; axis < spatial_axes; ++axis) {
        const Dim length = !is_across ? sizes[axis].in : axis + 1 == spatial_axes ? source.dims[1] : 1;
        rules[axis] = window_taps(centred_window(length, parameters.local_size), {TapValue::Kind::one});
    }
    const double taps = std::pow(double(parameters.local_size), is_across ? 1 : source.rank - 2);

    const FoldTile tile{
        .fold = problem.is_backward()   ? WindowFold::normalize_backward
                : problem.is_training() ? WindowFold::normalize_and_keep
                                        : WindowFold::normalize,
        .workspace = problem.propagation() == dnnl_forward_inference ? dnnl_data_type_undef : dnnl_f32,
        .beta = parameters.beta};
    constexpr double power_in_taps = 10;
    const double cost = taps + power_in_taps;
    return plan.finish(
        tile, is_across ? across_channels(plan.input(), plan.channels(), cost) : plan.spatial_shape(cost),
        rules,
        {.workspace_half = bytes_of(dnnl_f32, element_span(plan.input())),
         .k = parameters.k,
         .alpha = float(parameters.alpha / taps)});
}

} // namespace plugdnn::jit
