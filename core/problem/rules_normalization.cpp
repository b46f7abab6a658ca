// Shape rules of batch, layer and group normalization, and the tensors that their flags imply.
#include "descriptors/views.hpp"
#include "problem/rules.hpp"

namespace plugdnn::core {
namespace {

constexpr unsigned common_flags = dnnl_use_global_stats | dnnl_use_scale | dnnl_use_shift;

const Tensor& expect_data(const Problem& problem, unsigned allowed_flags) {
    require((problem.parameters.flags & ~allowed_flags) == 0, "flags ", problem.parameters.flags,
            " include one that this normalization does not take");
    expect_shape(problem, DNNL_ARG_SRC, shape_of(expect_same_data_shape(problem, 2)));
    return problem[DNNL_ARG_SRC];
}

void add_statistics(Problem& problem, const Tensor& statistics) {
    const bool exposed =
        problem.propagation != dnnl_forward_inference || problem.has_flag(dnnl_use_global_stats);
    const Desc desc = exposed ? make_desc(statistics) : nullptr;
    problem.set(DNNL_ARG_MEAN, problem.has_flag(dnnl_rms_norm) ? nullptr : desc);
    problem.set(DNNL_ARG_VARIANCE, desc);
}

// Adds a scale and a shift, or their gradients, in the type that the request gives either of them.
void add_pair(Problem& problem, int scale, int shift, bool has_scale, bool has_shift, Dim channels) {
    const Tensor& given = problem[problem.has(scale) ? scale : shift];
    const DataType type = given.rank ? given.type : dnnl_f32;
    require(!is_integer(type), "scale and shift need a floating-point type");
    const Desc desc = has_scale || has_shift ? make_desc(row_major({channels}, type)) : nullptr;
    problem.set(scale, has_scale ? desc : nullptr);
    problem.set(shift, has_shift ? desc : nullptr);
}

void add_scale_and_shift(Problem& problem, Dim channels) {
    const bool scales = problem.has_flag(dnnl_use_scale);
    const bool shifts = problem.has_flag(dnnl_use_shift);
    const bool learns = problem.propagation == dnnl_backward;
    add_pair(problem, DNNL_ARG_SCALE, DNNL_ARG_SHIFT, scales, shifts && !problem.is_backward(), channels);
    add_pair(problem, DNNL_ARG_DIFF_SCALE, DNNL_ARG_DIFF_SHIFT, scales && learns, shifts && learns, channels);
}

// One value per row, in the order in which the source stores its rows.
Tensor default_row_statistics(const Tensor& source) {
    const Tensor rows = any_tensor(shape_of(source).first(source.rank - 1), dnnl_f32);
    if (!is_blocked(source)) return row_major(rows);
    AxisOrder order = axis_order(source);
    const auto channels = std::find(order.begin(), order.end(), rows.rank);
    std::rotate(channels, channels + 1, order.end());
    return with_order(rows, order);
}

} // namespace

void complete_batch_normalization(Problem& problem) {
    const Dim channels =
        expect_data(problem, common_flags | dnnl_fuse_norm_relu | dnnl_fuse_norm_add_relu).dims[1];
    add_statistics(problem, row_major({channels}, dnnl_f32));
    add_scale_and_shift(problem, channels);
    if (!problem.has_flag(dnnl_fuse_norm_add_relu)) return;
    if (problem.is_backward()) {
        problem.set(DNNL_ARG_DIFF_SRC_1, problem.find(DNNL_ARG_DIFF_DST));
    } else {
        problem.set(DNNL_ARG_SRC_1, problem.find(DNNL_ARG_SRC));
    }
}

void complete_layer_normalization(Problem& problem) {
    const Tensor& source = expect_data(problem, common_flags | dnnl_rms_norm);
    Tensor statistics = default_row_statistics(source);
    if (const dnnl_memory_desc* given = problem.find(DNNL_ARG_VARIANCE)) {
        // Frameworks keep the normalized axis, or join the others.
        if (volume(given->tensor) == volume(statistics) && !same_shape(given->tensor, statistics)) {
            problem.set(DNNL_ARG_VARIANCE, reshaped(*given, shape_of(statistics)));
            given = problem.find(DNNL_ARG_VARIANCE);
        }
        expect_shape(problem, DNNL_ARG_VARIANCE, shape_of(statistics));
        require_support(given->tensor.type == dnnl_f32 && given->offset == 0,
                        "statistics must be a whole f32 tensor");
        if (!is_any(given->tensor)) statistics = given->tensor;
    }
    add_statistics(problem, statistics);
    add_scale_and_shift(problem, source.dims[source.rank - 1]);
}

void complete_group_normalization(Problem& problem) {
    const Tensor& source = expect_data(problem, common_flags);
    const Dim groups = problem.parameters.group_size;
    require(groups > 0 && source.dims[1] % groups == 0, groups, " groups do not divide ", source.dims[1],
            " channels");
    add_statistics(problem, row_major({source.dims[0], groups}, dnnl_f32));
    add_scale_and_shift(problem, source.dims[1]);
}

} // namespace plugdnn::core
