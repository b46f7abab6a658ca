// What plugdnn adds to the Graph API, in C++. graph.h describes each call.
#pragma once

#include <plugdnn/graph.h>

#include <oneapi/dnnl/dnnl_graph.hpp>
#include <ostream>

namespace plugdnn::graph {

namespace kind {
#define PLUGDNN_GRAPH_OP(name, title, value) inline constexpr auto title = dnnl::graph::op::kind(value);
#include <plugdnn/graph_ops.def>
#undef PLUGDNN_GRAPH_OP
} // namespace kind

namespace attr {
#define PLUGDNN_GRAPH_ATTRIBUTE(name, value, type) inline constexpr auto name = dnnl::graph::op::attr(value);
#include <plugdnn/graph_attributes.def>
#undef PLUGDNN_GRAPH_ATTRIBUTE
} // namespace attr

constexpr int64_t parameter(int index) { return PLUGDNN_GRAPH_PARAMETER(index); }

struct store : dnnl::handle<plugdnn_graph_store_t, dnnl::detail::destroyed_by<plugdnn_graph_store_destroy>> {
    store() : handle(dnnl::detail::create("cannot create a store", plugdnn_graph_store_create)) {}
};

inline void set_options(dnnl::graph::graph& of, plugdnn_graph_options options) {
    options.struct_size = sizeof options;
    dnnl::detail::check("cannot set the graph's options", plugdnn_graph_set_options, of, &options);
}

// Empty if the partition is supported.
inline std::string refusal(const dnnl::graph::partition& of) {
    const char* text =
        dnnl::detail::fetch("cannot read the partition", plugdnn_graph_partition_get_refusal, of);
    return text ? text : "";
}

inline dnnl::graph::compiled_partition compile(const dnnl::graph::partition& part,
                                               const std::vector<dnnl::graph::logical_tensor>& inputs,
                                               const std::vector<dnnl::graph::logical_tensor>& outputs,
                                               const dnnl::engine& on,
                                               const std::vector<int64_t>& parameters) {
    using namespace dnnl::detail;
    dnnl::graph::compiled_partition compiled =
        create("cannot compile the partition", dnnl_graph_compiled_partition_create, part);
    check("cannot compile the partition", plugdnn_graph_compile, part, compiled, inputs.size(),
          port_list(inputs).data(), outputs.size(), port_list(outputs).data(), on, parameters.size(),
          parameters);
    return compiled;
}

inline std::vector<plugdnn_graph_step> steps(const dnnl::graph::compiled_partition& of) {
    size_t count = 0;
    const plugdnn_graph_step* first =
        dnnl::detail::fetch("cannot list the steps", plugdnn_graph_get_steps, of, &count);
    return {first, first + count};
}

// A line for each step: its op, its implementation and its problem.
inline void print_steps(std::ostream& out, const dnnl::graph::compiled_partition& of) {
    for (const plugdnn_graph_step& step : steps(of))
        out << step.op_name << '\t' << step.implementation << '\t' << step.problem << '\n';
}

} // namespace plugdnn::graph
