#include "primitives/rnn.hpp"

namespace plugdnn::opencl {
namespace {

// One turn of each cell. The gates hold their input's part and their bias when it starts.
class ForwardTurn {
public:
    explicit ForwardTurn(const RnnLayer& layer)
        : layer_(layer),
          record_(layer.record()),
          weights_(layer.weights(DNNL_ARG_WEIGHTS_ITER)),
          gates_(now(record_.gates)),
          before_(now(record_.hidden_before)),
          after_(now(record_.hidden_after)),
          inner_(now(record_.inner)) {}

    void vanilla() const {
        const Expression sum = Expression::result() + gates_;
        multiply(before_, weights_, {{gates_, sum}, {after_, layer_.activation()(sum)}});
    }

    void lstm() const {
        multiply(before_, weights_, {{gates_, Expression::result() + gates_}});
        const View peephole = layer_.weights(DNNL_ARG_WEIGHTS_PEEPHOLE);
        const auto opening = [&](Dim number, const Expression& cell, Dim peeping) {
            return logistic((peephole ? cell * gate(peephole, peeping) : 0) + gate(gates_, number));
        };
        const Expression old_cell = now(record_.cell_before);
        const Expression input = opening(0, old_cell, 0);
        const Expression forget = opening(1, old_cell, 1);
        const Expression candidate = tanh(gate(gates_, 2));
        const Expression cell = forget * old_cell + input * candidate;
        const Expression output = opening(3, cell, 2);
        map(layer_.schedule(), {{gate(gates_, 0), input},
                                {gate(gates_, 1), forget},
                                {gate(gates_, 2), candidate},
                                {now(record_.cell_after), cell},
                                {gate(gates_, 3), output},
                                {layer_.has_projection() ? inner_ : after_, tanh(cell) * output}});
        if (layer_.has_projection())
            multiply(inner_, layer_.weights(DNNL_ARG_WEIGHTS_PROJECTION), {{after_, Expression::result()}});
    }

    void gru() const {
        const View first_two = first_gates(gates_, 2);
        multiply(before_, first_gates(weights_, 2),
                 {{first_two, logistic(Expression::result() + first_two)}});
        map(layer_.schedule(), {{inner_, gate(gates_, 1) * before_}});
        const Expression candidate = tanh(Expression::result() + gate(gates_, 2));
        multiply(inner_, gate(weights_, 2),
                 {{gate(gates_, 2), candidate}, {after_, blend(gate(gates_, 0), candidate)}});
    }

    void linear_before_reset_gru() const {
        const View from_state = layer_.temporary(1, 3, layer_.sizes().hidden_channels);
        const View bias = layer_.weights(DNNL_ARG_BIAS);
        multiply(before_, weights_, {{from_state, Expression::result()}});
        const Expression update = logistic(gate(gates_, 0) + gate(from_state, 0));
        const Expression reset = logistic(gate(gates_, 1) + gate(from_state, 1));
        const Expression linear = gate(from_state, 2) + or_zero(bias ? gate(bias, 3) : bias);
        const Expression candidate = tanh(reset * linear + gate(gates_, 2));
        map(layer_.schedule(), {{gate(gates_, 0), update},
                                {gate(gates_, 1), reset},
                                {inner_, linear},
                                {gate(gates_, 2), candidate},
                                {after_, blend(update, candidate)}});
    }

private:
    static View now(const View& sequence) { return sequence.stepping(turn_axis, 0, 1); }

    void multiply(const View& state, const View& weights, const Stores& finish) const {
        layer_.multiply(swap_channels(state), weights, {input_axis}, finish);
    }

    Expression blend(const Expression& update, const Expression& candidate) const {
        const View attention = layer_.sequence(DNNL_ARG_AUGRU_ATTENTION);
        const Expression kept = attention ? update * (1 - now(attention)) : update;
        return kept * before_ + (1 - kept) * candidate;
    }

    const RnnLayer& layer_;
    const LayerRecord& record_;
    View weights_, gates_, before_, after_, inner_;
};

} // namespace

void RnnLayer::forward(const View& input) const {
    const View bias = weights(DNNL_ARG_BIAS);
    multiply(
        swap_channels(input), weights(DNNL_ARG_WEIGHTS_LAYER), {input_axis},
        {{record_.gates, Expression::result() + or_zero(bias ? first_gates(bias, sizes_.gates) : bias)}});
    map(schedule_, {{record_.first_hidden, or_zero(state(DNNL_ARG_SRC_ITER))}});
    if (is_lstm()) map(schedule_, {{record_.first_cell, or_zero(state(DNNL_ARG_SRC_ITER_C))}});

    schedule_.repeat(sizes_.steps, [&] {
        const ForwardTurn turn(*this);
        if (sizes_.cell == dnnl_vanilla_rnn) return turn.vanilla();
        if (is_lstm()) return turn.lstm();
        is_linear_before_reset(sizes_.cell) ? turn.linear_before_reset_gru() : turn.gru();
    });

    if (const View hidden = state(DNNL_ARG_DST_ITER)) map(schedule_, {{hidden, record_.last_hidden}});
    if (const View cell = state(DNNL_ARG_DST_ITER_C)) map(schedule_, {{cell, record_.last_cell}});
}

} // namespace plugdnn::opencl
