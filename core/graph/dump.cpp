#include "graph/dump.hpp"

#include <cstdio>

#include "base/printable.hpp"
#include "base/split.hpp"

namespace plugdnn::core::graph {
namespace {

std::atomic<unsigned>& modes_in_force() {
    static std::atomic<unsigned> modes = [] {
        const char* text = secure_getenv("ONEDNN_GRAPH_DUMP");
        unsigned named = 0;
        for (const std::string_view word : split_list(text ? text : "", ','))
            named |= word == "graph"      ? dnnl_graph_dump_mode_graph
                     : word == "subgraph" ? dnnl_graph_dump_mode_subgraph
                                          : 0;
        return named;
    }();
    return modes;
}

void print(size_t partition, const auto&... parts) {
    std::puts(printable(join("plugdnn_graph,partition ", partition, ",", parts...)).c_str());
}

} // namespace

void set_dump_modes(unsigned modes) {
    require(modes <= (dnnl_graph_dump_mode_graph | dnnl_graph_dump_mode_subgraph), "there is no dump mode ",
            modes);
    modes_in_force() = modes;
}

void dump_partition(const Partition& partition) {
    if (!(modes_in_force() & dnnl_graph_dump_mode_graph)) return;
    const Subgraph& subgraph = partition.subgraph();
    if (!subgraph.refusal.empty()) return print(partition.id(), "unsupported: ", subgraph.refusal);
    for (const Op& op : subgraph.ops) print(partition.id(), op.title());
}

void dump_steps(size_t partition, const Compiled& compiled) {
    if (!(modes_in_force() & dnnl_graph_dump_mode_subgraph)) return;
    for (const plugdnn_graph_step& step : compiled.steps())
        print(partition, step.op_name, ",", step.implementation, ",", step.problem);
}

} // namespace plugdnn::core::graph
