// A memory object: a descriptor, an engine, and a buffer that is ours or the application's.
#pragma once

#include <vector>

#include "descriptors/memory_desc.hpp"
#include "runtime/buffer.hpp"

struct dnnl_memory {
    // What the handle is on a device. With `either` it is what the application gives, and a new one is a
    // pointer if the device has them.
    enum class Kind : uint8_t { buffer, pointer, either };

    // `data` is the application's buffer, DNNL_MEMORY_NONE or DNNL_MEMORY_ALLOCATE.
    dnnl_memory(plugdnn::core::Desc described, plugdnn::core::Engine& owner, void* data,
                Kind kind = Kind::buffer);
    // With one of those for each of the descriptor's buffers.
    dnnl_memory(plugdnn::core::Desc described, plugdnn::core::Engine& owner, std::span<void* const> buffers,
                Kind kind = Kind::buffer);

    const plugdnn::core::Desc desc;
    const plugdnn::core::EngineRef engine;
    size_t start = 0; // On a device: the bytes of the buffer that lie before the tensor.

    // Each buffer after the first is a memory of its own. Both fail if there is no such buffer.
    const dnnl_memory& part(int index) const { return index == 0 ? *this : index_part(index); }
    dnnl_memory& part(int index) { return index == 0 ? *this : index_part(index); }
    int part_count() const { return 1 + int(index_parts_.size()); }

    void* handle() const { return handle_; }
    void set_handle(void* data);
    bool is_pointer() const { return handle_ ? storage().base() != nullptr : kind_ == Kind::pointer; }
    // What kernels get: the handle, or the device buffer that it points into.
    void* buffer() const { return is_pointer() && handle_ ? storage().get() : handle_; }

    void* map() const;
    void unmap(void* mapped) const;

private:
    dnnl_memory& index_part(int index) const;
    const plugdnn::core::Buffer& storage() const { return retained_.get() ? retained_ : allocated_; }

    void* handle_ = nullptr;
    Kind kind_;
    plugdnn::core::Buffer allocated_; // Outlives `set_handle`, since the application may return to it.
    plugdnn::core::Buffer retained_;
    std::vector<std::unique_ptr<dnnl_memory>> index_parts_;
};

namespace plugdnn::core {

using Memory = dnnl_memory;

// Zeroes the elements that round a blocked tensor up to whole tiles.
void zero_padding(const Tensor& tensor, void* data);
void zero_padding(const Tensor& tensor, Engine& engine, void* queue, void* buffer, size_t offset);

} // namespace plugdnn::core
