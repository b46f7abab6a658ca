#include "rnn/gradients.hpp"

namespace plugdnn::jit::rnn {
namespace {

constexpr Dim floats(Dim bytes) { return bytes / bytes_of(dnnl_f32); }

// The same memory by layer, direction, input, gate and output.
Tensor with_all_axes(const Tensor& tensor, int id) {
    if (tensor.rank == 5) return tensor;
    return insert_axis(tensor, id == DNNL_ARG_DIFF_WEIGHTS_PROJECTION ? 3 : 2);
}

} // namespace

WeightGradient::WeightGradient(ProblemView problem, const Machine& machine, const GradientParts& parts)
    : parts_(parts), gemm_(machine, describe(problem)) {}

GemmProblem WeightGradient::describe(ProblemView problem) {
    const Recurrence sizes(problem);
    const Dim rows = sizes.steps * sizes.batch;
    const Tensor gradient = with_all_axes(problem[parts_.id], parts_.id);
    const Dim input_stride = gradient.strides[2], output_stride = gradient.strides[4],
              input_count = gradient.dims[2];
    layer_stride_ = gradient.strides[0];
    gate_stride_ = gradient.strides[3];
    inputs_innermost_ = output_stride != 1 && gradient.dims[4] > 1;

    // The batch is of directions, and of gates unless they follow each other without gaps.
    Dim outputs = gradient.dims[4], gates = parts_.gates.size();
    if (floats(parts_.terms.gate_stride) == outputs && gate_stride_ == outputs * output_stride)
        outputs *= std::exchange(gates, 1);
    const Matrix inputs{.row_stride = floats(parts_.inputs.row_stride),
                        .batch_strides = {floats(parts_.inputs.direction_stride)}};
    const Matrix terms{
        .row_stride = floats(parts_.terms.row_stride),
        .batch_strides = {floats(parts_.terms.direction_stride), floats(parts_.terms.gate_stride)}};

    GemmProblem product{.m = input_count, .n = outputs, .k = rows, .a = inputs, .b = terms};
    if (inputs_innermost_) product = {.m = outputs, .n = input_count, .k = rows, .a = terms, .b = inputs};
    std::swap(product.a.row_stride, product.a.column_stride);
    product.c = {.row_stride = inputs_innermost_ ? output_stride : input_stride,
                 .batch_strides = {gradient.strides[1], gate_stride_}};
    product.accumulates = !problem.has_flag(dnnl_rnn_flags_diff_weights_overwrite);
    product.batch_rank = sizes.directions * gates > 1 ? 2 : 0;
    product.batch_shape = {sizes.directions, gates};
    return product;
}

void WeightGradient::operator()(const Execution& execution, Dim layer, std::byte* scratch) const {
    const void* a = parts_.inputs.rows(execution, layer, 0).data;
    const void* b = parts_.terms.rows(execution, layer, 0).gate(parts_.first_term);
    if (inputs_innermost_) std::swap(a, b);
    float* gradient =
        execution.data<float>(parts_.id) + layer * layer_stride_ + parts_.gates.begin * gate_stride_;
    gemm_(execution, {.a = a, .b = b, .c = gradient, .scratch = scratch});
}

} // namespace plugdnn::jit::rnn
