// The loop goes through the turns last first and keeps the gradient of every gate. The gradients of
// the weights and of the input are then one product each, over the whole sequence.
#include "primitives/rnn.hpp"

namespace plugdnn::opencl {
namespace {

class BackwardPass {
public:
    BackwardPass(const RnnLayer& layer, View output_gradient)
        : layer_(layer),
          schedule_(layer.schedule()),
          sizes_(layer.sizes()),
          record_(layer.record()),
          weights_(layer.weights(DNNL_ARG_WEIGHTS_ITER)),
          attention_(layer.sequence(DNNL_ARG_AUGRU_ATTENTION)),
          output_gradient_(std::move(output_gradient)),
          d_gates_(per_turn(sizes_.gates)),
          d_state_gates_(is_linear_before_reset(sizes_.cell) ? per_turn(sizes_.gates) : d_gates_),
          d_attention_terms_(attention_ ? per_turn(1) : View{}),
          d_projected_(layer.has_projection() ? layer.temporary(sizes_.steps, 1, sizes_.output_channels)
                                              : View{}),
          d_cell_(layer.temporary(1, 1, sizes_.hidden_channels)) {
        const View carried = layer.temporary(1, 1, std::max(sizes_.state_channels, sizes_.output_channels));
        d_after_ = carried.slice(channel_axis, 0, sizes_.output_channels);
        d_before_ = carried.slice(channel_axis, 0, sizes_.state_channels);
    }

    void run_turns() const {
        map(schedule_, {{d_after_, or_zero(layer_.state(DNNL_ARG_DIFF_DST_ITER))}});
        if (layer_.is_lstm()) map(schedule_, {{d_cell_, or_zero(layer_.state(DNNL_ARG_DIFF_DST_ITER_C))}});
        schedule_.repeat(sizes_.steps, [&] {
            const Expression d_hidden = d_after_ + now(output_gradient_);
            if (sizes_.cell == dnnl_vanilla_rnn) return vanilla(d_hidden);
            layer_.is_lstm() ? lstm(layer_.has_projection() ? unproject(d_hidden) : d_hidden) : gru(d_hidden);
        });
        if (const View hidden = layer_.state(DNNL_ARG_DIFF_SRC_ITER)) map(schedule_, {{hidden, d_before_}});
        if (const View cell = layer_.state(DNNL_ARG_DIFF_SRC_ITER_C)) map(schedule_, {{cell, d_cell_}});
    }

    void write_weight_gradients(const View& input) const {
        add_outer_products(layer_.weights(DNNL_ARG_DIFF_WEIGHTS_LAYER), input, d_gates_);
        const View d_weights = layer_.weights(DNNL_ARG_DIFF_WEIGHTS_ITER);
        if (is_one_of(sizes_.cell, dnnl_vanilla_gru, dnnl_vanilla_augru)) {
            add_outer_products(first_gates(d_weights, 2), record_.hidden_before, first_gates(d_gates_, 2));
            add_outer_products(gate(d_weights, 2), record_.inner, gate(d_gates_, 2));
        } else {
            add_outer_products(d_weights, record_.hidden_before, d_state_gates_);
        }
        if (layer_.has_projection())
            add_outer_products(layer_.weights(DNNL_ARG_DIFF_WEIGHTS_PROJECTION), record_.inner, d_projected_);
        if (const View d_bias = layer_.weights(DNNL_ARG_DIFF_BIAS)) {
            add_sums(first_gates(d_bias, sizes_.gates), d_gates_);
            if (is_linear_before_reset(sizes_.cell)) add_sums(gate(d_bias, 3), gate(d_state_gates_, 2));
        }
        if (const View d_peephole = layer_.weights(DNNL_ARG_DIFF_WEIGHTS_PEEPHOLE)) {
            add_sums(first_gates(d_peephole, 2), first_gates(d_gates_, 2) * record_.cell_before);
            add_sums(gate(d_peephole, 2), gate(d_gates_, 3) * record_.cell_after);
        }
    }

    View input_gradient(Dim channels) const {
        View gradient = layer_.temporary(sizes_.steps, 1, channels);
        pull_back(d_gates_, layer_.weights(DNNL_ARG_WEIGHTS_LAYER), {{gradient, Expression::result()}});
        return gradient;
    }

    // In the order of time.
    Expression attention_gradient() const {
        if (!attention_) return 0;
        const View sums = layer_.temporary(sizes_.steps, 1, 1);
        reduce(schedule_, op_add, d_attention_terms_.shape(), d_attention_terms_,
               {{sums, Expression::result()}});
        return layer_.in_turns(sums);
    }

private:
    View now(const View& sequence) const { return sequence.stepping(turn_axis, sizes_.steps - 1, -1); }
    View per_turn(Dim gates) const { return layer_.temporary(sizes_.steps, gates, sizes_.hidden_channels); }
    Expression gate_now(Dim number) const { return gate(now(record_.gates), number); }
    View d_gate_now(Dim number) const { return gate(now(d_gates_), number); }

    // The gradient of a product's input. The views of `finish` have its channels on `channel_axis`.
    void pull_back(const View& gradient, const View& weights, const Stores& finish) const {
        layer_.multiply(gradient, weights, {gate_axis, channel_axis}, with_views(finish, swap_channels));
    }

    Stores accumulate(const View& target) const {
        const bool overwrites = schedule_.problem().has_flag(dnnl_rnn_flags_diff_weights_overwrite);
        return {{target, overwrites ? Expression::result() : Expression::result() + target}};
    }

    void add_outer_products(const View& target, const View& input, const View& gradient) const {
        layer_.multiply(swap_channels(input), gradient, {turn_axis, sample_axis}, accumulate(target));
    }

    void add_sums(const View& target, const Expression& term) const {
        Sizes shape = target.shape();
        shape[turn_axis] = sizes_.steps;
        shape[sample_axis] = sizes_.batch;
        reduce(schedule_, op_add, shape, term, accumulate(target));
    }

    void vanilla(const Expression& d_hidden) const {
        map(schedule_, {{d_gate_now(0), layer_.activation().slope(gate_now(0)) * d_hidden}});
        pull_back(now(d_gates_), weights_, {{d_before_, Expression::result()}});
    }

    Expression unproject(const Expression& d_hidden) const {
        const View d_inner = layer_.temporary(1, 1, sizes_.hidden_channels);
        map(schedule_, {{now(d_projected_), d_hidden}});
        pull_back(now(d_projected_), layer_.weights(DNNL_ARG_WEIGHTS_PROJECTION),
                  {{d_inner, Expression::result()}});
        return d_inner;
    }

    void lstm(const Expression& d_hidden) const {
        const View peephole = layer_.weights(DNNL_ARG_WEIGHTS_PEEPHOLE);
        const auto peeped = [&](const Expression& d_gate, Dim number) {
            return peephole ? d_gate * gate(peephole, number) : 0;
        };
        const Expression input = gate_now(0);
        const Expression forget = gate_now(1);
        const Expression candidate = gate_now(2);
        const Expression output = gate_now(3);
        const Expression squashed = tanh(now(record_.cell_after));
        const Expression d_output = d_hidden * squashed * slope_from_logistic(output);
        const Expression d_cell =
            d_hidden * output * slope_from_tanh(squashed) + d_cell_ + peeped(d_output, 2);
        const Expression d_input = d_cell * candidate * slope_from_logistic(input);
        const Expression d_forget = d_cell * now(record_.cell_before) * slope_from_logistic(forget);
        map(schedule_, {{d_gate_now(3), d_output},
                        {d_gate_now(0), d_input},
                        {d_gate_now(1), d_forget},
                        {d_gate_now(2), d_cell * input * slope_from_tanh(candidate)},
                        {d_cell_, d_cell * forget + peeped(d_input, 0) + peeped(d_forget, 1)}});
        pull_back(now(d_gates_), weights_, {{d_before_, Expression::result()}});
    }

    void gru(const Expression& d_hidden) const {
        const Expression update = gate_now(0);
        const Expression reset = gate_now(1);
        const Expression candidate = gate_now(2);
        const Expression before = now(record_.hidden_before);
        const Expression unattended = attention_ ? 1 - now(attention_) : 1;
        const Expression kept = update * unattended;
        const Expression d_kept = (before - candidate) * d_hidden;
        const Expression d_update = d_kept * unattended * slope_from_logistic(update);
        const Expression d_candidate = (1 - kept) * d_hidden * slope_from_tanh(candidate);
        Stores stores{{d_gate_now(0), d_update}, {d_gate_now(2), d_candidate}, {d_before_, kept * d_hidden}};
        if (attention_) stores.push_back({now(d_attention_terms_), -(d_kept * update)});
        const Stores add_to_state{{d_before_, Expression::result() + d_before_}};

        if (is_linear_before_reset(sizes_.cell)) {
            const View d_state = now(d_state_gates_);
            const Expression d_reset = d_candidate * now(record_.inner) * slope_from_logistic(reset);
            stores.insert(stores.end(), {{d_gate_now(1), d_reset},
                                         {gate(d_state, 1), d_reset},
                                         {gate(d_state, 0), d_update},
                                         {gate(d_state, 2), d_candidate * reset}});
            map(schedule_, stores);
            return pull_back(d_state, weights_, add_to_state);
        }
        map(schedule_, stores);
        const Expression d_inner = Expression::result();
        pull_back(d_gate_now(2), gate(weights_, 2),
                  {{d_gate_now(1), d_inner * before * slope_from_logistic(reset)},
                   {d_before_, d_inner * reset + d_before_}});
        pull_back(first_gates(now(d_gates_), 2), first_gates(weights_, 2), add_to_state);
    }

    const RnnLayer& layer_;
    Schedule& schedule_;
    const Recurrence& sizes_;
    const LayerRecord& record_;
    View weights_, attention_, output_gradient_;
    // Gradients for each turn. Those of the gates are taken before the activation.
    View d_gates_;
    View d_state_gates_; // As the state's product sees them, which a linear-before-reset cell sets apart.
    View d_attention_terms_, d_projected_;
    // Gradients carried from turn to turn. The hidden state's two views share their memory.
    View d_cell_, d_after_, d_before_;
};

} // namespace

View RnnLayer::backward(const View& input, const View& output_gradient,
                        Expression& attention_gradient) const {
    const BackwardPass pass(*this, output_gradient);
    pass.run_turns();
    pass.write_weight_gradients(input);
    attention_gradient = attention_gradient + pass.attention_gradient();
    return pass.input_gradient(input.axes[channel_axis].size);
}

} // namespace plugdnn::opencl
