#include "api/describe.hpp"

namespace plugdnn::core {
namespace {

// A workspace made for other shapes would be read out of bounds.
void check_same_operation(const Problem& forward, const Problem& backward) {
    Parameters expected = backward.parameters;
    expected.flags = forward.parameters.flags;
    expected.epsilon = forward.parameters.epsilon;
    require(forward.algorithm == backward.algorithm && same_bytes(forward.parameters, expected),
            "the forward hint has another algorithm or other parameters than the backward pass");
    for (const auto& [id, desc] : backward.arguments) {
        const Tensor& original = forward[primal_of(id)];
        if (original.rank > 0 && !same_shape(original, desc->tensor))
            fail(dnnl_invalid_arguments, argument_name(backward.kind, id), " has shape ",
                 shape_of(desc->tensor), ", but the forward hint has ", shape_of(original));
    }
}

void take_hint(Request& request, const PrimitiveDesc& hint) {
    Problem& problem = request.problem;
    const Problem& forward = hint.problem();
    require(forward.kind == problem.kind && !forward.is_backward(),
            "the hint is not a forward pass of the same primitive");

    // With no other tensor to follow, the gradients take the layout of the forward pass.
    const Tensor& gradient = problem[DNNL_ARG_DIFF_DST];
    const Tensor& result = forward[DNNL_ARG_DST];
    if (is_one_of(problem.kind, dnnl_pooling, dnnl_resampling, dnnl_shuffle) && is_any(gradient) &&
        is_blocked(result) && same_shape(gradient, result))
        problem.set(DNNL_ARG_DIFF_DST, make_desc(with_layout_of(gradient, result)));

    if (!forward.has(DNNL_ARG_WORKSPACE) || !may_have_workspace(problem)) return;
    check_same_operation(forward, problem);
    problem.set(DNNL_ARG_WORKSPACE, forward.find(DNNL_ARG_WORKSPACE));
    request.owner = hint.plan().implementation().plugin;
    request.workspace_format = hint.plan().workspace_format();
}

} // namespace

Request request_for(dnnl_engine_t engine, const Operation& operation) {
    Request request{
        .problem = {operation.kind, operation.propagation, operation.algorithm, operation.parameters},
        .engine = &non_null(engine, "the engine")};
    Problem& problem = request.problem;
    for (const auto& [id, desc] : operation.tensors) problem.set(id, desc);
    if (operation.attributes) problem.attributes = *operation.attributes;
    return request;
}

dnnl_primitive_desc_t describe(Request&& request, const_dnnl_primitive_desc_t hint) {
    if (hint) take_hint(request, *hint);
    if (needs_workspace(request.problem) && !request.problem.has(DNNL_ARG_WORKSPACE)) {
        // A forward pass over empty tensors may have no workspace.
        require(hint && !hint->plan().has_work(),
                "this backward pass needs the descriptor of its forward training pass as a hint");
    }
    return new PrimitiveDesc(ranking_for(std::move(request)));
}

dnnl_prop_kind_t forward_pass(dnnl_prop_kind_t propagation) {
    require(is_one_of(propagation, dnnl_forward_training, dnnl_forward_inference), "propagation kind ",
            int(propagation), " is not a forward one");
    return propagation;
}

dnnl_prop_kind_t backward_pass(dnnl_prop_kind_t propagation) {
    require(is_one_of(propagation, dnnl_backward, dnnl_backward_data), "propagation kind ", int(propagation),
            " is not a backward one");
    return propagation;
}

} // namespace plugdnn::core
