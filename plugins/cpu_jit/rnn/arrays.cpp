#include "rnn/arrays.hpp"

namespace plugdnn::jit::rnn {
namespace {

// An array whose first axes have the strides that `members` name.
Array user_array(ProblemView problem, int id, std::initializer_list<Dim Array::*> members) {
    const Tensor& tensor = problem[id];
    if (tensor.rank == 0) return {};
    Array array{id, tensor.type};
    for (int axis = 0; const auto member : members)
        array.*member = bytes_of(tensor.type, tensor.strides[axis++]);
    return array;
}

} // namespace

Array user_sequence(ProblemView problem, int id, const Recurrence& sizes) {
    Array array = user_array(problem, id, {&Array::step_stride, &Array::row_stride});
    array.steps = sizes.steps;
    array.reversed = {sizes.runs_backwards(0), sizes.runs_backwards(1)};
    if (primal_of(id) == DNNL_ARG_DST_LAYER && sizes.direction == dnnl_bidirectional_concat)
        array.direction_stride = bytes_of(array.type, sizes.output_channels);
    return array;
}

Array user_state(ProblemView problem, int id) {
    return user_array(problem, id, {&Array::layer_stride, &Array::direction_stride, &Array::row_stride});
}

Array user_gate_vectors(ProblemView problem, int id) {
    return user_array(problem, id, {&Array::layer_stride, &Array::direction_stride, &Array::gate_stride});
}

Array ArrayHeap::add(DataType type, const Size& size) {
    Array array{home_, type, end_};
    array.gate_stride = bytes_of(type, padded(size.channels));
    array.row_stride = round_up(array.gate_stride * size.gates, cache_line);
    // Rows a large power of two apart would crowd a few sets of the cache.
    if (array.row_stride % 512 == 0) array.row_stride += cache_line;
    Dim bytes = array.row_stride;
    const auto stack = [&](Dim count) { return count > 1 ? std::exchange(bytes, bytes * count) : 0; };
    bytes *= size.rows;
    array.step_stride = stack(size.steps);
    array.direction_stride = stack(size.directions);
    array.layer_stride = stack(size.layers);
    end_ += bytes;
    return array;
}

void RowCopy::prepare(Target target, ProblemView problem, const Array& to, const Array& from,
                      const Array& addend) {
    if (!to) return;
    code_ = {target, RowCopyTile{to.type, from.type, addend.type}, generate_row_copy};
    scale_ = problem->rnn_data_scale;
    shift_ = problem->rnn_data_shift;
}

void RowCopy::operator()(RowCopyArguments operands, Dim steps, Dim rows, Range columns) const {
    if (!code_) return;
    if (rows == 1) { // One call takes the steps as its rows.
        for (Rows* each : {&operands.to, &operands.from, &operands.addend})
            each->row_stride = each->step_stride;
        std::swap(steps, rows);
    }
    operands.extent = {0, rows, columns.begin, columns.end, scale_, shift_};
    for (; operands.extent.step < steps; ++operands.extent.step) code_(operands);
}

void copy_sequences(const Execution& execution, const RowCopy& copy, const RowCopyArguments& operands,
                    const Recurrence& sizes, Dim channels) {
    constexpr double seconds_per_element = .1e-9;
    const int workers = workers_for(
        double(sizes.steps * sizes.batch * padded(channels)) * seconds_per_element, execution.threads());
    run_workers(execution, workers, [&](int worker) {
        const bool splits_rows = sizes.batch >= workers;
        const Range rows = splits_rows ? even_share(sizes.batch, workers, worker) : Range{0, sizes.batch};
        const Range steps = splits_rows ? Range{0, sizes.steps} : even_share(sizes.steps, workers, worker);
        const auto part = [&](const Rows& whole) { return whole.from(steps.begin, rows.begin); };
        copy({{}, part(operands.to), part(operands.from), part(operands.addend)}, steps.size(), rows.size(),
             {0, channels});
    });
}

} // namespace plugdnn::jit::rnn
