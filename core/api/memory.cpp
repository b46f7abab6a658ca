// Memory objects.
#include "runtime/memory.hpp"

#include <oneapi/dnnl/dnnl.h>

#include "api/handles.hpp"

using namespace plugdnn;
using namespace plugdnn::core;

namespace {

bool is_host_scalar(const dnnl_memory_desc& desc) {
    return desc.tensor.format == dnnl_format_kind_host_scalar;
}

Desc desc_of_memory(const_dnnl_memory_desc_t desc) {
    require(!desc || !is_host_scalar(*desc), "a host scalar is made from its value");
    return desc ? Desc(desc) : zero_desc();
}

template <class Object>
Object& buffer_of(Object* memory, int index) {
    return non_null(memory, "the memory").part(index);
}

const Memory& host_scalar(const_dnnl_memory_t memory, const void* value) {
    require(is_host_scalar(*non_null(memory, "the memory").desc), "the memory is not a host scalar");
    require(value != nullptr, "the value pointer is null");
    return *memory;
}

} // namespace

dnnl_status_t dnnl_memory_create(dnnl_memory_t* result, const_dnnl_memory_desc_t desc, dnnl_engine_t engine,
                                 void* buffer) {
    return answer(result,
                  [&] { return new Memory(desc_of_memory(desc), non_null(engine, "the engine"), buffer); });
}

dnnl_status_t dnnl_memory_create_v2(dnnl_memory_t* result, const_dnnl_memory_desc_t desc,
                                    dnnl_engine_t engine, int count, void** buffers) {
    return answer(result, [&] {
        return new Memory(desc_of_memory(desc), non_null(engine, "the engine"),
                          std::span(&non_null(buffers, "the list of buffers"), std::max(count, 0)));
    });
}

dnnl_status_t dnnl_memory_create_host_scalar(dnnl_memory_t* result, const_dnnl_memory_desc_t desc,
                                             void* value) {
    return answer(result, [&] {
        auto memory =
            std::make_unique<Memory>(&non_null(desc, "the descriptor"), cpu_engine(), DNNL_MEMORY_ALLOCATE);
        std::memcpy(host_scalar(memory.get(), value).handle(), value, desc->size);
        return memory.release();
    });
}

dnnl_status_t dnnl_memory_get_host_scalar_value(const_dnnl_memory_t memory, void* value) {
    return guarded([&] {
        const Memory& scalar = host_scalar(memory, value);
        std::memcpy(value, scalar.handle(), scalar.desc->size);
    });
}

dnnl_status_t dnnl_memory_set_host_scalar_value(dnnl_memory_t memory, const void* value) {
    return guarded([&] {
        const Memory& scalar = host_scalar(memory, value);
        std::memcpy(scalar.handle(), value, scalar.desc->size);
    });
}

dnnl_status_t dnnl_memory_destroy(dnnl_memory_t memory) {
    delete memory;
    return dnnl_success;
}

dnnl_status_t dnnl_memory_get_memory_desc(const_dnnl_memory_t memory, const_dnnl_memory_desc_t* desc) {
    return answer(desc, [&] { return non_null(memory, "the memory").desc.get(); });
}

dnnl_status_t dnnl_memory_get_engine(const_dnnl_memory_t memory, dnnl_engine_t* engine) {
    return answer(engine, [&] { return non_null(memory, "the memory").engine.get(); });
}

dnnl_status_t dnnl_memory_get_data_handle(const_dnnl_memory_t memory, void** buffer) {
    return dnnl_memory_get_data_handle_v2(memory, buffer, 0);
}

// As in oneDNN, no memory has no buffer.
dnnl_status_t dnnl_memory_get_data_handle_v2(const_dnnl_memory_t memory, void** buffer, int index) {
    return answer(buffer, [&] { return memory ? buffer_of(memory, index).handle() : nullptr; });
}

dnnl_status_t dnnl_memory_set_data_handle(dnnl_memory_t memory, void* buffer) {
    return dnnl_memory_set_data_handle_v2(memory, buffer, 0);
}

dnnl_status_t dnnl_memory_set_data_handle_v2(dnnl_memory_t memory, void* buffer, int index) {
    return guarded([&] {
        require(!is_host_scalar(*buffer_of(memory, index).desc), "a host scalar has no buffer to replace");
        memory->part(index).set_handle(buffer);
    });
}

dnnl_status_t dnnl_memory_map_data(const_dnnl_memory_t memory, void** mapped) {
    return dnnl_memory_map_data_v2(memory, mapped, 0);
}

dnnl_status_t dnnl_memory_map_data_v2(const_dnnl_memory_t memory, void** mapped, int index) {
    return answer(mapped, [&] { return buffer_of(memory, index).map(); });
}

dnnl_status_t dnnl_memory_unmap_data(const_dnnl_memory_t memory, void* mapped) {
    return dnnl_memory_unmap_data_v2(memory, mapped, 0);
}

dnnl_status_t dnnl_memory_unmap_data_v2(const_dnnl_memory_t memory, void* mapped, int index) {
    return guarded([&] { buffer_of(memory, index).unmap(mapped); });
}
