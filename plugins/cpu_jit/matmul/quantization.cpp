#include "matmul/quantization.hpp"

#include <plugdnn/sdk/layout.hpp>

#include "epilogue/epilogue.hpp"
#include "vector/memory.hpp"

namespace plugdnn::jit {
namespace {

// Whether an input's scales have no groups, and are the same along its axis of depth.
bool suits_epilogue(const Tensor& scales, const Tensor& input, int depth) {
    for (int axis = 0; axis < scales.rank; ++axis)
        if (scales.dims[axis] > 1 && (axis == depth || scales.dims[axis] != input.dims[axis])) return false;
    return true;
}

// Takes the weights' scales or zero points, if they vary only by column and by groups of depth.
bool take(const Tensor& values, const Tensor& weights, int depth, int columns,
          GemmProblem::Quantization& kind) {
    const Dim groups = values.dims[depth], count = values.dims[columns];
    const bool is_matrix = volume(values) == groups * count && (groups == 1 || count == 1 || depth < columns);
    const bool rows_start_on_bytes = groups == 1 || count * bit_width(values.type) % 8 == 0;
    kind = {{values.type, count > 1}, groups > 1 ? weights.dims[depth] / groups : 0};
    return is_vector_type(values.type) && is_row_major(values) && is_matrix && rows_start_on_bytes &&
           (count == 1 || count == weights.dims[columns]);
}

bool fuse_weights_quantization(ProblemView problem, GemmProblem& gemm) {
    const Tensor &weights = problem[DNNL_ARG_WEIGHTS], &scales = problem[scales_of(DNNL_ARG_WEIGHTS)],
                 &zero_points = problem[zero_points_of(DNNL_ARG_WEIGHTS)];
    const bool is_matmul = problem.kind() == dnnl_matmul;
    const int depth = is_matmul ? weights.rank - 2 : 1, columns = is_matmul ? weights.rank - 1 : 0;
    if (!suits_epilogue(scales, weights, depth) && !take(scales, weights, depth, columns, gemm.b_scales))
        return false;
    if (zero_points.rank > 0 && !take(zero_points, weights, depth, columns, gemm.b_zero_points)) return false;
    const Dim group = gemm.quantization_depth();
    return group == 0 || (gemm.b_scales.depth % group == 0 && gemm.b_zero_points.depth % group == 0 &&
                          group * bit_width(weights.type) % 32 == 0 && (is_matmul || weights.rank == 2));
}

} // namespace

std::optional<InputQuantization> assign_quantization(ProblemView problem, GemmProblem& gemm) {
    InputQuantization result{.epilogue_parts = Epilogue::everything};
    if (!problem.has_feature(features::quantization)) return result;
    const bool had_integers = gemm.sums_integers();

    result.dequantizes_b = !fuse_weights_quantization(problem, gemm);
    if (result.dequantizes_b) {
        gemm.b_scales = gemm.b_zero_points = {};
        gemm.b.type = dnnl_f32;
    }
    if (result.dequantizes_b || gemm.b_scales) result.epilogue_parts &= ~Epilogue::weights_scales;

    const Tensor& source = problem[DNNL_ARG_SRC];
    const Dim zero_points = volume(problem[zero_points_of(DNNL_ARG_SRC)]);
    result.dequantizes_a = zero_points > (gemm.sums_integers() ? 1 : 0) ||
                           !suits_epilogue(problem[scales_of(DNNL_ARG_SRC)], source, source.rank - 1);
    gemm.a_zero_point = zero_points > 0 && !result.dequantizes_a;
    if (result.dequantizes_a) {
        gemm.a.type = dnnl_f32;
        result.epilogue_parts &= ~Epilogue::src_scales;
    }

    const bool is_exact = had_integers && problem[DNNL_ARG_DST].type == dnnl_s32 &&
                          !problem.has_feature(plugdnn_feature_scales);
    if (is_exact && !gemm.sums_integers()) return std::nullopt;
    return result;
}

} // namespace plugdnn::jit
