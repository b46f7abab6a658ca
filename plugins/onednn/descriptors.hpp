// A problem as one of oneDNN's primitive descriptors.
#pragma once

#include <plugdnn/sdk/problem.hpp>

#include "library.hpp"

namespace plugdnn::onednn {

using Descriptor = Owned<dnnl_primitive_desc>;

// Throws if oneDNN refuses the problem, or could not read the workspace that it comes with.
Descriptor describe(ProblemView problem);

// Null for an argument that the descriptor lacks.
const_dnnl_memory_desc_t argument_desc(const Descriptor& descriptor, int id);
const char* implementation_name(const Descriptor& descriptor);

// Tells apart the workspaces that forward passes write.
int workspace_format(const Descriptor& forward);

} // namespace plugdnn::onednn
