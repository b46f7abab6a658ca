// Graph ops from their descriptions in Python, where kinds, attributes and types go by name.
#pragma once

#include <nanobind/nanobind.h>

#include <plugdnn/graph.hpp>

namespace plugdnn::python {

// From (id, type).
dnnl::graph::logical_tensor make_port(nanobind::handle described);

// From (kind, name, input ports, output ports, attributes).
dnnl::graph::op make_op(size_t id, nanobind::handle described);

} // namespace plugdnn::python
