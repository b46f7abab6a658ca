#include "runtime/unified_memory.hpp"

#include <map>
#include <mutex>

namespace plugdnn::opencl {
namespace {

// Our own allocations. All users of one share its buffer, so that their commands keep it alive.
struct Allocations {
    struct Entry {
        cl_mem buffer;
        cl_context context;
        clMemFreeINTEL_fn free;
    };

    std::mutex mutex;
    std::map<void*, Entry> by_base;
};

Allocations& allocations() {
    static auto& all = *new Allocations; // Never destroyed: a driver may call back while the process exits.
    return all;
}

void CL_CALLBACK free_allocation(cl_mem /*buffer*/, void* base) {
    std::unique_lock lock(allocations().mutex);
    const Allocations::Entry entry = allocations().by_base.extract(base).mapped();
    lock.unlock();
    check_release(entry.free(entry.context, base));
}

} // namespace

UnifiedMemory::UnifiedMemory(cl_device_id device, cl_context context) : device_(device), context_(context) {
    const std::string extensions = query_text(clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS) + ' ';
    if (extensions.find("cl_intel_unified_shared_memory ") == std::string::npos) return;
    const auto platform = query<cl_platform_id>(clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
    const auto look_up = [&]<class Function>(Function& function, const char* name) {
        function = reinterpret_cast<Function>(clGetExtensionFunctionAddressForPlatform(platform, name));
    };
    look_up(allocate_, "clDeviceMemAllocINTEL");
    look_up(free_, "clMemFreeINTEL");
    look_up(describe_, "clGetMemAllocInfoINTEL");
}

// The host may not be able to reach the pointer. The flag has the buffer mapped through a copy.
BufferHandle UnifiedMemory::buffer_over(void* base, size_t bytes) const {
    return BufferHandle(create("clCreateBuffer", clCreateBuffer, context_,
                               CL_MEM_USE_HOST_PTR | CL_MEM_HOST_READ_ONLY, bytes, base));
}

PointerBuffer UnifiedMemory::allocate(size_t bytes) const {
    if (!allocate_) return {};
    constexpr cl_uint any_alignment = 0;
    const auto free = [&](void* base) { check_release(free_(context_, base)); };
    std::unique_ptr<void, decltype(free)> base(
        create("clDeviceMemAllocINTEL", allocate_, context_, device_, nullptr, bytes, any_alignment), free);
    BufferHandle buffer = buffer_over(base.get(), bytes);
    const std::lock_guard lock(allocations().mutex);
    allocations().by_base[base.get()] = {buffer.get(), context_, free_};
    if (const cl_int status = clSetMemObjectDestructorCallback(buffer.get(), free_allocation, base.get())) {
        allocations().by_base.erase(base.get());
        check(status, "clSetMemObjectDestructorCallback");
    }
    return {std::move(buffer), base.release()};
}

PointerBuffer UnifiedMemory::find(void* handle) const {
    void* base = describe_ ? query<void*>(describe_, context_, handle, CL_MEM_ALLOC_BASE_PTR_INTEL) : nullptr;
    if (!base) return {};
    std::unique_lock lock(allocations().mutex);
    const auto own = allocations().by_base.find(base);
    cl_mem shared = own == allocations().by_base.end() ? nullptr : own->second.buffer;
    lock.unlock();
    if (!shared)
        return {buffer_over(base, query<size_t>(describe_, context_, base, CL_MEM_ALLOC_SIZE_INTEL)), base};
    check(clRetainMemObject(shared), "clRetainMemObject");
    return {BufferHandle(shared), base};
}

} // namespace plugdnn::opencl
