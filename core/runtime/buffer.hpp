// An owned allocation on an engine: aligned host memory, or a device buffer.
#pragma once

#include <memory>

#include "runtime/blocks.hpp"
#include "runtime/engine.hpp"

namespace plugdnn::core {

class Buffer {
public:
    Buffer() = default;
    Buffer(Engine& engine, size_t size);
    // Device memory that the application can point into, or a plain buffer if the device has no pointers.
    static Buffer with_pointer(Engine& engine, size_t size);
    // Shares the application's device buffer, or the allocation that `handle` points into.
    static Buffer retain(Engine& engine, void* handle, bool must_be_pointer = false);

    void* get() const { return handle_.get(); }
    size_t size() const { return size_; }
    // The application's pointer to the first byte of a device buffer, or null if it has none.
    void* base() const { return base_; }
    // Where one of the application's handles for this buffer points.
    size_t offset_of(const void* handle) const {
        return base_ ? static_cast<const std::byte*>(handle) - static_cast<const std::byte*>(base_) : 0;
    }

private:
    struct Release {
        EngineRef engine;
        size_t block_size;
        void operator()(void* handle) const;
    };

    std::unique_ptr<void, Release> handle_;
    size_t size_ = 0;
    void* base_ = nullptr;
};

} // namespace plugdnn::core
