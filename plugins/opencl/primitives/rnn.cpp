#include "primitives/rnn.hpp"

#include "primitives/primitives.hpp"

namespace plugdnn::opencl {
namespace {

Dim widest_state(const Recurrence& sizes) { return std::max(sizes.state_channels, sizes.output_channels); }

// The records of all layers, by layer, direction, turn and sample. A row holds, one after another,
// the hidden state, the cell state, `inner`, and the gates.
View allocate_records(Schedule& schedule) {
    const Recurrence sizes(schedule.problem());
    const Dim width = widest_state(sizes) + (2 + sizes.gates) * sizes.hidden_channels;
    const Sizes shape{sizes.layers, sizes.directions, sizes.steps + 1, sizes.batch, width};
    if (schedule.problem().propagation() == dnnl_forward_inference) return schedule.temporary(shape);
    return schedule.workspace(row_major(shape, dnnl_f32));
}

LayerRecord record_in(const View& rows, const Recurrence& sizes) {
    const Dim channels = sizes.hidden_channels;
    const auto part = [&](Dim first, Dim gates, Dim count) {
        return *rows.slice(2, first, gates * count)
                    .walked({{0, sizes.steps + 1}, {1, sizes.batch}, {}, {2, gates, count}, {2, count}});
    };
    const auto turns = [&](const View& view, Dim first) { return view.slice(turn_axis, first, sizes.steps); };
    const View before = part(0, 1, sizes.state_channels);
    const View after = part(0, 1, sizes.output_channels);
    const View cell = part(widest_state(sizes), 1, channels);
    return {.hidden_before = turns(before, 0),
            .hidden_after = turns(after, 1),
            .cell_before = turns(cell, 0),
            .cell_after = turns(cell, 1),
            .gates = turns(part(widest_state(sizes) + 2 * channels, sizes.gates, channels), 0),
            .inner = turns(part(widest_state(sizes) + channels, 1, channels), 0),
            .first_hidden = before.at(turn_axis, 0),
            .last_hidden = after.at(turn_axis, sizes.steps),
            .first_cell = cell.at(turn_axis, 0),
            .last_cell = cell.at(turn_axis, sizes.steps)};
}

View as_sequence(const View& view) { return view.arranged({0, 1, new_axis, new_axis, 2}); }

// The layers of one direction, from the first.
std::vector<RnnLayer> stack_of(Schedule& schedule, const View& records, Dim direction) {
    const Dim layers = Recurrence(schedule.problem()).layers;
    std::vector<RnnLayer> stack;
    stack.reserve(layers);
    for (Dim layer = 0; layer < layers; ++layer) stack.emplace_back(schedule, records, layer, direction);
    return stack;
}

View input_of(const std::vector<RnnLayer>& stack, size_t layer) {
    return layer == 0 ? stack[0].sequence(DNNL_ARG_SRC_LAYER) : stack[layer - 1].record().hidden_after;
}

void schedule_forward(Schedule& schedule, const View& records) {
    const Recurrence sizes(schedule.problem());
    const bool sums = sizes.direction == dnnl_bidirectional_sum;
    Expression sum = 0;
    for (Dim direction = 0; direction < sizes.directions; ++direction) {
        const std::vector<RnnLayer> stack = stack_of(schedule, records, direction);
        for (size_t layer = 0; layer < stack.size(); ++layer) stack[layer].forward(input_of(stack, layer));
        const RnnLayer& last = stack.back();
        sum = (sums ? sum : 0) + last.in_turns(last.record().hidden_after);
        if (!sums || direction == 1) map(schedule, {{last.in_turns(last.output(DNNL_ARG_DST_LAYER)), sum}});
    }
}

void schedule_backward(Schedule& schedule, const View& records) {
    Expression input_gradient = 0;
    Expression attention_gradient = 0;
    for (Dim direction = 0; direction < Recurrence(schedule.problem()).directions; ++direction) {
        const std::vector<RnnLayer> stack = stack_of(schedule, records, direction);
        View gradient = stack.back().output(DNNL_ARG_DIFF_DST_LAYER);
        for (size_t layer = stack.size(); layer-- > 0;)
            gradient = stack[layer].backward(input_of(stack, layer), gradient, attention_gradient);
        input_gradient = input_gradient + stack[0].in_turns(gradient);
    }
    map(schedule, {{as_sequence(schedule.view(DNNL_ARG_DIFF_SRC_LAYER)), input_gradient}});
    if (const View attention = schedule.view(DNNL_ARG_DIFF_AUGRU_ATTENTION))
        map(schedule, {{as_sequence(attention), attention_gradient}});
}

} // namespace

RnnLayer::RnnLayer(Schedule& schedule, const View& records, Dim layer, Dim direction)
    : schedule_(schedule),
      sizes_(schedule.problem()),
      layer_(layer),
      direction_(direction),
      record_(record_in(records.at(0, layer).at(1, direction).arranged({2, 3, 4}), sizes_)) {}

Activation RnnLayer::activation() const {
    const Parameters& parameters = schedule_.problem().parameters();
    return {parameters.activation, parameters.alpha, parameters.beta};
}

View RnnLayer::weights(int argument) const {
    const View all = schedule_.view(argument);
    if (!all) return {};
    const View own = all.at(0, layer_).at(1, direction_);
    if (primal_of(argument) == DNNL_ARG_WEIGHTS_PROJECTION)
        return own.arranged({new_axis, new_axis, 2, new_axis, 3});
    return own.rank() == rnn_rank ? own : own.arranged({new_axis, new_axis, new_axis, 2, 3});
}

View RnnLayer::state(int argument) const {
    const View all = schedule_.view(argument);
    return all ? all.at(0, layer_).at(1, direction_).arranged({new_axis, 2, new_axis, new_axis, 3}) : View{};
}

View RnnLayer::sequence(int argument) const {
    const View view = schedule_.view(argument);
    return view ? in_turns(as_sequence(view)) : View{};
}

View RnnLayer::output(int argument) const {
    const Dim first = sizes_.direction == dnnl_bidirectional_concat ? direction_ * sizes_.output_channels : 0;
    return sequence(argument).slice(channel_axis, first, sizes_.output_channels);
}

View RnnLayer::temporary(Dim turns, Dim gates, Dim channels) const {
    return schedule_.temporary({turns, sizes_.batch, 1, gates, channels});
}

void RnnLayer::multiply(const View& a, const View& b, const Axes& depth, const Stores& finish) const {
    Contraction contraction{.shape = a.shape(), .depth = depth, .a = a, .b = b};
    for (int axis = 0; axis < rnn_rank; ++axis) {
        if (std::find(depth.begin(), depth.end(), axis) != depth.end()) continue;
        const bool is_column = a.axes[axis].size == 1;
        (is_column ? contraction.columns : contraction.rows).push_back(axis);
        if (is_column) contraction.shape[axis] = b.axes[axis].size;
    }
    contract(schedule_, Method::best, contraction, finish);
}

void schedule_rnn(Schedule& schedule) {
    if (is_integer(schedule.problem()[DNNL_ARG_WEIGHTS_LAYER].type))
        throw Error(dnnl_unimplemented, "it has no integer RNN");
    const View records = allocate_records(schedule);
    schedule.problem().is_backward() ? schedule_backward(schedule, records)
                                     : schedule_forward(schedule, records);
}

} // namespace plugdnn::opencl
