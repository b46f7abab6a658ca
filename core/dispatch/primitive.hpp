// The objects behind the handles of primitive descriptors and primitives. Both are a place in a
// shared ranked list, so both are cheap to make and to copy.
#pragma once

#include "dispatch/cache.hpp"
#include "runtime/memory.hpp"
#include "runtime/stream.hpp"

struct dnnl_primitive_desc {
    explicit dnnl_primitive_desc(plugdnn::core::RankingRef list)
        : ranking(std::move(list)), choice(&ranking->best()) {}

    plugdnn::core::RankingRef ranking;
    const plugdnn::core::Choice* choice;

    const plugdnn::core::Plan& plan() const { return *choice->plan; }
    const plugdnn::core::Problem& problem() const { return *choice->problem; }
    plugdnn::core::Engine& engine() const { return *ranking->request().engine; }
};

struct dnnl_primitive {
    // Prepares the kernel. `saved` is what `Plan::save` gave for the same plan, or empty.
    explicit dnnl_primitive(const dnnl_primitive_desc& described, std::string_view saved = {});

    const dnnl_primitive_desc desc;
};

namespace plugdnn::core {

using PrimitiveDesc = dnnl_primitive_desc;
using Primitive = dnnl_primitive;
using Arguments = std::span<const dnnl_exec_arg_t>;

// Null if the application passed none under this id.
inline const Memory* find_memory(Arguments arguments, int id) {
    for (const dnnl_exec_arg_t& argument : arguments)
        if (argument.arg == id) return argument.memory;
    return nullptr;
}

// The memory passed for an argument. Fails if it is missing, too small or on another device.
const Memory& checked_memory(const PrimitiveDesc& desc, const Plan::Binding& binding, Arguments arguments);

// Checks the arguments, and only then runs the primitive. Tracing and shadowing see the call.
void execute(const PrimitiveDesc& desc, Stream& stream, Arguments arguments);
// The same, unseen, for a prepared descriptor without run-time dimensions.
void execute_unobserved(const PrimitiveDesc& desc, Stream& stream, Arguments arguments);

// What identifies the kernel of a descriptor across processes. It lasts as long as the descriptor.
const std::string& cache_blob_id(const PrimitiveDesc& desc);

} // namespace plugdnn::core
