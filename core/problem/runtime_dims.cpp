#include "problem/runtime_dims.hpp"

#include <numeric>

#include "base/error.hpp"
#include "descriptors/encodings.hpp"

namespace plugdnn::core {
namespace {

constexpr int summed_axis = DNNL_MAX_NDIMS;

// Axes with one role have one size. A role is an axis of the result, or the one that a matmul sums over.
int role_of(const Problem& problem, int id, int axis) {
    const int rank = problem[DNNL_ARG_DST].rank;
    const bool is_summed = problem.kind == dnnl_matmul && ((id == DNNL_ARG_SRC && axis == rank - 1) ||
                                                           (id == DNNL_ARG_WEIGHTS && axis == rank - 2));
    return is_summed ? summed_axis : axis;
}

// What a tensor of a fixed shape, such as a post-op's operand, tells about a run-time dimension. Or else
// zero.
Dim implied_size(const Problem& problem, int role) {
    Dim size = 0;
    const auto consult = [&](int id, const Desc& desc) {
        for (int axis = 0; desc && axis < desc->tensor.rank; ++axis)
            if (role_of(problem, id, axis) == role && desc->tensor.dims[axis] > 1)
                size = desc->tensor.dims[axis];
    };
    for (const auto& [id, desc] : problem.arguments)
        if (id < DNNL_ARG_ATTR_SCALES) consult(id, desc);
    for (const PostOpEntry& entry : problem.attributes.post_ops.entries) {
        consult(DNNL_ARG_DST, entry.operand);
        consult(DNNL_ARG_DST, entry.condition);
    }
    return size;
}

// Large along the matrix and small along the batches, so that even twelve dimensions make an ordinary tensor.
Dim example_size(const Problem& problem, int role) {
    if (const Dim implied = implied_size(problem, role)) return implied;
    const int first_matrix_axis = problem[DNNL_ARG_DST].rank - 2;
    if (role < first_matrix_axis) return 2;
    Dim whole_groups = 1;
    for (const Quantization& entry : problem.attributes.quantization) {
        const int argument = entry.id & ~(DNNL_ARG_ATTR_SCALES | DNNL_ARG_ATTR_ZERO_POINTS);
        for (int place = 0; place < 2; ++place) {
            if (role_of(problem, argument, first_matrix_axis + place) != role) continue;
            require(double(whole_groups) * double(entry.groups[place]) < 0x1p62, "the groups are too large");
            whole_groups = std::lcm(whole_groups, entry.groups[place]);
        }
    }
    constexpr Dim ordinary_size = 256;
    return round_up(ordinary_size, whole_groups);
}

// Run-time strides are taken to be the outer ones, in row-major order.
Desc example_of(const Problem& problem, int id, const Desc& desc) {
    Tensor tensor = desc->tensor;
    require(!is_any(tensor), "a tensor with run-time dimensions must have a layout, not `any`");
    for (int axis = 0; axis < tensor.rank; ++axis) {
        if (is_runtime(tensor.dims[axis])) {
            tensor.dims[axis] = example_size(problem, role_of(problem, id, axis));
            tensor.padded_dims[axis] = round_up(tensor.dims[axis], tile_extent(tensor, axis));
        }
        if (is_runtime(tensor.strides[axis])) tensor.strides[axis] = INT64_MAX - axis;
    }
    return make_desc(with_layout_of(tensor, tensor));
}

} // namespace

Problem replace_runtime_descs(Problem problem, const std::function<Desc(int, const Desc&)>& replacement) {
    const auto visit = [&](int id, Desc& desc) {
        if (desc && desc->has_runtime_values) desc = replacement(id, desc);
    };
    for (auto& [id, desc] : problem.arguments) visit(id, desc);
    visit(DNNL_ARG_ATTR_DROPOUT_MASK, problem.attributes.dropout.mask);
    auto& post_ops = problem.attributes.post_ops.entries;
    for (size_t index = 0; index < post_ops.size(); ++index) {
        visit(post_op_argument(index, DNNL_ARG_SRC_1), post_ops[index].operand);
        visit(post_op_argument(index, DNNL_ARG_SRC_2), post_ops[index].condition);
    }
    return problem;
}

Problem with_example_dims(const Problem& problem) {
    require_support(is_one_of(problem.kind, dnnl_matmul, dnnl_reorder),
                    "only matmul and reorder take run-time dimensions");
    require_support(!is_grouped(problem[DNNL_ARG_SRC]), "a grouped matmul takes no run-time dimensions");
    return replace_runtime_descs(problem,
                                 [&](int id, const Desc& desc) { return example_of(problem, id, desc); });
}

Problem with_runtime_dims_of(Problem example, const Problem& original) {
    example.attributes = original.attributes;
    replace_runtime_descs(original, [&](int id, const Desc& desc) {
        example.set(id, desc);
        return desc;
    });
    return example;
}

} // namespace plugdnn::core
