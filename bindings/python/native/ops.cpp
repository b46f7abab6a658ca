#include "ops.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <map>

namespace nb = nanobind;

namespace plugdnn::python {
namespace {

using dnnl::graph::logical_tensor;
using dnnl::graph::op;

template <class Value>
using ByName = std::map<std::string, Value>;

enum class Holds { real, integer, flag, text };

struct Attribute {
    op::attr name;
    Holds holds;
};

const ByName<op::kind> kinds = {
#define DNNL_GRAPH_OP(name, title) {#title, op::kind::title},
#define PLUGDNN_GRAPH_OP(name, title, value) {#title, op::kind(value)},
#include <oneapi/dnnl/dnnl_graph_ops.def>
#include <plugdnn/graph_ops.def>
};

const ByName<Attribute> attributes = {
#define DNNL_GRAPH_ATTRIBUTE(name, value, type) {#name, {op::attr(value), Holds::type}},
#define PLUGDNN_GRAPH_ATTRIBUTE DNNL_GRAPH_ATTRIBUTE
#include <oneapi/dnnl/dnnl_graph_attributes.def>
#include <plugdnn/graph_attributes.def>
};

const ByName<int64_t> algorithms = {
#define DNNL_ALGORITHM(name, value) {#name, (value)},
#include <oneapi/dnnl/dnnl_algorithms.def>
};

const ByName<dnnl_data_type_t> types = {{"f32", dnnl_f32}, {"bf16", dnnl_bf16}, {"f16", dnnl_f16},
                                        {"s32", dnnl_s32}, {"s64", dnnl_s64},   {"boolean", dnnl_boolean}};

template <class Value>
const Value& look_up(const ByName<Value>& table, nb::handle name, const char* what) {
    const auto text = nb::cast<std::string>(name);
    const auto found = table.find(text);
    if (found == table.end()) throw std::invalid_argument("there is no " + (what + (" " + text)));
    return found->second;
}

template <class Number>
std::vector<Number> one_or_many(nb::handle value) {
    if (nb::isinstance<nb::list>(value)) return nb::cast<std::vector<Number>>(value);
    return {nb::cast<Number>(value)};
}

op& set_attribute(op& of, Attribute attribute, nb::handle value) {
    if (attribute.name == graph::attr::algorithm)
        return of.set_attr(attribute.name, look_up(algorithms, value, "algorithm"));
    if (attribute.holds == Holds::real) return of.set_attr(attribute.name, one_or_many<float>(value));
    if (attribute.holds == Holds::integer) return of.set_attr(attribute.name, one_or_many<int64_t>(value));
    if (attribute.holds == Holds::flag) return of.set_attr(attribute.name, nb::cast<bool>(value));
    return of.set_attr(attribute.name, nb::cast<std::string>(value));
}

} // namespace

logical_tensor make_port(nb::handle described) {
    return {nb::cast<size_t>(described[0]), logical_tensor::data_type(look_up(types, described[1], "type"))};
}

op make_op(size_t id, nb::handle described) {
    op made(id, look_up(kinds, described[0], "op"), nb::cast<std::string>(described[1]));
    for (const nb::handle input : described[2]) made.add_input(make_port(input));
    for (const nb::handle output : described[3]) made.add_output(make_port(output));
    for (const auto& [name, value] : nb::cast<nb::dict>(described[4]))
        set_attribute(made, look_up(attributes, name, "attribute"), value);
    return made;
}

} // namespace plugdnn::python
