// One step of each kind of cell.
#pragma once

#include "rnn/tape.hpp"

namespace plugdnn::reference {

// The parameters of one layer in one direction, by gate. Those that the problem lacks are empty.
struct CellWeights {
    std::vector<Variable> layer, iter, bias, peephole, projection;
};

struct CellInputs {
    Term input, hidden;
    Term cell;      // LSTM
    Term attention; // AUGRU
};

struct CellOutputs {
    Term hidden, cell;
};

CellOutputs run_cell(ProblemView problem, CellWeights& weights, const CellInputs& inputs);

} // namespace plugdnn::reference
