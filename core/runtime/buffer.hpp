// An owned allocation on an engine: aligned host memory, or a device buffer.
#pragma once

#include <memory>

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
        void operator()(void* handle) const;
    };

    std::unique_ptr<void, Release> handle_;
    size_t size_ = 0;
};

// Scratch memory for one call. Each thread keeps its block between calls, so a call allocates nothing.
class ScratchLease {
public:
    explicit ScratchLease(size_t size);
    ScratchLease(const ScratchLease&) = delete;
    ScratchLease& operator=(const ScratchLease&) = delete;
    ~ScratchLease();

    void* get() const { return block_.memory; }

private:
    struct Block {
        void* memory;
        size_t size;
    };

    static thread_local Block kept_;
    Block block_{};
};

} // namespace plugdnn::core
