#include "rnn/cells.hpp"

#include <plugdnn/sdk/lowering/recurrent.hpp>

#include "rnn/quantization.hpp"

namespace plugdnn::reference {
namespace {

Term sigmoid(Term a) { return apply({dnnl_eltwise_logistic}, a); }
Term tanh(Term a) { return apply({dnnl_eltwise_tanh}, a); }
Term one_minus(Term a) { return apply({dnnl_eltwise_linear, -1, 1}, a); }

class Cell {
public:
    Cell(ProblemView problem, CellWeights& weights, const CellInputs& inputs)
        : problem_(problem), weights_(weights), inputs_(inputs), tape_(*inputs.input.tape) {}

    Term vanilla() const {
        const Parameters& parameters = problem_.parameters();
        return apply({parameters.activation, parameters.alpha, parameters.beta}, gate(0));
    }

    CellOutputs lstm() const {
        const Term input = sigmoid(peeping(gate(0), inputs_.cell, 0));
        const Term forget = sigmoid(peeping(gate(1), inputs_.cell, 1));
        const Term cell = forget * inputs_.cell + input * tanh(gate(2));
        const Term hidden = held(sigmoid(peeping(gate(3), cell, 2)) * tanh(cell));
        if (weights_.projection.empty()) return {hidden, cell};
        return {held(product(hidden, tape_.use(weights_.projection[0]))), cell};
    }

    Term gru() const {
        Term update = sigmoid(gate(0));
        if (has_attention(problem_.algorithm())) update = update * one_minus(inputs_.attention);
        const Term reset = sigmoid(gate(1));
        const Term memory = is_linear_before_reset(problem_.algorithm())
                                ? reset * biased(from_state(inputs_.hidden, 2), 3)
                                : from_state(held(reset * inputs_.hidden), 2);
        return held(update * inputs_.hidden + one_minus(update) * tanh(from_input(2) + memory));
    }

private:
    Term biased(Term a, int number) const {
        return weights_.bias.empty() ? a : a + tape_.use(weights_.bias[number]);
    }
    Term from_input(int number) const {
        return biased(product(inputs_.input, tape_.use(weights_.layer[number])), number);
    }
    Term from_state(Term state, int number) const { return product(state, tape_.use(weights_.iter[number])); }
    Term gate(int number) const { return from_input(number) + from_state(inputs_.hidden, number); }

    Term peeping(Term a, Term cell, int number) const {
        return weights_.peephole.empty() ? a : a + cell * tape_.use(weights_.peephole[number]);
    }

    // An integer network rounds whatever goes into a matrix product.
    Term held(Term a) const {
        const DataQuantization quantization(problem_);
        if (!quantization.is_used()) return a;
        return map(
            a, [&](double x) { return quantization.rounded(x); }, [](double) { return 1; });
    }

    ProblemView problem_;
    CellWeights& weights_;
    const CellInputs& inputs_;
    Tape& tape_;
};

} // namespace

CellOutputs run_cell(ProblemView problem, CellWeights& weights, const CellInputs& inputs) {
    const Cell cell(problem, weights, inputs);
    if (problem.algorithm() == dnnl_vanilla_lstm) return cell.lstm();
    return {problem.algorithm() == dnnl_vanilla_rnn ? cell.vanilla() : cell.gru(), inputs.cell};
}

} // namespace plugdnn::reference
