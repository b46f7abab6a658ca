// From the ops of a partition and the tensors that it is compiled for, to a flow.
#pragma once

#include "graph/compiled.hpp"

namespace plugdnn::core::graph {

// Gives the flow an output for each of `asked`, and returns the layout of each input. Fails, with the name of
// the op, on an input that is missing and on shapes that do not fit.
std::vector<Tensor> lower_subgraph(Flow& flow, const Subgraph& subgraph, const Compilation& asked);

} // namespace plugdnn::core::graph
