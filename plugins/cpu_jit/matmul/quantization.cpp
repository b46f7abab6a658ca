#include "matmul/quantization.hpp"

#include <bit>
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
    return is_loadable(values.type) && is_row_major(values) && is_matrix && rows_start_on_bytes &&
           (count == 1 || count == weights.dims[columns]);
}

// Whether the kernel can walk the groups: each is whole words of B, and a power of two of them share a value.
bool has_regular_groups(const GemmProblem& gemm) {
    const Dim group = gemm.quantization_depth();
    if (group == 0) return true;
    const auto is_regular = [&](Dim depth) {
        return depth == 0 || std::has_single_bit(size_t(depth / group));
    };
    return group * bit_width(gemm.b.type) % 32 == 0 && group % 2 == 0 && is_regular(gemm.a_scales.depth) &&
           is_regular(gemm.b_scales.depth) && is_regular(gemm.b_zero_points.depth);
}

bool fuse_weights_quantization(ProblemView problem, GemmProblem& gemm) {
    const Tensor &weights = problem[DNNL_ARG_WEIGHTS], &scales = problem[scales_of(DNNL_ARG_WEIGHTS)],
                 &zero_points = problem[zero_points_of(DNNL_ARG_WEIGHTS)];
    const bool is_matmul = problem.kind() == dnnl_matmul;
    const int depth = is_matmul ? weights.rank - 2 : 1, columns = is_matmul ? weights.rank - 1 : 0;
    if (!suits_epilogue(scales, weights, depth) && !take(scales, weights, depth, columns, gemm.b_scales))
        return false;
    if (zero_points.rank > 0 && !take(zero_points, weights, depth, columns, gemm.b_zero_points)) return false;
    return has_regular_groups(gemm) && (gemm.quantization_depth() == 0 || is_matmul || weights.rank == 2);
}

// Takes the source's zero point, and its scales unless the epilogue can, if the sums are of integers.
bool fuse_source_quantization(Isa isa, ProblemView problem, GemmProblem& gemm) {
    const Tensor &source = problem[DNNL_ARG_SRC], &scales = problem[scales_of(DNNL_ARG_SRC)];
    const int depth = source.rank - 1;
    const Dim zero_points = volume(problem[zero_points_of(DNNL_ARG_SRC)]);
    GemmProblem fused = gemm;
    fused.a_zero_point = zero_points > 0;
    if (!suits_epilogue(scales, source, depth)) {
        const bool has_every_row = problem.kind() == dnnl_matmul && is_row_major(scales) &&
                                   std::equal(scales.dims, scales.dims + depth, problem[DNNL_ARG_DST].dims);
        if (!has_every_row) return false;
        fused.a_scales = {{scales.type}, source.dims[depth] / scales.dims[depth]};
    }
    const bool has_integers = fused.sums_integers() || fused.can_sum_groups_as_integers(isa);
    if (zero_points > 1 || bit_width(source.type) < 8 || !has_regular_groups(fused) ||
        ((fused.a_zero_point || fused.a_scales) && !has_integers))
        return false;
    gemm = fused;
    return true;
}

// Whether bf16 holds an input times its scales exactly, as it does in the MX and NVFP4 formats.
bool is_exact_in_bf16(ProblemView problem, int id) {
    const DataType type = problem[id].type, scales = problem[scales_of(id)].type;
    return is_narrow_float(type) && !problem.has(zero_points_of(id)) &&
           (!problem.has(scales_of(id)) || is_narrow_float(scales));
}

} // namespace

std::optional<InputQuantization> assign_quantization(Isa isa, ProblemView problem, GemmProblem& gemm) {
    InputQuantization result{.epilogue_parts = Epilogue::everything};
    gemm.may_round_to_bf16 = is_one_of(problem->fpmath_mode, dnnl_fpmath_mode_bf16, dnnl_fpmath_mode_any);
    if (!problem.has_feature(features::quantization) && bit_width(gemm.a.type) >= 8) return result;
    const bool had_integers = gemm.sums_integers();
    const auto dequantized_type = [&](int id) {
        return is_exact_in_bf16(problem, id) ? dnnl_bf16 : dnnl_f32;
    };
    // oneDNN defines integer weights to be scaled into the source's type.
    gemm.may_round_scaled_b = gemm.may_round_to_bf16 ||
                              (gemm.a.type == dnnl_bf16 && is_integer(gemm.b.type)) ||
                              is_exact_in_bf16(problem, DNNL_ARG_WEIGHTS);

    result.dequantizes_b = !fuse_weights_quantization(problem, gemm);
    if (result.dequantizes_b) {
        gemm.b_scales = gemm.b_zero_points = {};
        gemm.b.type = dequantized_type(DNNL_ARG_WEIGHTS);
    }
    if (result.dequantizes_b || gemm.b_scales) result.epilogue_parts &= ~Epilogue::weights_scales;

    result.dequantizes_a = !fuse_source_quantization(isa, problem, gemm);
    if (result.dequantizes_a) gemm.a.type = dequantized_type(DNNL_ARG_SRC);
    if (result.dequantizes_a || gemm.a_scales) result.epilogue_parts &= ~Epilogue::src_scales;

    const bool is_exact = had_integers && problem[DNNL_ARG_DST].type == dnnl_s32 &&
                          !problem.has_feature(plugdnn_feature_scales);
    if (is_exact && !gemm.sums_integers()) return std::nullopt;
    return result;
}

} // namespace plugdnn::jit
