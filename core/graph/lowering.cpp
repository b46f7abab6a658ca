#include "graph/lowering.hpp"

#include "graph/flow/arithmetic.hpp"
#include "graph/ops/table.hpp"

namespace plugdnn::core::graph {
namespace {

// An axis with a stride of zero becomes a broadcast, which later nodes can see through.
Value* add_input(Flow& flow, const LogicalTensor& given, size_t port, Tensor& layout) {
    const Dims dims = dims_of(given);
    Dims own = dims;
    for (int axis = 0; axis < dims.rank() && is_strided(layout); ++axis)
        if (layout.strides[axis] == 0)
            own[axis] = layout.dims[axis] = layout.padded_dims[axis] = layout.strides[axis] = 1;
    const bool is_constant = given.property == dnnl_graph_tensor_property_constant;
    return broadcast(flow.add({.action = Action::input, .numbers = {Dim(port)}, .constant = is_constant}, own,
                              layout.type),
                     dims);
}

void check_declared(const LogicalTensor& declared, const Value& value) {
    require(admits(declared, value.dims), "tensor ", declared.id, " has shape ", value.dims,
            ", but is declared as ", dims_of(declared));
}

} // namespace

std::vector<Tensor> lower_subgraph(Flow& flow, const Subgraph& subgraph, const Compilation& asked) {
    std::unordered_map<size_t, Value*> values;
    std::vector<Tensor> layouts;
    layouts.reserve(asked.inputs.size());
    for (const LogicalTensor& input : asked.inputs) {
        layouts.push_back(desc_of(input)->tensor);
        if (!values.contains(input.id))
            values[input.id] = add_input(flow, input, layouts.size() - 1, layouts.back());
    }
    // A partition may be compiled for other sizes than it was described with. The rest then says nothing.
    const bool as_declared = std::ranges::all_of(subgraph.inputs, [&](const LogicalTensor& input) {
        return !values.contains(input.id) || admits(input, values[input.id]->dims);
    });
    std::unordered_map<size_t, const LogicalTensor*> wanted;
    for (const LogicalTensor& output : asked.outputs) wanted[output.id] = &output;

    std::vector<Value*> inputs;
    for (const Op& op : subgraph.ops) {
        inputs.clear();
        for (const LogicalTensor& input : op.inputs) {
            const auto found = values.find(input.id);
            if (found == values.end())
                fail(dnnl_invalid_arguments, op.title(), " reads tensor ", input.id,
                     ", which is missing from the inputs");
            inputs.push_back(found->second);
        }
        flow.origin = &op;
        on_behalf_of(&op, [&] {
            const auto results = lower_op(flow, op, inputs, asked.parameters);
            for (size_t index = 0; index < inputs.size() && as_declared; ++index)
                check_declared(op.inputs[index], *inputs[index]);
            for (size_t index = 0; index < results.size(); ++index) {
                const LogicalTensor& output = op.outputs[index];
                Value*& value = values[output.id] = results[index];
                // oneDNN describes a result of one element with one dimension or with none.
                if (volume(value->dims) == 1 && has_dims(output) && volume(dims_of(output)) == 1 &&
                    output.ndims <= 1)
                    value = reshape(value, dims_of(output));
                if (as_declared) check_declared(output, *value);
                if (const auto port = wanted.find(output.id); port != wanted.end())
                    check_declared(*port->second, *value);
            }
        });
    }

    for (const LogicalTensor& output : subgraph.outputs)
        require(wanted.contains(output.id), "tensor ", output.id, " is missing from the outputs");
    for (const LogicalTensor& output : asked.outputs) {
        require(values.contains(output.id), "the partition has no tensor ", output.id);
        Value* value = values[output.id];
        flow.outputs.push_back(
            output.data_type == dnnl_data_type_undef ? value : cast(value, stored_type(output.data_type)));
    }
    return layouts;
}

} // namespace plugdnn::core::graph
