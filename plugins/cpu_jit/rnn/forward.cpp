// The forward pass. A layer takes its steps in chunks: one product brings in the inputs of a whole chunk, and
// then each step multiplies the state and runs the cell, a block of units at a time.

#include "rnn/network.hpp"
#include "vector/amx.hpp"

namespace plugdnn::jit::rnn {
namespace {

class Forward : public Network {
public:
    Forward(const Planner& planner, Restaging& restaging, const Machine& machine);
    void prepare() override;
    void execute(const Execution& execution) const override;

private:
    class Layer;

    bool sums_directions() const { return sizes_.direction == dnnl_bidirectional_sum; }
    Dim choose_chunk() const;
    void lay_out_scratch(const Planner& planner);
    void prepare_quantization();

    Dim chunk_; // in steps
    Columns units_, outputs_;
    Array bias_, result_, first_hidden_, first_cell_, last_hidden_, last_cell_;
    // These have a slice for each seat.
    Array from_input_, from_state_, passing_cell_, gathered_, input_weight_sums_, state_weight_sums_;
    RowCopy gather_source_, gather_hidden_, start_hidden_, start_cell_, write_result_, end_hidden_, end_cell_;
    std::vector<float> factors_;
    std::vector<std::byte> ones_;
};

class Forward::Layer final : TimeLoop {
public:
    Layer(const Forward& pass, const Execution& execution, const Job& job)
        : TimeLoop(pass, execution, job), pass_(pass) {
        cell_.bias = own(pass.bias_);
    }

    void run() {
        phase([&](int piece) { start(piece); });
        for (Dim first = 0; first < sizes_.steps; first += pass_.chunk_) {
            chunk_ = {first, std::min(first + pass_.chunk_, sizes_.steps)};
            job_.await_input(chunk_.end);
            for (cell_.extent.step = first; step() < chunk_.end; ++cell_.extent.step) take_step();
            job_.report(chunk_.end);
        }
    }

private:
    void take_seat(int piece) override {
        from_state_ = at_seat(pass_.from_state_);
        from_input_ = at_seat(pass_.from_input_).starting_at_column(pass_.units_.share(piece).begin);
        from_input_.step_stride = rows_ * from_input_.row_stride;
        if (pass_.passing_cell_) cell_.cell_before = cell_.cell_after = at_seat(pass_.passing_cell_);
        if (pass_.factors_.empty()) return;
        const auto for_all_rows = [&](void* data) {
            return Rows{static_cast<std::byte*>(data), 0, 0, pass_.state_weight_sums_.gate_stride};
        };
        cell_.input_weight_sums = for_all_rows(at_seat(pass_.input_weight_sums_).data);
        cell_.state_weight_sums = for_all_rows(at_seat(pass_.state_weight_sums_).data);
        cell_.factors = for_all_rows(const_cast<float*>(pass_.factors_.data()));
    }

    void start(int piece) {
        const Range units = pass_.units_.share(piece);
        if (piece == 0)
            pass_.start_hidden_({{}, cell_.hidden_before, own(pass_.first_hidden_)}, 1, rows_,
                                {0, sizes_.state_channels});
        pass_.start_cell_({{}, cell_.cell_before, own(pass_.first_cell_)}, 1, rows_, units);
        pass_.projection_.pack(execution_, owner_, pass_.outputs_.share(piece));
        pass_.state_product_.pack(execution_, owner_, units);
        pass_.input_product_.pack(execution_, owner_, units);
        if (pass_.factors_.empty()) return;

        const Rows ones{const_cast<std::byte*>(pass_.ones_.data())};
        pass_.input_product_.multiply({weights_.input, 1, units, {0, sizes_.gates}}, ones,
                                      cell_.input_weight_sums);
        pass_.state_product_.multiply({weights_.state, 1, units, {0, sizes_.gates}}, ones,
                                      cell_.state_weight_sums);
        if (pass_.projects_)
            pass_.projection_.multiply({weights_.projection, 1, pass_.outputs_.share(piece), {0, 1}}, ones,
                                       {cell_.state_weight_sums.gate(projection_gate)});
    }

    void take_step() {
        const Rows hidden = cell_.hidden_before.from(step()), middle = cell_.middle.from(step());
        const auto multiply = [&](const Rows& from, Range units, Range gates, bool backwards) {
            pass_.state_product_.multiply({weights_.state, rows_, units, gates}, from, cell_.from_state,
                                          backwards);
        };
        if (pass_.resets_first_) {
            stage(pass_.units_, pass_.second_code_, true, false, [&](Range units, bool) {
                multiply(hidden, units, {1, 2}, false);
            });
            return stage(pass_.units_, pass_.gates_code_, false, true, [&](Range units, bool) {
                multiply(middle, units, {2, 3}, false);
                multiply(hidden, units, {0, 1}, false);
            });
        }
        stage(pass_.units_, pass_.gates_code_, true, !pass_.projects_, [&](Range units, bool backwards) {
            multiply(hidden, units, {0, sizes_.gates}, backwards);
        });
        if (!pass_.projects_) return;
        stage(pass_.outputs_, pass_.second_code_, false, true, [&](Range outputs, bool) {
            pass_.projection_.multiply({weights_.projection, rows_, outputs, {0, 1}}, middle,
                                       cell_.from_state);
        });
    }

    template <class Multiply>
    void stage(const Columns& columns, const Code<CellArguments>& code, bool is_first, bool is_last,
               const Multiply& multiply) {
        phase([&](int piece) {
            if (job_.crew.is_shared())
                fetch_rows(pass_.machine_, (is_first ? cell_.hidden_before : cell_.middle).from(step()),
                           rows_);
            cell_.from_input = from_input_.from(-chunk_.begin);
            if (is_first && step() == chunk_.begin) bring_in_chunk(columns.share(piece));
            columns.for_each_block(piece, step(), [&](Range block, bool backwards) {
                cell_.from_state = from_state_.starting_at_column(block.begin);
                multiply(block, backwards);
                run_cell(code, block);
            });
            if (is_last && step() + 1 == chunk_.end) write_out_chunk(piece);
        });
    }

    void bring_in_chunk(Range units) {
        const bool is_lowest = job_.layer == 0;
        const Array& array = is_lowest ? pass_.source_ : pass_.hidden_;
        Rows input = array.rows(execution_, std::max<Dim>(job_.layer - 1, 0), job_.direction, job_.slice)
                         .from(chunk_.begin + !is_lowest);
        if (rows_ == 1) input.row_stride = input.step_stride;
        // One product needs its rows evenly spaced.
        const bool is_even = chunk_.size() == 1 || input.step_stride == rows_ * input.row_stride;
        if (!is_even || array.type != pass_.state_type_) {
            Rows gathered = at_seat(pass_.gathered_);
            gathered.step_stride = rows_ * gathered.row_stride;
            (is_lowest ? pass_.gather_source_ : pass_.gather_hidden_)({{}, gathered, input}, chunk_.size(),
                                                                      rows_, {0, sizes_.input_channels});
            input = gathered;
        }
        pass_.input_product_.multiply({weights_.input, chunk_.size() * rows_, units, {0, sizes_.gates}},
                                      input, from_input_);
    }

    void write_out_chunk(int piece) {
        const Range outputs = pass_.outputs_.share(piece);
        if (job_.layer + 1 == sizes_.layers && !pass_.sums_directions())
            pass_.write_result_(
                {{}, own(pass_.result_).from(chunk_.begin), cell_.hidden_after.from(chunk_.begin)},
                chunk_.size(), rows_, outputs);
        if (chunk_.end < sizes_.steps) return;
        pass_.end_hidden_({{}, own(pass_.last_hidden_), cell_.hidden_after.from(step())}, 1, rows_, outputs);
        pass_.end_cell_({{}, own(pass_.last_cell_), cell_.cell_after.from(step())}, 1, rows_,
                        pass_.units_.share(piece));
    }

    const Forward& pass_;
    Rows from_input_, from_state_;
    Range chunk_{};
};

Forward::Forward(const Planner& planner, Restaging& restaging, const Machine& machine)
    : Network(planner, restaging, machine),
      chunk_(choose_chunk()),
      bias_(user_gate_vectors(restaging.problem(), DNNL_ARG_BIAS)),
      result_(user_sequence(restaging.problem(), DNNL_ARG_DST_LAYER, sizes_)),
      first_hidden_(user_state(restaging.problem(), DNNL_ARG_SRC_ITER)),
      first_cell_(user_state(restaging.problem(), DNNL_ARG_SRC_ITER_C)),
      last_hidden_(user_state(restaging.problem(), DNNL_ARG_DST_ITER)),
      last_cell_(user_state(restaging.problem(), DNNL_ARG_DST_ITER_C)) {
    const Dim step_bytes = state_product_.bytes() + projection_.bytes();
    const Dim input_granule = roster_.crew_size() > 1 ? input_product_.granule() : 1;
    outputs_ = units_ = {sizes_.hidden_channels, std::lcm(input_granule, state_product_.granule()), roster_,
                         sizes_.gates, sizes_.steps > 1 ? step_bytes : 0};
    if (projects_) outputs_ = {sizes_.output_channels, projection_.granule(), roster_, 1, step_bytes};
    lay_out_scratch(planner);
    if (problem_.is_training()) planner.keep_workspace(row_major({kept_.bytes()}, dnnl_u8), workspace_format);
    planner.estimate_seconds(machine.seconds(roster_.cycles() + packing_cycles()));
}

// A long chunk reads the input weights less often. A short one keeps its sums in cache, and lets the next
// layer start sooner.
Dim Forward::choose_chunk() const {
    constexpr Dim fewest_rows = 48, most_rows = 256;
    const Dim crew = roster_.crew_size(),
              room = machine_.caches.l2 - (input_product_.bytes() + state_product_.bytes()) / crew;
    const Dim row_bytes = bytes_of(dnnl_f32, sizes_.gates * sizes_.hidden_channels);
    const Dim rows = room > 0 ? std::clamp(room / 4 * crew / row_bytes, fewest_rows, most_rows) : most_rows;
    Dim steps = ceil_div(rows, roster_.most_rows());
    if (roster_.overlaps_layers()) steps = std::min(steps, Roster::lag(sizes_.steps));
    return ceil_div(sizes_.steps, std::max<Dim>(sizes_.steps / steps, 1));
}

void Forward::lay_out_scratch(const Planner& planner) {
    ArrayHeap heap(DNNL_ARG_SCRATCHPAD, Dim(planner.plan().scratch_size));
    const auto add = [&](DataType type, Dim rows, Dim gates, Dim channels) {
        return heap.add_slices(type, {.rows = rows, .gates = gates, .channels = channels}, roster_.workers());
    };
    const Dim rows = roster_.most_rows(), width = std::max(sizes_.hidden_channels, sizes_.output_channels);
    from_input_ = add(dnnl_f32, chunk_ * rows, sizes_.gates, units_.widest_share());
    from_state_ = add(dnnl_f32, rows, sizes_.gates, std::max(units_.widest_block(), outputs_.widest_block()));
    gathered_ = add(state_type_, chunk_ * rows, 1, sizes_.input_channels);
    if (is_lstm_ && !cell_) passing_cell_ = add(dnnl_f32, rows, 1, sizes_.hidden_channels);
    if (is_integer(state_type_))
        for (Array* sums : {&input_weight_sums_, &state_weight_sums_})
            *sums = add(dnnl_s32, 1, projection_gate + 1, width);
    planner.book_scratch(heap.bytes());
}

void Forward::prepare_quantization() {
    const Dim width = state_weight_sums_.gate_stride / bytes_of(dnnl_f32);
    factors_.resize((projection_gate + 1) * width);
    const auto set = [&](plugdnn_rnn_scales scales, Range gates, Dim channels) {
        for (Dim index = 0; index < gates.size() * channels; ++index) {
            const float scale = scales.count == 0 ? 1 : scales.values[scales.count > 1 ? index : 0];
            factors_[(gates.begin + index / channels) * width + index % channels] =
                1 / (problem_->rnn_data_scale * scale);
        }
    };
    set(problem_->rnn_weights_scales, {0, sizes_.gates}, sizes_.hidden_channels);
    if (projects_)
        set(problem_->rnn_projection_scales, {projection_gate, projection_gate + 1}, sizes_.output_channels);
    ones_.assign(std::max({sizes_.input_channels, sizes_.state_channels, sizes_.hidden_channels}),
                 std::byte{1});
}

void Forward::prepare() {
    if (is_integer(state_type_)) prepare_quantization();
    const Dim most = roster_.most_rows(), fewest = roster_.fewest_rows(), ones = factors_.empty() ? 0 : 1;
    const Dim last_chunk = sizes_.steps % chunk_;
    input_product_.prepare({chunk_ * most, chunk_ * fewest, last_chunk * most, last_chunk * fewest, ones});
    state_product_.prepare({most, fewest, ones});
    projection_.prepare({most, fewest, ones});

    gates_code_ = generate(Stage::gates);
    if (projects_ || resets_first_) second_code_ = generate(projects_ ? Stage::projection : Stage::reset);
    gather_source_.prepare(machine_, problem_, gathered_, source_);
    gather_hidden_.prepare(machine_, problem_, gathered_, hidden_);
    start_hidden_.prepare(machine_, problem_, hidden_, first_hidden_);
    const Array& cell = cell_ ? cell_ : passing_cell_;
    start_cell_.prepare(machine_, problem_, cell, first_cell_);
    write_result_.prepare(machine_, problem_, result_, hidden_, sums_directions() ? hidden_ : Array{});
    end_hidden_.prepare(machine_, problem_, last_hidden_, hidden_);
    end_cell_.prepare(machine_, problem_, last_cell_, cell);
}

void Forward::execute(const Execution& execution) const {
    roster_.run(execution, {0, sizes_.layers}, [&](const Job& job) {
        const AmxScope scope(machine_.amx);
        Layer(*this, execution, job).run();
    });
    if (sums_directions())
        join_directions(execution, write_result_, result_, outputs_of(sizes_.layers - 1),
                        sizes_.output_channels);
}

} // namespace

Outcome plan_forward(const Planner& planner, Restaging& restaging, const Machine& machine) {
    return std::make_unique<Forward>(planner, restaging, machine);
}

} // namespace plugdnn::jit::rnn
