#include <plugdnn/sdk/lowering/depthwise.hpp>

#include "compose/scratch_limit.hpp"
#include "compose/sequence.hpp"
#include "convolution/operands.hpp"
#include "convolution/primitives.hpp"

namespace plugdnn::jit {
namespace {

constexpr int depthwise = DNNL_ARG_ATTR_POST_OP_DW;

// One of the two convolutions, as a problem of one image.
struct Link {
    Subproblem& part;
    ProblemView whole;

    void take_post_ops(size_t first, size_t end) const {
        part.set_post_ops(whole.post_ops().subspan(first, end - first));
        for (size_t index = first; index < end; ++index)
            for (const int operand : {DNNL_ARG_SRC_1, DNNL_ARG_SRC_2, DNNL_ARG_WEIGHTS})
                take_by_image(post_op_argument(index - first, operand), post_op_argument(index, operand));
    }

    void take_quantization(int id, int from) const {
        part.take(scales_of(id), scales_of(from));
        part.take(zero_points_of(id), zero_points_of(from));
    }

    void take_by_image(int id, int from) const {
        Tensor image = whole[from];
        if (image.dims[0] <= 1) return part.take(id, from);
        image.dims[0] = image.padded_dims[0] = 1;
        part.take_view(id, from, image, 0, bytes_of(image.type, image.strides[0]));
    }
};

Parameters depthwise_window(const PostOp& step, const Tensor& input, const Tensor& output) {
    Parameters window{};
    for (int axis = 0; axis < input.rank - 2; ++axis) {
        window.kernel[axis] = step.kernel;
        window.strides[axis] = step.stride;
        window.padding_left[axis] = step.padding;
        window.padding_right[axis] =
            (output.dims[axis + 2] - 1) * step.stride + step.kernel - step.padding - input.dims[axis + 2];
    }
    return window;
}

} // namespace

Outcome plan_convolution_chain(const Planner& planner, const Machine& machine) {
    const ProblemView problem = planner.problem();
    if (!problem.has_feature(plugdnn_feature_depthwise))
        return planner.decline("there is no depthwise post-op");
    const size_t position = depthwise_position(problem);
    if (std::ranges::count(problem.post_ops().first(position), dnnl_sum, &PostOp::kind) > 0)
        return planner.decline("a sum comes before the depthwise post-op");
    for (const Argument& argument : problem.arguments()) {
        if (!is_one_of(argument.id, DNNL_ARG_SRC, DNNL_ARG_DST) && !is_post_op_operand(argument)) continue;
        planner.choose_layout(argument.id, channels_last(*argument.tensor));
        if (tile_extent(*argument.tensor, 0) > 1) return planner.decline("a tensor has blocks of images");
    }

    Tensor between = depthwise_input(problem);
    between.dims[0] = 1;
    between = is_row_major(problem[DNNL_ARG_DST]) ? row_major(between) : channels_last(between);
    const ScratchSlot buffer = planner.book_scratch(byte_span(between));
    const auto either = [&, limit = scratch_limit(problem, planner.threads())](const Planner& link) {
        Outcome kernel = plan_within(limit, plan_depthwise, link, machine);
        return kernel ? std::move(kernel) : plan_within(limit, plan_direct_convolution, link, machine);
    };
    Sequence chain(planner);

    const Link first{chain.add(either), problem};
    first.take_post_ops(0, position);
    first.take_by_image(DNNL_ARG_SRC, DNNL_ARG_SRC);
    first.part.take_scratch(DNNL_ARG_DST, between, buffer, true);
    for (const int id : {DNNL_ARG_WEIGHTS, DNNL_ARG_BIAS}) first.part.take(id, id);
    for (const int id : {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST}) first.take_quantization(id, id);

    const Link second{chain.add(either), problem};
    second.part.problem().parameters =
        depthwise_window(problem.post_ops()[position], between, problem[DNNL_ARG_DST]);
    second.take_post_ops(position + 1, problem.post_ops().size());
    second.part.take_scratch(DNNL_ARG_SRC, between, buffer, false);
    second.take_by_image(DNNL_ARG_DST, DNNL_ARG_DST);
    for (const int id : {DNNL_ARG_WEIGHTS, DNNL_ARG_BIAS}) second.part.take(id, depthwise | id);
    second.take_quantization(DNNL_ARG_SRC, DNNL_ARG_DST);
    for (const int id : {DNNL_ARG_WEIGHTS, DNNL_ARG_DST}) second.take_quantization(id, depthwise | id);
    return chain.plan(problem[DNNL_ARG_SRC].dims[0]);
}

} // namespace plugdnn::jit
