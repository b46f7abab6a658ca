#include "runtime/buffer.hpp"

namespace plugdnn::core {

Buffer::Buffer(Engine& engine, size_t size) : size_(size) {
    if (size == 0) return;
    HostBlock block = engine.is_cpu() ? take_block(size) : HostBlock{};
    if (!engine.is_cpu()) engine.check(engine.api().allocate(&engine.device, size, &block.memory));
    handle_ = {block.memory, Release{&engine, block.size}};
}

Buffer Buffer::retain(Engine& engine, void* handle) {
    Buffer buffer;
    engine.check(engine.api().retain(handle, &buffer.size_));
    buffer.handle_ = {handle, Release{&engine}};
    return buffer;
}

void Buffer::Release::operator()(void* handle) const {
    if (engine->is_cpu()) return return_block({handle, block_size});
    engine->api().release(handle);
}

} // namespace plugdnn::core
