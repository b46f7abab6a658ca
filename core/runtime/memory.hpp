// A memory object: a descriptor, an engine, and a buffer that is ours or the application's.
#pragma once

#include "descriptors/memory_desc.hpp"
#include "runtime/buffer.hpp"

struct dnnl_memory {
    // `data` is the application's buffer, DNNL_MEMORY_NONE or DNNL_MEMORY_ALLOCATE.
    dnnl_memory(plugdnn::core::Desc described, plugdnn::core::Engine& owner, void* data);

    const plugdnn::core::Desc desc;
    const plugdnn::core::EngineRef engine;
    size_t start = 0; // On a device: the bytes of the buffer that lie before the tensor.

    void* handle() const { return handle_; }
    void set_handle(void* data);

    void* map() const;
    void unmap(void* mapped) const;

private:
    void* handle_ = nullptr;
    plugdnn::core::Buffer allocated_; // Outlives `set_handle`, since the application may return to it.
    plugdnn::core::Buffer retained_;
};

namespace plugdnn::core {

using Memory = dnnl_memory;

// Zeroes the elements that round a blocked tensor up to whole tiles.
void zero_padding(const Tensor& tensor, void* data);
void zero_padding(const Tensor& tensor, Engine& engine, void* queue, void* buffer, size_t offset);

} // namespace plugdnn::core
