// What the two passes of an RNN share: the sizes, the roster, the products, and the states that the forward
// pass leaves for the backward one.
#pragma once

#include "machine/machine.hpp"
#include "plan/partition.hpp"
#include "rnn/arrays.hpp"
#include "rnn/product.hpp"
#include "rnn/roster.hpp"

namespace plugdnn::jit::rnn {

// Whether the states may be kept as bytes or bf16, for dot products or AMX. Training keeps them in f32.
bool infers_on_narrow_types(ProblemView problem);

// A product over many steps is at full speed with so many rows, whose sums still stay in cache.
inline constexpr Dim rows_of_large_product = 96;

// The columns of one product, as a crew shares them and as each member walks its share: in blocks whose sums
// stay in the first cache until the cell has read them.
class Columns {
public:
    Columns() = default;
    Columns(Dim count, Dim granule, const Roster& roster, Dim gates, Dim weight_bytes);

    Range share(int piece) const { return shared_.share(piece); }
    Dim widest_share() const { return shared_.longest(); }
    Dim widest_block() const { return std::min(block_, shared_.size); }

    // Calls `body(block, backwards)`. Weights that overflow a cache are walked back and forth, so that a step
    // starts on those that the step before left there.
    template <class Body>
    void for_each_block(int piece, Dim step, const Body& body) const {
        const Range all = share(piece);
        const bool backwards = alternates_ && step % 2 != 0;
        if (all.size() <= block_) return all.size() > 0 ? body(all, backwards) : void();
        const Dim blocks = ceil_div(all.size(), block_);
        for (Dim turn = 0; turn < blocks; ++turn) {
            const Dim begin = all.begin + (backwards ? blocks - 1 - turn : turn) * block_;
            body(Range{begin, std::min(begin + block_, all.end)}, backwards);
        }
    }

private:
    GridAxis shared_{0};
    Dim block_ = 1;
    bool alternates_ = false;
};

class Network : public Kernel {
protected:
    Network(const Planner& planner, Restaging& restaging, const Machine& machine);

    class TimeLoop;

    double packing_cycles() const;

    Dim bias_gates() const { return sizes_.gates + is_linear_before_reset(sizes_.cell); }
    Dim state_width() const { return std::max(sizes_.state_channels, sizes_.output_channels); }
    Code<CellArguments> generate(Stage stage) const;

    // Writes a user's sequence from one of ours, whose directions `copy` may add up.
    void join_directions(const Execution& execution, const RowCopy& copy, const Array& to, const Array& from,
                         Dim channels) const;
    // The hidden states after each step, as an array whose layer 0 is this one.
    Array outputs_of(Dim layer) const;

    ProblemView problem_;
    Machine machine_;
    Recurrence sizes_;
    const bool projects_, is_lstm_;
    const bool resets_first_; // a GRU whose reset gate comes before a product
    DataType state_type_;     // of the rows that go into the forward products
    Roster roster_;
    Product input_product_, state_product_, projection_;

    // The workspace, or scratch memory in inference. States start with the one before the first step.
    ArrayHeap kept_;
    Array hidden_, cell_, middle_, gates_;
    Array source_, peephole_, attention_;
    Code<CellArguments> gates_code_, second_code_;
};

// One job, as one member of its crew runs it.
class Network::TimeLoop {
protected:
    // Aims the cell at what the forward pass keeps, and at the user's tensors that both passes read.
    TimeLoop(const Network& network, const Execution& execution, const Job& job);
    ~TimeLoop() = default;

    // Aims at the memory that belongs to a piece, whenever this member turns to another.
    virtual void take_seat(int piece) = 0;

    template <class Work>
    void phase(const Work& work) {
        job_.crew.phase([&](int piece) {
            if (job_.first_seat + piece != owner_.seat) change_seat(piece);
            work(piece);
        });
    }

    void run_cell(const Code<CellArguments>& code, Range columns) {
        cell_.extent.begin = columns.begin;
        cell_.extent.end = columns.end;
        code(cell_);
    }

    Dim step() const { return cell_.extent.step; }
    Rows own(const Array& array) const {
        return array.rows(execution_, job_.layer, job_.direction, job_.slice);
    }
    Rows at_seat(const Array& array) const { return array.rows(execution_, 0, 0, {owner_.seat}); }

    const Recurrence& sizes_;
    const Execution& execution_;
    const Job& job_;
    const Dim rows_;
    Product::Owner owner_;
    struct {
        const std::byte *input, *state, *projection;
    } weights_{};
    CellArguments cell_; // only what the cell uses is set

private:
    void change_seat(int piece);

    const Network& network_;
};

Outcome plan_forward(const Planner& planner, Restaging& restaging, const Machine& machine);
Outcome plan_backward(const Planner& planner, Restaging& restaging, const Machine& machine);

inline constexpr int workspace_format = 1;

} // namespace plugdnn::jit::rnn
