// One op in the course of a compilation: the values of its inputs, its attributes, and room for its results.
#pragma once

#include "graph/flow/arithmetic.hpp"

namespace plugdnn::core::graph {

struct Site {
    Flow& flow;
    const Op& op;
    dnnl_alg_kind_t algorithm; // From the op's row of the table.
    std::span<const Dim> parameters;
    boost::container::small_vector<Value*, 6> inputs, results;

    // Null if the op has no such input.
    Value* operator[](size_t index) const { return index < inputs.size() ? inputs[index] : nullptr; }
    // The declared type of an output, or else that of the first input.
    DataType type(size_t output = 0) const;

    bool has(Attribute attribute) const { return op.attributes.contains(attribute); }
    // An attribute that is not set gives the fallback, or an empty list.
    std::vector<Dim> integers(Attribute attribute) const;
    std::vector<float> reals(Attribute attribute) const;
    Dim integer(Attribute attribute, Dim fallback = 0) const;
    float real(Attribute attribute, float fallback = 0) const;
    bool flag(Attribute attribute, bool fallback = false) const;
    // Which of these a text is. The first is the default.
    size_t choice(Attribute attribute, std::initializer_list<std::string_view> texts) const;
    int axis(int rank, Dim fallback = 0) const {
        return checked_axis(integer(Attribute::axis, fallback), rank);
    }

    // Between the op's `data_format` and the primitives' order of axes, where channels are second.
    bool has_channels_last() const { return choice(Attribute::data_format, {"nxc", "ncx"}) == 0; }
    int channel_axis(const Value* data) const;
    Value* from_format(Value* data) const { return move_axis(data, channel_axis(data), 1); }
    Value* to_format(Value* data) const { return move_axis(data, 1, channel_axis(data)); }

    // The shape of the result, which a backward op cannot infer: an attribute, or else as declared.
    Dims given_shape(Attribute attribute) const;
};

} // namespace plugdnn::core::graph
