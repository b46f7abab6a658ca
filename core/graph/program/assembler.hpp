// Collects the steps of a program and the buffers that they use, and at the end gives each buffer its memory.
#pragma once

#include "graph/program/program.hpp"

namespace plugdnn::core::graph {

// Where a value lies.
struct Place {
    uint32_t buffer;
    size_t offset; // In bytes.
    Tensor layout;
};

// Fails in the middle of a byte.
size_t byte_offset(DataType type, Dim elements);

class Assembler {
public:
    // Every problem starts from `attributes`.
    Assembler(Engine& engine, Attributes attributes, std::vector<bool> inputs_on_host);

    const Op* origin = nullptr; // Of the steps that are added.

    // A device gets a copy of an input that is on the host.
    Place input(size_t port, const Tensor& layout, bool is_constant);
    Place literal(std::span<const double> contents, const Tensor& layout, bool is_constant);
    Place allocate(const Tensor& layout, bool is_constant);
    bool is_constant(const Place& place) const { return buffers_[place.buffer].is_constant; }
    // Whether the place is all of a temporary.
    bool is_whole_temporary(const Place& place) const;

    Problem new_problem(dnnl_primitive_kind_t kind) const;
    PrimitiveDesc plan(Problem problem, bool plans_own_forward = false) const;
    PrimitiveDesc plan_copy(const Tensor& from, const Tensor& to) const;

    // `places` has one for each binding of the plan. A step that writes a constant runs once.
    void add(const PrimitiveDesc& desc, std::span<const Place> places);
    void copy(const Place& from, const Place& to);
    // A copy for each index. `indexing` lacks their location.
    void copy_by_index(const Place& from, const Place& to, const Place& indices, Indexing indexing);
    // The place itself if it has this layout, and otherwise a copy.
    Place in_layout(const Place& place, const Tensor& layout);

    // Makes a value an output, in this layout, which may be `any`. A temporary that fits becomes the output.
    void deliver(const Place& place, size_t port, Tensor layout);

    Program finish() &&;

private:
    struct Slot {
        Region region;
        uint32_t number; // Within its region.
        size_t size;
        Dim elements;
        bool is_constant;
    };

    // The steps that use a buffer first and last.
    static constexpr size_t never = SIZE_MAX;
    struct Life {
        size_t first = never, last = never;
    };
    using Lives = std::vector<Life>;

    Place add_buffer(Region region, size_t number, const Tensor& layout, bool is_constant);
    // Null if there is nothing to do.
    Step* add_step(const PrimitiveDesc& desc, std::span<const Place> places);
    // The buffer that a step reads last and the one that it writes first, if one could serve as both.
    std::optional<std::pair<uint32_t, uint32_t>> in_place_pair(size_t position, const Lives& lives) const;

    Attributes attributes_;
    int threads_ = planning_threads();
    std::vector<Slot> buffers_;
    Program program_; // Until `finish`, its locations count `buffers_`.
};

} // namespace plugdnn::core::graph
