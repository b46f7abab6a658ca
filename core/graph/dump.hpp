// What ONEDNN_GRAPH_DUMP and `dnnl_graph_set_dump_mode` ask for, as lines on stdout.
#pragma once

#include "graph/partition.hpp"

namespace plugdnn::core::graph {

void set_dump_modes(unsigned modes);

void dump_partition(const Partition& partition);
void dump_steps(size_t partition, const Compiled& compiled);

} // namespace plugdnn::core::graph
