// The pointers of cl_intel_unified_shared_memory. Kernels take only buffers, so each pointer gets a buffer
// that lies over its whole allocation.
#pragma once

#include <CL/cl_ext.h>

#include "runtime/opencl.hpp"

namespace plugdnn::opencl {

struct PointerBuffer {
    BufferHandle buffer; // Null if there is no such pointer.
    void* base = nullptr;
};

class UnifiedMemory {
public:
    UnifiedMemory(cl_device_id device, cl_context context);

    // The allocation lasts as long as the buffer. A device without the extension gives none.
    PointerBuffer allocate(size_t bytes) const;
    // The allocation that `handle` points into. It may be a cl_mem instead.
    PointerBuffer find(void* handle) const;

private:
    BufferHandle buffer_over(void* base, size_t bytes) const;

    cl_device_id device_;
    cl_context context_;
    clDeviceMemAllocINTEL_fn allocate_ = nullptr;
    clMemFreeINTEL_fn free_ = nullptr;
    clGetMemAllocInfoINTEL_fn describe_ = nullptr;
};

} // namespace plugdnn::opencl
