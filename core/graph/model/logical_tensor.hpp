// Between the Graph API's logical tensors and the library's own.
#pragma once

#include <plugdnn/graph.h>

#include "descriptors/memory_desc.hpp"
#include "graph/model/dims.hpp"

namespace plugdnn::core::graph {

using LogicalTensor = dnnl_graph_logical_tensor_t;

// Fails on a rank, type, property or layout type that does not exist.
const LogicalTensor& checked(const LogicalTensor* described);

bool has_dims(const LogicalTensor& described);
// Unknown sizes are negative, and an unknown rank gives none.
Dims dims_of(const LogicalTensor& described);
// Whether what is known of its sizes agrees with these.
bool admits(const LogicalTensor& described, const Dims& dims);

// Primitives know booleans as bytes.
constexpr DataType stored_type(DataType type) { return type == dnnl_boolean ? dnnl_u8 : type; }

// Its layout at these sizes. That is `any` if it says so, and row-major if it gives no strides.
Tensor layout_of(const LogicalTensor& described, const Dims& dims);
// Fails unless its sizes and layout are known.
Desc desc_of(const LogicalTensor& described);

// `described` with these sizes and this layout. One with blocks becomes opaque.
LogicalTensor with_layout(LogicalTensor described, const Dims& dims, const Tensor& layout);

// Bytes that are equal exactly when the logical tensors are, their ids apart.
std::string signature_of(const LogicalTensor& described);

} // namespace plugdnn::core::graph
