#include "dispatch/primitive.hpp"

#include "base/error.hpp"
#include "descriptors/encodings.hpp"
#include "dispatch/device_call.hpp"
#include "dispatch/observer.hpp"
#include "dispatch/widening.hpp"
#include "problem/runtime_dims.hpp"
#include "problem/schema.hpp"
#include "text/text.hpp"
#include "usage/counting.hpp"

using namespace plugdnn::core;

dnnl_primitive::dnnl_primitive(const dnnl_primitive_desc& described, std::string_view saved)
    : desc(described) {
    if (const Observer* watcher = current_observer()) [[unlikely]] {
        watcher->prepare(desc, saved);
    } else {
        desc.plan().prepare(saved);
    }
}

namespace plugdnn::core {
namespace {

[[noreturn, gnu::cold]] void reject(const Problem& problem, int id, const auto&... reason) {
    fail(dnnl_invalid_arguments, schema_of(problem.kind).name, ": ", argument_name(problem.kind, id),
         reason...);
}

const Memory& index_memory(const Problem& problem, const Plan::Binding& binding, const Memory& memory) {
    if (encoding_of(memory.desc->tensor) != encoding_of(problem[binding.id]))
        reject(problem, binding.id, " does not have the encoding that the primitive was made for");
    const Memory& part = memory.part(binding.buffer);
    if (!part.handle()) reject(problem, binding.id, " has no buffer ", binding.buffer);
    if (part.desc->size < binding.needed_bytes) {
        reject(problem, binding.id, " has ", part.desc->size, " bytes in buffer ", binding.buffer,
               ", which needs ", binding.needed_bytes);
    }
    return part;
}

// Like oneDNN, we trust the layout: frameworks pass one buffer under many descriptors. Only the size
// decides whether the call is safe.
[[gnu::always_inline]] inline const Memory& memory_for(const PrimitiveDesc& desc,
                                                       const Plan::Binding& binding, Arguments arguments) {
    const Memory* memory = find_memory(arguments, binding.id);
    if (!memory) reject(desc.problem(), binding.id, " is missing from the arguments");
    if (binding.buffer > 0) [[unlikely]]
        memory = &index_memory(desc.problem(), binding, *memory);
    if (!memory->handle()) reject(desc.problem(), binding.id, " has no buffer");
    if (memory->desc->size < binding.needed_bytes) {
        reject(desc.problem(), binding.id, " has ", memory->desc->size,
               " bytes, and the primitive was made for ", shape_of(desc.problem()[binding.id]),
               ", which needs ", binding.needed_bytes);
    }
    if (!memory->engine->is_cpu() && !memory->engine->shares_memory_with(desc.plan().engine()))
        reject(desc.problem(), binding.id, " belongs to another engine");
    return *memory;
}

// The application's scratchpad, or null. A program may leave out one that it never needed with oneDNN.
[[gnu::always_inline]] inline const Memory* user_scratchpad(const PrimitiveDesc& desc, Arguments arguments) {
    const size_t size = desc.choice->scratchpad->size;
    if (size == 0) return nullptr;
    const Memory* memory = find_memory(arguments, DNNL_ARG_SCRATCHPAD);
    if (!memory || !memory->handle()) return nullptr;
    return checked_memory(desc, {.id = DNNL_ARG_SCRATCHPAD, .needed_bytes = size}, arguments)
                   .engine->shares_memory_with(desc.engine())
               ? memory
               : nullptr;
}

void execute_on_cpu(const PrimitiveDesc& desc, const Stream& stream, Arguments arguments) {
    const Plan& plan = desc.plan();
    boost::container::small_vector<void*, 32> data(plan.bindings().size(), boost::container::default_init);
    void** slot = data.data();
    for (const Plan::Binding& binding : plan.bindings()) {
        if (binding.constant || binding.needed_bytes == 0) [[unlikely]] {
            *slot++ = const_cast<void*>(binding.constant);
        } else {
            *slot++ =
                static_cast<std::byte*>(memory_for(desc, binding, arguments).handle()) + binding.byte_offset;
        }
    }
    const Memory* scratchpad = user_scratchpad(desc, arguments);
    const intptr_t scratch = scratchpad ? round_up(reinterpret_cast<intptr_t>(scratchpad->handle()), 64) : 0;
    plan.run_on_cpu(data.data(), stream.pool, reinterpret_cast<void*>(scratch));
}

void execute_on_device(const PrimitiveDesc& desc, Stream& stream, Arguments arguments) {
    std::vector<DeviceArgument> located;
    for (const Plan::Binding& binding : desc.plan().bindings()) {
        if (binding.constant || binding.needed_bytes == 0) {
            located.push_back(
                {const_cast<void*>(binding.constant), binding.constant ? Home::value : Home::device});
        } else {
            const Memory& memory = checked_memory(desc, binding, arguments);
            const bool is_scalar = memory.desc->tensor.format == dnnl_format_kind_host_scalar;
            const Home home = memory.engine->is_cpu() ? Home::host : Home::device;
            located.push_back({memory.buffer(), is_scalar ? Home::value : home, memory.start});
        }
    }
    const Memory* scratchpad = user_scratchpad(desc, arguments);
    if (scratchpad && scratchpad->start > 0) scratchpad = nullptr; // Kernels take a whole buffer.
    // A call that only enqueues can be timed only between two waits.
    const bool is_timed = counts_calls();
    if (is_timed) stream.wait();
    const CountedCall counted(desc.plan().implementation().name, desc.plan().kernel());
    run_on_device(desc.plan(), stream, located, scratchpad ? scratchpad->buffer() : nullptr);
    if (is_timed) stream.wait();
}

// The descriptor of the concrete problem that the memory objects describe.
PrimitiveDesc with_dims_of(const PrimitiveDesc& desc, Arguments arguments) {
    Request request = desc.ranking->request();
    // The example's best implementation need not be this size's. One that `next_impl` reached was chosen.
    if (desc.choice->position > 0) request.preferred = &desc.plan().implementation();
    request.problem = replace_runtime_descs(desc.problem(), [&](int id, const Desc& declared) {
        const Memory* memory = find_memory(arguments, id);
        if (!memory) reject(desc.problem(), id, " is missing from the arguments");
        const Tensor& expected = declared->tensor;
        const Tensor& actual = memory->desc->tensor;
        const bool fits =
            actual.type == expected.type && actual.rank == expected.rank &&
            std::equal(expected.dims, expected.dims + expected.rank, actual.dims,
                       [](Dim known, Dim given) { return is_runtime(known) || known == given; });
        if (!fits)
            reject(desc.problem(), id, " of shape ", shape_of(actual), " does not have the type and shape ",
                   shape_of(expected), " of its descriptor");
        return memory->desc;
    });
    request.problem.attributes.scratchpad_mode = dnnl_scratchpad_mode_library;
    PrimitiveDesc concrete(ranking_for(std::move(request)));
    concrete.plan().prepare();
    return concrete;
}

} // namespace

const Memory& checked_memory(const PrimitiveDesc& desc, const Plan::Binding& binding, Arguments arguments) {
    return memory_for(desc, binding, arguments);
}

void execute_unobserved(const PrimitiveDesc& desc, Stream& stream, Arguments arguments) {
    if (!desc.plan().has_work()) return;
    if (desc.plan().engine().is_cpu()) return execute_on_cpu(desc, stream, arguments);
    execute_on_device(desc, stream, arguments);
}

void execute(const PrimitiveDesc& desc, Stream& stream, Arguments arguments) {
    if (stream.engine != &desc.engine()) [[unlikely]] {
        const Request& request = desc.ranking->request();
        const bool crosses_to_cpu =
            stream.engine->is_cpu() && (request.source_on_host || request.destination_on_host);
        require(crosses_to_cpu || stream.engine->shares_memory_with(desc.engine()),
                "the stream belongs to another engine than the primitive");
    }
    if (desc.choice->deferred) [[unlikely]]
        return execute(with_dims_of(desc, arguments), stream, arguments);
    if (stream.pool) [[unlikely]] {
        if (RankingRef wide = widened(*desc.ranking, *desc.choice, pool_threads(stream.pool)))
            return execute(PrimitiveDesc(std::move(wide)), stream, arguments);
        wait_for_pool(stream.pool);
    }
    if (const Observer* watcher = current_observer()) [[unlikely]]
        return watcher->execute(desc, stream, arguments);
    execute_unobserved(desc, stream, arguments);
}

const std::string& cache_blob_id(const PrimitiveDesc& desc) {
    const Choice& choice = *desc.choice;
    const ForkDelay delay;
    std::call_once(choice.identified, [&] {
        const Plan& plan = desc.plan();
        const Engine& engine = plan.engine();
        std::string id =
            join("plugdnn ", PLUGDNN_VERSION, " ", plan.implementation().name, " ",
                 plan.implementation().plugin->manifest().version, " ", canonical_text(desc.problem()), "\n");
        if (!engine.is_cpu() && engine.api().identify)
            engine.check(engine.api().identify(engine.device.device, append_bytes, &id));
        choice.blob_id = std::move(id);
    });
    return choice.blob_id;
}

} // namespace plugdnn::core
