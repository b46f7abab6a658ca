// Matmul, and each pass of inner product, as one contraction.
#include <plugdnn/sdk/lowering/matrix_product.hpp>

#include "primitives/primitives.hpp"

namespace plugdnn::opencl {
namespace {

// For each of the contraction's axes, the axis of A, of B and of C that runs along it.
struct Arrangement {
    Sizes shape;
    Axes a, b, c;
    Axes batch, rows, depth, columns;

    void add(Axes& role, Dim size, int of_a, int of_b, int of_c) {
        role.push_back(int(shape.size()));
        shape.push_back(size);
        a.push_back(of_a);
        b.push_back(of_b);
        c.push_back(of_c);
    }

    Axes summed_in(const Axes& operand) const {
        Axes axes;
        for (const int axis : depth) axes.push_back(operand[axis]);
        return axes;
    }
};

Arrangement arrange_matmul(ProblemView problem, const MatrixProduct& product) {
    const Tensor& result = problem[DNNL_ARG_DST];
    const int row = result.rank - 2;
    const int column = result.rank - 1;
    Arrangement axes;
    // Matrices that share their weights make one taller product.
    for (int axis = 0; axis < row; ++axis)
        axes.add(problem[DNNL_ARG_WEIGHTS].dims[axis] == 1 ? axes.rows : axes.batch, result.dims[axis], axis,
                 axis, axis);
    axes.add(axes.rows, product.m, row, new_axis, row);
    axes.add(axes.depth, product.k, column, row, new_axis);
    axes.add(axes.columns, product.n, new_axis, column, column);
    return axes;
}

// The channels and spatial axes stay apart, so the tensors need not store them in the same order.
Arrangement arrange_inner_product(ProblemView problem, const MatrixProduct& product) {
    const Tensor& source = problem[problem.primal_or_gradient(DNNL_ARG_SRC)];
    Arrangement axes;
    axes.add(axes.rows, product.m, product.a.transposed ? 1 : 0, new_axis, 0);
    if (problem.is_backward()) {
        axes.add(axes.depth, product.k, product.a.transposed ? 0 : 1, 0, new_axis);
        for (int axis = 1; axis < source.rank; ++axis)
            axes.add(axes.columns, source.dims[axis], new_axis, axis, axis);
    } else {
        axes.add(axes.columns, product.n, new_axis, 0, 1);
        for (int axis = 1; axis < source.rank; ++axis)
            axes.add(axes.depth, source.dims[axis], axis, axis, new_axis);
    }
    return axes;
}

// Weights that the user leaves to us get the panels that the kernel would otherwise pack on each call.
void choose_weights_layout(const Schedule& schedule, Method method) {
    const ProblemView problem = schedule.problem();
    const Tensor& weights = problem[DNNL_ARG_WEIGHTS];
    const int columns = problem.kind() == dnnl_matmul ? weights.rank - 1 : 0;
    const Block panel{columns, preferred_panel(schedule, method, weights.type, weights.dims[columns])};
    if (problem.is_backward() || panel.size == 1) return;
    AxisOrder order = row_major_order();
    if (problem.kind() == dnnl_matmul) std::swap(order[columns - 1], order[columns]);
    schedule.planner().choose_layout(DNNL_ARG_WEIGHTS, with_order(weights, order, {&panel, 1}));
}

ViewChange arranging(const Axes& order) {
    return [&order](const View& view) { return view.arranged(order); };
}

} // namespace

void schedule_matrix_product(Schedule& schedule, Method method) {
    choose_weights_layout(schedule, method);
    schedule.planner().choose_default_layouts();
    const ProblemView problem = schedule.problem();
    const MatrixProduct product(problem);
    const bool is_matmul = problem.kind() == dnnl_matmul;
    const Arrangement axes =
        is_matmul ? arrange_matmul(problem, product) : arrange_inner_product(problem, product);
    const Factor a = factor_of(schedule, product.a.id, axes.summed_in(axes.a));
    const Factor b = factor_of(schedule, product.b.id, axes.summed_in(axes.b));

    const Expression bias =
        schedule.operand(DNNL_ARG_BIAS, shape_of(problem[product.c.id]), 0, is_matmul ? 0 : 1);
    const Stores finish =
        with_views(write_result(schedule, Expression::result() + bias, product.c.id), arranging(axes.c));
    const Expression scaled = Expression::result() * with_views(a.later_scale, arranging(axes.a)) *
                              with_views(b.later_scale, arranging(axes.b));
    contract(
        schedule, method,
        {axes.shape, axes.batch, axes.rows, axes.depth, axes.columns, with_views(a.value, arranging(axes.a)),
         with_views(b.value, arranging(axes.b)), a.is_integer && b.is_integer},
        with_result(finish, scaled));
    write_bias_gradient(schedule);
}

} // namespace plugdnn::opencl
