#include "runtime/engine.hpp"

#include "runtime/device.hpp"
#include "runtime/discovery.hpp"
#include "runtime/trial.hpp"

namespace plugdnn::opencl {
namespace {

using SharedDevice = std::shared_ptr<Device>;

Device& device_of(const plugdnn_device* device) { return **static_cast<SharedDevice*>(device->state); }
cl_command_queue as_queue(void* queue) { return static_cast<cl_command_queue>(queue); }
cl_mem as_buffer(void* buffer) { return static_cast<cl_mem>(buffer); }

// Waits until a command has taken effect for every queue, which a blocking call does not promise.
void wait_and_release(cl_event event) {
    const EventHandle owner(event);
    check(clWaitForEvents(1, &event), "clWaitForEvents");
}

size_t count_devices() {
    size_t count = 0;
    catching([&] {
        count = discovery().devices.size();
        if (count == 0) host().set_reason(discovery().why_none.c_str());
    });
    return count;
}

const char* device_name(size_t index) { return discovery().devices[index].name.c_str(); }

void adopt(plugdnn_device* device) {
    SharedDevice shared =
        Device::of(static_cast<cl_device_id>(device->device), static_cast<cl_context>(device->context));
    try_driver(*shared);
    device->state = new SharedDevice(std::move(shared));
}

// All engines on a device get one context, which stays so that its programs are built only once.
void open(size_t index, plugdnn_device* device) {
    static std::mutex mutex;
    static auto& opened = *new std::map<size_t, plugdnn_device>;
    const std::lock_guard lock(mutex);
    if (!opened.contains(index)) {
        cl_device_id id = discovery().devices.at(index).id;
        const auto platform = query<cl_platform_id>(clGetDeviceInfo, id, CL_DEVICE_PLATFORM);
        const std::array<cl_context_properties, 3> properties{CL_CONTEXT_PLATFORM,
                                                              cl_context_properties(platform), 0};
        const ContextHandle context(
            create("clCreateContext", clCreateContext, properties.data(), 1, &id, nullptr, nullptr));
        plugdnn_device first{id, context.get()};
        adopt(&first);
        opened[index] = first;
    }
    *device = opened[index];
    adopt(device);
}

void close(const plugdnn_device* device) { delete static_cast<SharedDevice*>(device->state); }

void open_queue(const plugdnn_device* device, void** queue) {
    if (!*queue) {
        *queue =
            create("clCreateCommandQueue", clCreateCommandQueue, static_cast<cl_context>(device->context),
                   static_cast<cl_device_id>(device->device), 0);
        return;
    }
    if (query<cl_context>(clGetCommandQueueInfo, as_queue(*queue), CL_QUEUE_CONTEXT) != device->context ||
        query<cl_device_id>(clGetCommandQueueInfo, as_queue(*queue), CL_QUEUE_DEVICE) != device->device)
        throw Error(dnnl_invalid_arguments, "the OpenCL queue is not on the engine's device and context");
    check(clRetainCommandQueue(as_queue(*queue)), "clRetainCommandQueue");
}

// Not with clFinish, which on rusticl 22.3 does not wait for commands that were flushed before it.
void finish(void* queue) {
    cl_event done = nullptr;
    check(clEnqueueMarkerWithWaitList(as_queue(queue), 0, nullptr, &done), "clEnqueueMarkerWithWaitList");
    wait_and_release(done);
}

// A driver that still compiles or runs kernels when the process exits may crash it, so this waits.
void close_queue(void* queue) {
    catching([&] { finish(queue); });
    check_release(clFinish(as_queue(queue)));
    check_release(clReleaseCommandQueue(as_queue(queue)));
}

void wait_for_events(void* queue, size_t count, void* const* events) {
    if (count == 0) return;
    check(clEnqueueBarrierWithWaitList(as_queue(queue), cl_uint(count),
                                       reinterpret_cast<const cl_event*>(events), nullptr),
          "clEnqueueBarrierWithWaitList");
}

void record_event(void* queue, void** event) {
    check(clEnqueueMarkerWithWaitList(as_queue(queue), 0, nullptr, reinterpret_cast<cl_event*>(event)),
          "clEnqueueMarkerWithWaitList");
    check(clFlush(as_queue(queue)),
          "clFlush"); // Or another queue that waits for the event might wait for ever.
}

void release_event(void* event) { check_release(clReleaseEvent(static_cast<cl_event>(event))); }

void allocate(const plugdnn_device* device, size_t size, void** buffer) {
    *buffer = device_of(device).allocate(size).release();
}

void hand_over(PointerBuffer found, void** buffer, void** base) {
    *buffer = found.buffer.release();
    *base = found.base;
}

void allocate_pointer(const plugdnn_device* device, size_t size, void** buffer, void** base) {
    hand_over(device_of(device).unified_memory().allocate(size), buffer, base);
}

void find_pointer(const plugdnn_device* device, void* handle, void** buffer, void** base) {
    hand_over(device_of(device).unified_memory().find(handle), buffer, base);
}

void retain(void* buffer, size_t* size) {
    *size = query<size_t>(clGetMemObjectInfo, as_buffer(buffer), CL_MEM_SIZE);
    check(clRetainMemObject(as_buffer(buffer)), "clRetainMemObject");
}

void release(void* buffer) { check_release(clReleaseMemObject(as_buffer(buffer))); }

void enqueue_write(void* queue, void* buffer, size_t offset, size_t size, const void* from) {
    if (size == 0) return;
    check(clEnqueueWriteBuffer(as_queue(queue), as_buffer(buffer), CL_FALSE, offset, size, from, 0, nullptr,
                               nullptr),
          "clEnqueueWriteBuffer");
}

void enqueue_read(void* queue, void* buffer, size_t offset, size_t size, void* to) {
    if (size == 0) return;
    check(clEnqueueReadBuffer(as_queue(queue), as_buffer(buffer), CL_FALSE, offset, size, to, 0, nullptr,
                              nullptr),
          "clEnqueueReadBuffer");
    check(clFlush(as_queue(queue)), "clFlush");
}

// Runs a copy, and waits for it.
template <auto enqueue, class Pointer>
void completed(void* queue, void* buffer, size_t offset, size_t size, Pointer on_host) {
    enqueue(queue, buffer, offset, size, on_host);
    finish(queue);
}

// A buffer that the host may not both read and write is mapped through a copy on the device.
struct MappedCopies {
    std::mutex mutex;
    std::map<void*, BufferHandle> by_address;
};

MappedCopies& mapped_copies() {
    static auto& all = *new MappedCopies;
    return all;
}

void copy_and_wait(void* queue, cl_mem from, cl_mem to, size_t size) {
    cl_event event = nullptr;
    check(clEnqueueCopyBuffer(as_queue(queue), from, to, 0, 0, size, 0, nullptr, &event),
          "clEnqueueCopyBuffer");
    wait_and_release(event);
}

void map_buffer(void* queue, void* buffer, size_t size, void** mapped) {
    size = std::max<size_t>(size, 1);
    BufferHandle copy;
    if (query<cl_mem_flags>(clGetMemObjectInfo, as_buffer(buffer), CL_MEM_FLAGS) &
        (CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS)) {
        const auto context = query<cl_context>(clGetMemObjectInfo, as_buffer(buffer), CL_MEM_CONTEXT);
        copy.reset(create("clCreateBuffer", clCreateBuffer, context, CL_MEM_READ_WRITE, size, nullptr));
        copy_and_wait(queue, as_buffer(buffer), copy.get(), size);
    }
    *mapped = create("clEnqueueMapBuffer", clEnqueueMapBuffer, as_queue(queue),
                     copy ? copy.get() : as_buffer(buffer), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, size, 0,
                     nullptr, nullptr);
    const std::lock_guard lock(mapped_copies().mutex);
    if (copy) mapped_copies().by_address[*mapped] = std::move(copy);
}

void unmap_buffer(void* queue, void* buffer, void* mapped) {
    std::unique_lock lock(mapped_copies().mutex);
    const auto entry = mapped_copies().by_address.extract(mapped);
    lock.unlock();
    cl_mem source = entry ? entry.mapped().get() : as_buffer(buffer);
    cl_event event = nullptr;
    check(clEnqueueUnmapMemObject(as_queue(queue), source, mapped, 0, nullptr, &event),
          "clEnqueueUnmapMemObject");
    wait_and_release(event);
    if (entry)
        copy_and_wait(queue, source, as_buffer(buffer),
                      query<size_t>(clGetMemObjectInfo, source, CL_MEM_SIZE));
}

void identify(void* device, plugdnn_write_bytes write_bytes, void* sink) {
    const std::string identity = identity_of(static_cast<cl_device_id>(device));
    write_bytes(sink, identity.data(), identity.size());
}

void save(const plugdnn_device* device, plugdnn_write_bytes write_bytes, void* sink) {
    const std::string blob = device_of(device).save_programs();
    write_bytes(sink, blob.data(), blob.size());
}

void load(const plugdnn_device* device, const void* blob, size_t size) {
    device_of(device).load_programs({static_cast<const char*>(blob), size});
}

// `function`, with its exceptions turned into a status.
template <auto function, class... Arguments>
dnnl_status_t guarded(Arguments... arguments) {
    return catching([&] { function(arguments...); });
}

} // namespace

const plugdnn_device_api device_api{.struct_size = sizeof device_api,
                                    .count = count_devices,
                                    .name = device_name,
                                    .open = guarded<open>,
                                    .adopt = guarded<adopt>,
                                    .close = close,
                                    .open_queue = guarded<open_queue>,
                                    .close_queue = close_queue,
                                    .finish = guarded<finish>,
                                    .wait_for_events = guarded<wait_for_events>,
                                    .record_event = guarded<record_event>,
                                    .allocate = guarded<allocate>,
                                    .retain = guarded<retain>,
                                    .release = release,
                                    .write = guarded<completed<enqueue_write, const void*>>,
                                    .read = guarded<completed<enqueue_read, void*>>,
                                    .map = guarded<map_buffer>,
                                    .unmap = guarded<unmap_buffer>,
                                    .identify = guarded<identify>,
                                    .save = guarded<save>,
                                    .load = guarded<load>,
                                    .enqueue_write = guarded<enqueue_write>,
                                    .enqueue_read = guarded<enqueue_read>,
                                    .allocate_pointer = guarded<allocate_pointer>,
                                    .find_pointer = guarded<find_pointer>,
                                    .release_event = release_event};

} // namespace plugdnn::opencl
