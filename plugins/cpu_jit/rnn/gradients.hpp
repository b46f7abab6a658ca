// The gradients of an RNN's weights: after a layer's time loop, each is one product over all steps and rows.
#pragma once

#include "gemm/gemm.hpp"
#include "rnn/arrays.hpp"

namespace plugdnn::jit::rnn {

// gradient[input, gate, output] += the sum over rows of inputs[row, input] * terms[row, gate, output]
struct GradientParts {
    int id;
    Range gates;
    Array inputs; // ones for a bias or peephole weights
    Array terms;
    Dim first_term; // the gate of `terms` that belongs to the first of `gates`
};

class WeightGradient {
public:
    WeightGradient(ProblemView problem, const Machine& machine, const GradientParts& parts);

    double seconds() const { return gemm_.seconds(); }
    size_t scratch_bytes() const { return gemm_.scratch_bytes(); }
    void prepare() { gemm_.prepare(); }
    void operator()(const Execution& execution, Dim layer, std::byte* scratch) const;

private:
    GemmProblem describe(ProblemView problem);

    GradientParts parts_;
    Dim layer_stride_ = 0, gate_stride_ = 0;
    bool inputs_innermost_ = false;
    Gemm gemm_;
};

} // namespace plugdnn::jit::rnn
