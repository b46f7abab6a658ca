#include "graph/ops/site.hpp"

namespace plugdnn::core::graph {
namespace {

template <class Number>
Number single(const std::vector<Number>& values, Attribute attribute) {
    if (values.size() != 1)
        fail(dnnl_invalid_graph_op, "`", name_of(attribute), "` has ", values.size(), " values, not one");
    return values.front();
}

} // namespace

DataType Site::type(size_t output) const {
    const DataType declared =
        output < op.outputs.size() ? op.outputs[output].data_type : dnnl_data_type_undef;
    if (declared != dnnl_data_type_undef) return stored_type(declared);
    return inputs.empty() ? dnnl_f32 : inputs.front()->type;
}

std::vector<Dim> Site::integers(Attribute attribute) const {
    // Far more than any graph has, and far from any size that is meant as a number.
    constexpr Dim most_parameters = Dim{1} << 32;
    const auto* given = op.find<std::vector<Dim>>(attribute);
    std::vector<Dim> values = given ? *given : std::vector<Dim>();
    for (Dim& value : values) {
        if (value < PLUGDNN_GRAPH_PARAMETER(0) || value >= PLUGDNN_GRAPH_PARAMETER(most_parameters)) continue;
        const auto index = size_t(value - PLUGDNN_GRAPH_PARAMETER(0));
        require(index < parameters.size(), "`", name_of(attribute), "` needs parameter ", index, ", and ",
                parameters.size(), " were given");
        value = parameters[index];
    }
    return values;
}

std::vector<float> Site::reals(Attribute attribute) const {
    const auto* given = op.find<std::vector<float>>(attribute);
    return given ? *given : std::vector<float>();
}

Dim Site::integer(Attribute attribute, Dim fallback) const {
    return has(attribute) ? single(integers(attribute), attribute) : fallback;
}

float Site::real(Attribute attribute, float fallback) const {
    return has(attribute) ? single(reals(attribute), attribute) : fallback;
}

bool Site::flag(Attribute attribute, bool fallback) const {
    return has(attribute) ? *op.find<bool>(attribute) : fallback;
}

size_t Site::choice(Attribute attribute, std::initializer_list<std::string_view> texts) const {
    const auto* given = op.find<std::string>(attribute);
    if (!given) return 0;
    const auto* found = std::ranges::find(texts, *given);
    if (found != texts.end()) return found - texts.begin();
    std::string known;
    for (const std::string_view text : texts) known += join(known.empty() ? "" : ", ", text);
    fail(dnnl_invalid_graph_op, "`", name_of(attribute), "` is \"", *given, "\", which is none of ", known);
}

int Site::channel_axis(const Value* data) const {
    require(data->rank() >= 2, "shape ", data->dims, " has no channels");
    return has_channels_last() ? data->rank() - 1 : 1;
}

Dims Site::given_shape(Attribute attribute) const {
    const std::vector<Dim> sizes = integers(attribute);
    require(!sizes.empty() || has_dims(op.outputs.front()), "neither `", name_of(attribute),
            "` nor the output gives the result's shape");
    const Dims dims = sizes.empty() ? dims_of(op.outputs.front()) : Dims(sizes);
    checked_volume(dims);
    return dims;
}

} // namespace plugdnn::core::graph
