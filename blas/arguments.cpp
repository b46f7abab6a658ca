#include "arguments.hpp"

namespace plugdnn::blas {
namespace {

bool is_order(int order) { return is_one_of(order, row_major_order, column_major_order); }
bool is_transposition(int trans) { return trans >= not_transposed && trans <= conjugate_transposed; }

bool holds_matrix(Dim leading, int order, int trans, Dim rows, Dim columns) {
    const bool stores_rows = (order == row_major_order) == (trans == not_transposed);
    return leading >= std::max<Dim>(stores_rows ? columns : rows, 1);
}

} // namespace

int GemmArguments::mistake() const {
    if (!is_order(order)) return 1;
    if (!is_transposition(transa)) return 2;
    if (!is_transposition(transb)) return 3;
    if (m < 0) return 4;
    if (n < 0) return 5;
    if (k < 0) return 6;
    if (!holds_matrix(lda, order, transa, m, k)) return 9;
    if (!holds_matrix(ldb, order, transb, k, n)) return 11;
    return holds_matrix(ldc, order, not_transposed, m, n) ? 0 : 14;
}

GemmCall GemmArguments::call(DataType type, Dim batch, const std::array<Dim, 3>& strides) const {
    const GemmCall::Matrix left{a, type, lda, transa != not_transposed, strides[0]};
    const GemmCall::Matrix right{b, type, ldb, transb != not_transposed, strides[1]};
    const GemmCall as_named{m, n, k, alpha, left, right, beta, {c, dnnl_f32, ldc, false, strides[2]}, batch};
    return order == row_major_order ? as_named : as_named.in_other_order();
}

int GemvArguments::mistake() const {
    if (!is_order(order)) return 1;
    if (!is_transposition(trans)) return 2;
    if (m < 0) return 3;
    if (n < 0) return 4;
    if (!holds_matrix(lda, order, not_transposed, m, n)) return 7;
    if (incx == 0) return 9;
    return incy == 0 ? 12 : 0;
}

GemmCall GemvArguments::call() const {
    const bool plain = trans == not_transposed;
    const Dim results = plain ? m : n, depth = plain ? n : m;
    const GemmCall::Matrix matrix{a, dnnl_f32, lda, plain == (order == row_major_order)};
    return {1, results, depth, alpha, {x, dnnl_f32, depth}, matrix, beta, {y, dnnl_f32, results}};
}

} // namespace plugdnn::blas
