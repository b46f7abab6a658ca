#include "rnn/tape.hpp"

#include "support/products.hpp"

namespace plugdnn::reference {
namespace {

// Calls `body(i, j)` for each element i of `a` and the element j of `b` that goes with it.
template <class Body>
void for_each_pair(const Variable& a, const Variable& b, const Body& body) {
    const Dim row_step = b.rows == a.rows ? b.columns : 0;
    const Dim column_step = b.columns == a.columns ? 1 : 0;
    for (Dim row = 0; row < a.rows; ++row)
        for (Dim column = 0; column < a.columns; ++column)
            body(row * a.columns + column, row * row_step + column * column_step);
}

struct Sizes {
    Dim rows, columns, depth;
};

// C += A B, where row r of A is `a` moved on by r * a_row_stride.
void add_matrix_product(const Execution& execution, std::vector<double>& c, Sizes sizes, Strided a,
                        Dim a_row_stride, const std::vector<double>& b) {
    for_each_box(execution, std::array{sizes.rows, sizes.columns}, {tile_side, tile_side},
                 [&](const Box& box) {
                     for (Dim k = 0; k < sizes.depth; k += tile_side) {
                         const Strided panel{&b[k * sizes.columns + box.start[1]], sizes.columns};
                         for (Dim row = box.start[0]; row < box.start[0] + box.size[0]; ++row)
                             add_product(&c[row * sizes.columns + box.start[1]], box.size[1],
                                         {a.first + row * a_row_stride + k * a.stride, a.stride}, panel,
                                         std::min(tile_side, sizes.depth - k));
                     }
                 });
}

const std::vector<double>& transposed_values(Variable& matrix) {
    if (matrix.transposed.empty()) {
        matrix.transposed.reserve(matrix.values.size());
        for (Dim column = 0; column < matrix.columns; ++column)
            for (Dim row = 0; row < matrix.rows; ++row)
                matrix.transposed.push_back(matrix.values[row * matrix.columns + column]);
    }
    return matrix.transposed;
}

} // namespace

void Tape::run_backwards() {
    for (Variable& result : results_) result.ensure_gradient();
    std::for_each(backward_steps_.rbegin(), backward_steps_.rend(), [](const auto& step) { step(); });
}

Term operator+(Term a, Term b) {
    Variable &x = *a.variable, &y = *b.variable;
    Variable& sum = a.tape->results_.emplace_back(x.rows, x.columns);
    for_each_pair(x, y, [&](Dim i, Dim j) { sum.values[i] = x.values[i] + y.values[j]; });
    a.tape->backward_steps_.emplace_back([&] {
        auto &dx = x.ensure_gradient(), &dy = y.ensure_gradient();
        for_each_pair(x, y, [&](Dim i, Dim j) {
            dx[i] += sum.gradient[i];
            dy[j] += sum.gradient[i];
        });
    });
    return a.tape->use(sum);
}

Term operator*(Term a, Term b) {
    Variable &x = *a.variable, &y = *b.variable;
    Variable& result = a.tape->results_.emplace_back(x.rows, x.columns);
    for_each_pair(x, y, [&](Dim i, Dim j) { result.values[i] = x.values[i] * y.values[j]; });
    a.tape->backward_steps_.emplace_back([&] {
        auto &dx = x.ensure_gradient(), &dy = y.ensure_gradient();
        for_each_pair(x, y, [&](Dim i, Dim j) {
            dx[i] += result.gradient[i] * y.values[j];
            dy[j] += result.gradient[i] * x.values[i];
        });
    });
    return a.tape->use(result);
}

Term product(Term a, Term b) {
    const Execution& execution = a.tape->execution_;
    Variable &x = *a.variable, &y = *b.variable;
    Variable& result = a.tape->results_.emplace_back(x.rows, y.columns);
    add_matrix_product(execution, result.values, {x.rows, y.columns, y.rows}, {x.values.data(), 1}, x.columns,
                       y.values);
    a.tape->backward_steps_.emplace_back([&] {
        add_matrix_product(execution, x.ensure_gradient(), {x.rows, y.rows, y.columns},
                           {result.gradient.data(), 1}, y.columns, transposed_values(y));
        add_matrix_product(execution, y.ensure_gradient(), {y.rows, y.columns, x.rows},
                           {x.values.data(), x.columns}, 1, result.gradient);
    });
    return a.tape->use(result);
}

Term map(Term a, const std::function<double(double)>& function, std::function<double(double)> slope) {
    Variable& x = *a.variable;
    Variable& result = a.tape->results_.emplace_back(x.rows, x.columns);
    std::transform(x.values.begin(), x.values.end(), result.values.begin(), function);
    a.tape->backward_steps_.emplace_back([&, slope = std::move(slope)] {
        auto& dx = x.ensure_gradient();
        for (size_t i = 0; i < dx.size(); ++i) dx[i] += result.gradient[i] * slope(x.values[i]);
    });
    return a.tape->use(result);
}

} // namespace plugdnn::reference
