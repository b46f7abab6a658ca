// A readable view of a `plugdnn_problem`. It is one pointer, so pass it by value.
#pragma once

#include <plugdnn/sdk/tensor.hpp>

namespace plugdnn {

using Argument = plugdnn_argument;
using Parameters = plugdnn_parameters;
using PostOp = plugdnn_post_op;

namespace features {
inline constexpr uint32_t none = 0;
inline constexpr uint32_t post_ops =
    plugdnn_feature_sum | plugdnn_feature_eltwise | plugdnn_feature_binary | plugdnn_feature_prelu;
inline constexpr uint32_t quantization = plugdnn_feature_scales | plugdnn_feature_zero_points;
} // namespace features

constexpr int scales_of(int argument) { return DNNL_ARG_ATTR_SCALES | argument; }
constexpr int zero_points_of(int argument) { return DNNL_ARG_ATTR_ZERO_POINTS | argument; }
constexpr int post_op_argument(size_t post_op, int argument) {
    return DNNL_ARG_ATTR_MULTIPLE_POST_OP(int(post_op)) | argument;
}

// The gradient of a source, destination, weights, bias, scale or shift argument.
constexpr int gradient_of(int argument) {
    if (argument == DNNL_ARG_SCALE) return DNNL_ARG_DIFF_SCALE;
    if (argument == DNNL_ARG_SHIFT) return DNNL_ARG_DIFF_SHIFT;
    return argument + (DNNL_ARG_DIFF_SRC - DNNL_ARG_SRC);
}

// The argument whose gradient this is, or the argument itself.
constexpr int primal_of(int argument) {
    if (argument == DNNL_ARG_DIFF_SCALE) return DNNL_ARG_SCALE;
    if (argument == DNNL_ARG_DIFF_SHIFT) return DNNL_ARG_SHIFT;
    const bool is_gradient = argument >= DNNL_ARG_DIFF_SRC && argument <= DNNL_ARG_DIFF_BIAS;
    return is_gradient ? argument - (DNNL_ARG_DIFF_SRC - DNNL_ARG_SRC) : argument;
}

constexpr bool is_backward(dnnl_prop_kind_t propagation) { return propagation >= dnnl_backward; }

// What an absent argument is described by: rank zero.
inline constexpr Tensor no_tensor{};

class ProblemView {
public:
    ProblemView(const plugdnn_problem& problem) : problem_(&problem) {}

    const plugdnn_problem& operator*() const { return *problem_; }
    const plugdnn_problem* operator->() const { return problem_; }

    dnnl_primitive_kind_t kind() const { return problem_->kind; }
    dnnl_prop_kind_t propagation() const { return problem_->propagation; }
    dnnl_alg_kind_t algorithm() const { return problem_->algorithm; }
    const Parameters& parameters() const { return problem_->parameters; }
    bool is_backward() const { return plugdnn::is_backward(propagation()); }
    bool is_training() const { return propagation() == dnnl_forward_training; }
    bool has_flag(unsigned flag) const { return (parameters().flags & flag) != 0; }
    bool has_feature(uint32_t any_of) const { return (problem_->features & any_of) != 0; }

    std::span<const Argument> arguments() const { return {problem_->arguments, problem_->argument_count}; }
    std::span<const PostOp> post_ops() const { return {problem_->post_ops, problem_->post_op_count}; }

    // The argument's row in the table, or -1.
    int slot(int id) const {
        for (size_t row = 0; row < problem_->argument_count; ++row)
            if (problem_->arguments[row].id == id) return int(row);
        return -1;
    }

    bool has(int id) const { return slot(id) >= 0; }

    const Tensor& operator[](int id) const {
        const int row = slot(id);
        return row < 0 ? no_tensor : *problem_->arguments[row].tensor;
    }

    // The argument if the problem has it, and otherwise its gradient. Both have the same shape.
    int primal_or_gradient(int id) const { return has(id) ? id : gradient_of(id); }

    // The number of sources of a concat or sum.
    int source_count() const {
        return int(std::count_if(arguments().begin(), arguments().end(), [](const Argument& argument) {
            return argument.id >= DNNL_ARG_MULTIPLE_SRC && argument.id < DNNL_ARG_MULTIPLE_DST;
        }));
    }

    template <class Predicate>
    bool all_tensors(Predicate&& holds) const {
        return std::all_of(arguments().begin(), arguments().end(),
                           [&](const Argument& argument) { return holds(*argument.tensor); });
    }

private:
    const plugdnn_problem* problem_;
};

} // namespace plugdnn
