// Sharing OpenCL objects with the application. The handles pass through to the plugin that provides
// OpenCL devices, so the core itself neither includes nor links OpenCL.
#include <oneapi/dnnl/dnnl.h>

#include "api/handles.hpp"
#include "dispatch/device_call.hpp"
#include "dispatch/primitive.hpp"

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
        require_support(kind != unified_shared_memory, "unified shared memory is not supported; use buffers");
        require(kind == buffer_memory, "memory kind ", int(kind), " is not valid");
        return dnnl_memory_create_v2(result, desc, &opencl_engine(engine), count, buffers);
    });
}

DNNL_API dnnl_status_t dnnl_ocl_interop_memory_create(dnnl_memory_t* result, const_dnnl_memory_desc_t desc,
                                                      dnnl_engine_t engine, MemoryKind kind, void* buffer) {
    return dnnl_ocl_interop_memory_create_v2(result, desc, engine, kind, 1, &buffer);
}

DNNL_API dnnl_status_t dnnl_ocl_interop_memory_get_memory_kind(const_dnnl_memory_t memory, MemoryKind* kind) {
    return answer(kind, [&] {
        on_opencl(memory, "the memory");
        return buffer_memory;
    });
}

DNNL_API dnnl_status_t dnnl_ocl_interop_memory_get_mem_object(const_dnnl_memory_t memory, void** buffer) {
    return answer(buffer, [&] { return on_opencl(memory, "the memory").handle(); });
}

DNNL_API dnnl_status_t dnnl_ocl_interop_memory_set_mem_object(dnnl_memory_t memory, void* buffer) {
    return guarded([&] { on_opencl(memory, "the memory").set_handle(buffer); });
}

DNNL_API dnnl_status_t dnnl_ocl_interop_primitive_execute(const_dnnl_primitive_t primitive,
                                                          dnnl_stream_t stream, int count,
                                                          const dnnl_exec_arg_t* args,
                                                          void* const* dependencies, int dependency_count,
                                                          void** done) {
    return guarded([&] {
        const Engine& engine = *on_opencl(stream, "the stream").engine;
        require(dependency_count == 0 || (dependency_count > 0 && dependencies),
                "the list of events is not valid");
        if (dependency_count > 0)
            engine.check(engine.api().wait_for_events(stream->queue, dependency_count, dependencies));
        const BehindEvents behind_events(dependency_count > 0);
        const dnnl_status_t status = dnnl_primitive_execute(primitive, stream, count, args);
        if (status == dnnl_success && done) engine.check(engine.api().record_event(stream->queue, done));
        return status;
    });
}

} // extern "C"
