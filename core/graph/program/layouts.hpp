// How layouts pass through views: forwards to where a view lies, and backwards to what its source should be.
#pragma once

#include "graph/flow/flow.hpp"
#include "graph/program/assembler.hpp"

namespace plugdnn::core::graph {

// A value as a tensor whose layout is open.
inline Tensor tensor_of(const Value& value) { return any_tensor(value.dims.stored(), value.type); }

// Where a view of `source` lies. Empty if only a copy will do.
std::optional<Place> view_of(const Node& view, const Place& source);

// The layout in which a value would be read without a copy.
struct Wish {
    Tensor layout;
    bool is_firm; // An output needs it. Otherwise a reshape does, which other layouts may suit too.
};
using Wishes = std::unordered_map<const Value*, Wish>;

// `outputs` has the layout of each output of the flow.
Wishes find_wishes(const Flow& flow, std::span<Node* const> order, std::span<const Tensor> outputs);

// Whether neighbours in memory lie along the same axis in both.
bool same_innermost_axis(const Tensor& a, const Tensor& b);

} // namespace plugdnn::core::graph
