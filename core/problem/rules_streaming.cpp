// Shape rules of the primitives that pass over their data once.
#include <cmath>

#include "problem/rules.hpp"

namespace plugdnn::core {
namespace {

void expect_layout(const Problem& problem, int id) {
    if (is_any(problem[id]))
        fail(dnnl_invalid_arguments, argument_name(problem.kind, id), " must have a layout, not `any`");
}

int count_sources(const Problem& problem) {
    int count = 0;
    for (const ProblemArgument& argument : problem.arguments) {
        if (argument.id < DNNL_ARG_MULTIPLE_SRC || argument.id >= DNNL_ARG_MULTIPLE_DST) continue;
        require(argument.id == DNNL_ARG_MULTIPLE_SRC + count, "source ", count, " is missing");
        require(!is_any(argument.desc->tensor), "source ", count, " must have a layout, not `any`");
        ++count;
    }
    require(count > 0, "there are no sources");
    return count;
}

// Checks the destination, or supplies one where the request leaves it out.
void expect_or_add_destination(Problem& problem, const Tensor& like) {
    if (!problem.has(DNNL_ARG_DST))
        problem.set(DNNL_ARG_DST, desc_with_tag(shape_of(like), like.type, "any"));
    expect_shape(problem, DNNL_ARG_DST, shape_of(like));
}

} // namespace

void complete_reorder(Problem& problem) {
    expect_same_data_shape(problem);
    expect_layout(problem, DNNL_ARG_SRC);
    expect_layout(problem, DNNL_ARG_DST);
}

void complete_shuffle(Problem& problem) {
    const Tensor& source = expect_same_data_shape(problem);
    expect_axis(problem, source.rank);
    const Dim group = problem.parameters.group_size;
    const Dim length = source.dims[problem.parameters.axis];
    require(group > 0 && length % group == 0, "group size ", group, " does not divide the axis of size ",
            length);
}

void complete_concat(Problem& problem) {
    const int count = count_sources(problem);
    Tensor shape = problem[DNNL_ARG_MULTIPLE_SRC];
    expect_axis(problem, shape.rank);
    const int axis = problem.parameters.axis;
    Dim total = 0;
    for (int id = DNNL_ARG_MULTIPLE_SRC; id < DNNL_ARG_MULTIPLE_SRC + count; ++id) {
        shape.dims[axis] = problem[id].dims[axis];
        expect_shape(problem, id, shape_of(shape));
        require(!__builtin_add_overflow(total, shape.dims[axis], &total), "the sources are too large");
    }
    shape.dims[axis] = total;
    expect_or_add_destination(problem, shape);
}

void complete_sum(Problem& problem) {
    const int count = count_sources(problem);
    require(problem.sum_scales.size() == size_t(count), "there are ", count, " sources but ",
            problem.sum_scales.size(), " scales");
    const Tensor& first = problem[DNNL_ARG_MULTIPLE_SRC];
    for (int source = 1; source < count; ++source)
        expect_shape(problem, DNNL_ARG_MULTIPLE_SRC + source, shape_of(first));
    expect_or_add_destination(problem, first);
}

void complete_eltwise(Problem& problem) {
    check_eltwise(problem.algorithm, problem.parameters.alpha, problem.parameters.beta);
    const Tensor& source = expect_same_data_shape(problem);
    if (!problem.is_backward()) return;
    require(problem.algorithm != dnnl_eltwise_round, "round has no backward pass");
    expect_shape(problem, differentiates_from_result(problem.algorithm) ? DNNL_ARG_DST : DNNL_ARG_SRC,
                 shape_of(source));
}

void complete_binary(Problem& problem) {
    expect_algorithm(problem, dnnl_binary_add, dnnl_binary_select);
    const Tensor& destination = expect_tensor(problem, DNNL_ARG_DST);
    for (const int id : {DNNL_ARG_SRC_0, DNNL_ARG_SRC_1}) {
        problem.set(id, as_broadcast_operand(problem.find(id), destination.rank));
        expect_broadcast(problem, id, shape_of(destination));
    }
    Tensor result = problem[DNNL_ARG_SRC_0];
    for (int axis = 0; axis < result.rank; ++axis)
        if (result.dims[axis] == 1) result.dims[axis] = problem[DNNL_ARG_SRC_1].dims[axis];
    expect_shape(problem, DNNL_ARG_DST, shape_of(result));
    if (problem.algorithm == dnnl_binary_select) {
        expect_broadcast(problem, DNNL_ARG_SRC_2, shape_of(destination));
    } else {
        problem.set(DNNL_ARG_SRC_2, nullptr);
    }
}

void complete_prelu(Problem& problem) {
    const Shape shape = shape_of(expect_same_data_shape(problem));
    expect_shape(problem, DNNL_ARG_SRC, shape);
    expect_broadcast(problem, DNNL_ARG_WEIGHTS, shape);
    if (problem.is_backward())
        expect_shape(problem, DNNL_ARG_DIFF_WEIGHTS, shape_of(problem[DNNL_ARG_WEIGHTS]));
}

void complete_softmax(Problem& problem) {
    expect_algorithm(problem, dnnl_softmax_accurate, dnnl_softmax_log);
    const Tensor& source = expect_same_data_shape(problem);
    expect_shape(problem, DNNL_ARG_DST, shape_of(source));
    expect_axis(problem, source.rank);
}

void complete_reduction(Problem& problem) {
    expect_algorithm(problem, dnnl_reduction_max, dnnl_reduction_norm_lp_power_p_sum);
    expect_broadcast(problem, DNNL_ARG_DST, shape_of(expect_tensor(problem, DNNL_ARG_SRC)));
    const float p = problem.parameters.p;
    if (problem.algorithm >= dnnl_reduction_norm_lp_max)
        require(p >= 1 && std::isfinite(p), "a norm's p must be finite and at least 1, not ", p);
}

void complete_resampling(Problem& problem) {
    expect_algorithm(problem, dnnl_resampling_nearest, dnnl_resampling_linear);
    const Tensor& source = expect_tensor(problem, source_id(problem), 3, 5);
    float* factors = problem.parameters.factors;
    Tensor result = source;
    if (!problem.is_backward() && !problem.has(DNNL_ARG_DST)) {
        for (int axis = 2; axis < source.rank; ++axis) {
            const float size = float(source.dims[axis]) * factors[axis - 2];
            require(factors[axis - 2] > 0 && size < 0x1p56F,
                    "without dst, resampling needs positive factors");
            result.dims[axis] = Dim(size);
        }
        expect_or_add_destination(problem, result);
    }
    const Tensor& destination = expect_tensor(problem, destination_id(problem), source.rank, source.rank);
    for (int axis = 2; axis < source.rank; ++axis) {
        require(source.dims[axis] > 0, "src of shape ", shape_of(source), " has nothing to sample");
        result.dims[axis] = destination.dims[axis];
        factors[axis - 2] = float(double(destination.dims[axis]) / double(source.dims[axis]));
    }
    expect_shape(problem, destination_id(problem), shape_of(result));
}

void complete_lrn(Problem& problem) {
    require(is_one_of(problem.algorithm, dnnl_lrn_across_channels, dnnl_lrn_within_channel), "algorithm ",
            int(problem.algorithm), " is not an LRN algorithm");
    expect_shape(problem, DNNL_ARG_SRC, shape_of(expect_same_data_shape(problem, 2)));
    expect_tensor(problem, DNNL_ARG_SRC, 2, 5);
    const Dim size = problem.parameters.local_size;
    require(size > 0 && size <= INT32_MAX, "local size ", size, " is out of range");
}

} // namespace plugdnn::core
