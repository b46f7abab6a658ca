// The tensors of the Graph API, and where their memory comes from.
#pragma once

#include <array>
#include <limits>
#include <utility>

#include "oneapi/dnnl/cpp/runtime.hpp"
#include "oneapi/dnnl/dnnl_graph.h"

namespace dnnl::graph {

using dnnl::engine;
using dnnl::fpmath_mode;
using dnnl::stream;

using allocator_handle = handle<dnnl_graph_allocator_t, detail::destroyed_by<dnnl_graph_allocator_destroy>>;
using tensor_handle = handle<dnnl_graph_tensor_t, detail::destroyed_by<dnnl_graph_tensor_destroy>>;

struct allocator : allocator_handle {
    using handle::handle;
    allocator() : allocator(nullptr, nullptr) {}
    allocator(dnnl_graph_host_allocate_f allocate, dnnl_graph_host_deallocate_f deallocate)
        : handle(detail::create("cannot create an allocator", dnnl_graph_allocator_create, allocate,
                                deallocate)) {}
};

inline engine make_engine_with_allocator(engine::kind which, size_t index, const allocator& source) {
    return engine(detail::create("cannot create an engine", dnnl_graph_make_engine_with_allocator, which,
                                 index, source));
}

class logical_tensor {
public:
    using dim = dnnl_dim_t;
    using dims = std::vector<dim>;

    enum class data_type {
        undef = dnnl_data_type_undef,
        f16 = dnnl_f16,
        bf16 = dnnl_bf16,
        f32 = dnnl_f32,
        s32 = dnnl_s32,
        s8 = dnnl_s8,
        u8 = dnnl_u8,
        boolean = dnnl_boolean,
        f8_e5m2 = dnnl_f8_e5m2,
        f8_e4m3 = dnnl_f8_e4m3,
        s4 = dnnl_s4,
        u4 = dnnl_u4,
        s64 = dnnl_s64,
    };
    // These two have the values of their C twins.
    enum class layout_type { undef, any, strided, opaque };
    enum class property_type { undef, variable, constant, host_scalar };

    logical_tensor() = default;
    explicit logical_tensor(const dnnl_graph_logical_tensor_t& described) : data(described) {}
    logical_tensor(size_t id, data_type type, layout_type layout = layout_type::undef)
        : logical_tensor(id, type, DNNL_GRAPH_UNKNOWN_NDIMS, layout) {}
    logical_tensor(size_t id, data_type type, int32_t rank, layout_type layout,
                   property_type property = property_type::undef) {
        detail::check("cannot describe a tensor", dnnl_graph_logical_tensor_init, &data, id, type, rank,
                      layout, property);
    }
    logical_tensor(size_t id, data_type type, const dims& sizes, layout_type layout,
                   property_type property = property_type::undef) {
        detail::check("cannot describe a tensor", dnnl_graph_logical_tensor_init_with_dims, &data, id, type,
                      sizes.size(), sizes, layout, property);
    }
    logical_tensor(size_t id, data_type type, const dims& sizes, const dims& strides,
                   property_type property = property_type::undef) {
        detail::require(strides.size() == sizes.size(), "a tensor needs one stride for each dimension");
        detail::check("cannot describe a tensor", dnnl_graph_logical_tensor_init_with_strides, &data, id,
                      type, sizes.size(), sizes, strides, property);
    }
    logical_tensor(size_t id, data_type type, const dims& sizes, size_t layout_id,
                   property_type property = property_type::undef)
        : logical_tensor(id, type, sizes, layout_type::opaque, property) {
        data.layout.layout_id = layout_id;
    }

    size_t get_id() const { return data.id; }
    data_type get_data_type() const { return data_type(data.data_type); }
    property_type get_property_type() const { return property_type(data.property); }
    layout_type get_layout_type() const { return layout_type(data.layout_type); }
    dims get_dims() const { return listed(data.dims); }
    dims get_strides() const {
        detail::require(get_layout_type() == layout_type::strided, "the layout is not strided");
        return listed(data.layout.strides);
    }
    size_t get_layout_id() const {
        detail::require(get_layout_type() == layout_type::opaque, "the layout is not opaque");
        return data.layout.layout_id;
    }
    size_t get_mem_size() const {
        return detail::fetch("cannot get the tensor's size", dnnl_graph_logical_tensor_get_mem_size, &data);
    }
    bool is_equal(const logical_tensor& other) const {
        return detail::fetch("cannot compare tensors", dnnl_graph_logical_tensor_is_equal, &data,
                             &other.data) != 0;
    }

    dnnl_graph_logical_tensor_t data{};

private:
    dims listed(const dim* values) const {
        detail::require(data.ndims >= 0, "the tensor's rank is unknown");
        return {values, values + data.ndims};
    }
};

struct tensor : tensor_handle {
    using handle::handle;
    tensor() = default;
    tensor(const logical_tensor& described, const engine& on, void* buffer = DNNL_MEMORY_ALLOCATE)
        : handle(detail::create("cannot create a tensor", dnnl_graph_tensor_create, &described.data, on,
                                buffer)) {}

    static tensor make_scalar_tensor(const logical_tensor& described, void* value) {
        return tensor(detail::create("cannot create a scalar", dnnl_graph_tensor_create_scalar,
                                     &described.data, value));
    }

    void* get_data_handle() const {
        return detail::fetch("cannot get the tensor's buffer", dnnl_graph_tensor_get_data_handle, *this);
    }
    void set_data_handle(void* buffer) {
        detail::check("cannot set the tensor's buffer", dnnl_graph_tensor_set_data_handle, *this, buffer);
    }
    engine get_engine() const {
        return engine(detail::fetch("cannot get the tensor's engine", dnnl_graph_tensor_get_engine, *this),
                      true);
    }
    logical_tensor get_logical_tensor() const {
        return logical_tensor(
            detail::fetch("cannot describe the tensor", dnnl_graph_tensor_get_logical_tensor, *this));
    }
};

} // namespace dnnl::graph

namespace dnnl::detail {

// The C objects of some tensors. Only a very long list is allocated.
class tensor_list {
public:
    explicit tensor_list(const std::vector<graph::tensor>& tensors)
        : many_(tensors.size() > few_.size() ? tensors.size() : 0) {
        for (size_t index = 0; index < tensors.size(); ++index) data()[index] = tensors[index].get(true);
    }
    const_dnnl_graph_tensor_t* data() { return many_.empty() ? few_.data() : many_.data(); }

private:
    std::array<const_dnnl_graph_tensor_t, 512> few_;
    std::vector<const_dnnl_graph_tensor_t> many_;
};

inline std::vector<const dnnl_graph_logical_tensor_t*> port_list(
    const std::vector<graph::logical_tensor>& ports) {
    std::vector<const dnnl_graph_logical_tensor_t*> list;
    list.reserve(ports.size());
    for (const graph::logical_tensor& port : ports) list.push_back(&port.data);
    return list;
}

} // namespace dnnl::detail
