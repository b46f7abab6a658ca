// The objects behind the Graph API's handles that are not the graph layer's own.
#pragma once

#include "api/handles.hpp"
#include "graph/allocator.hpp"
#include "graph/partition.hpp"

struct dnnl_graph_tensor {
    dnnl_graph_logical_tensor_t described;
    plugdnn::core::Memory memory;
    plugdnn::core::graph::Allocation allocated;

    // Otherwise the compiled partition alone knows what the buffer holds, and `memory` has no elements.
    static bool tells_size(const dnnl_graph_logical_tensor_t& described) {
        return plugdnn::core::graph::has_dims(described) && described.data_type != dnnl_data_type_undef &&
               described.layout_type != dnnl_graph_layout_type_any;
    }
};

struct dnnl_graph_partition {
    std::shared_ptr<const plugdnn::core::graph::Partition> shared;
};

struct dnnl_graph_compiled_partition {
    std::shared_ptr<const plugdnn::core::graph::Compiled> shared; // Null until it is compiled.
};

struct plugdnn_graph_store {
    std::shared_ptr<plugdnn::core::graph::Store> shared;
};

namespace plugdnn::core {

template <class Object>
dnnl_status_t destroy(Object* object) noexcept {
    delete object;
    return dnnl_success;
}

} // namespace plugdnn::core
