// A compiled partition's steps, and where each finds its tensors.
#pragma once

#include <optional>

#include "dispatch/primitive.hpp"
#include "graph/model/op.hpp"

namespace plugdnn::core::graph {

enum class Region : uint8_t {
    arena, // The temporaries of one execution, in one buffer.
    input,
    output,
    literal,  // What the graph itself gives.
    constant, // Computed once from literals and constant inputs.
};
inline constexpr size_t region_count = 5;

struct Location {
    Region region;
    uint32_t buffer; // Within the region.
    size_t offset;   // In bytes.
};

// A gather or a scatter is a copy that runs once for each index. The index says where one side starts,
// and the other side moves on.
struct Indexing {
    Location indices;
    DataType type;
    Dim count;
    Dim limit; // An index is below it.
    bool moves_source;
    size_t indexed_bytes, running_bytes;
};

struct Step {
    PrimitiveDesc desc;
    std::vector<Location> arguments; // One for each binding of the plan.
    const Op* origin = nullptr;
    std::optional<Indexing> indexing;
    bool is_copy = false;   // With one layout on both sides, so there is no work if they are one buffer.
    bool is_upload = false; // A copy of bytes from an input in host memory to the device.
};

struct Program {
    struct Constant {
        size_t size;
        bool is_kept = false; // Whether an execution reads it. The others only lead to those.
    };

    EngineRef engine;
    std::vector<Step> steps, constant_steps;
    std::vector<Constant> constants;
    std::vector<Buffer> literals;
    std::vector<void*> literal_buffers;
    std::vector<uint64_t> literal_hashes;
    std::vector<bool> inputs_on_host;
    size_t temporaries_size = 0; // On the CPU, the steps' scratch memory follows them in the arena.
    size_t arena_size = 0;
    std::vector<Tensor> output_layouts;
    std::vector<std::pair<size_t, size_t>> in_place; // An input's port and an output's.
};

// One execution of steps.
class Run {
public:
    // Each region's buffers.
    using Buffers = std::array<void* const*, region_count>;

    // Without `scratch`, steps take the thread's own.
    Run(const Program& program, Stream& stream, const Buffers& buffers, void* scratch = nullptr);

    void operator()(const Step& step) const;
    // Reads a small tensor, which waits for a device.
    void read(const Location& from, size_t size, void* to) const;

private:
    void* buffer_at(const Location& location) const {
        return buffers_[size_t(location.region)][location.buffer];
    }
    bool is_on_host(const Location& location) const;
    void call(const Step& step, std::span<const Location> arguments) const;
    void call_on_memory_objects(const Step& step, std::span<const Location> arguments) const;
    void upload(const Step& step) const;
    // On a device, waits for it unless the step before read the same input.
    const std::byte* indices_of(const Indexing& indexing) const;
    void call_for_each_index(const Step& step) const;
    int workers_for_indices(const Step& step) const;

    const Program& program_;
    Stream& stream_;
    Buffers buffers_;
    void* scratch_;
    bool is_observed_;
    mutable std::vector<std::byte> fetched_indices_;
    mutable std::pair<void*, size_t> fetched_from_{}; // The buffer and the offset, if that is an input.
};

} // namespace plugdnn::core::graph
