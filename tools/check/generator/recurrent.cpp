#include <cmath>

#include "check/generator/primitives.hpp"

namespace plugdnn::check {
namespace {

struct Network {
    Text cell, direction;
    Dim layers, directions, steps, batch, gates, inputs, hidden, outputs;
    bool has_peephole, has_projection, has_bias, has_first_state, has_last_state;

    bool is_lstm() const { return cell == "vanilla_lstm"; }
};

Network draw_network(Draft& draft) {
    Network network{
        .cell = draft.one_of({"vanilla_lstm", "vanilla_lstm", "vanilla_lstm", "vanilla_gru", "vanilla_gru",
                              "lbr_gru", "vanilla_rnn", "vanilla_augru", "lbr_augru"}),
        .direction = draft.one_of({"unidirectional_left2right", "unidirectional_left2right",
                                   "unidirectional_right2left", "bidirectional_concat", "bidirectional_sum"}),
        .layers = draft.one_of({1, 1, 2, 3}),
        .steps = draft.stretch(draft.between(1, 6), 1000),
        .batch = draft.stretch(draft.one_of({Dim{1}, draft.between(1, 9), draft.between(1, 40)}), 2000, 0.3),
        .hidden = draft.channels()};
    network.directions = network.direction.starts_with("bi") ? 2 : 1;
    network.gates = network.is_lstm() ? 4 : network.cell == "vanilla_rnn" ? 1 : 3;
    network.has_peephole = network.is_lstm() && draft.chance(0.25);
    network.has_projection = network.is_lstm() && draft.chance(0.25);
    network.has_bias = draft.chance(0.85);
    network.has_first_state = draft.chance(0.75);
    network.has_last_state = draft.chance(0.75);
    network.outputs = network.has_projection ? draft.channels() : network.hidden;
    network.inputs = network.layers > 1 ? network.outputs : draft.channels();
    return network;
}

struct Types {
    Text data, weights, state, result;
};

// `prefix` is "diff_" for the gradients.
void draw_tensors(Draft& draft, const Network& network, const Text& prefix, const Types& types) {
    const Dim layers = network.layers;
    const Dim directions = network.directions;
    const auto data_style = [&] {
        return draft.chance(0.85) ? Style::plain : draft.one_of({Style::any, Style::permuted, Style::gaps});
    };
    const auto add_data = [&](bool is_present, const char* name, const Text& type, const Dims& shape) {
        if (is_present) draft.tensor(prefix + name, type, shape, data_style());
    };
    const auto add_weights = [&](bool is_present, const char* name, const Dims& shape) {
        if (is_present)
            draft.tensor(prefix + name, types.weights, shape, draft.chance(0.6) ? Style::any : data_style());
    };
    const Dims state{layers, directions, network.batch, network.outputs};
    const Dims cell{layers, directions, network.batch, network.hidden};
    const Text cell_type = types.data == "f16" ? "f16" : "f32";
    const Dim result_channels = network.outputs * (network.direction == "bidirectional_concat" ? 2 : 1);
    add_data(true, "src_layer", types.data, {network.steps, network.batch, network.inputs});
    add_data(network.has_first_state, "src_iter", types.state, state);
    add_data(network.has_first_state && network.is_lstm(), "src_iter_c", cell_type, cell);
    add_weights(true, "wei_layer", {layers, directions, network.inputs, network.gates, network.hidden});
    add_weights(true, "wei_iter", {layers, directions, network.outputs, network.gates, network.hidden});
    add_data(network.has_peephole, "wei_peephole", "f32", {layers, directions, 3, network.hidden});
    add_weights(network.has_projection, "wei_proj", {layers, directions, network.hidden, network.outputs});
    add_data(network.has_bias, "bias", cell_type,
             {layers, directions, network.gates + Dim{network.cell.starts_with("lbr")}, network.hidden});
    add_data(true, "dst_layer", types.result, {network.steps, network.batch, result_channels});
    add_data(network.has_last_state, "dst_iter", types.state, state);
    add_data(network.has_last_state && network.is_lstm(), "dst_iter_c", cell_type, cell);
}

// "mask:scales;", for weights of up to 1 / sqrt(depth).
Text weight_scales(Draft& draft, Dim depth, int mask, Dim channels) {
    const bool varies = draft.chance(0.5);
    Text scales = std::to_string(varies ? mask : 0);
    for (Dim channel = 0; channel < (varies ? channels : 1); ++channel)
        scales += (channel ? "x" : ":") +
                  text_of(std::round(std::sqrt(double(depth))) * double(draft.between(80, 120)));
    return scales + ";";
}

Types draw_quantization(Draft& draft, const Network& network) {
    // As bits of a mask over the weights, and over those of the projection.
    constexpr int gate_axis = 1 << 3;
    constexpr int channel_axis = 1 << 4;
    constexpr int projected_axis = 1 << 3;
    const Text data = network.is_lstm() ? draft.byte_type() : "u8";
    draft.attribute("rnn_data_qparams", data == "u8" ? draft.one_of({"63.5:64;", "100:128;"}) : "100:0;");
    draft.attribute("rnn_weights_qparams", weight_scales(draft, network.outputs, gate_axis | channel_axis,
                                                         network.gates * network.hidden));
    if (network.has_projection)
        draft.attribute("rnn_weights_projection_qparams",
                        weight_scales(draft, network.hidden, projected_axis, network.outputs));
    return {data, "s8", draft.chance(0.5) ? data : "f32", draft.chance(0.5) ? data : "f32"};
}

} // namespace

void draw_rnn(Draft& draft) {
    const bool is_forward = draft.choose_pass({"backward"});
    const Network network = draw_network(draft);
    draft.parameter("alg", network.cell);
    draft.parameter("direction", network.direction);
    if (network.cell == "vanilla_rnn") {
        draft.parameter("activation", draft.one_of({"relu", "tanh", "logistic"}));
        draft.parameter("alpha", draft.one_of({"0", "0.25"}));
    }
    const bool may_quantize = draft.pass() == "forward_inference" &&
                              (network.is_lstm() || network.cell == "vanilla_gru") && !network.has_peephole;
    // A rounded state would fall on either side of a ReLU's kink.
    const bool must_be_exact = !is_forward && network.cell == "vanilla_rnn";
    const Text type =
        must_be_exact ? "f32" : draft.weighted({{8, "f32"}, {1.5, "bf16"}, {is_forward ? 0.5 : 0, "f16"}});
    draw_tensors(draft, network, "",
                 may_quantize && draft.chance(0.4) ? draw_quantization(draft, network)
                                                   : Types{type, type, type, type});
    if (!is_forward) {
        draw_tensors(draft, network, "diff_", {"f32", "f32", "f32", "f32"});
        if (draft.chance(0.4)) draft.parameter("flags", "O");
    }
    for (const auto& [key, value] : {std::pair{"l", network.layers},
                                     {"t", network.steps},
                                     {"mb", network.batch},
                                     {"sic", network.outputs},
                                     {"slc", network.inputs},
                                     {"dhc", network.hidden},
                                     {"dic", network.outputs}})
        draft.size(key, value);
    const Dim cells =
        network.layers * network.directions * network.steps * network.batch * network.gates * network.hidden;
    draft.count_flops(double(cells) * double(2 * (network.inputs + network.outputs) + 200) *
                      (is_forward ? 1 : 4));
}

} // namespace plugdnn::check
