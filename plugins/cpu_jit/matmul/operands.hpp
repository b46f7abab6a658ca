// From a product's tensors to the matrices that the driver multiplies.
#pragma once

#include <plugdnn/sdk/lowering/matrix_product.hpp>
#include <plugdnn/sdk/planner.hpp>

#include "gemm/problem.hpp"

namespace plugdnn::jit {

// Settles every `any` layout: panels for weights that will be used many times, and plain layouts otherwise.
void choose_product_layouts(const Planner& planner, const Machine& machine, const MatrixProduct& product);

enum class Role : uint8_t { a, b, c };

inline MatrixProduct::Operand operand_of(const MatrixProduct& product, Role role) {
    return role == Role::a ? product.a : role == Role::b ? product.b : product.c;
}

// A tensor whose last two axes are rows and columns, if the driver can use it in that role where it lies.
std::optional<Matrix> as_matrix(const Tensor& tensor, Role role, const Machine& machine);

// The tensor of that role in a layout that the driver can use, and in the type to which it is `dequantized`.
Tensor usable_layout(ProblemView problem, const Machine& machine, const MatrixProduct& product, Role role,
                     DataType dequantized = dnnl_data_type_undef);

// Whether A and B are of types that can be multiplied, and C of one that can be stored.
bool are_product_types(DataType a, DataType b, DataType c);

} // namespace plugdnn::jit
