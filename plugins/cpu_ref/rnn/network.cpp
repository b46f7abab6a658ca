// The layers, directions and steps of an RNN.
//
// The backward pass needs nothing from a workspace. It runs the network forwards to have the states,
// then replays the steps one by one on a tape, last first.
#include <plugdnn/sdk/lowering/recurrent.hpp>

#include "primitives/primitives.hpp"
#include "rnn/storage.hpp"

namespace plugdnn::reference {
namespace {

using Sequence = std::vector<Variable>; // By step.

// One layer in one direction.
struct Layer {
    Variable first_hidden, first_cell;
    Sequence hidden, cell;
};

class Network {
public:
    explicit Network(const Execution& execution)
        : execution_(execution),
          sizes_(execution.problem()),
          storage_(execution),
          input_(read_sequence(DNNL_ARG_SRC_LAYER, sizes_.input_channels)),
          attention_(read_sequence(DNNL_ARG_AUGRU_ATTENTION, 1)),
          stacks_(sizes_.directions, std::vector<Layer>(sizes_.layers)) {
        for (Dim direction = 0; direction < sizes_.directions; ++direction)
            for (Dim layer = 0; layer < sizes_.layers; ++layer) run_layer(layer, direction);
    }

    void write_results() {
        for (Dim direction = 0; direction < sizes_.directions; ++direction) {
            for (Dim layer = 0; layer < sizes_.layers; ++layer) {
                const auto [hidden, cell] = state_before(layer, direction, sizes_.steps);
                write(DNNL_ARG_DST_ITER, state_place(layer, direction), *hidden, hidden->values);
                write(DNNL_ARG_DST_ITER_C, state_place(layer, direction), *cell, cell->values);
            }
        }
        const bool sums = sizes_.direction == dnnl_bidirectional_sum;
        for (Dim step = 0; step < sizes_.steps; ++step) {
            for (Dim direction = 0; direction < (sums ? 1 : sizes_.directions); ++direction) {
                Variable& result = stacks_[direction].back().hidden[step];
                if (sums) add_direction(result, stacks_[1].back().hidden[step]);
                write(DNNL_ARG_DST_LAYER, result_place(step, direction), result, result.values);
            }
        }
    }

    void write_gradients() {
        for (Dim direction = 0; direction < sizes_.directions; ++direction) {
            for (Dim step = 0; Variable & result : stacks_[direction].back().hidden)
                read_gradient(DNNL_ARG_DIFF_DST_LAYER, result_place(step++, direction), result);
            for (Dim layer = sizes_.layers; layer-- > 0;) differentiate_layer(layer, direction);
        }
        for (Dim step = 0; step < sizes_.steps; ++step) {
            write_gradient(DNNL_ARG_DIFF_SRC_LAYER, {{step}, 1}, input_[step]);
            write_gradient(DNNL_ARG_DIFF_AUGRU_ATTENTION, {{step}, 1}, attention_[step]);
        }
    }

private:
    static Place state_place(Dim layer, Dim direction) { return {{layer, direction}, 2}; }

    Place result_place(Dim step, Dim direction) const {
        const bool side_by_side = sizes_.direction == dnnl_bidirectional_concat;
        return {{step, 0, side_by_side ? direction * sizes_.output_channels : 0}, 1};
    }

    // As in oneDNN, an integer result is the sum of the stored values, and so has their shift twice.
    void add_direction(Variable& result, const Variable& other) const {
        add_to(result.values, other.values);
        const ProblemView problem = execution_.problem();
        if (is_integer(problem[DNNL_ARG_DST_LAYER].type))
            for (double& value : result.values)
                value += double(problem->rnn_data_shift) / problem->rnn_data_scale;
    }

    Sequence read_sequence(int id, Dim channels) const {
        Sequence sequence(sizes_.steps);
        for (Dim step = 0; step < sizes_.steps; ++step)
            sequence[step] = storage_.read(id, {{step}, 1}, sizes_.batch, channels);
        return sequence;
    }

    void write(int id, const Place& place, const Variable& model, const std::vector<double>& values) const {
        storage_.write(id, place, model.rows, model.columns, values);
    }
    void write_gradient(int id, const Place& place, Variable& variable) const {
        write(id, place, variable, variable.ensure_gradient());
    }
    void read_gradient(int id, const Place& place, Variable& variable) const {
        add_to(variable.ensure_gradient(), storage_.read(id, place, variable.rows, variable.columns).values);
    }

    // A direction takes its steps in turns: from the first, or from the last.
    Dim step_of(Dim direction, Dim turn) const {
        return sizes_.runs_backwards(direction) ? sizes_.steps - 1 - turn : turn;
    }

    std::pair<Variable*, Variable*> state_before(Dim layer, Dim direction, Dim turn) {
        Layer& own = stacks_[direction][layer];
        if (turn == 0) return {&own.first_hidden, &own.first_cell};
        const Dim step = step_of(direction, turn - 1);
        return {&own.hidden[step], &own.cell[step]};
    }

    CellOutputs take_turn(Tape& tape, CellWeights& weights, Dim layer, Dim direction, Dim turn) {
        const Dim step = step_of(direction, turn);
        Variable& input = layer == 0 ? input_[step] : stacks_[direction][layer - 1].hidden[step];
        const auto [hidden, cell] = state_before(layer, direction, turn);
        return run_cell(execution_.problem(), weights,
                        {tape.use(input), tape.use(*hidden), tape.use(*cell), tape.use(attention_[step])});
    }

    void run_layer(Dim layer, Dim direction) {
        const Place place = state_place(layer, direction);
        const Dim cell_channels = sizes_.cell == dnnl_vanilla_lstm ? sizes_.hidden_channels : 0;
        Layer& own = stacks_[direction][layer];
        own = {storage_.read(DNNL_ARG_SRC_ITER, place, sizes_.batch, sizes_.state_channels),
               storage_.read(DNNL_ARG_SRC_ITER_C, place, sizes_.batch, cell_channels), Sequence(sizes_.steps),
               Sequence(sizes_.steps)};
        CellWeights weights = storage_.read_weights(layer, direction);
        for (Dim turn = 0; turn < sizes_.steps; ++turn) {
            Tape tape(execution_);
            const CellOutputs outputs = take_turn(tape, weights, layer, direction, turn);
            own.hidden[step_of(direction, turn)] = *outputs.hidden.variable;
            own.cell[step_of(direction, turn)] = *outputs.cell.variable;
        }
    }

    void differentiate_layer(Dim layer, Dim direction) {
        const Place place = state_place(layer, direction);
        const auto [last_hidden, last_cell] = state_before(layer, direction, sizes_.steps);
        read_gradient(DNNL_ARG_DIFF_DST_ITER, place, *last_hidden);
        read_gradient(DNNL_ARG_DIFF_DST_ITER_C, place, *last_cell);

        Layer& own = stacks_[direction][layer];
        CellWeights weights = storage_.read_weights(layer, direction);
        for (Dim turn = sizes_.steps; turn-- > 0;) {
            Tape tape(execution_);
            const CellOutputs outputs = take_turn(tape, weights, layer, direction, turn);
            outputs.hidden.variable->gradient = own.hidden[step_of(direction, turn)].gradient;
            outputs.cell.variable->gradient = own.cell[step_of(direction, turn)].gradient;
            tape.run_backwards();
        }
        write_gradient(DNNL_ARG_DIFF_SRC_ITER, place, own.first_hidden);
        write_gradient(DNNL_ARG_DIFF_SRC_ITER_C, place, own.first_cell);
        storage_.write_weight_gradients(layer, direction, weights);
    }

    const Execution& execution_;
    Recurrence sizes_;
    Storage storage_;
    Sequence input_, attention_;
    std::vector<std::vector<Layer>> stacks_; // By direction.
};

} // namespace

void compute_rnn(const Execution& execution) {
    Network network(execution);
    execution.problem().is_backward() ? network.write_gradients() : network.write_results();
}

} // namespace plugdnn::reference
