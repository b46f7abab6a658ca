#include "problem/abi_problem.hpp"

#include "descriptors/encodings.hpp"
#include "problem/rules.hpp"

namespace plugdnn::core {
namespace {

PostOpEntry post_op_from(ProblemView problem, size_t index) {
    const auto operand = [&](int role) -> const Tensor& { return problem[post_op_argument(index, role)]; };
    const auto desc = [&](int role) { return operand(role).rank ? make_desc(operand(role)) : nullptr; };
    const PostOp& step = problem.post_ops()[index];
    require_support(step.kind != dnnl_convolution, "a nested problem takes no depthwise post-op");
    return {step, desc(DNNL_ARG_SRC_1), desc(DNNL_ARG_SRC_2),
            varying_axes(shape_of(operand(DNNL_ARG_WEIGHTS)))};
}

} // namespace

AbiProblem::AbiProblem(const Problem& problem, int workspace_format) {
    const Attributes& attributes = problem.attributes;
    for (const PostOpEntry& entry : attributes.post_ops.entries) {
        PostOp& step = post_ops_.emplace_back(entry.step);
        if (step.kind == dnnl_convolution) step.type = problem[depthwise_input_id].type;
        if (step.kind == dnnl_sum && step.type == dnnl_data_type_undef)
            step.type = problem[DNNL_ARG_DST].type;
    }
    abi_ = {.struct_size = sizeof abi_,
            .kind = problem.kind,
            .propagation = problem.propagation,
            .algorithm = problem.algorithm,
            .features = attribute_features(problem) | encoding_features(problem),
            .parameters = problem.parameters,
            .post_op_count = post_ops_.size(),
            .post_ops = post_ops_.data(),
            .sum_scales = problem.sum_scales.data(),
            .fpmath_mode = attributes.fpmath_mode,
            .fpmath_on_integers = attributes.fpmath_on_integers,
            .accumulation_mode = attributes.accumulation_mode,
            .deterministic = attributes.deterministic,
            .rnn_data_scale = attributes.rnn_data_scale,
            .rnn_data_shift = attributes.rnn_data_shift,
            .rnn_weights_scales = attributes.rnn_weights_scales.effective(),
            .rnn_projection_scales = attributes.rnn_projection_scales.effective(),
            .workspace_format = workspace_format};

    // With room for a workspace or for indices, so that no pointer that a plugin keeps ever moves.
    constexpr size_t index_buffers = 2;
    const size_t rows = problem.arguments.size() + (abi_.features & features::encodings ? index_buffers : 1);
    tensors_.reserve(rows);
    arguments_.reserve(rows);
    for (const auto& [id, desc] : problem.arguments) {
        if (id == depthwise_input_id) continue;
        const uint32_t access = access_of(problem, id);
        append(id, access, desc->tensor);
        if (is_encoded(desc->tensor)) append_indices(id, access, desc->tensor);
        if (id == DNNL_ARG_WORKSPACE) continue;
        if (is_float4(desc->tensor.type) || desc->tensor.type == dnnl_e8m0)
            abi_.features |= plugdnn_feature_mx_types;
        if (id == scales_of(DNNL_ARG_DST) && access == plugdnn_write)
            abi_.features |= plugdnn_feature_dynamic_scales;
        if (is_opaque(desc->tensor)) abi_.features |= plugdnn_feature_opaque_layouts;
        if (!desc->has_runtime_values && volume(desc->tensor) == 0)
            abi_.features |= plugdnn_feature_empty_tensors;
    }
}

void AbiProblem::append(int id, uint32_t access, const Tensor& tensor) {
    arguments_.push_back({id, access, &tensors_.emplace_back(tensor)});
    abi_.arguments = arguments_.data();
    abi_.argument_count = arguments_.size();
}

// The operand of a post-op has the groups of the destination, so its own offsets are not needed.
void AbiProblem::append_indices(int id, uint32_t access, const Tensor& tensor) {
    tensors_.back() = ungrouped(tensor);
    for (int index = 1; index < buffer_count(tensor) && id < DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE; ++index)
        append(id + index, is_grouped(tensor) ? uint32_t{plugdnn_read} : access, index_buffer(tensor, index));
}

void AbiProblem::forget_layouts(const Problem& problem) {
    for (const Argument& argument : arguments_)
        if (const Tensor& asked = problem[argument.id];
            asked.rank > 0 && asked.format != argument.tensor->format)
            *argument.tensor = ungrouped(asked);
}

void AbiProblem::append_workspace(const Tensor& workspace) {
    append(DNNL_ARG_WORKSPACE, plugdnn_write, workspace);
}

Quantization quantization_of(int id, const Tensor& factors, const Tensor& tensor) {
    Quantization entry{.id = id, .mask = varying_axes(shape_of(factors)), .type = factors.type};
    for (int axis = std::max(factors.rank - 2, 0); axis < factors.rank; ++axis)
        if (factors.dims[axis] > 1)
            entry.groups[axis + 2 - factors.rank] = tensor.dims[axis] / factors.dims[axis];
    return entry;
}

Problem request_from(ProblemView problem) {
    Problem request{problem.kind(), problem.propagation(), problem.algorithm(), problem.parameters()};
    Attributes& attributes = request.attributes;
    require_support(!problem.has_feature(features::encodings), "a nested problem takes only dense tensors");
    for (const Argument& argument : problem.arguments()) {
        if (argument.id < DNNL_ARG_ATTR_SCALES) {
            request.set(argument.id, make_desc(*argument.tensor));
        } else if (argument.id < DNNL_ARG_ATTR_POST_OP_DW) {
            const Tensor& tensor = problem[argument.id % DNNL_ARG_ATTR_SCALES];
            attributes.set_quantization(quantization_of(argument.id, *argument.tensor, tensor));
        }
    }
    for (size_t index = 0; index < problem.post_ops().size(); ++index)
        attributes.post_ops.append(post_op_from(problem, index));
    take_random_attributes(request);
    attributes.fpmath_mode = checked_fpmath_mode(problem->fpmath_mode);
    attributes.fpmath_on_integers = problem->fpmath_on_integers;
    attributes.accumulation_mode = problem->accumulation_mode;
    attributes.deterministic = problem->deterministic;
    if (problem.kind() == dnnl_sum)
        request.sum_scales.assign(problem->sum_scales, problem->sum_scales + problem.source_count());
    return request;
}

} // namespace plugdnn::core
