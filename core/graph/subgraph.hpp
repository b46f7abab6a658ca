// Ops that are compiled together, with the settings of their graph.
#pragma once

#include "graph/program/constants.hpp"

namespace plugdnn::core::graph {

struct Settings {
    dnnl_engine_kind_t engine_kind;
    Attributes attributes;        // The fpmath mode and the back ends.
    std::shared_ptr<Store> store; // The application's, or null.
    DataType weights = dnnl_data_type_undef;
    bool allows_winograd = false;
    unsigned disabled_passes = 0;
    bool has_constants_on_host = false;
};

struct Subgraph {
    std::vector<Op> ops; // Each after those that it reads.
    std::vector<LogicalTensor> inputs, outputs;
    std::string refusal; // Empty if it is supported.
    Settings settings;   // With a store of its own, if the application gave none.
};

} // namespace plugdnn::core::graph
