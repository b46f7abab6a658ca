// Shape rules of the six recurrent cells.
#include <plugdnn/sdk/lowering/recurrent.hpp>

#include "problem/rules.hpp"

namespace plugdnn::core {
namespace {

void check_options(const Problem& problem) {
    const Parameters& parameters = problem.parameters;
    require(is_one_of(problem.algorithm, dnnl_vanilla_rnn, dnnl_vanilla_lstm, dnnl_vanilla_gru, dnnl_lbr_gru,
                      dnnl_vanilla_augru, dnnl_lbr_augru),
            "algorithm ", int(problem.algorithm), " is not a recurrent cell");
    require(parameters.direction >= dnnl_unidirectional_left2right &&
                parameters.direction <= dnnl_bidirectional_sum,
            "direction ", int(parameters.direction), " is not valid");
    require(parameters.flags <= dnnl_rnn_flags_diff_weights_overwrite, "flags ", parameters.flags,
            " are not valid");
    if (problem.algorithm == dnnl_vanilla_rnn)
        require(is_one_of(parameters.activation, dnnl_eltwise_relu, dnnl_eltwise_tanh, dnnl_eltwise_logistic),
                "the activation must be relu, tanh or logistic");
}

void check_scales(const RnnScales& scales, Dim channels, const char* name) {
    require(scales.values.size() <= 1 || Dim(scales.values.size()) == channels, "there are ",
            scales.values.size(), " scales for the ", channels, " output channels of the ", name);
}

void check_gradients(const Problem& problem) {
    for (const ProblemArgument& argument : problem.arguments) {
        if (argument.id == DNNL_ARG_WORKSPACE) continue;
        const int twin =
            primal_of(argument.id) == argument.id ? gradient_of(argument.id) : primal_of(argument.id);
        expect_shape(problem, twin, shape_of(argument.desc->tensor));
    }
}

} // namespace

void complete_rnn(Problem& problem) {
    check_options(problem);
    const dnnl_alg_kind_t cell = problem.algorithm;
    const dnnl_rnn_direction_t direction = problem.parameters.direction;
    const Tensor& source = expect_tensor(problem, DNNL_ARG_SRC_LAYER, 3, 3);
    const Tensor& weights = expect_tensor(problem, DNNL_ARG_WEIGHTS_LAYER, 5, 5);
    const Dim steps = source.dims[0];
    const Dim batch = source.dims[1];
    const Dim inputs = source.dims[2];
    const Dim layers = weights.dims[0];
    const Dim directions = direction >= dnnl_bidirectional_concat ? 2 : 1;
    const Dim gates = gate_count(cell);
    const Dim hidden = weights.dims[4];
    const Dim states = expect_tensor(problem, DNNL_ARG_WEIGHTS_ITER, 5, 5).dims[2];
    const bool projects = problem.has(DNNL_ARG_WEIGHTS_PROJECTION);
    const Dim outputs = projects ? expect_tensor(problem, DNNL_ARG_WEIGHTS_PROJECTION, 4, 4).dims[3] : hidden;

    const auto expect_optional = [&](int id, bool allowed, std::initializer_list<Dim> shape) {
        if (!problem.has(id)) return;
        if (!allowed) fail(dnnl_invalid_arguments, "this cell has no ", argument_name(dnnl_rnn, id));
        expect_shape(problem, id, shape);
    };
    const bool lstm = cell == dnnl_vanilla_lstm;
    expect_shape(problem, DNNL_ARG_WEIGHTS_LAYER, {layers, directions, inputs, gates, hidden});
    expect_shape(problem, DNNL_ARG_WEIGHTS_ITER, {layers, directions, states, gates, hidden});
    expect_shape(problem, DNNL_ARG_DST_LAYER,
                 {steps, batch, direction == dnnl_bidirectional_concat ? 2 * outputs : outputs});
    expect_optional(DNNL_ARG_SRC_ITER, true, {layers, directions, batch, states});
    expect_optional(DNNL_ARG_DST_ITER, true, {layers, directions, batch, outputs});
    expect_optional(DNNL_ARG_SRC_ITER_C, lstm, {layers, directions, batch, hidden});
    expect_optional(DNNL_ARG_DST_ITER_C, lstm, {layers, directions, batch, hidden});
    expect_optional(DNNL_ARG_WEIGHTS_PEEPHOLE, lstm, {layers, directions, 3, hidden});
    expect_optional(DNNL_ARG_WEIGHTS_PROJECTION, lstm, {layers, directions, hidden, outputs});
    expect_optional(DNNL_ARG_BIAS, true,
                    {layers, directions, gates + int(is_linear_before_reset(cell)), hidden});
    expect_optional(DNNL_ARG_AUGRU_ATTENTION, has_attention(cell), {steps, batch, 1});
    if (has_attention(cell)) expect_tensor(problem, DNNL_ARG_AUGRU_ATTENTION);

    require(layers > 0, "there are no layers");
    require(layers == 1 || inputs == outputs, "stacked layers need equal input and output channels, not ",
            inputs, " and ", outputs);
    require(states == outputs || (steps == 1 && gates != 3), "the state has ", states,
            " channels on input but ", outputs, " on output");
    if (weights.type == dnnl_s8) {
        check_scales(problem.attributes.rnn_weights_scales, gates * hidden, "weights");
        if (projects) check_scales(problem.attributes.rnn_projection_scales, outputs, "projection");
        require_support(problem.propagation == dnnl_forward_inference,
                        "a quantized RNN serves inference only");
    }
    if (problem.is_backward()) check_gradients(problem);
}

} // namespace plugdnn::core
