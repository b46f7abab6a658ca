#include "problem/runtime_dims.hpp"

#include "base/error.hpp"

namespace plugdnn::core {
namespace {

constexpr Dim example_size = 256; // Any usual quantization group divides it.

// A post-op's operand of a fixed shape tells what the result's run-time dimensions will be.
Dim example_along(const Problem& problem, int id, int axis) {
    const int rank = problem[DNNL_ARG_DST].rank;
    const bool is_summed = problem.kind == dnnl_matmul && ((id == DNNL_ARG_SRC && axis == rank - 1) ||
                                                           (id == DNNL_ARG_WEIGHTS && axis == rank - 2));
    if (is_summed) return example_size;
    for (const PostOpEntry& entry : problem.attributes.post_ops.entries)
        if (entry.operand && entry.operand->tensor.dims[axis] > 1) return entry.operand->tensor.dims[axis];
    return example_size;
}

// Run-time strides are taken to be the outer ones, in row-major order.
Desc example_of(const Problem& problem, int id, const Desc& desc) {
    Tensor tensor = desc->tensor;
    require(!is_any(tensor), "a tensor with run-time dimensions must have a layout, not `any`");
    for (int axis = 0; axis < tensor.rank; ++axis) {
        if (is_runtime(tensor.dims[axis]))
            tensor.dims[axis] = tensor.padded_dims[axis] = example_along(problem, id, axis);
        if (is_runtime(tensor.strides[axis])) tensor.strides[axis] = INT64_MAX - axis;
    }
    return make_desc(with_order(tensor, axis_order(tensor)));
}

} // namespace

Problem replace_runtime_descs(Problem problem, const std::function<Desc(int, const Desc&)>& replacement) {
    const auto visit = [&](int id, Desc& desc) {
        if (desc && desc->has_runtime_values) desc = replacement(id, desc);
    };
    for (auto& [id, desc] : problem.arguments) visit(id, desc);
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
