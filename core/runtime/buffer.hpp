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
    // Shares the application's device buffer.
    static Buffer retain(Engine& engine, void* handle);

    void* get() const { return handle_.get(); }
    size_t size() const { return size_; }

private:
    struct Release {
        EngineRef engine;
        size_t block_size;
        void operator()(void* handle) const;
    };

    std::unique_ptr<void, Release> handle_;
    size_t size_ = 0;
};

} // namespace plugdnn::core
