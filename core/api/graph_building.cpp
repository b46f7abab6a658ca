// The Graph API's ops, graphs and partitions.
#include "api/graph_handles.hpp"
#include "graph/dump.hpp"
#include "graph/graph.hpp"
#include "graph/ops/table.hpp"
#include "registry/selection.hpp"

using namespace plugdnn;
using namespace plugdnn::core;
using namespace plugdnn::core::graph;

namespace {

template <class Element>
std::span<const Element> values_of(const Element* values, size_t count) {
    return {count ? &non_null(values, "the attribute's value") : nullptr, count};
}

template <class Make>
dnnl_status_t set_attribute(dnnl_graph_op_t op, dnnl_graph_op_attr_t name, Make&& make) {
    return guarded([&] { non_null(op, "the op").set(Attribute(name), make()); });
}

template <class Number>
dnnl_status_t set_numbers(dnnl_graph_op_t op, dnnl_graph_op_attr_t name, const Number* values, size_t count) {
    return set_attribute(op, name, [&] {
        const auto numbers = values_of(values, count);
        return std::vector(numbers.begin(), numbers.end());
    });
}

Graph& graph_at(dnnl_graph_graph_t graph) { return non_null(graph, "the graph"); }

const Subgraph& subgraph_of(const_dnnl_graph_partition_t partition) {
    return non_null(partition, "the partition").shared->subgraph();
}

// Fills the application's array, which must have the length of the list.
template <class List, class Result, class Convert = std::identity>
void copy_list(const List& list, size_t count, Result* results, Convert convert = {}) {
    require(count == list.size(), "there are ", list.size(), " elements, not ", count);
    if (count > 0) std::ranges::transform(list, &non_null(results, "the result pointer"), convert);
}

} // namespace

dnnl_status_t dnnl_graph_op_create(dnnl_graph_op_t* result, size_t id, dnnl_graph_op_kind_t kind,
                                   const char* name) {
    return answer(result, [&] { return new Op(id, Kind(kind), name); });
}

dnnl_status_t dnnl_graph_op_destroy(dnnl_graph_op_t op) { return destroy(op); }

dnnl_status_t dnnl_graph_op_add_input(dnnl_graph_op_t op, const LogicalTensor* input) {
    return guarded([&] { non_null(op, "the op").inputs.push_back(checked(input)); });
}

dnnl_status_t dnnl_graph_op_add_output(dnnl_graph_op_t op, const LogicalTensor* output) {
    return guarded([&] { non_null(op, "the op").outputs.push_back(checked(output)); });
}

dnnl_status_t dnnl_graph_op_set_attr_f32(dnnl_graph_op_t op, dnnl_graph_op_attr_t name, const float* values,
                                         size_t count) {
    return set_numbers(op, name, values, count);
}

dnnl_status_t dnnl_graph_op_set_attr_s64(dnnl_graph_op_t op, dnnl_graph_op_attr_t name, const int64_t* values,
                                         size_t count) {
    return set_numbers(op, name, values, count);
}

dnnl_status_t dnnl_graph_op_set_attr_bool(dnnl_graph_op_t op, dnnl_graph_op_attr_t name,
                                          const uint8_t* values, size_t count) {
    return set_attribute(op, name, [&] {
        require(count <= 1, "a bool attribute has one value, not ", count);
        return non_null(values, "the attribute's value") != 0;
    });
}

// Some callers count the terminating zero, and some do not.
dnnl_status_t dnnl_graph_op_set_attr_str(dnnl_graph_op_t op, dnnl_graph_op_attr_t name, const char* text,
                                         size_t length) {
    return set_attribute(op, name, [&] {
        return std::string(text, strnlen(&non_null(text, "the attribute's value"), length));
    });
}

dnnl_status_t dnnl_graph_op_get_id(const_dnnl_graph_op_t op, size_t* id) {
    return answer(id, [&] { return non_null(op, "the op").id; });
}

dnnl_status_t dnnl_graph_op_get_kind(const_dnnl_graph_op_t op, dnnl_graph_op_kind_t* kind) {
    return answer(kind, [&] { return dnnl_graph_op_kind_t(non_null(op, "the op").kind); });
}

dnnl_status_t dnnl_graph_graph_create(dnnl_graph_graph_t* result, dnnl_engine_kind_t kind) {
    return answer(result, [&] { return new Graph(kind); });
}

dnnl_status_t dnnl_graph_graph_create_with_fpmath_mode(dnnl_graph_graph_t* result, dnnl_engine_kind_t kind,
                                                       dnnl_fpmath_mode_t mode) {
    return answer(result, [&] {
        auto graph = std::make_unique<Graph>(kind);
        graph->settings.attributes.fpmath_mode = checked_fpmath_mode(mode);
        return graph.release();
    });
}

dnnl_status_t dnnl_graph_graph_destroy(dnnl_graph_graph_t graph) { return destroy(graph); }

dnnl_status_t dnnl_graph_graph_set_fpmath_mode(dnnl_graph_graph_t graph, dnnl_fpmath_mode_t mode,
                                               int on_integers) {
    return guarded([&] {
        if (graph_at(graph).is_finalized())
            fail(dnnl_invalid_graph, "the fpmath mode of a finalized graph cannot change");
        graph->settings.attributes.fpmath_mode = checked_fpmath_mode(mode);
        graph->settings.attributes.fpmath_on_integers = on_integers != 0;
    });
}

dnnl_status_t dnnl_graph_graph_get_fpmath_mode(dnnl_graph_graph_t graph, dnnl_fpmath_mode_t* mode,
                                               int* on_integers) {
    return guarded([&] {
        store_if_asked(mode, graph_at(graph).settings.attributes.fpmath_mode);
        store_if_asked(on_integers, graph->settings.attributes.fpmath_on_integers);
    });
}

dnnl_status_t dnnl_graph_add_op(dnnl_graph_graph_t graph, dnnl_graph_op_t op) {
    return guarded([&] { graph_at(graph).add(non_null(op, "the op")); });
}

dnnl_status_t dnnl_graph_graph_finalize(dnnl_graph_graph_t graph) {
    return guarded([&] { graph_at(graph).finalize(); });
}

dnnl_status_t dnnl_graph_graph_is_finalized(dnnl_graph_graph_t graph, uint8_t* finalized) {
    return answer(finalized, [&] { return graph_at(graph).is_finalized(); });
}

dnnl_status_t dnnl_graph_graph_filter(dnnl_graph_graph_t graph, dnnl_graph_partition_policy_t policy) {
    return guarded([&] { graph_at(graph).cut(policy); });
}

dnnl_status_t dnnl_graph_graph_get_partition_num(const_dnnl_graph_graph_t graph, size_t* count) {
    return answer(count, [&] { return non_null(graph, "the graph").partitions().size(); });
}

dnnl_status_t dnnl_graph_graph_get_partitions(dnnl_graph_graph_t graph, size_t count,
                                              dnnl_graph_partition_t* partitions) {
    return guarded([&] {
        std::vector<std::unique_ptr<dnnl_graph_partition>> made;
        for (const auto& shared : graph_at(graph).partitions())
            made.push_back(std::make_unique<dnnl_graph_partition>(dnnl_graph_partition{shared}));
        copy_list(made, count, partitions, [](const auto& partition) { return partition.get(); });
        for (auto& partition : made)
            static_cast<void>(partition.release()); // NOLINT(bugprone-unused-return-value)
    });
}

dnnl_status_t dnnl_graph_partition_create_with_op(dnnl_graph_partition_t* result, const_dnnl_graph_op_t op,
                                                  dnnl_engine_kind_t kind) {
    return answer(result, [&] {
        Graph graph(kind);
        graph.add(non_null(op, "the op"));
        graph.finalize();
        graph.cut(dnnl_graph_partition_policy_fusion);
        return new dnnl_graph_partition{graph.partitions().front()};
    });
}

dnnl_status_t dnnl_graph_partition_destroy(dnnl_graph_partition_t partition) { return destroy(partition); }

dnnl_status_t dnnl_graph_partition_get_id(const_dnnl_graph_partition_t partition, size_t* id) {
    return answer(id, [&] { return non_null(partition, "the partition").shared->id(); });
}

dnnl_status_t dnnl_graph_partition_is_supported(const_dnnl_graph_partition_t partition, uint8_t* supported) {
    return answer(supported, [&] { return subgraph_of(partition).refusal.empty(); });
}

dnnl_status_t dnnl_graph_partition_get_engine_kind(const_dnnl_graph_partition_t partition,
                                                   dnnl_engine_kind_t* kind) {
    return answer(kind, [&] { return subgraph_of(partition).settings.engine_kind; });
}

dnnl_status_t dnnl_graph_partition_get_op_num(const_dnnl_graph_partition_t partition, size_t* count) {
    return answer(count, [&] { return subgraph_of(partition).ops.size(); });
}

dnnl_status_t dnnl_graph_partition_get_ops(dnnl_graph_partition_t partition, size_t count, size_t* ids) {
    return guarded([&] { copy_list(subgraph_of(partition).ops, count, ids, &Op::id); });
}

dnnl_status_t dnnl_graph_partition_get_input_ports_num(const_dnnl_graph_partition_t partition,
                                                       size_t* count) {
    return answer(count, [&] { return subgraph_of(partition).inputs.size(); });
}

dnnl_status_t dnnl_graph_partition_get_input_ports(const_dnnl_graph_partition_t partition, size_t count,
                                                   LogicalTensor* inputs) {
    return guarded([&] { copy_list(subgraph_of(partition).inputs, count, inputs); });
}

dnnl_status_t dnnl_graph_partition_get_output_ports_num(const_dnnl_graph_partition_t partition,
                                                        size_t* count) {
    return answer(count, [&] { return subgraph_of(partition).outputs.size(); });
}

dnnl_status_t dnnl_graph_partition_get_output_ports(const_dnnl_graph_partition_t partition, size_t count,
                                                    LogicalTensor* outputs) {
    return guarded([&] { copy_list(subgraph_of(partition).outputs, count, outputs); });
}

dnnl_status_t dnnl_graph_set_dump_mode(dnnl_graph_dump_mode_t modes) {
    return guarded([&] { set_dump_modes(modes); });
}

dnnl_status_t plugdnn_graph_store_create(plugdnn_graph_store_t* result) {
    return answer(result, [] { return new plugdnn_graph_store{std::make_shared<Store>(false)}; });
}

dnnl_status_t plugdnn_graph_store_destroy(plugdnn_graph_store_t store) { return destroy(store); }

dnnl_status_t plugdnn_graph_set_options(dnnl_graph_graph_t graph, const plugdnn_graph_options* given) {
    return guarded([&] {
        plugdnn_graph_options options{};
        require(non_null(given, "the options").struct_size > 0, "the options' struct_size is not set");
        std::memcpy(&options, given, std::min(given->struct_size, sizeof options));
        require(is_one_of(options.weights, dnnl_data_type_undef, dnnl_s8, dnnl_s4),
                "weights can be quantized to s8 or s4 only");
        const std::string backends = options.backends ? options.backends : "";
        Selection::of(backends);
        Settings& settings = graph_at(graph).settings;
        settings.attributes.backends = backends;
        settings.store = options.store ? options.store->shared : nullptr;
        settings.weights = options.weights;
        settings.allows_winograd = options.allow_winograd != 0;
        settings.disabled_passes = options.disabled_passes;
        settings.has_constants_on_host = options.constants_on_host != 0;
    });
}

dnnl_status_t plugdnn_graph_partition_get_refusal(const_dnnl_graph_partition_t partition,
                                                  const char** refusal) {
    return answer(refusal, [&] {
        const std::string& text = subgraph_of(partition).refusal;
        return text.empty() ? nullptr : text.c_str();
    });
}
