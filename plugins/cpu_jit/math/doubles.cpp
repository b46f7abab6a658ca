#include "math/doubles.hpp"

#include <plugdnn/sdk/exactness.hpp>

namespace plugdnn::jit {
namespace {

bool stays_in_s32_lanes(ProblemView problem) {
    if (!problem.post_ops().empty()) return false;
    switch (problem.algorithm()) {
        case dnnl_eltwise_relu: return problem.parameters().alpha == 0 && !problem.is_backward();
        case dnnl_pooling_max: return problem.propagation() == dnnl_forward_inference;
        case dnnl_resampling_nearest: return !problem.is_backward();
        case dnnl_reduction_max:
        case dnnl_reduction_min: return true;
        case dnnl_reduction_sum:
            return problem[DNNL_ARG_SRC].type != dnnl_s32 && largest_integer_sum(problem) <= INT32_MAX / 2;
        case dnnl_binary_add:
        case dnnl_binary_sub:
        case dnnl_binary_mul:
        case dnnl_binary_div: return false;
        default: return problem.kind() == dnnl_binary || only_copies(problem);
    }
}

// This is how an integer GEMM with factors ends.
bool combines_scaled_s32(ProblemView problem) {
    return problem.kind() == dnnl_binary && problem.has_feature(plugdnn_feature_scales) &&
           problem[DNNL_ARG_SRC].type == dnnl_s32 && problem[DNNL_ARG_DST].type == dnnl_s32;
}

} // namespace

bool needs_doubles(ProblemView problem) {
    return (f32_may_round_integers(problem) && !stays_in_s32_lanes(problem)) || combines_scaled_s32(problem);
}

} // namespace plugdnn::jit
