// Values that are computed element by element, and reductions. Operands broadcast by NumPy's rules.
#pragma once

#include "graph/flow/views.hpp"

namespace plugdnn::core::graph {

Value* literal(Flow& flow, std::vector<double> contents, const Dims& dims, DataType type);
inline Value* scalar(Flow& flow, double value, DataType type = dnnl_f32) {
    return literal(flow, {value}, {}, type);
}

// Adds a node that works on each element alone. It runs on its operands before they are broadcast, and
// beneath the reshapes and transposes of its main operand, where it meets that operand's producer.
Value* elementwise(Node node, DataType type);

Value* eltwise(Value* value, dnnl_alg_kind_t algorithm, DataType type, float alpha = 0, float beta = 0);
Value* binary(dnnl_alg_kind_t algorithm, Value* a, Value* b, DataType type);
Value* select(Value* condition, Value* if_true, Value* if_false, DataType type);
Value* cast(Value* value, DataType type);

// Over the axes where `dims` has a one.
Value* reduce(Value* value, dnnl_alg_kind_t algorithm, const Dims& dims, DataType type, float p = 0);

// Whether the first type holds every value of the second.
constexpr bool holds(DataType wide, DataType narrow) {
    return wide == narrow || (wide == dnnl_f32 && bit_width(narrow) <= 16);
}

// Integers or narrow floats that stand for `(data - zero_points) * scales`. Those two have the data's rank.
struct Quantized {
    Value* data;
    Value* scales;
    Value* zero_points; // May be null.

    // Gives a node this as one of its arguments.
    void attach_to(Node& node, int id) const {
        node.with(id, data).with(scales_of(id), scales).with(zero_points_of(id), zero_points);
    }
};

Value* dequantize(const Quantized& source, DataType type);
Value* quantize(Value* value, Value* scales, Value* zero_points, DataType type);

} // namespace plugdnn::core::graph
