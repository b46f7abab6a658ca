// The Graph API's allocators, logical tensors and tensors.
#include "api/graph_handles.hpp"

using namespace plugdnn;
using namespace plugdnn::core;
using namespace plugdnn::core::graph;

namespace {

// `dims` and `strides` may be null, for unknown.
LogicalTensor describe(size_t id, DataType type, int32_t rank, const Dim* dims, const Dim* strides,
                       dnnl_graph_layout_type_t layout, dnnl_graph_tensor_property_t property) {
    LogicalTensor described{
        .id = id, .ndims = rank, .data_type = type, .property = property, .layout_type = layout};
    checked(&described);
    require(property != dnnl_graph_tensor_property_host_scalar || rank == 0,
            "a host scalar has no dimensions");
    for (int axis = 0; axis < DNNL_MAX_NDIMS; ++axis) {
        described.dims[axis] = dims && axis < rank ? dims[axis] : DNNL_GRAPH_UNKNOWN_DIM;
        described.layout.strides[axis] = strides && axis < rank ? strides[axis] : DNNL_GRAPH_UNKNOWN_DIM;
    }
    if (strides || layout != dnnl_graph_layout_type_strided || !has_dims(described)) return described;
    return with_layout(described, dims_of(described), layout_of(described, dims_of(described)));
}

const Dim* listed(const Dim* values, int32_t rank, const char* name) {
    require(rank >= 0, "sizes cannot be given for an unknown rank");
    return rank > 0 ? &non_null(values, name) : nullptr;
}

void set_buffer(dnnl_graph_tensor& tensor, void* buffer) {
    if (tensor.described.property != dnnl_graph_tensor_property_host_scalar)
        return tensor.memory.set_handle(buffer);
    std::memcpy(tensor.memory.handle(), &non_null(static_cast<char*>(buffer), "the value"),
                tensor.memory.desc->needed_bytes);
}

} // namespace

dnnl_status_t dnnl_graph_allocator_create(dnnl_graph_allocator_t* result, dnnl_graph_host_allocate_f allocate,
                                          dnnl_graph_host_deallocate_f deallocate) {
    return answer(result, [&] {
        return allocate && deallocate ? new Allocator{allocate, deallocate} : new Allocator;
    });
}

dnnl_status_t dnnl_graph_allocator_destroy(dnnl_graph_allocator_t allocator) { return destroy(allocator); }

dnnl_status_t dnnl_graph_make_engine_with_allocator(dnnl_engine_t* result, dnnl_engine_kind_t kind,
                                                    size_t index, const_dnnl_graph_allocator_t allocator) {
    return guarded([&] {
        const Allocator& functions = non_null(allocator, "the allocator");
        const dnnl_status_t status = dnnl_engine_create(result, kind, index);
        if (status == dnnl_success) *result = &with_allocator(**result, functions);
        return status;
    });
}

dnnl_status_t dnnl_graph_logical_tensor_init(LogicalTensor* result, size_t id, DataType type, int32_t rank,
                                             dnnl_graph_layout_type_t layout,
                                             dnnl_graph_tensor_property_t property) {
    return answer(result, [&] { return describe(id, type, rank, nullptr, nullptr, layout, property); });
}

dnnl_status_t dnnl_graph_logical_tensor_init_with_dims(LogicalTensor* result, size_t id, DataType type,
                                                       int32_t rank, const dnnl_dims_t dims,
                                                       dnnl_graph_layout_type_t layout,
                                                       dnnl_graph_tensor_property_t property) {
    return answer(result, [&] {
        return describe(id, type, rank, listed(dims, rank, "dims"), nullptr, layout, property);
    });
}

dnnl_status_t dnnl_graph_logical_tensor_init_with_strides(LogicalTensor* result, size_t id, DataType type,
                                                          int32_t rank, const dnnl_dims_t dims,
                                                          const dnnl_dims_t strides,
                                                          dnnl_graph_tensor_property_t property) {
    return answer(result, [&] {
        return describe(id, type, rank, listed(dims, rank, "dims"), listed(strides, rank, "strides"),
                        dnnl_graph_layout_type_strided, property);
    });
}

dnnl_status_t dnnl_graph_logical_tensor_get_mem_size(const LogicalTensor* described, size_t* size) {
    return answer(size, [&] { return desc_of(checked(described))->size; });
}

dnnl_status_t dnnl_graph_logical_tensor_is_equal(const LogicalTensor* a, const LogicalTensor* b,
                                                 uint8_t* equal) {
    return answer(equal,
                  [&] { return signature_of(checked(a)) == signature_of(checked(b)) && a->id == b->id; });
}

dnnl_status_t dnnl_graph_tensor_create(dnnl_graph_tensor_t* result, const LogicalTensor* described,
                                       dnnl_engine_t engine, void* buffer) {
    return answer(result, [&] {
        const bool needs_size =
            dnnl_graph_tensor::tells_size(checked(described)) || buffer == DNNL_MEMORY_ALLOCATE;
        const Desc desc = needs_size ? desc_of(*described) : make_desc(row_major(Dims{0}, dnnl_u8));
        require(described->property != dnnl_graph_tensor_property_host_scalar,
                "a host scalar is made by dnnl_graph_tensor_create_scalar");
        Allocation allocated;
        if (has_allocator(non_null(engine, "the engine")) && buffer == DNNL_MEMORY_ALLOCATE && desc->size > 0)
            buffer = (allocated = allocate_from(*engine, desc->size)).get();
        return new dnnl_graph_tensor{
            *described, {desc, *engine, buffer, Memory::Kind::either}, std::move(allocated)};
    });
}

dnnl_status_t dnnl_graph_tensor_create_scalar(dnnl_graph_tensor_t* result, const LogicalTensor* described,
                                              void* value) {
    return answer(result, [&] {
        require(
            checked(described).property == dnnl_graph_tensor_property_host_scalar && described->ndims == 0,
            "the logical tensor is not a host scalar");
        std::unique_ptr<dnnl_graph_tensor> tensor(
            new dnnl_graph_tensor{*described, {desc_of(*described), cpu_engine(), DNNL_MEMORY_ALLOCATE}});
        set_buffer(*tensor, value);
        return tensor.release();
    });
}

dnnl_status_t dnnl_graph_tensor_destroy(dnnl_graph_tensor_t tensor) { return destroy(tensor); }

dnnl_status_t dnnl_graph_tensor_get_data_handle(const_dnnl_graph_tensor_t tensor, void** buffer) {
    return answer(buffer, [&] { return non_null(tensor, "the tensor").memory.handle(); });
}

dnnl_status_t dnnl_graph_tensor_set_data_handle(dnnl_graph_tensor_t tensor, void* buffer) {
    return guarded([&] { set_buffer(non_null(tensor, "the tensor"), buffer); });
}

dnnl_status_t dnnl_graph_tensor_get_engine(const_dnnl_graph_tensor_t tensor, dnnl_engine_t* engine) {
    return answer(engine, [&] { return non_null(tensor, "the tensor").memory.engine.get(); });
}

dnnl_status_t dnnl_graph_tensor_get_logical_tensor(const_dnnl_graph_tensor_t tensor,
                                                   LogicalTensor* described) {
    return answer(described, [&] { return non_null(tensor, "the tensor").described; });
}
