#include "rnn/network.hpp"

namespace plugdnn::jit::rnn {
namespace {

// Narrow rows are worth having only where an instruction multiplies them as they are.
DataType state_type_of(ProblemView problem, Target target) {
    const DataType source = problem[DNNL_ARG_SRC_LAYER].type;
    const bool has_dot_products = target.bf16 && source == dnnl_bf16 &&
                                  problem[DNNL_ARG_WEIGHTS_ITER].type == dnnl_bf16 &&
                                  problem.propagation() == dnnl_forward_inference;
    return is_integer(source) || has_dot_products ? source : dnnl_f32;
}

} // namespace

Columns::Columns(Dim count, Dim granule, const Schedule& schedule, Dim gates, Dim weight_bytes)
    : count_(count), granule_(granule), team_size_(schedule.team_size()) {
    const Dim share = weight_bytes / team_size_;
    const auto overflows = [&](Dim cache) { return share > cache * 3 / 4 && share < cache * 6; };
    alternates_ =
        overflows(caches().l1) || overflows(caches().l2) || overflows(caches().l3 / schedule.workers());
    const Dim most = caches().l1 / 4 / bytes_of(dnnl_f32, schedule.most_rows() * gates);
    block_ = alternates_ ? granule : std::max(most / granule, Dim{1}) * granule;
}

Network::Network(const Planner& planner, Target target, ProblemView staged)
    : problem_(planner.problem()),
      target_(target),
      sizes_(problem_),
      projects_(problem_.has(DNNL_ARG_WEIGHTS_PROJECTION)),
      is_lstm_(sizes_.cell == dnnl_vanilla_lstm),
      resets_first_(is_one_of(sizes_.cell, dnnl_vanilla_gru, dnnl_vanilla_augru)),
      state_type_(state_type_of(problem_, target)),
      schedule_(planner, target, sizes_),
      kept_(DNNL_ARG_WORKSPACE),
      source_(user_sequence(staged, DNNL_ARG_SRC_LAYER, sizes_)),
      peephole_(user_gate_vectors(staged, DNNL_ARG_WEIGHTS_PEEPHOLE)),
      attention_(user_sequence(staged, DNNL_ARG_AUGRU_ATTENTION, sizes_)) {
    const Dim rows = schedule_.most_rows(), total_rows = sizes_.steps * sizes_.batch;
    const ProductUse each_step{state_type_, rows, total_rows, schedule_.team_size()};
    const ProductUse all_steps{state_type_, rows * sizes_.steps, total_rows, schedule_.team_size()};
    input_product_ = Product(planner, target, DNNL_ARG_WEIGHTS_LAYER, all_steps);
    state_product_ = Product(planner, target, DNNL_ARG_WEIGHTS_ITER, each_step);
    if (projects_) projection_ = Product(planner, target, DNNL_ARG_WEIGHTS_PROJECTION, each_step);

    const bool infers = problem_.propagation() == dnnl_forward_inference;
    if (infers) kept_ = ArrayHeap(DNNL_ARG_SCRATCHPAD, Dim(planner.plan().scratch_size));
    const auto keep = [&](DataType type, Dim steps, Dim gates, Dim channels) {
        return kept_.add(type, {sizes_.layers, sizes_.directions, steps, sizes_.batch, gates, channels});
    };
    hidden_ = keep(state_type_, sizes_.steps + 1, 1, state_width());
    if (is_lstm_) cell_ = keep(dnnl_f32, infers ? 1 : sizes_.steps + 1, 1, sizes_.hidden_channels);
    if (projects_ || resets_first_)
        middle_ = keep(state_type_, infers ? 1 : sizes_.steps, 1, sizes_.hidden_channels);
    if (infers) {
        planner.book_scratch(kept_.bytes());
    } else if (sizes_.cell != dnnl_vanilla_rnn || problem_.parameters().activation == dnnl_eltwise_relu) {
        gates_ = keep(dnnl_f32, sizes_.steps, bias_gates(), sizes_.hidden_channels);
    }
}

Code<CellArguments> Network::generate(Stage stage) const {
    const bool backward = problem_.is_backward();
    const Dim most_vectors = target_.registers() / (backward ? 16 : 8);
    const CellTile tile{.cell = sizes_.cell,
                        .activation = problem_.parameters().activation,
                        .alpha = problem_.parameters().alpha,
                        .state = state_type_,
                        .bias = problem_[DNNL_ARG_BIAS].type,
                        .peephole = peephole_.type,
                        .attention = attention_.type,
                        .vectors = int(std::clamp<Dim>(
                            sizes_.hidden_channels / schedule_.team_size() / target_.lanes, 1, most_vectors)),
                        .stage = stage,
                        .projects = projects_,
                        .training = problem_.is_training(),
                        .backward = backward};
    return {target_, tile, generate_cell};
}

void Network::aim(CellArguments& cell, const Execution& execution, const Job& job) const {
    const auto rows = [&](const Array& array) {
        return array.rows(execution, job.layer, job.direction, job.rows.begin);
    };
    cell.extent = {
        .rows = job.rows.size(), .scale = problem_->rnn_data_scale, .shift = problem_->rnn_data_shift};
    cell.hidden_before = rows(hidden_);
    cell.hidden_after = cell.hidden_before.from(1);
    cell.cell_before = rows(cell_);
    cell.cell_after = cell.cell_before.from(1);
    cell.middle = rows(middle_);
    cell.gates = rows(gates_);
    cell.peephole = rows(peephole_);
    cell.attention = rows(attention_);
}

} // namespace plugdnn::jit::rnn
