// Matmul, and each pass of inner product, as one product: C[..., m, n] = A[..., m, k] B[..., k, n].
#pragma once

#include <plugdnn/sdk/problem.hpp>
#include <plugdnn/sdk/reshape.hpp>

namespace plugdnn {

struct MatrixProduct {
    struct Operand {
        int id;
        bool transposed = false; // Whether the argument's first axis is the matrix's columns.
    };

    // An inner product's DNNL_ARG_DIFF_BIAS is the sum of each row of A.
    Operand a{DNNL_ARG_SRC}, b{DNNL_ARG_WEIGHTS}, c{DNNL_ARG_DST};
    Dim batch = 1, m, n, k;

    explicit MatrixProduct(ProblemView problem) : problem_(problem) {
        if (problem.kind() != dnnl_inner_product) {
            const Tensor& result = problem[c.id];
            batch = volume(shape_of(result).first(result.rank - 2));
            m = result.dims[result.rank - 2];
            n = result.dims[result.rank - 1];
            k = problem[a.id].dims[result.rank - 1];
            return;
        }
        if (problem.propagation() == dnnl_backward_data) {
            a = {DNNL_ARG_DIFF_DST};
            c = {DNNL_ARG_DIFF_SRC};
        } else if (problem.propagation() == dnnl_backward_weights) {
            a = {DNNL_ARG_DIFF_DST, true};
            b = {DNNL_ARG_SRC};
            c = {DNNL_ARG_DIFF_WEIGHTS};
        } else {
            b.transposed = true;
        }
        m = flat_shape(c.id)[0];
        n = flat_shape(c.id)[1];
        k = flat_shape(a.id)[a.transposed ? 0 : 1];
    }

    double flops() const { return 2.0 * double(batch * m) * double(n) * double(k); }

    // The operand's memory with rows and columns as its last two axes. An inner product's channel and
    // spatial axes are joined in the order in which its source stores them; empty if the operand
    // stores them otherwise.
    std::optional<Tensor> matrix(Operand operand) const {
        Tensor tensor = problem_[operand.id];
        if (problem_.kind() != dnnl_inner_product) return tensor;
        if (tensor.rank > 2) {
            const auto flat = reshape(permute_axes(tensor, source_order()), flat_shape(operand.id));
            if (!flat) return std::nullopt;
            tensor = *flat;
        }
        return operand.transposed ? swap_axes(tensor, 0, 1) : tensor;
    }

private:
    std::array<Dim, 2> flat_shape(int id) const {
        const Shape shape = shape_of(problem_[id]);
        return {shape[0], volume(shape.subspan(1))};
    }

    // For each axis, its place in the source's memory, with the batch kept first.
    AxisOrder source_order() const {
        const Tensor& source = problem_[problem_.primal_or_gradient(DNNL_ARG_SRC)];
        const AxisOrder order = axis_order(source);
        AxisOrder place{};
        for (int position = 0, next = 1; position < source.rank; ++position)
            if (order[position] != 0) place[order[position]] = next++;
        return place;
    }

    ProblemView problem_;
};

} // namespace plugdnn
