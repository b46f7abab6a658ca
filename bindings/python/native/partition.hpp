// plugdnn._native.Partition: one graph, compiled for each set of sizes that it is called with.
#pragma once

#include <nanobind/nanobind.h>

namespace plugdnn::python {

void bind_partition(nanobind::module_& module);

} // namespace plugdnn::python
