// Moves an RNN's matrices between its arguments and variables of real numbers.
#pragma once

#include "rnn/cells.hpp"
#include "rnn/quantization.hpp"

namespace plugdnn::reference {

// A matrix within a tensor: its columns follow the last axis, and its rows `row_axis`.
struct Place {
    Index origin;
    int row_axis;
};

class Storage {
public:
    explicit Storage(const Execution& execution)
        : execution_(execution), quantization_(execution.problem()) {}

    // Zeros, if the argument is absent.
    Variable read(int id, const Place& place, Dim rows, Dim columns) const;
    void write(int id, const Place& place, Dim rows, Dim columns, const std::vector<double>& values) const;

    CellWeights read_weights(Dim layer, Dim direction) const;
    void write_weight_gradients(Dim layer, Dim direction, CellWeights& weights) const;

private:
    const Execution& execution_;
    DataQuantization quantization_;
};

} // namespace plugdnn::reference
