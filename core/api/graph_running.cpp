// Compiling and executing partitions, and the Graph API's caches.
#include "api/graph_handles.hpp"

using namespace plugdnn;
using namespace plugdnn::core;
using namespace plugdnn::core::graph;

namespace {

// Enough for the weights of most models, so that a call allocates nothing.
using Buffers = boost::container::small_vector<void*, 512>;

const Compiled& compiled_at(const_dnnl_graph_compiled_partition_t compiled) {
    require(non_null(compiled, "the compiled partition").shared != nullptr, "the partition was not compiled");
    return *compiled->shared;
}

std::vector<LogicalTensor> ports_from(const LogicalTensor** ports, size_t count) {
    std::vector<LogicalTensor> copies;
    copies.reserve(count);
    for (size_t index = 0; index < count; ++index)
        copies.push_back(checked((&non_null(ports, "the list of tensors"))[index]));
    return copies;
}

void* checked_buffer(const dnnl_graph_tensor& tensor, const Compiled::Port& port, const Engine& engine) {
    const Memory& memory = tensor.memory;
    if (port.needed_bytes == 0) return memory.handle();
    if (!memory.handle()) fail(dnnl_invalid_arguments, "tensor ", port.id, " has no buffer");
    if (memory.desc->size < port.needed_bytes && dnnl_graph_tensor::tells_size(tensor.described))
        fail(dnnl_invalid_arguments, "tensor ", port.id, " has ", memory.desc->size,
             " bytes, and the partition was compiled for ", port.needed_bytes);
    if (!memory.engine->shares_memory_with(port.is_on_host ? cpu_engine() : engine))
        fail(dnnl_invalid_arguments, "tensor ", port.id, " belongs to another engine");
    return memory.handle();
}

// Tensors come in the order of the ports. If they have the ports' ids in another order, those count.
void find_buffers(Buffers& buffers, const std::vector<Compiled::Port>& ports,
                  std::span<const_dnnl_graph_tensor_t> tensors, const Engine& engine, const char* side) {
    require(tensors.size() == ports.size() && (tensors.data() || ports.empty()),
            "the partition was compiled for ", ports.size(), " ", side, ", and ", tensors.size(),
            " are given");
    bool is_in_order = true;
    for (size_t place = 0; place < ports.size(); ++place)
        is_in_order &= non_null(tensors[place], "a tensor").described.id == ports[place].id;
    const auto id_of = [](const dnnl_graph_tensor* tensor) { return tensor->described.id; };
    const bool goes_by_id = !is_in_order && std::ranges::all_of(ports, [&](const Compiled::Port& port) {
        return std::ranges::count(tensors, port.id, id_of) > 0;
    });
    buffers.resize(ports.size(), boost::container::default_init);
    for (size_t place = 0; place < ports.size(); ++place)
        buffers[place] = checked_buffer(
            goes_by_id ? **std::ranges::find(tensors, ports[place].id, id_of) : *tensors[place], ports[place],
            engine);
}

} // namespace

dnnl_status_t dnnl_graph_compiled_partition_create(dnnl_graph_compiled_partition_t* result,
                                                   dnnl_graph_partition_t partition) {
    return answer(result, [&] {
        non_null(partition, "the partition");
        return new dnnl_graph_compiled_partition;
    });
}

dnnl_status_t dnnl_graph_compiled_partition_destroy(dnnl_graph_compiled_partition_t compiled) {
    return destroy(compiled);
}

dnnl_status_t plugdnn_graph_compile(dnnl_graph_partition_t partition,
                                    dnnl_graph_compiled_partition_t compiled, size_t input_count,
                                    const LogicalTensor** inputs, size_t output_count,
                                    const LogicalTensor** outputs, dnnl_engine_t engine,
                                    size_t parameter_count, const int64_t* parameters) {
    return guarded([&] {
        require(parameters || parameter_count == 0, "the list of parameters is null");
        auto& result = non_null(compiled, "the compiled partition").shared;
        result = non_null(partition, "the partition")
                     .shared->compile({ports_from(inputs, input_count),
                                       ports_from(outputs, output_count),
                                       &non_null(engine, "the engine"),
                                       {parameters, parameters + parameter_count}});
    });
}

dnnl_status_t dnnl_graph_partition_compile(dnnl_graph_partition_t partition,
                                           dnnl_graph_compiled_partition_t compiled, size_t input_count,
                                           const LogicalTensor** inputs, size_t output_count,
                                           const LogicalTensor** outputs, dnnl_engine_t engine) {
    return plugdnn_graph_compile(partition, compiled, input_count, inputs, output_count, outputs, engine, 0,
                                 nullptr);
}

dnnl_status_t dnnl_graph_compiled_partition_query_logical_tensor(
    const_dnnl_graph_compiled_partition_t compiled, size_t id, LogicalTensor* described) {
    return answer(described, [&] {
        const Compilation& resolved = compiled_at(compiled).resolved();
        for (const auto* ports : {&resolved.outputs, &resolved.inputs})
            if (const auto found = std::ranges::find(*ports, id, &LogicalTensor::id); found != ports->end())
                return *found;
        fail(dnnl_invalid_arguments, "the compiled partition has no port ", id);
    });
}

dnnl_status_t dnnl_graph_compiled_partition_get_inplace_ports(const_dnnl_graph_compiled_partition_t compiled,
                                                              size_t* count,
                                                              const dnnl_graph_inplace_pair_t** pairs) {
    return answer(pairs, [&] {
        non_null(count, "the count pointer") = compiled_at(compiled).in_place_pairs().size();
        return compiled->shared->in_place_pairs().data();
    });
}

dnnl_status_t dnnl_graph_compiled_partition_get_scratchpad_logical_tensor(
    const_dnnl_graph_compiled_partition_t compiled, LogicalTensor* described) {
    return answer(described, [&] {
        const Dims size{Dim(compiled_at(compiled).scratchpad_size())};
        return with_layout({.id = SIZE_MAX}, size, row_major(size, dnnl_u8));
    });
}

dnnl_status_t dnnl_graph_compiled_partition_execute_v2(const_dnnl_graph_compiled_partition_t compiled,
                                                       dnnl_stream_t stream, size_t input_count,
                                                       const_dnnl_graph_tensor_t* inputs, size_t output_count,
                                                       const_dnnl_graph_tensor_t* outputs,
                                                       const_dnnl_graph_tensor_t scratchpad) {
    return guarded([&] {
        const Compiled& program = compiled_at(compiled);
        const Engine& engine = *program.resolved().engine;
        Buffers read, written;
        find_buffers(read, program.inputs(), {inputs, input_count}, engine, "inputs");
        find_buffers(written, program.outputs(), {outputs, output_count}, engine, "outputs");
        void* temporaries =
            scratchpad ? checked_buffer(*scratchpad,
                                        {scratchpad->described.id, program.scratchpad_size(), false}, engine)
                       : nullptr;
        program.execute({non_null(stream, "the stream"), read.data(), written.data(), temporaries});
    });
}

dnnl_status_t dnnl_graph_compiled_partition_execute(const_dnnl_graph_compiled_partition_t compiled,
                                                    dnnl_stream_t stream, size_t input_count,
                                                    const_dnnl_graph_tensor_t* inputs, size_t output_count,
                                                    const_dnnl_graph_tensor_t* outputs) {
    return dnnl_graph_compiled_partition_execute_v2(compiled, stream, input_count, inputs, output_count,
                                                    outputs, nullptr);
}

dnnl_status_t plugdnn_graph_execute(const_dnnl_graph_compiled_partition_t compiled, dnnl_stream_t stream,
                                    void* const* inputs, void* const* outputs, double* seconds) {
    return guarded([&] {
        const Compiled& program = compiled_at(compiled);
        for (const auto& [ports, buffers] :
             {std::pair{&program.inputs(), inputs}, std::pair{&program.outputs(), outputs}})
            for (size_t place = 0; place < ports->size(); ++place)
                if ((*ports)[place].needed_bytes > 0 && (!buffers || !buffers[place]))
                    fail(dnnl_invalid_arguments, "tensor ", (*ports)[place].id, " has no buffer");
        program.execute({non_null(stream, "the stream"), inputs, outputs, nullptr, seconds});
    });
}

dnnl_status_t plugdnn_graph_get_steps(const_dnnl_graph_compiled_partition_t compiled, size_t* count,
                                      const plugdnn_graph_step** steps) {
    return answer(steps, [&] {
        const auto& all = compiled_at(compiled).steps();
        non_null(count, "the count pointer") = all.size();
        return all.data();
    });
}

dnnl_status_t dnnl_graph_get_compiled_partition_cache_capacity(int* capacity) {
    return answer(capacity, compiled_cache_capacity);
}

dnnl_status_t dnnl_graph_set_compiled_partition_cache_capacity(int capacity) {
    return guarded([&] { set_compiled_cache_capacity(capacity); });
}

dnnl_status_t dnnl_graph_get_constant_tensor_cache_capacity(dnnl_engine_kind_t kind, size_t* megabytes) {
    return answer(megabytes, [&] { return constant_capacity(kind); });
}

dnnl_status_t dnnl_graph_set_constant_tensor_cache_capacity(dnnl_engine_kind_t kind, size_t megabytes) {
    return guarded([&] { set_constant_capacity(kind, megabytes); });
}

dnnl_status_t dnnl_graph_get_constant_tensor_cache(int* enabled) {
    return answer(enabled, [] { return constant_capacity(dnnl_cpu) > 0 || constant_capacity(dnnl_gpu) > 0; });
}

dnnl_status_t dnnl_graph_set_constant_tensor_cache(int enabled) {
    return guarded([&] {
        require(enabled >= 0, "the flag is negative");
        for (const auto kind : {dnnl_cpu, dnnl_gpu})
            set_constant_capacity(kind, enabled ? unlimited_megabytes : 0);
    });
}
