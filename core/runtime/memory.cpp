#include "runtime/memory.hpp"

#include <cstring>

#include "base/error.hpp"
#include "descriptors/encodings.hpp"

using namespace plugdnn;
using namespace plugdnn::core;

dnnl_memory::dnnl_memory(Desc described, Engine& owner, void* data, Kind kind)
    : desc(std::move(described)), engine(&owner), kind_(kind) {
    require(!is_any(desc->tensor), "a memory object needs a layout, not `any`");
    require(!desc->has_runtime_values, "a memory object cannot have run-time dimensions or strides");
    for (int index = 1; index < buffer_count(desc->tensor); ++index) {
        index_parts_.push_back(std::make_unique<Memory>(make_desc(index_buffer(desc->tensor, index)), owner,
                                                        data == DNNL_MEMORY_ALLOCATE ? data : nullptr, kind));
    }
    if (data != DNNL_MEMORY_ALLOCATE) {
        set_handle(data);
        return;
    }
    allocated_ = kind == Kind::buffer ? Buffer(owner, desc->size) : Buffer::with_pointer(owner, desc->size);
    handle_ = allocated_.base() ? allocated_.base() : allocated_.get();
    require_support(kind != Kind::pointer || is_pointer(),
                    "the device has no unified shared memory; use buffers");
    if (!handle_ || !has_padding(desc->tensor)) return;
    if (owner.is_cpu()) {
        zero_padding(desc->tensor, static_cast<std::byte*>(handle_) + desc->byte_offset);
    } else {
        owner.with_queue(
            [&](void* queue) { zero_padding(desc->tensor, owner, queue, buffer(), desc->byte_offset); });
    }
}

dnnl_memory::dnnl_memory(Desc described, Engine& owner, std::span<void* const> buffers, Kind kind)
    : dnnl_memory(std::move(described), owner, buffers.empty() ? nullptr : buffers[0], kind) {
    require(std::ssize(buffers) == part_count(), "this memory has ", part_count(),
            part_count() == 1 ? " buffer" : " buffers", ", not ", buffers.size());
    for (size_t index = 1; index < buffers.size(); ++index) {
        auto& own = index_parts_[index - 1];
        own = std::make_unique<Memory>(own->desc, owner, buffers[index], kind);
    }
}

dnnl_memory& dnnl_memory::index_part(int index) const {
    require(index > 0 && index < part_count(), "the memory has no buffer ", index);
    return *index_parts_[index - 1];
}

void dnnl_memory::set_handle(void* data) {
    require(data != DNNL_MEMORY_ALLOCATE, "only a new memory object can allocate its buffer");
    if (!engine->is_cpu()) {
        Buffer shared = data ? Buffer::retain(*engine, data, kind_ == Kind::pointer) : Buffer();
        const size_t offset = shared.offset_of(data);
        require(!data || shared.size() - offset >= desc->needed_bytes, "the buffer has ",
                shared.size() - offset, " bytes, and the descriptor needs ", desc->needed_bytes);
        retained_ = std::move(shared);
        start = offset;
    }
    handle_ = data;
}

void* dnnl_memory::map() const {
    if (engine->is_cpu()) return handle_;
    const size_t end = std::min(start + desc->size, storage().size());
    if (!handle_ || end <= start) return nullptr;
    void* mapped = nullptr;
    engine->with_queue([&](void* queue) { engine->check(engine->api().map(queue, buffer(), end, &mapped)); });
    return static_cast<std::byte*>(mapped) + start;
}

void dnnl_memory::unmap(void* mapped) const {
    if (engine->is_cpu() || !mapped) return;
    engine->with_queue([&](void* queue) {
        engine->check(engine->api().unmap(queue, buffer(), static_cast<std::byte*>(mapped) - start));
    });
}

namespace plugdnn::core {
namespace {

struct Run {
    Dim start;
    Dim length;
};

// The stretches of a tile that lie at or past position `kept` along an axis.
std::vector<Run> padding_runs(const Tensor& tensor, int axis, Dim kept) {
    const Shape blocks(tensor.block_sizes, tensor.block_count);
    std::vector<Run> runs;
    Index within{};
    Dim offset = 0;
    do {
        Dim position = 0;
        for (size_t block = 0; block < blocks.size(); ++block)
            if (tensor.block_axes[block] == axis) position = position * blocks[block] + within[block];
        if (position >= kept) {
            if (runs.empty() || runs.back().start + runs.back().length != offset) runs.push_back({offset, 0});
            ++runs.back().length;
        }
        ++offset;
    } while (advance(within, blocks));
    return runs;
}

void zero_elements(std::byte* data, DataType type, Dim start, Dim count) {
    if (bit_width(type) != 4)
        return void(std::memset(data + bytes_of(type, start), 0, bytes_of(type, count)));
    for (Dim element = start; element < start + count; ++element)
        data[element / 2] &= std::byte(element % 2 ? 0x0F : 0xF0);
}

} // namespace

void zero_padding(const Tensor& tensor, void* data) {
    for (int axis = 0; axis < tensor.rank && volume(tensor) > 0; ++axis) {
        if (tensor.dims[axis] == tensor.padded_dims[axis]) continue;
        const std::vector<Run> runs =
            padding_runs(tensor, axis, tensor.dims[axis] % tile_extent(tensor, axis));
        Index tiles{};
        for (int other = 0; other < tensor.rank; ++other)
            tiles[other] = other == axis ? 1 : tile_count(tensor, other);
        const Dim last_tile = (tile_count(tensor, axis) - 1) * tensor.strides[axis];
        Index tile{};
        do {
            const Dim start =
                std::inner_product(tile.begin(), tile.begin() + tensor.rank, tensor.strides, last_tile);
            for (const Run& run : runs)
                zero_elements(static_cast<std::byte*>(data), tensor.type, start + run.start, run.length);
        } while (advance(tile, {tiles.data(), size_t(tensor.rank)}));
    }
}

void zero_padding(const Tensor& tensor, Engine& engine, void* queue, void* buffer, size_t offset) {
    void* mapped = nullptr;
    engine.check(engine.api().map(queue, buffer, offset + byte_span(tensor), &mapped));
    zero_padding(tensor, static_cast<std::byte*>(mapped) + offset);
    engine.check(engine.api().unmap(queue, buffer, mapped));
}

} // namespace plugdnn::core
