#include "exactness.hpp"

#include <plugdnn/sdk/exactness.hpp>

namespace plugdnn::jit {
namespace {

// The post-ops that the product kernel applies in s32 lanes.
bool is_integer_step(const PostOp& step) {
    if (step.kind == dnnl_sum) return step.scale == 1 && step.zero_point == 0;
    if (step.kind == dnnl_eltwise) return step.algorithm == dnnl_eltwise_relu && step.alpha == 0;
    return is_one_of(step.algorithm, dnnl_binary_add, dnnl_binary_max, dnnl_binary_min);
}

bool stays_in_s32_lanes(ProblemView problem) {
    const auto post_ops = problem.post_ops();
    return std::all_of(post_ops.begin(), post_ops.end(), is_integer_step);
}

} // namespace

const char* inexactness(ProblemView problem) {
    if (!is_sum_of_products(problem)) return nullptr;
    if (products_may_overflow_s32(problem)) return "so many products may overflow its s32 sums";
    if (f32_may_round_integers(problem) && !stays_in_s32_lanes(problem))
        return "its f32 arithmetic would round s32 values";
    return nullptr;
}

} // namespace plugdnn::jit
