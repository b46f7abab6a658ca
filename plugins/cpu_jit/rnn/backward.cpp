// The backward pass, from the top layer down. Only the gradient of the state goes through the time loop. The
// loop keeps the gates' gradients, and all else is a few large products after it.

#include "rnn/gradients.hpp"
#include "rnn/network.hpp"

namespace plugdnn::jit::rnn {
namespace {

class Backward : public Network {
public:
    Backward(const Planner& planner, Restaging& restaging, const Machine& machine);
    void prepare() override;
    void execute(const Execution& execution) const override;

private:
    class Layer;

    Dim all_rows() const { return sizes_.steps * sizes_.batch; }
    void lay_out_scratch(const Planner& planner);
    void plan_gradients(const Planner& planner, ProblemView staged);
    void pass_down(const Execution& execution, Dim layer) const;
    void sum_attention_terms(const Rows& terms, const Rows& sums, Dim rows, bool accumulates) const;

    Columns units_, states_;
    // Of pass_down(): directions, blocks of rows and columns.
    Grid<3> pass_down_grid_{};
    Dim row_blocks_ = 1;
    int pass_down_workers_ = 1;
    Array diff_result_, diff_source_, diff_attention_;
    Array diff_first_hidden_, diff_first_cell_, diff_last_hidden_, diff_last_cell_;
    // One layer at a time uses these.
    Array diff_gates_, diff_projected_, diff_middle_, carried_, carried_cell_, diff_input_, gathered_,
        attention_sums_, ones_;
    RowCopy gather_source_, start_hidden_, start_cell_, end_hidden_, end_cell_, add_, add_directions_;
    std::vector<WeightGradient> lowest_gradients_, upper_gradients_, common_gradients_;
    ScratchSlot gradient_scratch_;
};

class Backward::Layer final : TimeLoop {
public:
    Layer(const Backward& pass, const Execution& execution, const Job& job)
        : TimeLoop(pass, execution, job), pass_(pass) {
        cell_.from_above = own(job.layer + 1 == sizes_.layers ? pass.diff_result_ : pass.diff_input_);
        cell_.diff_gates = own(pass.diff_gates_);
    }

    void run() {
        phase([&](int piece) { start(piece); });
        for (cell_.extent.step = sizes_.steps - 1; step() >= 0; --cell_.extent.step) take_step();
        phase([&](int piece) { finish(piece); });
    }

private:
    void take_seat(int /*piece*/) override {
        cell_.carried = at_seat(pass_.carried_);
        cell_.carried_cell = at_seat(pass_.carried_cell_);
        cell_.diff_middle = at_seat(pass_.diff_middle_);
    }

    Range share_of_states(int piece, Dim count) const {
        const Range share = pass_.states_.share(piece);
        return {std::min(share.begin, count), std::min(share.end, count)};
    }

    void start(int piece) {
        pass_.projection_.pack(execution_, owner_, pass_.units_.share(piece));
        pass_.state_product_.pack(execution_, owner_, share_of_states(piece, sizes_.state_channels));
        pass_.start_hidden_(
            {{}, cell_.carried, own(pass_.diff_last_hidden_)}, 1, rows_,
            pass_.projects_ ? share_of_states(piece, sizes_.output_channels) : pass_.units_.share(piece));
        pass_.start_cell_({{}, cell_.carried_cell, own(pass_.diff_last_cell_)}, 1, rows_,
                          pass_.units_.share(piece));
        if (job_.layer > 0) return;
        const Range steps = even_share(sizes_.steps, pass_.roster_.crew_size(), piece);
        pass_.gather_source_(
            {{}, own(pass_.gathered_).from(steps.begin), own(pass_.source_).from(steps.begin)}, steps.size(),
            rows_, {0, sizes_.input_channels});
    }

    // Completes the gradient of the state that the step after this one read. A GRU has begun it already.
    void carry(Range columns) const {
        if (step() + 1 == sizes_.steps) return;
        pass_.state_product_.multiply_back(
            {weights_.state, rows_, columns, {0, sizes_.gates - pass_.resets_first_}},
            cell_.diff_gates.from(step() + 1), cell_.carried, sizes_.gates == 3, pass_.bias_gates() - 1);
    }

    template <class Multiply>
    void stage(const Code<CellArguments>& code, const Multiply& multiply) {
        phase([&](int piece) {
            pass_.units_.for_each_block(piece, step(), [&](Range units, bool) {
                multiply(units);
                run_cell(code, units);
            });
        });
    }

    void take_step() {
        if (pass_.projects_) return take_projected_step();
        stage(pass_.gates_code_, [&](Range units) { carry(units); });
        if (!pass_.resets_first_) return;
        stage(pass_.second_code_, [&](Range units) {
            pass_.state_product_.multiply_back({weights_.state, rows_, units, {2, 3}},
                                               cell_.diff_gates.from(step()), cell_.diff_middle, false, 2);
        });
    }

    void take_projected_step() {
        const Rows diff_projected = own(pass_.diff_projected_).from(step());
        phase([&](int piece) {
            pass_.states_.for_each_block(piece, step(), [&](Range outputs, bool) {
                carry(outputs);
                outputs.end = std::min(outputs.end, sizes_.output_channels);
                pass_.add_({{}, diff_projected, cell_.from_above.from(step()), cell_.carried}, 1, rows_,
                           outputs);
            });
        });
        stage(pass_.gates_code_, [&](Range units) {
            pass_.projection_.multiply_back({weights_.projection, rows_, units, {0, 1}}, diff_projected,
                                            cell_.diff_middle, false, 0);
        });
    }

    void finish(int piece) {
        pass_.end_cell_({{}, own(pass_.diff_first_cell_), cell_.carried_cell}, 1, rows_,
                        pass_.units_.share(piece));
        const Range states = share_of_states(piece, sizes_.state_channels);
        if (!pass_.end_hidden_ || states.size() == 0) return;
        carry(states);
        pass_.end_hidden_({{}, own(pass_.diff_first_hidden_), cell_.carried}, 1, rows_, states);
    }

    const Backward& pass_;
};

Backward::Backward(const Planner& planner, Restaging& restaging, const Machine& machine)
    : Network(planner, restaging, machine),
      diff_result_(user_sequence(restaging.problem(), DNNL_ARG_DIFF_DST_LAYER, sizes_)),
      diff_source_(user_sequence(restaging.problem(), DNNL_ARG_DIFF_SRC_LAYER, sizes_)),
      diff_attention_(user_sequence(restaging.problem(), DNNL_ARG_DIFF_AUGRU_ATTENTION, sizes_)),
      diff_first_hidden_(user_state(restaging.problem(), DNNL_ARG_DIFF_SRC_ITER)),
      diff_first_cell_(user_state(restaging.problem(), DNNL_ARG_DIFF_SRC_ITER_C)),
      diff_last_hidden_(user_state(restaging.problem(), DNNL_ARG_DIFF_DST_ITER)),
      diff_last_cell_(user_state(restaging.problem(), DNNL_ARG_DIFF_DST_ITER_C)) {
    const Dim step_bytes = state_product_.bytes() + projection_.bytes();
    states_ = {state_width(), state_product_.granule(), roster_, 1, step_bytes};
    units_ = {sizes_.hidden_channels, (projects_ ? projection_ : state_product_).granule(), roster_, 1,
              step_bytes};

    const ProductPrice price(machine, dnnl_f32, problem_[DNNL_ARG_WEIGHTS_LAYER].type);
    const double pass_down_cycles =
        double(sizes_.directions) * price(all_rows(), sizes_.gates * sizes_.hidden_channels,
                                          sizes_.input_channels, input_product_.bytes());
    pass_down_workers_ = workers_worth(machine, pass_down_cycles, Sharing::input);
    row_blocks_ = ceil_div(all_rows(), rows_of_large_product);
    if (row_blocks_ > 1) row_blocks_ = std::min(round_up(row_blocks_, pass_down_workers_), all_rows());

    pass_down_grid_ = Grid<3>{{GridAxis::split(sizes_.directions),
                               {row_blocks_},
                               {sizes_.input_channels, input_product_.granule()}}}
                          .cut_in_order(pass_down_workers_);

    lay_out_scratch(planner);
    plan_gradients(planner, restaging.problem());
    double seconds = machine.seconds(roster_.cycles() + pass_down_cycles / pass_down_workers_);
    for (const auto* gradients : {&lowest_gradients_, &common_gradients_})
        for (const WeightGradient& gradient : *gradients) seconds += gradient.seconds();
    planner.estimate_seconds(seconds * double(sizes_.layers) + machine.seconds(packing_cycles()));
}

void Backward::lay_out_scratch(const Planner& planner) {
    ArrayHeap heap(DNNL_ARG_SCRATCHPAD, Dim(planner.plan().scratch_size));
    const auto add = [&](Dim steps, Dim channels, Dim gates = 1) {
        return heap.add(dnnl_f32, {1, sizes_.directions, steps, sizes_.batch, gates, channels});
    };
    diff_gates_ =
        add(sizes_.steps, sizes_.hidden_channels, bias_gates() + (peephole_ ? 3 : 0) + bool(attention_));
    // The large products take the user's own sequence, if it has evenly spaced rows in the order of the
    // steps.
    const auto as_matrix = [&](Array array) {
        if (sizes_.batch == 1) array.row_stride = array.step_stride;
        const bool is_even = sizes_.steps == 1 || array.step_stride == sizes_.batch * array.row_stride;
        const bool fits =
            is_even && array.type == dnnl_f32 && sizes_.direction == dnnl_unidirectional_left2right;
        return fits ? array : add(sizes_.steps, sizes_.input_channels);
    };
    diff_input_ = as_matrix(diff_source_);
    gathered_ = as_matrix(source_);
    const auto add_for_seats = [&](Dim channels) {
        return heap.add_slices(dnnl_f32, {.rows = roster_.most_rows(), .channels = channels},
                               roster_.workers());
    };
    carried_ = add_for_seats(state_width());
    if (is_lstm_) carried_cell_ = add_for_seats(sizes_.hidden_channels);
    if (projects_ || resets_first_) diff_middle_ = add_for_seats(sizes_.hidden_channels);
    if (projects_) diff_projected_ = add(sizes_.steps, sizes_.output_channels);
    if (attention_) attention_sums_ = add(sizes_.steps, 1);
    ones_ = heap.add(dnnl_f32, {.channels = all_rows()});
    ones_.row_stride = sizeof(float); // as a column
    planner.book_scratch(heap.bytes());
}

void Backward::plan_gradients(const Planner& planner, ProblemView staged) {
    size_t scratch_bytes = 0;
    const auto add = [&](std::vector<WeightGradient>& list, const GradientParts& parts) {
        if (!problem_.has(parts.id)) return;
        scratch_bytes = std::max(scratch_bytes, list.emplace_back(staged, machine_, parts).scratch_bytes());
    };
    const Dim gates = sizes_.gates;
    add(lowest_gradients_, {DNNL_ARG_DIFF_WEIGHTS_LAYER, {0, gates}, gathered_, diff_gates_, 0});
    if (sizes_.layers > 1)
        add(upper_gradients_, {DNNL_ARG_DIFF_WEIGHTS_LAYER, {0, gates}, outputs_of(-1), diff_gates_, 0});
    // The last gate of a GRU sees the reset gate, on one side of its product or the other.
    add(common_gradients_,
        {DNNL_ARG_DIFF_WEIGHTS_ITER, {0, gates == 3 ? 2 : gates}, hidden_, diff_gates_, 0});
    if (gates == 3)
        add(common_gradients_, {DNNL_ARG_DIFF_WEIGHTS_ITER,
                                {2, 3},
                                resets_first_ ? middle_ : hidden_,
                                diff_gates_,
                                bias_gates() - 1});
    add(common_gradients_, {DNNL_ARG_DIFF_BIAS, {0, bias_gates()}, ones_, diff_gates_, 0});
    add(common_gradients_, {DNNL_ARG_DIFF_WEIGHTS_PEEPHOLE, {0, 3}, ones_, diff_gates_, bias_gates()});
    add(common_gradients_, {DNNL_ARG_DIFF_WEIGHTS_PROJECTION, {0, 1}, middle_, diff_projected_, 0});
    gradient_scratch_ = planner.book_scratch(scratch_bytes);
}

void Backward::prepare() {
    input_product_.prepare({ceil_div(all_rows(), row_blocks_), all_rows() / row_blocks_});
    for (Product* product : {&state_product_, &projection_})
        product->prepare({roster_.most_rows(), roster_.fewest_rows()});
    for (auto* gradients : {&lowest_gradients_, &upper_gradients_, &common_gradients_})
        for (WeightGradient& gradient : *gradients) gradient.prepare();

    gates_code_ = generate(Stage::gates);
    if (resets_first_) second_code_ = generate(Stage::reset);
    if (gathered_.home != source_.home) gather_source_.prepare(machine_, problem_, gathered_, source_);
    start_hidden_.prepare(machine_, problem_, carried_, diff_last_hidden_);
    start_cell_.prepare(machine_, problem_, carried_cell_, diff_last_cell_);
    end_hidden_.prepare(machine_, problem_, diff_first_hidden_, carried_);
    end_cell_.prepare(machine_, problem_, diff_first_cell_, carried_cell_);
    add_.prepare(machine_, problem_, diff_projected_, diff_result_, carried_);
    add_directions_.prepare(machine_, problem_, diff_source_, diff_input_,
                            sizes_.directions > 1 ? diff_input_ : Array{});
}

void Backward::sum_attention_terms(const Rows& terms, const Rows& sums, Dim rows, bool accumulates) const {
    for (Dim row = 0; row < rows; ++row) {
        const auto* own = reinterpret_cast<const float*>(terms.from(0, row).gate(bias_gates()));
        auto* sum = reinterpret_cast<float*>(sums.from(0, row).data);
        *sum = std::reduce(own, own + sizes_.hidden_channels, accumulates ? *sum : 0.f);
    }
}

// The gradients of a layer's input and of the attention. Few rows are shared out by columns instead.
void Backward::pass_down(const Execution& execution, Dim layer) const {
    parallel_for(execution, pass_down_workers_, pass_down_grid_.pieces(), [&](Dim piece, int worker) {
        const auto [directions, blocks, columns] = pass_down_grid_.box(piece);
        const Product::Owner owner{layer, directions.begin, worker};
        input_product_.pack(execution, owner, columns);
        for (Dim block = blocks.begin; block < blocks.end; ++block) {
            const Range rows = even_share(all_rows(), row_blocks_, block);
            const auto part = [&](const Array& array) {
                return array.rows(execution, layer, owner.direction, {0, rows});
            };
            input_product_.multiply_back(
                {input_product_.matrix(execution, owner), rows.size(), columns, {0, sizes_.gates}},
                part(diff_gates_), part(diff_input_), false, sizes_.gates - 1);
            if (attention_ && columns.begin == 0)
                sum_attention_terms(part(diff_gates_), part(attention_sums_), rows.size(),
                                    layer + 1 < sizes_.layers);
        }
    });
}

void Backward::execute(const Execution& execution) const {
    std::fill_n(reinterpret_cast<float*>(ones_.rows(execution, 0, 0).data), all_rows(), 1.f);
    for (Dim layer = sizes_.layers - 1; layer >= 0; --layer) {
        roster_.run(execution, {layer, layer + 1},
                    [&](const Job& job) { Layer(*this, execution, job).run(); });
        pass_down(execution, layer);
        for (const auto* gradients :
             {layer == 0 ? &lowest_gradients_ : &upper_gradients_, &common_gradients_})
            for (const WeightGradient& gradient : *gradients)
                gradient(execution, layer, execution.scratch(gradient_scratch_));
    }
    if (diff_input_.home != diff_source_.home)
        join_directions(execution, add_directions_, diff_source_, diff_input_, sizes_.input_channels);
    if (attention_) join_directions(execution, add_directions_, diff_attention_, attention_sums_, 1);
}

} // namespace

Outcome plan_backward(const Planner& planner, Restaging& restaging, const Machine& machine) {
    return std::make_unique<Backward>(planner, restaging, machine);
}

} // namespace plugdnn::jit::rnn
