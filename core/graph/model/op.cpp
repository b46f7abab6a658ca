#include "graph/model/op.hpp"

#include <boost/algorithm/string/case_conv.hpp>

namespace plugdnn::core::graph {
namespace {

// In the order of `AttributeValue`.
enum class Holds { real, integer, flag, text };
constexpr std::array held_names{"f32", "s64", "bool", "string"};

struct AttributeFacts {
    const char* name;
    Holds holds;
};

AttributeFacts facts_of(Attribute attribute) {
    switch (attribute) {
#define DNNL_GRAPH_ATTRIBUTE(name, value, type) \
    case Attribute::name:                       \
        return {#name, Holds::type};
#define PLUGDNN_GRAPH_ATTRIBUTE DNNL_GRAPH_ATTRIBUTE
#include <oneapi/dnnl/dnnl_graph_attributes.def>
#include <plugdnn/graph_attributes.def>
    }
    fail(dnnl_invalid_arguments, "there is no attribute ", int(attribute));
}

} // namespace

const char* name_of(Attribute attribute) { return facts_of(attribute).name; }

const char* name_of(Kind kind) {
    switch (kind) {
#define DNNL_GRAPH_OP(name, title) \
    case Kind::name:               \
        return #title;
#define PLUGDNN_GRAPH_OP(name, title, value) DNNL_GRAPH_OP(name, title)
#include <oneapi/dnnl/dnnl_graph_ops.def>
#include <plugdnn/graph_ops.def>
    }
    fail(dnnl_invalid_arguments, "there is no op of kind ", int(kind));
}

} // namespace plugdnn::core::graph

using namespace plugdnn::core;
using namespace plugdnn::core::graph;

dnnl_graph_op::dnnl_graph_op(size_t number, Kind of_kind, const char* given_name)
    : id(number), kind(of_kind), name(name_of(kind)) {
    if (given_name && *given_name) name = given_name;
}

void dnnl_graph_op::set(Attribute attribute, AttributeValue value) {
    const auto [attribute_name, holds] = facts_of(attribute);
    require(value.index() == size_t(holds), title(), ": `", attribute_name, "` holds ",
            held_names[size_t(holds)], ", not ", held_names[value.index()]);
    if (auto* text = std::get_if<std::string>(&value))
        boost::algorithm::to_lower(*text, std::locale::classic());
    attributes[attribute] = std::move(value);
}

std::string dnnl_graph_op::title() const {
    return join("op ", id, " (", name_of(kind), name == name_of(kind) ? "" : join(" \"", name, "\""), ")");
}
