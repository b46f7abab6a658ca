// Dimensions and strides that are known only at execution.
//
// Plugins never see them. Such a problem is validated and ranked through an example of ordinary size,
// and each execution dispatches the concrete problem that its memory objects describe.
#pragma once

#include <functional>

#include "problem/problem.hpp"

namespace plugdnn::core {

// Replaces each descriptor that has run-time values, those of post-ops included.
Problem replace_runtime_descs(Problem problem, const std::function<Desc(int id, const Desc&)>& replacement);

Problem with_example_dims(const Problem& problem);

// Puts the run-time descriptors of `original` back into a problem that was derived from its example.
Problem with_runtime_dims_of(Problem example, const Problem& original);

} // namespace plugdnn::core
