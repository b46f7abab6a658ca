#include "rnn/arrays.hpp"

#include "plan/caches.hpp"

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
    array.row_stride = spread_stride(array.gate_stride * size.gates);
    Dim bytes = array.row_stride;
    const auto stack = [&](Dim count) { return count > 1 ? std::exchange(bytes, bytes * count) : 0; };
    bytes *= size.rows;
    array.step_stride = stack(size.steps);
    array.direction_stride = stack(size.directions);
    array.layer_stride = stack(size.layers);
    end_ += bytes;
    return array;
}

Array ArrayHeap::add_slices(DataType type, const Size& size, Dim slices) {
    if (slices == 1) return add(type, size);
    const Dim gap = gap_between_workers(0); // the least, since no walk here has long strides
    end_ += gap;
    Array array = add(type, size);
    array.slice_stride = end_ - array.offset + gap;
    end_ = array.offset + slices * array.slice_stride;
    return array;
}

void RowCopy::prepare(const Machine& machine, ProblemView problem, const Array& to, const Array& from,
                      const Array& addend) {
    if (!to) return;
    code_ = {machine, RowCopyTile{to.type, from.type, addend.type}, generate_row_copy};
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

} // namespace plugdnn::jit::rnn
