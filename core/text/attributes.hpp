// Attributes as text. Both forms use the same keys and values: `attr-post-ops:sum+eltwise_relu` in a trace is
// `--attr-post-ops=sum+eltwise_relu` in the short form.
#pragma once

#include "problem/problem.hpp"
#include "text/words.hpp"

namespace plugdnn::core {

// Needs the problem's tensors, since masks refer to their shapes.
void read_attributes(Options& options, Problem& problem);
// A trace also gives the scratchpad mode, but not the many scales of an RNN's weights.
enum class LineKind { canonical, trace };
std::string attributes_text(const Problem& problem, LineKind line);

// post_ops.cpp
void read_post_ops(std::string_view text, Problem& problem);
std::string post_ops_text(const Problem& problem);

// A number, or a policy such as "per_oc", for a mask over argument `id`.
int read_mask(std::string_view text, const Problem& problem, int id);

} // namespace plugdnn::core
