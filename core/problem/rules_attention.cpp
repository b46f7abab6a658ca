// Shape rules of attention.
#include <cmath>

#include "problem/rules.hpp"

namespace plugdnn::core {
namespace {

constexpr unsigned known_flags =
    plugdnn_attention_causal | plugdnn_attention_bottom_right | plugdnn_attention_zero_empty_rows;

// The shape of `tensor` with other rows and columns.
Tensor with_matrix(Tensor tensor, Dim rows, Dim columns) {
    tensor.dims[tensor.rank - 2] = rows;
    tensor.dims[tensor.rank - 1] = columns;
    return tensor;
}

void expect_type(const Problem& problem, int id, bool fits, const char* expected) {
    if (problem.has(id) && !fits)
        fail(dnnl_invalid_arguments, argument_name(problem.kind, id), " must be ", expected);
}

void check_types(const Problem& problem) {
    const auto type = [&](int id) { return problem[id].type; };
    for (const int id : {PLUGDNN_ARG_QUERIES, DNNL_ARG_DST, PLUGDNN_ARG_DIFF_QUERIES, PLUGDNN_ARG_DIFF_KEYS,
                         PLUGDNN_ARG_DIFF_VALUES, DNNL_ARG_DIFF_DST})
        expect_type(problem, id, !is_integer(type(id)), "of a floating-point type");
    const DataType mask = type(PLUGDNN_ARG_MASK);
    expect_type(problem, PLUGDNN_ARG_MASK, !is_integer(mask) || bit_width(mask) == 8,
                "of a floating-point type, or bytes");
    expect_type(problem, PLUGDNN_ARG_LENGTHS, type(PLUGDNN_ARG_LENGTHS) == dnnl_s32, "s32");
    for (const int id : {DNNL_ARG_SCALE, PLUGDNN_ARG_STATISTICS})
        expect_type(problem, id, type(id) == dnnl_f32, "f32");
}

void check_parameters(const Parameters& parameters) {
    require((parameters.flags & ~known_flags) == 0, "flags ", parameters.flags, " are not valid");
    require(parameters.local_size >= 0, "the window ", parameters.local_size, " is negative");
    require(parameters.alpha >= 0 && std::isfinite(parameters.alpha), "the soft cap ", parameters.alpha,
            " is negative or not finite");
}

} // namespace

void complete_attention(Problem& problem) {
    if (problem.has(DNNL_ARG_SCALE)) {
        const Desc scale = as_broadcast_operand(problem.find(DNNL_ARG_SCALE), 1);
        require(volume(scale->tensor) == 1, "scale has shape ", shape_of(scale->tensor),
                ", expected one element");
        problem.set(DNNL_ARG_SCALE, make_desc(row_major({1}, scale->tensor.type), scale->offset));
    }
    const Tensor& queries = expect_tensor(problem, PLUGDNN_ARG_QUERIES, 2);
    const int rank = queries.rank;
    const Tensor& keys = expect_tensor(problem, PLUGDNN_ARG_KEYS, rank, rank);
    const Dim rows = queries.dims[rank - 2], key_count = keys.dims[rank - 2];
    const Dim value_size = expect_tensor(problem, PLUGDNN_ARG_VALUES, rank, rank).dims[rank - 1];
    for (int axis = 0; axis < rank - 2; ++axis) {
        require(keys.dims[axis] > 0 ? queries.dims[axis] % keys.dims[axis] == 0 : queries.dims[axis] == 0,
                "the leading dimensions of keys ", shape_of(keys), " do not divide those of queries ",
                shape_of(queries));
    }
    expect_shape(problem, PLUGDNN_ARG_KEYS, shape_of(with_matrix(keys, key_count, queries.dims[rank - 1])));
    expect_shape(problem, PLUGDNN_ARG_VALUES, shape_of(with_matrix(keys, key_count, value_size)));
    expect_shape(problem, DNNL_ARG_DST, shape_of(with_matrix(queries, rows, value_size)));
    if (problem.has(PLUGDNN_ARG_MASK))
        expect_broadcast(problem, PLUGDNN_ARG_MASK, shape_of(with_matrix(queries, rows, key_count)));
    if (problem.has(PLUGDNN_ARG_LENGTHS))
        expect_broadcast(problem, PLUGDNN_ARG_LENGTHS, shape_of(with_matrix(keys, 1, 1)));
    if (problem.has(PLUGDNN_ARG_STATISTICS) || problem.is_backward())
        expect_shape(problem, PLUGDNN_ARG_STATISTICS, shape_of(with_matrix(queries, rows, 1)));
    if (problem.is_backward())
        for (const int id : {PLUGDNN_ARG_QUERIES, PLUGDNN_ARG_KEYS, PLUGDNN_ARG_VALUES, DNNL_ARG_DST})
            expect_shape(problem, gradient_of(id), shape_of(problem[id]));
    check_types(problem);
    check_parameters(problem.parameters);
}

} // namespace plugdnn::core
