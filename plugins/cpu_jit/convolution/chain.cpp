#include <plugdnn/sdk/lowering/depthwise.hpp>

#include "compose/scratch_limit.hpp"
#include "convolution/primitives.hpp"

namespace plugdnn::jit {
namespace {

constexpr int depthwise = DNNL_ARG_ATTR_POST_OP_DW;

// One of the two convolutions, as a problem of one image.
class Link : public Subproblem {
public:
    Link(ProblemView whole, std::span<const PostOp> post_ops) : Subproblem(whole) {
        set_post_ops(post_ops);
        const size_t first = post_ops.data() - whole.post_ops().data();
        for (size_t index = 0; index < post_ops.size(); ++index)
            for (const int operand : {DNNL_ARG_SRC_1, DNNL_ARG_SRC_2, DNNL_ARG_WEIGHTS})
                take_by_image(whole, post_op_argument(index, operand),
                              post_op_argument(first + index, operand));
    }

    void take_quantization(int id, int from) {
        take(scales_of(id), scales_of(from));
        take(zero_points_of(id), zero_points_of(from));
    }

    void take_by_image(ProblemView whole, int id, int from) {
        Tensor image = whole[from];
        if (image.dims[0] <= 1) return take(id, from);
        image.dims[0] = image.padded_dims[0] = 1;
        take_view(id, from, image, 0, bytes_of(image.type, image.strides[0]));
    }
};

class Chain : public Kernel {
public:
    Chain(const Planner& planner, const Tensor& between, ScratchSlot buffer, size_t position)
        : images_(planner.problem()[DNNL_ARG_SRC].dims[0]),
          first_(planner.problem(), planner.problem().post_ops().first(position)),
          second_(planner.problem(), planner.problem().post_ops().subspan(position + 1)) {
        first_.take_by_image(planner.problem(), DNNL_ARG_SRC, DNNL_ARG_SRC);
        first_.take_scratch(DNNL_ARG_DST, between, buffer, true);
        for (const int id : {DNNL_ARG_WEIGHTS, DNNL_ARG_BIAS}) first_.take(id, id);
        for (const int id : {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST}) first_.take_quantization(id, id);

        second_.take_scratch(DNNL_ARG_SRC, between, buffer, false);
        second_.take_by_image(planner.problem(), DNNL_ARG_DST, DNNL_ARG_DST);
        for (const int id : {DNNL_ARG_WEIGHTS, DNNL_ARG_BIAS}) second_.take(id, depthwise | id);
        second_.take_quantization(DNNL_ARG_SRC, DNNL_ARG_DST);
        for (const int id : {DNNL_ARG_WEIGHTS, DNNL_ARG_DST}) second_.take_quantization(id, depthwise | id);

        const PostOp& step = planner.problem().post_ops()[position];
        Parameters& window = second_.problem().parameters = {};
        for (int axis = 0; axis < between.rank - 2; ++axis) {
            const Dim outputs = planner.problem()[DNNL_ARG_DST].dims[axis + 2];
            window.kernel[axis] = step.kernel;
            window.strides[axis] = step.stride;
            window.padding_left[axis] = step.padding;
            window.padding_right[axis] =
                (outputs - 1) * step.stride + step.kernel - step.padding - between.dims[axis + 2];
        }
    }

    // False if no implementation takes a link.
    bool plan(const Planner& planner, const Machine& machine) {
        const size_t limit = scratch_limit(planner.problem(), planner.threads());
        const auto either = [&](const Planner& link) {
            Outcome kernel = plan_within(limit, plan_depthwise, link, machine);
            return kernel ? std::move(kernel) : plan_within(limit, plan_direct_convolution, link, machine);
        };
        if (!first_.plan(planner, either) || !second_.plan(planner, either)) return false;
        planner.book_scratch(std::max(first_.scratch_bytes(), second_.scratch_bytes()));
        planner.estimate_seconds(double(images_) * (first_.seconds() + second_.seconds()));
        return true;
    }

    void prepare() override {
        first_.prepare();
        second_.prepare();
    }

    void execute(const Execution& execution) const override {
        for (Dim image = 0; image < images_; ++image) {
            first_.run(execution, image);
            second_.run(execution, image);
        }
    }

private:
    Dim images_;
    Link first_, second_;
};

} // namespace

Outcome plan_convolution_chain(const Planner& planner, const Machine& machine) {
    const ProblemView problem = planner.problem();
    if (!problem.has_feature(plugdnn_feature_depthwise))
        return planner.decline("there is no depthwise post-op");
    const auto before = problem.post_ops().first(depthwise_position(problem));
    if (std::any_of(before.begin(), before.end(), [](const PostOp& op) { return op.kind == dnnl_sum; }))
        return planner.decline("a sum comes before the depthwise post-op");
    for (const Argument& argument : problem.arguments()) {
        const bool is_data = is_one_of(argument.id, DNNL_ARG_SRC, DNNL_ARG_DST) ||
                             argument.id >= DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE;
        if (!is_data) continue;
        planner.choose_layout(argument.id, channels_last(*argument.tensor));
        if (tile_extent(*argument.tensor, 0) > 1) return planner.decline("a tensor has blocks of images");
    }

    Tensor between = depthwise_input(problem);
    between.dims[0] = 1;
    between = is_row_major(problem[DNNL_ARG_DST]) ? row_major(between) : channels_last(between);
    auto chain =
        std::make_unique<Chain>(planner, between, planner.book_scratch(byte_span(between)), before.size());
    // A convolution that declines has said why.
    return chain->plan(planner, machine) ? std::move(chain) : nullptr;
}

} // namespace plugdnn::jit
