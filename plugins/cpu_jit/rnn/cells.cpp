#include "rnn/cells.hpp"

#include <plugdnn/sdk/lowering/recurrent.hpp>

#include "math/activation.hpp"
#include "rnn/row_walker.hpp"

namespace plugdnn::jit::rnn {
namespace {

using A = CellArguments;
using Member = Rows CellArguments::*;

Bundle sigmoid(Bundle x) { return activate(dnnl_eltwise_logistic, 0, 0, std::move(x)); }
Bundle squash(Bundle x) { return activate(dnnl_eltwise_tanh, 0, 0, std::move(x)); }
// Their derivatives, from their values.
Bundle sigmoid_slope(const Bundle& y) { return fnma(y, y, y); }
Bundle squash_slope(const Bundle& y) { return fnma(y, y, 1.f); }

// What the mathematics of both passes is written in.
class Cell {
protected:
    Cell(const CellTile& tile, RowWalker& walker) : tile_(tile), walker_(walker) {}

    Bundle read(Member rows, int gate = 0, DataType type = dnnl_f32) {
        return walker_.read(argument(rows), type, gate);
    }
    Bundle write(Member rows, int gate, Bundle value) {
        walker_.write(argument(rows), dnnl_f32, gate, value, true);
        return value;
    }
    Bundle hidden_before() {
        return RowWalker::dequantized(tile_.state, read(&A::hidden_before, 0, tile_.state));
    }

    // x + by * the peephole weights of a gate.
    Bundle peeping(Bundle x, const Bundle& by, int gate) {
        return tile_.peephole ? fma(by, read(&A::peephole, gate, tile_.peephole), std::move(x))
                              : std::move(x);
    }
    // x * (1 - attention).
    Bundle attended(Bundle x) {
        return tile_.attention ? fnma(x, walker_.read_first(argument(&A::attention), tile_.attention), x)
                               : std::move(x);
    }

    const CellTile& tile_;
    RowWalker& walker_;
};

class ForwardCell : Cell {
public:
    ForwardCell(const CellTile& tile, RowWalker& walker) : Cell(tile, walker) {}

    void generate() {
        if (tile_.stage == Stage::projection) return write_state(&A::hidden_after, projected());
        if (tile_.stage == Stage::reset) {
            const Bundle reset = reset_gate();
            return write_state(&A::middle, reset * hidden_before());
        }
        if (tile_.cell == dnnl_vanilla_rnn) return write_state(&A::hidden_after, vanilla());
        if (tile_.cell != dnnl_vanilla_lstm) return write_state(&A::hidden_after, gru());
        write_state(tile_.projects ? &A::middle : &A::hidden_after, lstm());
    }

private:
    Bundle vanilla() {
        // The other activations' slopes follow from their values.
        Bundle sum = tile_.activation == dnnl_eltwise_relu ? kept(0, gate(0)) : gate(0);
        return activate(tile_.activation, tile_.alpha, 0, std::move(sum));
    }

    Bundle lstm() {
        const auto opening = [&](int index, const Bundle& cell, int peephole) {
            return kept(index, sigmoid(peeping(gate(index), cell, peephole)));
        };
        Bundle cell = read(&A::cell_before);
        Bundle added = kept(2, squash(gate(2)));
        Bundle input = opening(0, cell, 0);
        added = std::move(added) * std::move(input);
        Bundle forget = opening(1, cell, 1);
        cell = write(&A::cell_after, 0, fma(std::move(forget), std::move(cell), std::move(added)));
        const Bundle output = opening(3, cell, 2);
        return output * squash(std::move(cell));
    }

    Bundle projected() {
        return real_sum(read_sum(&A::from_state, 0), &A::state_weight_sums, projection_gate);
    }

    Bundle reset_gate() { return kept(1, sigmoid(gate(1))); }

    Bundle reset_after_product() {
        const Bundle reset = reset_gate();
        const Bundle memory = kept(linear_before_reset_gate, biased(from_state(2), linear_before_reset_gate));
        return fma(reset, memory, from_input(2));
    }

    Bundle gru() {
        const Bundle candidate =
            kept(2, squash(is_linear_before_reset(tile_.cell) ? reset_after_product() : gate(2)));
        const Bundle update = attended(kept(0, sigmoid(gate(0))));
        return fma(update, hidden_before(), fnma(update, candidate, candidate));
    }

    Bundle read_sum(Member sums, int gate) {
        return read(sums, gate, is_integer(tile_.state) ? dnnl_s32 : dnnl_f32);
    }
    Bundle real_sum(Bundle sum, Member weight_sums, int gate) {
        if (!is_integer(tile_.state)) return sum;
        sum = fnma(read_sum(weight_sums, gate), Bundle(broadcast(argument(&Extent::shift))), std::move(sum));
        return std::move(sum) * read(&A::factors, gate);
    }
    Bundle biased(Bundle x, int gate) {
        return tile_.bias ? std::move(x) + read(&A::bias, gate, tile_.bias) : std::move(x);
    }
    Bundle from_input(int gate) {
        return biased(real_sum(read_sum(&A::from_input, gate), &A::input_weight_sums, gate), gate);
    }
    Bundle from_state(int gate) {
        return real_sum(read_sum(&A::from_state, gate), &A::state_weight_sums, gate);
    }
    Bundle gate(int index) { return from_input(index) + from_state(index); }

    Bundle kept(int gate, Bundle value) {
        return tile_.training ? write(&A::gates, gate, std::move(value)) : std::move(value);
    }
    void write_state(Member rows, Bundle value) {
        walker_.write(argument(rows), tile_.state, 0, RowWalker::quantized(tile_.state, std::move(value)),
                      true);
    }
};

class BackwardCell : Cell {
public:
    BackwardCell(const CellTile& tile, RowWalker& walker) : Cell(tile, walker) {}

    void generate() {
        if (tile_.stage == Stage::reset) return reset();
        const Bundle diff_hidden =
            tile_.projects ? read(&A::diff_middle) : read(&A::from_above) + read(&A::carried);
        if (tile_.cell == dnnl_vanilla_rnn) return vanilla(diff_hidden);
        tile_.cell == dnnl_vanilla_lstm ? lstm(diff_hidden) : gru(diff_hidden);
    }

private:
    Bundle gate(int index) { return read(&A::gates, index); }
    Bundle put(int gate, Bundle gradient) { return write(&A::diff_gates, gate, std::move(gradient)); }

    void vanilla(const Bundle& diff_hidden) {
        if (tile_.activation == dnnl_eltwise_relu) {
            put(0, if_positive(gate(0), diff_hidden, diff_hidden * tile_.alpha));
        } else {
            const auto slope = tile_.activation == dnnl_eltwise_tanh ? squash_slope : sigmoid_slope;
            put(0, diff_hidden * slope(read(&A::hidden_after)));
        }
    }

    // Passes a gate's gradient on through its peephole, to the weights and to the cell state.
    Bundle peep(Bundle diff_cell, const Bundle& diff_gate, const Bundle& cell, int peephole) {
        if (tile_.peephole) put(4 + peephole, diff_gate * cell);
        return peeping(std::move(diff_cell), diff_gate, peephole);
    }

    Bundle through_output_gate(const Bundle& diff_hidden) {
        const Bundle cell = read(&A::cell_after), squashed = squash(cell), output = gate(3);
        const Bundle diff_output = put(3, diff_hidden * (squashed * sigmoid_slope(output)));
        return peep(fma(diff_hidden, output * squash_slope(squashed), read(&A::carried_cell)), diff_output,
                    cell, 2);
    }

    void lstm(const Bundle& diff_hidden) {
        const Bundle diff_cell = through_output_gate(diff_hidden);
        const Bundle before = read(&A::cell_before), input = gate(0), forget = gate(1), candidate = gate(2);
        put(2, diff_cell * (input * squash_slope(candidate)));
        const Bundle diff_input = put(0, diff_cell * (candidate * sigmoid_slope(input)));
        const Bundle diff_forget = put(1, diff_cell * (before * sigmoid_slope(forget)));
        write(&A::carried_cell, 0,
              peep(peep(diff_cell * forget, diff_input, before, 0), diff_forget, before, 1));
    }

    void gru(const Bundle& diff_hidden) {
        const bool is_linear = is_linear_before_reset(tile_.cell);
        const Bundle update = gate(0), candidate = gate(2);
        const Bundle diff_update = diff_hidden * (hidden_before() - candidate);
        if (tile_.attention) put(3 + is_linear, fnma(diff_update, update, 0.f));
        put(0, diff_update * attended(sigmoid_slope(update)));
        const Bundle passed = write(&A::carried, 0, diff_hidden * attended(update));
        const Bundle diff_candidate = put(2, (diff_hidden - passed) * squash_slope(candidate));
        if (!is_linear) return;
        const Bundle reset = gate(1);
        put(1, diff_candidate * (gate(linear_before_reset_gate) * sigmoid_slope(reset)));
        put(linear_before_reset_gate, diff_candidate * reset);
    }

    void reset() {
        const Bundle diff_middle = read(&A::diff_middle), reset = gate(1);
        put(1, diff_middle * (hidden_before() * sigmoid_slope(reset)));
        write(&A::carried, 0, fma(diff_middle, reset, read(&A::carried)));
    }
};

} // namespace

void generate_cell(const CellTile& tile) {
    RowWalker walker;
    walker.run(tile.vectors, [&] {
        tile.backward ? BackwardCell(tile, walker).generate() : ForwardCell(tile, walker).generate();
    });
}

void generate_row_copy(const RowCopyTile& tile) {
    RowWalker walker;
    // As in oneDNN, a sum of integers adds the stored values, and so has their shift twice.
    const bool keeps_integers = is_integer(tile.from) && is_integer(tile.to);
    const auto read = [&](Rows RowCopyArguments::*rows, DataType type) {
        Bundle value = type ? walker.read(argument(rows), type, 0) : Bundle(0.f);
        return keeps_integers ? std::move(value) : RowWalker::dequantized(type, std::move(value));
    };
    walker.run(2, [&] {
        Bundle value = read(&RowCopyArguments::from, tile.from);
        if (tile.addend) value = std::move(value) + read(&RowCopyArguments::addend, tile.addend);
        if (!keeps_integers) value = RowWalker::quantized(tile.to, std::move(value));
        walker.write(argument(&RowCopyArguments::to), tile.to, 0, value, false);
    });
}

} // namespace plugdnn::jit::rnn
