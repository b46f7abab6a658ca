// Values that are other values seen differently, or put together. A view of a view is one view.
#pragma once

#include <optional>

#include "graph/flow/flow.hpp"

namespace plugdnn::core::graph {

Value* reshape(Value* value, const Dims& dims);
// `order` has, for each axis of the result, the one that it was.
Value* transpose(Value* value, const Dims& order);
Value* slice(Value* value, int axis, Dim start, Dim count, Dim step = 1);
Value* broadcast(Value* value, const Dims& dims);

// With axes of size one in front.
Value* with_rank(Value* value, int rank);
// A vector, or one element, as a tensor of this rank that varies along one axis.
Value* along_axis(Value* value, int axis, int rank);
Value* move_axis(Value* value, int from, int to);
inline Value* transpose_matrices(Value* value) {
    return move_axis(value, value->rank() - 1, value->rank() - 2);
}

// The smaller value that this one broadcasts, or itself. It has the same rank.
Value* without_broadcast(Value* value);

Value* concat(std::span<Value* const> parts, int axis);
Value* gather(Value* table, Value* indices, int axis);
Value* scatter(Value* base, Value* updates, Value* indices, int axis);

Dims identity_order(int rank);
Dims inverse_order(const Dims& order);
// By NumPy's rules.
Dims broadcast_dims(const Dims& a, const Dims& b);

// `operand` is broadcast over, or has an element for each group of, a tensor that is reshaped `from` one
// shape `to` another. This is the operand that does the same afterwards, or null if there is none.
Value* follow_reshape(Value* operand, const Dims& from, const Dims& to);

} // namespace plugdnn::core::graph
