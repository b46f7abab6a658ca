#include "convolution/chain.hpp"

#include <list>
#include <plugdnn/sdk/lowering/depthwise.hpp>
#include <vector>

#include "convolution/depthwise/depthwise.hpp"
#include "convolution/direct/direct.hpp"

namespace plugdnn::jit {
namespace {

constexpr int depthwise = DNNL_ARG_ATTR_POST_OP_DW;

// One of the two convolutions, as a problem of one image.
class Link {
public:
    Link(const Planner& planner, std::span<const PostOp> post_ops, ScratchSlot between)
        : planner_(planner), problem_(*planner.problem()), between_(between) {
        const ProblemView whole = planner.problem();
        problem_.features &= ~uint32_t{plugdnn_feature_depthwise};
        problem_.post_ops = post_ops.data();
        problem_.post_op_count = post_ops.size();
        if (std::none_of(post_ops.begin(), post_ops.end(),
                         [](const PostOp& op) { return op.kind == dnnl_sum; }))
            problem_.features &= ~uint32_t{plugdnn_feature_sum};
        const size_t first = post_ops.data() - whole.post_ops().data();
        for (size_t index = 0; index < post_ops.size(); ++index)
            for (const int operand : {DNNL_ARG_SRC_1, DNNL_ARG_SRC_2, DNNL_ARG_WEIGHTS})
                take_by_image(post_op_argument(index, operand), post_op_argument(first + index, operand));
    }

    Parameters& parameters() { return problem_.parameters; }

    // Makes the whole problem's argument `from`, if it has one, this link's argument `id`.
    void take(int id, int from) {
        const ProblemView whole = planner_.problem();
        if (!whole.has(from)) return;
        const Argument& argument = whole.arguments()[whole.slot(from)];
        arguments_.push_back({id, argument.access, argument.tensor});
        origins_.push_back({whole.slot(from), 0});
    }

    void take_quantization(int id, int from) {
        take(scales_of(id), scales_of(from));
        take(zero_points_of(id), zero_points_of(from));
    }

    void take_by_image(int id, int from) {
        take(id, from);
        Tensor tensor = planner_.problem()[from];
        if (tensor.dims[0] <= 1) return;
        origins_.back().image_stride = bytes_of(tensor.type, tensor.strides[0]);
        tensor.dims[0] = tensor.padded_dims[0] = 1;
        arguments_.back().tensor = &tensors_.emplace_back(tensor);
    }

    void take_between(int id, const Tensor& tensor) {
        arguments_.push_back(
            {id, id == DNNL_ARG_DST ? plugdnn_write : plugdnn_read, &tensors_.emplace_back(tensor)});
        origins_.push_back({-1, 0});
    }

    // Returns the time of one image, or nothing if no implementation takes it.
    std::optional<double> plan(Target target) {
        problem_.arguments = arguments_.data();
        problem_.argument_count = arguments_.size();
        table_ = planner_.book_scratch(arguments_.size() * sizeof(void*));
        for (const auto implementation : {plan_depthwise, plan_direct_convolution}) {
            plugdnn_plan plan = planner_.plan();
            plan.problem = &problem_;
            kernel_ = implementation(Planner(plan), target);
            if (!kernel_) continue;
            planner_.book_scratch(plan.scratch_size - planner_.plan().scratch_size);
            return plan.seconds;
        }
        return std::nullopt;
    }

    void prepare() { kernel_->prepare(); }

    void run(const Execution& execution, Dim image) const {
        void** data = execution.scratch<void*>(table_);
        for (size_t row = 0; row < origins_.size(); ++row) {
            const auto [slot, image_stride] = origins_[row];
            data[row] = slot < 0
                            ? execution.scratch(between_)
                            : static_cast<std::byte*>(execution.call().data[slot]) + image * image_stride;
        }
        plugdnn_execution call = execution.call();
        call.data = data;
        kernel_->execute(Execution(problem_, call));
    }

private:
    struct Origin {
        int slot; // in the whole problem, or -1 for the tensor between the links
        Dim image_stride;
    };

    Planner planner_; // of use only while planning
    plugdnn_problem problem_;
    std::vector<Argument> arguments_;
    std::vector<Origin> origins_;
    std::list<Tensor> tensors_;
    ScratchSlot between_, table_;
    Outcome kernel_;
};

class Chain : public Kernel {
public:
    Chain(const Planner& planner, const Tensor& between, ScratchSlot buffer, size_t position)
        : images_(planner.problem()[DNNL_ARG_SRC].dims[0]),
          first_(planner, planner.problem().post_ops().first(position), buffer),
          second_(planner, planner.problem().post_ops().subspan(position + 1), buffer) {
        first_.take_by_image(DNNL_ARG_SRC, DNNL_ARG_SRC);
        first_.take_between(DNNL_ARG_DST, between);
        for (const int id : {DNNL_ARG_WEIGHTS, DNNL_ARG_BIAS}) first_.take(id, id);
        for (const int id : {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST}) first_.take_quantization(id, id);

        second_.take_between(DNNL_ARG_SRC, between);
        second_.take_by_image(DNNL_ARG_DST, DNNL_ARG_DST);
        for (const int id : {DNNL_ARG_WEIGHTS, DNNL_ARG_BIAS}) second_.take(id, depthwise | id);
        second_.take_quantization(DNNL_ARG_SRC, DNNL_ARG_DST);
        for (const int id : {DNNL_ARG_WEIGHTS, DNNL_ARG_DST}) second_.take_quantization(id, depthwise | id);

        const PostOp& step = planner.problem().post_ops()[position];
        Parameters& window = second_.parameters() = {};
        for (int axis = 0; axis < between.rank - 2; ++axis) {
            const Dim outputs = planner.problem()[DNNL_ARG_DST].dims[axis + 2];
            window.kernel[axis] = step.kernel;
            window.strides[axis] = step.stride;
            window.padding_left[axis] = step.padding;
            window.padding_right[axis] =
                (outputs - 1) * step.stride + step.kernel - step.padding - between.dims[axis + 2];
        }
    }

    std::optional<double> plan(Target target) {
        const std::optional<double> first = first_.plan(target),
                                    second = first ? second_.plan(target) : first;
        return second ? std::optional(double(images_) * (*first + *second)) : std::nullopt;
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

Outcome plan_convolution_chain(const Planner& planner, Target target) {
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
    const std::optional<double> seconds = chain->plan(target);
    if (!seconds) return nullptr; // The convolution that declined has said why.
    planner.estimate_seconds(*seconds);
    return chain;
}

} // namespace plugdnn::jit
