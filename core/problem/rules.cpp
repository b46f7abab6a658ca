#include "problem/rules.hpp"

namespace plugdnn::core {
namespace {

[[noreturn]] void reject(const Problem& problem, int id, const auto&... reason) {
    fail(dnnl_invalid_arguments, argument_name(problem.kind, id), reason...);
}

} // namespace

const Tensor& expect_tensor(const Problem& problem, int id, int lowest_rank, int highest_rank) {
    const Tensor& tensor = problem[id];
    if (tensor.rank == 0) reject(problem, id, " is missing");
    if (tensor.rank < lowest_rank || tensor.rank > highest_rank) {
        reject(problem, id, " has ", tensor.rank, " dimensions, expected ", lowest_rank,
               lowest_rank == highest_rank ? "" : join(" to ", highest_rank));
    }
    return tensor;
}

void expect_shape(const Problem& problem, int id, Shape shape) {
    const Shape actual = shape_of(expect_tensor(problem, id));
    if (!std::equal(actual.begin(), actual.end(), shape.begin(), shape.end()))
        reject(problem, id, " has shape ", actual, ", expected ", shape);
}

void expect_broadcast(const Problem& problem, int id, Shape shape) {
    const Shape actual = shape_of(expect_tensor(problem, id));
    if (!std::equal(actual.begin(), actual.end(), shape.begin(), shape.end(),
                    [](Dim own, Dim full) { return own == full || own == 1; }))
        reject(problem, id, " has shape ", actual, ", which does not broadcast to ", shape);
}

void expect_algorithm(const Problem& problem, dnnl_alg_kind_t first, dnnl_alg_kind_t last) {
    require(problem.algorithm >= first && problem.algorithm <= last, "algorithm ", int(problem.algorithm),
            " does not belong to this primitive");
}

void expect_axis(const Problem& problem, int rank) {
    const int axis = problem.parameters.axis;
    require(axis >= 0 && axis < rank, "axis ", axis, " is outside a tensor of ", rank, " dimensions");
}

const Tensor& expect_same_data_shape(const Problem& problem, int lowest_rank) {
    const Tensor& source = expect_tensor(problem, source_id(problem), lowest_rank);
    expect_shape(problem, destination_id(problem), shape_of(source));
    return source;
}

Desc as_broadcast_operand(const Desc& desc, int rank) {
    if (!desc || desc->tensor.format != dnnl_format_kind_host_scalar) return desc;
    Index ones;
    ones.fill(1);
    return make_desc(row_major(Shape(ones.data(), rank), desc->tensor.type));
}

} // namespace plugdnn::core
