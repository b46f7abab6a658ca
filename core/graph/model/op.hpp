// An op as the application described it.
#pragma once

#include <map>
#include <variant>
#include <vector>

#include "graph/model/logical_tensor.hpp"

namespace plugdnn::core::graph {

// oneDNN's kinds and attributes together with our own.
enum class Kind {
#define DNNL_GRAPH_OP(name, title) name = dnnl_graph_op_##name,
#define PLUGDNN_GRAPH_OP(name, title, value) name = (value),
#include <oneapi/dnnl/dnnl_graph_ops.def>
#include <plugdnn/graph_ops.def>
#undef DNNL_GRAPH_OP
#undef PLUGDNN_GRAPH_OP
};

enum class Attribute {
#define DNNL_GRAPH_ATTRIBUTE(name, value, type) name = (value),
#define PLUGDNN_GRAPH_ATTRIBUTE DNNL_GRAPH_ATTRIBUTE
#include <oneapi/dnnl/dnnl_graph_attributes.def>
#include <plugdnn/graph_attributes.def>
#undef DNNL_GRAPH_ATTRIBUTE
#undef PLUGDNN_GRAPH_ATTRIBUTE
};

// A single number is a list of one.
using AttributeValue = std::variant<std::vector<float>, std::vector<Dim>, bool, std::string>;

// These fail on a value that names none.
const char* name_of(Kind kind);
const char* name_of(Attribute attribute);

} // namespace plugdnn::core::graph

struct dnnl_graph_op {
    dnnl_graph_op(size_t number, plugdnn::core::graph::Kind of_kind, const char* given_name);

    size_t id;
    plugdnn::core::graph::Kind kind;
    std::string name; // The application's, or else the kind's.
    std::vector<dnnl_graph_logical_tensor_t> inputs, outputs;
    std::map<plugdnn::core::graph::Attribute, plugdnn::core::graph::AttributeValue> attributes;

    // Fails on a value of the wrong type. Text is kept in lower case, since oneDNN spells it both ways.
    void set(plugdnn::core::graph::Attribute attribute, plugdnn::core::graph::AttributeValue value);

    // Null if it was not set.
    template <class Value>
    const Value* find(plugdnn::core::graph::Attribute attribute) const {
        const auto found = attributes.find(attribute);
        return found == attributes.end() ? nullptr : std::get_if<Value>(&found->second);
    }

    // As messages name it: op 7 (MatMul "query").
    std::string title() const;
};

namespace plugdnn::core::graph {

using Op = dnnl_graph_op;

// Runs `work`, and has its failure name the op. Arguments that do not fit are an op's shapes.
template <class Work>
void on_behalf_of(const Op* op, Work&& work) {
    try {
        work();
    } catch (const Error& error) {
        if (!op) throw;
        fail(error.status() == dnnl_invalid_arguments ? dnnl_invalid_shape : error.status(), op->title(),
             ": ", error.what());
    }
}

} // namespace plugdnn::core::graph
