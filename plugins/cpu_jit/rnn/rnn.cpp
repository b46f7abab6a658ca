#include "rnn/rnn.hpp"

#include "compose/restaging.hpp"
#include "rnn/network.hpp"

namespace plugdnn::jit {
namespace {

bool is_matrix(int id) {
    return is_one_of(primal_of(id), DNNL_ARG_WEIGHTS_LAYER, DNNL_ARG_WEIGHTS_ITER,
                     DNNL_ARG_WEIGHTS_PROJECTION);
}

bool has_supported_type(ProblemView problem, const Argument& argument) {
    const DataType type = argument.tensor->type, source = problem[DNNL_ARG_SRC_LAYER].type;
    const bool is_float = is_ordinary_float(type);
    if (argument.id == DNNL_ARG_WORKSPACE) return true;
    if (!is_integer(source)) return is_float;
    if (is_matrix(argument.id)) return type == dnnl_s8;
    const bool is_state =
        is_one_of(argument.id, DNNL_ARG_SRC_LAYER, DNNL_ARG_SRC_ITER, DNNL_ARG_DST_LAYER, DNNL_ARG_DST_ITER);
    return is_float || (is_state && is_byte(type));
}

bool is_too_large(const Recurrence& sizes) {
    const Dim widest =
        std::max({sizes.input_channels, sizes.hidden_channels, sizes.state_channels, sizes.output_channels});
    return double(sizes.layers) * double(sizes.steps) * double(sizes.batch) * double(widest) > 0x1p48;
}

// The layout that an argument must be given or be copied to, if any. The products see to the weights.
std::optional<Tensor> required_layout(const Argument& argument, const Recurrence& sizes) {
    const Tensor& tensor = *argument.tensor;
    const bool is_gradient = argument.id != primal_of(argument.id);
    if (argument.id == DNNL_ARG_WORKSPACE || (is_matrix(argument.id) && !is_gradient)) return std::nullopt;
    const DataType type = is_gradient ? dnnl_f32 : tensor.type;
    const auto is_contiguous = [&](int axis) { return tensor.strides[axis] == 1 || tensor.dims[axis] == 1; };
    if (is_strided(tensor) && tensor.type == type &&
        (is_contiguous(tensor.rank - 1) || (is_matrix(argument.id) && is_contiguous(2))))
        return std::nullopt;
    // A gradient's product transposes one operand. If it is large, that had better be the narrower one.
    const bool is_large = sizes.steps * sizes.batch >= 128 && tensor.dims[2] >= 128;
    return is_matrix(argument.id) && !is_large ? rnn::with_inputs_innermost(with_type(tensor, type))
                                               : row_major(with_type(tensor, type));
}

} // namespace

Outcome plan_rnn(const Planner& planner, const Machine& given) {
    const ProblemView problem = planner.problem();
    for (const Argument& argument : problem.arguments())
        if (!has_supported_type(problem, argument)) return planner.decline("no kernel for this mix of types");
    if (problem.is_backward() && problem->workspace_format != rnn::workspace_format)
        return planner.decline("the forward pass kept no workspace of ours");
    const Recurrence sizes(problem);
    if (is_too_large(sizes)) return planner.decline("its states would not fit the address space");

    Machine machine = given;
    machine.amx =
        machine.amx && rnn::infers_on_narrow_types(problem) &&
        rnn::prefers_amx(problem[DNNL_ARG_SRC_LAYER].type, sizes.steps * sizes.batch, sizes.state_channels) &&
        machine.claim_amx();
    Restaging restaging(planner, machine);
    for (const Argument& argument : problem.arguments())
        if (const auto layout = required_layout(argument, sizes)) restaging.require(argument.id, *layout);
    const auto plan = problem.is_backward() ? rnn::plan_backward : rnn::plan_forward;
    Outcome kernel = plan(planner, restaging, machine);
    planner.estimate_seconds(planner.plan().seconds + restaging.seconds());
    return restaging.around(std::move(kernel));
}

} // namespace plugdnn::jit
