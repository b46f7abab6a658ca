#include "rnn/network.hpp"

namespace plugdnn::jit::rnn {
namespace {

// Narrow rows are worth having only where an instruction multiplies them as they are.
DataType state_type_of(ProblemView problem, const Machine& machine) {
    const DataType source = problem[DNNL_ARG_SRC_LAYER].type;
    const bool has_dot_products = (machine.bf16_dots || machine.amx) && infers_on_narrow_types(problem);
    return is_integer(source) || has_dot_products ? source : dnnl_f32;
}

} // namespace

bool infers_on_narrow_types(ProblemView problem) {
    const DataType source = problem[DNNL_ARG_SRC_LAYER].type;
    return problem.propagation() == dnnl_forward_inference &&
           (is_integer(source) || (source == dnnl_bf16 && problem[DNNL_ARG_WEIGHTS_ITER].type == dnnl_bf16));
}

Columns::Columns(Dim count, Dim granule, const Roster& roster, Dim gates, Dim weight_bytes)
    : shared_{count, granule, roster.crew_size()} {
    // More rows hide the way from the next cache by themselves.
    constexpr Dim few_rows = 3;
    alternates_ = roster.most_rows() <= few_rows &&
                  weight_bytes / roster.crew_size() > roster.machine().caches.l1 * 3 / 4;
    const Dim most = roster.machine().caches.l1 / 4 / bytes_of(dnnl_f32, roster.most_rows() * gates);
    // A call on AMX is too slow to start for the smallest blocks.
    block_ = alternates_ && !roster.machine().amx ? granule : std::max(most / granule, Dim{1}) * granule;
}

Network::Network(const Planner& planner, Restaging& restaging, const Machine& machine)
    : problem_(planner.problem()),
      machine_(machine),
      sizes_(problem_),
      projects_(problem_.has(DNNL_ARG_WEIGHTS_PROJECTION)),
      is_lstm_(sizes_.cell == dnnl_vanilla_lstm),
      resets_first_(is_one_of(sizes_.cell, dnnl_vanilla_gru, dnnl_vanilla_augru)),
      state_type_(state_type_of(problem_, machine)),
      roster_(planner, machine, sizes_, state_type_),
      kept_(DNNL_ARG_WORKSPACE),
      source_(user_sequence(restaging.problem(), DNNL_ARG_SRC_LAYER, sizes_)),
      peephole_(user_gate_vectors(restaging.problem(), DNNL_ARG_WEIGHTS_PEEPHOLE)),
      attention_(user_sequence(restaging.problem(), DNNL_ARG_AUGRU_ATTENTION, sizes_)) {
    const Dim rows = roster_.most_rows(), total_rows = sizes_.steps * rows;
    const ProductUse each_step{state_type_, rows, total_rows, roster_.crew_size(), roster_.workers()};
    const int input_seats = problem_.is_backward() ? machine.cores : roster_.workers();
    const ProductUse many_steps{state_type_, std::min(total_rows, rows_of_large_product), total_rows, 1,
                                input_seats};
    // A crew shares the units of both forward products in the same way, so their panels must be alike.
    const bool is_shared = roster_.crew_size() > 1 && !problem_.is_backward();
    input_product_ =
        Product(planner, restaging, machine, DNNL_ARG_WEIGHTS_LAYER, is_shared ? each_step : many_steps);
    state_product_ = Product(planner, restaging, machine, DNNL_ARG_WEIGHTS_ITER, each_step);
    if (projects_) projection_ = Product(planner, restaging, machine, DNNL_ARG_WEIGHTS_PROJECTION, each_step);

    const bool infers = problem_.propagation() == dnnl_forward_inference;
    if (infers) kept_ = ArrayHeap(DNNL_ARG_SCRATCHPAD, Dim(planner.plan().scratch_size));
    const auto keep = [&](DataType type, Dim steps, Dim gates, Dim channels) {
        // A workspace cannot depend on the roster.
        const Dim slices = infers ? roster_.slices() : 1;
        const ArrayHeap::Size size{sizes_.layers, sizes_.directions, steps, ceil_div(sizes_.batch, slices),
                                   gates,         channels};
        return infers ? kept_.add_slices(type, size, slices) : kept_.add(type, size);
    };
    hidden_ = keep(state_type_, sizes_.steps + 1, 1, state_width());
    if (is_lstm_ && !infers) cell_ = keep(dnnl_f32, sizes_.steps + 1, 1, sizes_.hidden_channels);
    if (projects_ || resets_first_)
        middle_ = keep(state_type_, infers ? 1 : sizes_.steps, 1, sizes_.hidden_channels);
    if (infers) {
        planner.book_scratch(kept_.bytes());
    } else if (sizes_.cell != dnnl_vanilla_rnn || problem_.parameters().activation == dnnl_eltwise_relu) {
        gates_ = keep(dnnl_f32, sizes_.steps, bias_gates(), sizes_.hidden_channels);
    }
}

double Network::packing_cycles() const {
    const double each_job =
        input_product_.packing_cycles() + state_product_.packing_cycles() + projection_.packing_cycles();
    return each_job * double(sizes_.layers * sizes_.directions * roster_.slices()) / roster_.workers();
}

Code<CellArguments> Network::generate(Stage stage) const {
    const bool backward = problem_.is_backward();
    const Dim most_vectors = machine_.registers() / (backward ? 16 : 8);
    const CellTile tile{.cell = sizes_.cell,
                        .activation = problem_.parameters().activation,
                        .alpha = problem_.parameters().alpha,
                        .state = state_type_,
                        .bias = problem_[DNNL_ARG_BIAS].type,
                        .peephole = peephole_.type,
                        .attention = attention_.type,
                        .vectors = int(std::clamp<Dim>(
                            sizes_.hidden_channels / roster_.crew_size() / machine_.lanes, 1, most_vectors)),
                        .stage = stage,
                        .projects = projects_,
                        .training = problem_.is_training(),
                        .backward = backward};
    return {machine_, tile, generate_cell};
}

void Network::join_directions(const Execution& execution, const RowCopy& copy, const Array& to,
                              const Array& from, Dim channels) const {
    const auto bytes = double(3 * bytes_of(dnnl_f32, sizes_.steps * sizes_.batch * padded(channels)));
    const int workers = workers_worth(machine_, streaming_cycles(machine_, bytes), Sharing::input);
    const auto grid = Grid<2>{{GridAxis::split(roster_.slices()), {sizes_.steps}}}.cut_in_order(workers);
    parallel_for(execution, workers, grid.pieces(), [&](Dim piece, int) {
        const auto [slices, steps] = grid.box(piece);
        const BatchSlice slice = roster_.slice(slices.begin);
        const auto part = [&](const Array& array, Dim direction) {
            return array.rows(execution, 0, direction, slice);
        };
        copy({{},
              part(to, 0).from(steps.begin),
              part(from, 0).from(steps.begin),
              part(from, 1).reversed(sizes_.steps).from(steps.begin)},
             steps.size(), slice.rows.size(), {0, channels});
    });
}

Array Network::outputs_of(Dim layer) const {
    Array outputs = hidden_;
    outputs.offset += layer * hidden_.layer_stride + hidden_.step_stride;
    return outputs;
}

Network::TimeLoop::TimeLoop(const Network& network, const Execution& execution, const Job& job)
    : sizes_(network.sizes_),
      execution_(execution),
      job_(job),
      rows_(job.slice.rows.size()),
      owner_{job.layer, job.direction, -1},
      network_(network) {
    cell_.extent = {
        .rows = rows_, .scale = network.problem_->rnn_data_scale, .shift = network.problem_->rnn_data_shift};
    cell_.hidden_before = own(network.hidden_);
    cell_.hidden_after = cell_.hidden_before.from(1);
    cell_.cell_before = own(network.cell_);
    cell_.cell_after = cell_.cell_before.from(1);
    cell_.middle = own(network.middle_);
    cell_.gates = own(network.gates_);
    cell_.peephole = own(network.peephole_);
    cell_.attention = own(network.attention_);
}

void Network::TimeLoop::change_seat(int piece) {
    owner_.seat = job_.first_seat + piece;
    weights_ = {network_.input_product_.matrix(execution_, owner_),
                network_.state_product_.matrix(execution_, owner_),
                network_.projection_.matrix(execution_, owner_)};
    take_seat(piece);
}

} // namespace plugdnn::jit::rnn
