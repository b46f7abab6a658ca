#include "runtime/buffer.hpp"

#include "base/error.hpp"

namespace plugdnn::core {

Buffer::Buffer(Engine& engine, size_t size) : size_(size) {
    if (size == 0) return;
    HostBlock block = engine.is_cpu() ? take_block(size) : HostBlock{};
    if (!engine.is_cpu()) engine.check(engine.api().allocate(&engine.device, size, &block.memory));
    handle_ = {block.memory, Release{&engine, block.size}};
}

Buffer Buffer::with_pointer(Engine& engine, size_t size) {
    Buffer buffer;
    void* made = nullptr;
    if (size > 0 && !engine.is_cpu() && engine.api().allocate_pointer)
        engine.check(engine.api().allocate_pointer(&engine.device, size, &made, &buffer.base_));
    if (!made) return {engine, size};
    buffer.handle_ = {made, Release{&engine}};
    buffer.size_ = size;
    return buffer;
}

Buffer Buffer::retain(Engine& engine, void* handle, bool must_be_pointer) {
    Buffer buffer;
    void* found = nullptr;
    if (engine.api().find_pointer)
        engine.check(engine.api().find_pointer(&engine.device, handle, &found, &buffer.base_));
    require(found || !must_be_pointer,
            "the handle is no pointer to unified shared memory of the engine's context");
    const std::unique_ptr<void, Release> finders(found, Release{&engine});
    if (found) handle = found;
    engine.check(engine.api().retain(handle, &buffer.size_));
    buffer.handle_ = {handle, Release{&engine}};
    return buffer;
}

void Buffer::Release::operator()(void* handle) const {
    if (engine->is_cpu()) return return_block({handle, block_size});
    engine->api().release(handle);
}

} // namespace plugdnn::core
