// Ops, graphs, partitions and the settings of the Graph API.
#pragma once

#include "oneapi/dnnl/cpp/graph_tensors.hpp"

namespace dnnl::detail {

// What a pair of C functions gives: a count, and then that many elements.
template <typename Result, typename Element, typename Subject, typename Count, typename... P>
std::vector<Result> fetch_list(const char* context, Count count, dnnl_status_t (*list)(P...),
                               const Subject& subject) {
    std::vector<Element> elements(fetch(context, count, subject));
    check(context, list, subject, elements.size(), elements.data());
    return std::vector<Result>(elements.begin(), elements.end());
}

} // namespace dnnl::detail

namespace dnnl::graph {

using op_handle = handle<dnnl_graph_op_t, detail::destroyed_by<dnnl_graph_op_destroy>>;
using graph_handle = handle<dnnl_graph_graph_t, detail::destroyed_by<dnnl_graph_graph_destroy>>;
using partition_handle = handle<dnnl_graph_partition_t, detail::destroyed_by<dnnl_graph_partition_destroy>>;
using compiled_partition_handle =
    handle<dnnl_graph_compiled_partition_t, detail::destroyed_by<dnnl_graph_compiled_partition_destroy>>;

enum class status {
    success = dnnl_success,
    out_of_memory = dnnl_out_of_memory,
    invalid_arguments = dnnl_invalid_arguments,
    unimplemented = dnnl_unimplemented,
    last_impl_reached = dnnl_last_impl_reached,
    runtime_error = dnnl_runtime_error,
    not_required = dnnl_not_required,
    invalid_graph = dnnl_invalid_graph,
    invalid_graph_op = dnnl_invalid_graph_op,
    invalid_shape = dnnl_invalid_shape,
    invalid_data_type = dnnl_invalid_data_type,
};

struct op : op_handle {
    enum class kind {
#define DNNL_GRAPH_OP(name, title) title = dnnl_graph_op_##name,
#include "oneapi/dnnl/dnnl_graph_ops.def"
#undef DNNL_GRAPH_OP
        LastSymbol = dnnl_graph_op_last_symbol,
    };
    enum class attr {
        undef = dnnl_graph_op_attr_undef,
#define DNNL_GRAPH_ATTRIBUTE(name, value, type) name = (value),
#include "oneapi/dnnl/dnnl_graph_attributes.def"
#undef DNNL_GRAPH_ATTRIBUTE
        end = dnnl_graph_op_attr_end,
    };

    op(size_t id, kind which, const std::string& name = "")
        : handle(detail::create("cannot create an op", dnnl_graph_op_create, id, which, name.c_str())) {}
    op(size_t id, kind which, const std::vector<logical_tensor>& inputs,
       const std::vector<logical_tensor>& outputs, const std::string& name = "")
        : op(id, which, name) {
        add_inputs(inputs);
        add_outputs(outputs);
    }

    void add_input(const logical_tensor& input) {
        detail::check("cannot add an input", dnnl_graph_op_add_input, *this, &input.data);
    }
    void add_output(const logical_tensor& output) {
        detail::check("cannot add an output", dnnl_graph_op_add_output, *this, &output.data);
    }
    void add_inputs(const std::vector<logical_tensor>& inputs) {
        for (const logical_tensor& input : inputs) add_input(input);
    }
    void add_outputs(const std::vector<logical_tensor>& outputs) {
        for (const logical_tensor& output : outputs) add_output(output);
    }

    // T is bool, std::string, int64_t, float, or a vector of one of the last two.
    template <typename T>
    op& set_attr(attr name, const T& value) {
        if constexpr (std::is_same_v<T, bool>) {
            const uint8_t flag = value;
            store(name, &flag, 1);
        } else if constexpr (std::is_arithmetic_v<T>) {
            store(name, &value, 1);
        } else {
            store(name, value.data(), value.size());
        }
        return *this;
    }

private:
    template <typename T>
    void store(attr name, const T* values, size_t count) {
        using setter = dnnl_status_t (*)(dnnl_graph_op_t, dnnl_graph_op_attr_t, const T*, size_t);
        const std::tuple setters{&dnnl_graph_op_set_attr_f32, &dnnl_graph_op_set_attr_s64,
                                 &dnnl_graph_op_set_attr_bool, &dnnl_graph_op_set_attr_str};
        detail::check("cannot set an attribute", std::get<setter>(setters), *this, name, values, count);
    }
};

struct compiled_partition : compiled_partition_handle {
    compiled_partition() = default;
    compiled_partition(dnnl_graph_compiled_partition_t owned) : handle(owned) {}

    logical_tensor query_logical_tensor(size_t id) const {
        return logical_tensor(detail::fetch("cannot describe the port",
                                            dnnl_graph_compiled_partition_query_logical_tensor, *this, id));
    }
    logical_tensor get_scratchpad_logical_tensor() const {
        return logical_tensor(detail::fetch("cannot describe the scratchpad",
                                            dnnl_graph_compiled_partition_get_scratchpad_logical_tensor,
                                            *this));
    }
    // The ids of an input and of an output that may have its buffer.
    std::vector<std::pair<size_t, size_t>> get_inplace_ports() const {
        size_t count = 0;
        const dnnl_graph_inplace_pair_t* pairs = detail::fetch(
            "cannot get the in-place ports", dnnl_graph_compiled_partition_get_inplace_ports, *this, &count);
        std::vector<std::pair<size_t, size_t>> ids(count);
        for (size_t index = 0; index < count; ++index)
            ids[index] = {pairs[index].input_id, pairs[index].output_id};
        return ids;
    }

    void execute(const stream& on, const std::vector<tensor>& inputs, const std::vector<tensor>& outputs,
                 const tensor& scratchpad = tensor()) const {
        detail::check("cannot execute the partition", dnnl_graph_compiled_partition_execute_v2, *this, on,
                      inputs.size(), detail::tensor_list(inputs).data(), outputs.size(),
                      detail::tensor_list(outputs).data(), scratchpad);
    }
};

struct partition : partition_handle {
    enum class policy {
        fusion = dnnl_graph_partition_policy_fusion,
        debug = dnnl_graph_partition_policy_debug,
    };

    partition() = default;
    partition(dnnl_graph_partition_t owned) : handle(owned) {}
    partition(const op& only, engine::kind which)
        : handle(detail::create("cannot create a partition", dnnl_graph_partition_create_with_op, only,
                                which)) {}

    size_t get_id() const { return detail::fetch(unreadable, dnnl_graph_partition_get_id, *this); }
    bool is_supported() const {
        return detail::fetch(unreadable, dnnl_graph_partition_is_supported, *this) != 0;
    }
    engine::kind get_engine_kind() const {
        return engine::kind(detail::fetch(unreadable, dnnl_graph_partition_get_engine_kind, *this));
    }
    size_t get_ops_num() const { return detail::fetch(unreadable, dnnl_graph_partition_get_op_num, *this); }
    std::vector<size_t> get_ops() const {
        return detail::fetch_list<size_t, size_t>(unreadable, dnnl_graph_partition_get_op_num,
                                                  dnnl_graph_partition_get_ops, *this);
    }
    std::vector<logical_tensor> get_input_ports() const {
        return detail::fetch_list<logical_tensor, dnnl_graph_logical_tensor_t>(
            unreadable, dnnl_graph_partition_get_input_ports_num, dnnl_graph_partition_get_input_ports,
            *this);
    }
    std::vector<logical_tensor> get_output_ports() const {
        return detail::fetch_list<logical_tensor, dnnl_graph_logical_tensor_t>(
            unreadable, dnnl_graph_partition_get_output_ports_num, dnnl_graph_partition_get_output_ports,
            *this);
    }

    compiled_partition compile(const std::vector<logical_tensor>& inputs,
                               const std::vector<logical_tensor>& outputs, const engine& on) const {
        compiled_partition compiled =
            detail::create("cannot compile the partition", dnnl_graph_compiled_partition_create, *this);
        detail::check("cannot compile the partition", dnnl_graph_partition_compile, *this, compiled,
                      inputs.size(), detail::port_list(inputs).data(), outputs.size(),
                      detail::port_list(outputs).data(), on);
        return compiled;
    }

private:
    static constexpr const char* unreadable = "cannot read the partition";
};

struct graph : graph_handle {
    graph(engine::kind which)
        : handle(detail::create("cannot create a graph", dnnl_graph_graph_create, which)) {}
    graph(engine::kind which, fpmath_mode mode) : graph(which) { set_fpmath_mode(mode); }

    void set_fpmath_mode(fpmath_mode mode, bool on_integers = false) {
        detail::check("cannot set the fpmath mode", dnnl_graph_graph_set_fpmath_mode, *this, mode,
                      on_integers);
    }
    void get_fpmath_mode(fpmath_mode& mode, bool& on_integers) const {
        on_integers =
            detail::fetch("cannot get the fpmath mode", dnnl_graph_graph_get_fpmath_mode, *this, &mode) != 0;
    }

    status add_op(const op& added, bool allow_exception = true) {
        const dnnl_status_t result = detail::call(dnnl_graph_add_op, *this, added);
        if (allow_exception) error::wrap_c_api(result, "cannot add the op");
        return status(result);
    }
    void finalize() { detail::check("cannot finalize the graph", dnnl_graph_graph_finalize, *this); }
    bool is_finalized() const {
        return detail::fetch("cannot read the graph", dnnl_graph_graph_is_finalized, *this) != 0;
    }

    std::vector<partition> get_partitions(partition::policy policy = partition::policy::fusion) {
        detail::check("cannot partition the graph", dnnl_graph_graph_filter, *this, policy);
        return detail::fetch_list<partition, dnnl_graph_partition_t>("cannot get the partitions",
                                                                     dnnl_graph_graph_get_partition_num,
                                                                     dnnl_graph_graph_get_partitions, *this);
    }
};

inline int get_compiled_partition_cache_capacity() {
    return detail::fetch("cannot get the cache's capacity", dnnl_graph_get_compiled_partition_cache_capacity);
}
inline void set_compiled_partition_cache_capacity(int capacity) {
    detail::check("cannot set the cache's capacity", dnnl_graph_set_compiled_partition_cache_capacity,
                  capacity);
}
inline size_t get_constant_tensor_cache_capacity(engine::kind which) {
    return detail::fetch("cannot get the cache's capacity", dnnl_graph_get_constant_tensor_cache_capacity,
                         which);
}
inline void set_constant_tensor_cache_capacity(engine::kind which, size_t megabytes) {
    detail::check("cannot set the cache's capacity", dnnl_graph_set_constant_tensor_cache_capacity, which,
                  megabytes);
}
inline int get_constant_tensor_cache() {
    return detail::fetch("cannot get the cache's capacity", dnnl_graph_get_constant_tensor_cache);
}
inline void set_constant_tensor_cache(int enabled) {
    detail::check("cannot set the cache's capacity", dnnl_graph_set_constant_tensor_cache, enabled);
}

enum class graph_dump_mode : unsigned {
    none = dnnl_graph_dump_mode_none,
    subgraph = dnnl_graph_dump_mode_subgraph,
    graph = dnnl_graph_dump_mode_graph,
};

inline status set_dump_mode(graph_dump_mode modes) {
    return status(detail::call(dnnl_graph_set_dump_mode, modes));
}

// The bitwise operators, where a look-up by argument finds them.
using dnnl::operator|, dnnl::operator&, dnnl::operator^, dnnl::operator~;
using dnnl::operator|=, dnnl::operator&=, dnnl::operator^=;

} // namespace dnnl::graph

template <>
inline constexpr bool dnnl::detail::is_bitmask<dnnl::graph::graph_dump_mode> = true;
