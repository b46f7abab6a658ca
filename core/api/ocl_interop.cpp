// Sharing OpenCL objects with the application. The handles pass through to the plugin that provides
// OpenCL devices, so the core itself neither includes nor links OpenCL.
#include <oneapi/dnnl/dnnl_graph.h>

#include "api/handles.hpp"
#include "dispatch/device_call.hpp"
#include "dispatch/primitive.hpp"
#include "graph/allocator.hpp"

using namespace plugdnn;
using namespace plugdnn::core;

namespace {

constexpr std::string_view runtime = "opencl";

// The values of `dnnl_ocl_interop_memory_kind_t`.
enum MemoryKind : int { unified_shared_memory, buffer_memory };

Engine& opencl_engine(Engine* engine) {
    require(non_null(engine, "the engine").runtime() == runtime, "the engine is not an OpenCL one");
    return *engine;
}

template <class Object>
Object& on_opencl(Object* object, const char* name) {
    opencl_engine(non_null(object, name).engine.get());
    return *object;
}

void copy_saved(const Plugin& provider, const auto& save, const auto& subject, size_t* size, uint8_t* blob) {
    require_support(save != nullptr, provider.name(), " has no cache blobs");
    std::string bytes;
    check(save(subject, append_bytes, &bytes), provider.name());
    copy_out(bytes, size, blob);
}

// Gives the new engine that `status` reports the allocator's functions.
dnnl_status_t with_functions(dnnl_status_t status, Engine* const* made, const graph::Allocator* allocator) {
    if (status == dnnl_success && allocator) (*made)->allocator = *allocator;
    return status;
}

// Enqueues `work` after the application's events. `done`, unless null, gets one for its end.
dnnl_status_t between_events(Stream* stream, void* const* dependencies, int count, void** done,
                             const auto& work) {
    return guarded([&] {
        const Engine& engine = *on_opencl(stream, "the stream").engine;
        require(count == 0 || (count > 0 && dependencies), "the list of events is not valid");
        if (count > 0) engine.check(engine.api().wait_for_events(stream->queue, count, dependencies));
        const BehindEvents behind_events(count > 0);
        const dnnl_status_t status = work();
        if (status == dnnl_success && done) engine.check(engine.api().record_event(stream->queue, done));
        return status;
    });
}

} // namespace

extern "C" {

DNNL_API dnnl_status_t dnnl_ocl_interop_engine_create(dnnl_engine_t* result, void* device, void* context) {
    return answer(result, [&] { return adopt_engine(runtime, device, context).detach(); });
}

DNNL_API dnnl_status_t dnnl_ocl_interop_engine_create_from_cache_blob(dnnl_engine_t* result, void* device,
                                                                      void* context, size_t size,
                                                                      const uint8_t* blob) {
    return answer(result, [&] {
        EngineRef engine = adopt_engine(runtime, device, context);
        if (const auto load = engine->api().load)
            engine->check(load(&engine->device, &non_null(blob, "the blob"), size));
        return engine.detach();
    });
}

DNNL_API dnnl_status_t dnnl_ocl_interop_engine_get_cache_blob_id(void* device, size_t* size, uint8_t* id) {
    return guarded([&] {
        require(device != nullptr, "the device is null");
        Plugin& provider = provider_of(runtime);
        copy_saved(provider, provider.devices()->identify, device, size, id);
    });
}

DNNL_API dnnl_status_t dnnl_ocl_interop_engine_get_cache_blob(dnnl_engine_t engine, size_t* size,
                                                              uint8_t* blob) {
    return guarded([&] {
        const Engine& source = opencl_engine(engine);
        copy_saved(*source.provider, source.api().save, &source.device, size, blob);
    });
}

DNNL_API dnnl_status_t dnnl_ocl_interop_engine_get_context(dnnl_engine_t engine, void** context) {
    return answer(context, [&] { return opencl_engine(engine).device.context; });
}

DNNL_API dnnl_status_t dnnl_ocl_interop_get_device(dnnl_engine_t engine, void** device) {
    return answer(device, [&] { return opencl_engine(engine).device.device; });
}

DNNL_API dnnl_status_t dnnl_ocl_interop_stream_create(dnnl_stream_t* result, dnnl_engine_t engine,
                                                      void* queue) {
    return answer(result, [&] {
        require(queue != nullptr, "the queue is null");
        return new Stream(opencl_engine(engine), queue);
    });
}

DNNL_API dnnl_status_t dnnl_ocl_interop_stream_get_command_queue(dnnl_stream_t stream, void** queue) {
    return answer(queue, [&] { return on_opencl(stream, "the stream").queue; });
}

DNNL_API dnnl_status_t dnnl_ocl_interop_memory_create_v2(dnnl_memory_t* result, const_dnnl_memory_desc_t desc,
                                                         dnnl_engine_t engine, MemoryKind kind, int count,
                                                         void** buffers) {
    return guarded([&] {
        if (kind == buffer_memory)
            return dnnl_memory_create_v2(result, desc, &opencl_engine(engine), count, buffers);
        require(kind == unified_shared_memory, "memory kind ", int(kind), " is not valid");
        return answer(result, [&] {
            return new Memory(&non_null(desc, "the descriptor"), opencl_engine(engine),
                              std::span(&non_null(buffers, "the list of buffers"), std::max(count, 0)),
                              Memory::Kind::pointer);
        });
    });
}

DNNL_API dnnl_status_t dnnl_ocl_interop_memory_create(dnnl_memory_t* result, const_dnnl_memory_desc_t desc,
                                                      dnnl_engine_t engine, MemoryKind kind, void* buffer) {
    return dnnl_ocl_interop_memory_create_v2(result, desc, engine, kind, 1, &buffer);
}

DNNL_API dnnl_status_t dnnl_ocl_interop_memory_get_memory_kind(const_dnnl_memory_t memory, MemoryKind* kind) {
    return answer(kind, [&] {
        return on_opencl(memory, "the memory").is_pointer() ? unified_shared_memory : buffer_memory;
    });
}

DNNL_API dnnl_status_t dnnl_ocl_interop_memory_get_mem_object(const_dnnl_memory_t memory, void** buffer) {
    return answer(buffer, [&] {
        require(!on_opencl(memory, "the memory").is_pointer(),
                "the memory is unified shared memory, not a buffer");
        return memory->handle();
    });
}

DNNL_API dnnl_status_t dnnl_ocl_interop_memory_set_mem_object(dnnl_memory_t memory, void* buffer) {
    return guarded([&] { on_opencl(memory, "the memory").set_handle(buffer); });
}

DNNL_API dnnl_status_t dnnl_ocl_interop_primitive_execute(const_dnnl_primitive_t primitive,
                                                          dnnl_stream_t stream, int count,
                                                          const dnnl_exec_arg_t* args,
                                                          void* const* dependencies, int dependency_count,
                                                          void** done) {
    return between_events(stream, dependencies, dependency_count, done,
                          [&] { return dnnl_primitive_execute(primitive, stream, count, args); });
}

DNNL_API dnnl_status_t dnnl_graph_ocl_interop_allocator_create(
    dnnl_graph_allocator_t* result, decltype(graph::Allocator::allocate_on_device) allocate,
    decltype(graph::Allocator::deallocate_on_device) deallocate) {
    return answer(result, [&] {
        if (!allocate || !deallocate) return new graph::Allocator;
        return new graph::Allocator{.allocate_on_device = allocate, .deallocate_on_device = deallocate};
    });
}

DNNL_API dnnl_status_t dnnl_graph_ocl_interop_make_engine_with_allocator(
    dnnl_engine_t* result, void* device, void* context, const_dnnl_graph_allocator_t allocator) {
    return with_functions(dnnl_ocl_interop_engine_create(result, device, context), result, allocator);
}

DNNL_API dnnl_status_t dnnl_graph_ocl_interop_make_engine_from_cache_blob_with_allocator(
    dnnl_engine_t* result, void* device, void* context, const_dnnl_graph_allocator_t allocator, size_t size,
    const uint8_t* blob) {
    return with_functions(dnnl_ocl_interop_engine_create_from_cache_blob(result, device, context, size, blob),
                          result, allocator);
}

DNNL_API dnnl_status_t dnnl_graph_ocl_interop_compiled_partition_execute_v2(
    const_dnnl_graph_compiled_partition_t compiled, dnnl_stream_t stream, size_t input_count,
    const_dnnl_graph_tensor_t* inputs, size_t output_count, const_dnnl_graph_tensor_t* outputs,
    const_dnnl_graph_tensor_t scratchpad, void* const* dependencies, int dependency_count, void** done) {
    return between_events(stream, dependencies, dependency_count, done, [&] {
        return dnnl_graph_compiled_partition_execute_v2(compiled, stream, input_count, inputs, output_count,
                                                        outputs, scratchpad);
    });
}

DNNL_API dnnl_status_t dnnl_graph_ocl_interop_compiled_partition_execute(
    const_dnnl_graph_compiled_partition_t compiled, dnnl_stream_t stream, size_t input_count,
    const_dnnl_graph_tensor_t* inputs, size_t output_count, const_dnnl_graph_tensor_t* outputs,
    void* const* dependencies, int dependency_count, void** done) {
    return dnnl_graph_ocl_interop_compiled_partition_execute_v2(compiled, stream, input_count, inputs,
                                                                output_count, outputs, nullptr, dependencies,
                                                                dependency_count, done);
}

} // extern "C"
