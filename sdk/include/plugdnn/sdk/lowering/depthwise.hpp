// A convolution with a depthwise post-op is two convolutions, with a tensor between them that is no argument.
#pragma once

#include <plugdnn/sdk/lowering/convolution.hpp>

namespace plugdnn {

// The depthwise step's place among the post-ops, or their count if there is none.
inline Dim depthwise_position(ProblemView problem) {
    const auto post_ops = problem.post_ops();
    const auto is_depthwise = [](const PostOp& post_op) { return post_op.kind == dnnl_convolution; };
    return std::find_if(post_ops.begin(), post_ops.end(), is_depthwise) - post_ops.begin();
}

// The tensor between the two, with its layout yet to be chosen.
inline Tensor depthwise_input(ProblemView problem) {
    const Convolution convolution(problem);
    Tensor tensor = problem[DNNL_ARG_DST];
    for (int axis = 2; axis < tensor.rank; ++axis) {
        const WindowAxis& window = convolution.window[spatial_axes - tensor.rank + axis];
        tensor.dims[axis] =
            (window.in + window.padding + window.padding_after - window.reach()) / window.stride + 1;
    }
    return any_tensor(shape_of(tensor), problem.post_ops()[depthwise_position(problem)].type);
}

} // namespace plugdnn
