#include "graph/model.hpp"

#include <cstdlib>
#include <cstring>
#include <numeric>
#include <plugdnn/sdk/layout.hpp>
#include <plugdnn/sdk/values.hpp>

namespace graph_tests {
namespace {

// Calls `visit(data, type, offset, position)` for each element of a strided tensor.
template <class Visit>
void for_each_element(const dg::tensor& tensor, Visit&& visit) {
    const Value described = tensor.get_logical_tensor();
    const Dims dims = described.get_dims(), strides = described.get_strides();
    if (volume(dims) == 0) return;
    const dnnl::memory bytes({{int64_t(described.get_mem_size())}, dnnl::memory::data_type::u8, {1}},
                             tensor.get_engine(), tensor.get_data_handle());
    void* data = bytes.map_data();
    plugdnn::Index index{};
    size_t position = 0;
    do {
        visit(data, dnnl_data_type_t(described.get_data_type()),
              std::inner_product(strides.begin(), strides.end(), index.begin(), int64_t{0}), position++);
    } while (plugdnn::advance(index, dims));
    bytes.unmap_data(data);
}

} // namespace

const dnnl::engine& test_engine() {
    static const dnnl::engine engine(
        std::getenv("GRAPH_TESTS_ON_GPU") ? dnnl::engine::kind::gpu : dnnl::engine::kind::cpu, 0);
    return engine;
}

int64_t volume(const Dims& dims) { return plugdnn::volume(dims); }

Floats seeded(size_t count, uint64_t seed, float low, float high) {
    Floats values(count);
    uint64_t state = seed * 7919 + 1;
    for (float& value : values) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        value = low + (high - low) * float((state ^ state << 23) >> 40) * 0x1p-24F;
    }
    return values;
}

testing::AssertionResult agree(const Floats& actual, const Floats& expected, double tolerance) {
    if (actual.size() != expected.size())
        return testing::AssertionFailure() << actual.size() << " elements, expected " << expected.size();
    double largest = 0;
    for (const float value : expected)
        if (std::isfinite(value)) largest = std::max<double>(largest, std::abs(value));
    for (size_t index = 0; index < actual.size(); ++index) {
        const float a = actual[index], b = expected[index];
        if (a != b && !(std::isnan(a) && std::isnan(b)) && !(std::abs(double(a) - b) <= tolerance * largest))
            return testing::AssertionFailure() << "element " << index << " is " << a << ", expected " << b;
    }
    return testing::AssertionSuccess();
}

Model::Model(const plugdnn_graph_options& options) : graph(test_engine().get_kind()) {
    plugdnn::graph::set_options(graph, options);
}

Value Model::input(const Dims& dims, const Floats& values, Type type, Property property) {
    const Value value(next_id_++, type, dims, Layout::strided, property);
    tensors[value.get_id()] = dg::tensor(value, test_engine());
    write(value, values);
    return value;
}

Value Model::host_scalar(float number, Type type) {
    const Value value(next_id_++, type, 0, Layout::strided, Property::host_scalar);
    double element = 0;
    plugdnn::store_value(&element, dnnl_data_type_t(type), 0, number);
    tensors[value.get_id()] = dg::tensor::make_scalar_tensor(value, &element);
    return value;
}

std::vector<Value> Model::add_op(Kind kind, const std::vector<Value>& from, const Attributes& attributes,
                                 const std::vector<Type>& types, const std::string& name) {
    std::vector<Value> results;
    results.reserve(types.size());
    for (const Type type : types) results.emplace_back(next_id_++, type, Layout::strided);
    dg::op added(next_id_++, kind, from, results, name);
    for (const Attribute& attribute : attributes)
        std::visit([&](const auto& value) { added.set_attr(attribute.first, value); }, attribute.second);
    graph.add_op(added);
    return results;
}

const std::vector<dg::partition>& Model::partitions(dg::partition::policy policy) {
    if (!graph.is_finalized()) {
        graph.finalize();
        partitions_ = graph.get_partitions(policy);
    }
    return partitions_;
}

void Model::run(const std::vector<int64_t>& parameters) {
    for (const dg::partition& partition : partitions()) {
        std::vector<Value> given;
        inputs.clear();
        for (const Value& port : partition.get_input_ports())
            given.push_back(inputs.emplace_back(tensors.at(port.get_id())).get_logical_tensor());
        compiled = plugdnn::graph::compile(partition, given, partition.get_output_ports(), test_engine(),
                                           parameters);
        outputs.clear();
        for (const Value& port : partition.get_output_ports())
            outputs.push_back(tensors[port.get_id()] =
                                  dg::tensor(compiled.query_logical_tensor(port.get_id()), test_engine()));
        rerun();
    }
}

void Model::rerun() {
    dnnl::stream stream(test_engine());
    compiled.execute(stream, inputs, outputs);
    stream.wait();
}

Floats Model::read(const Value& value) const {
    Floats values(volume(dims_of(value)));
    for_each_element(tensors.at(value.get_id()),
                     [&](const void* data, dnnl_data_type_t type, int64_t offset, size_t position) {
                         values[position] = float(plugdnn::load_value(data, type, offset));
                     });
    return values;
}

void Model::write(const Value& value, const Floats& values) {
    for_each_element(tensors.at(value.get_id()),
                     [&](void* data, dnnl_data_type_t type, int64_t offset, size_t position) {
                         plugdnn::store_value(data, type, offset, values.at(position));
                     });
}

void Model::replace(const Value& value, const Dims& dims, const Floats& values) {
    tensors[value.get_id()] =
        dg::tensor({value.get_id(), value.get_data_type(), dims, Layout::strided, value.get_property_type()},
                   test_engine());
    write(value, values);
}

std::string Model::steps() const {
    std::string kinds;
    for (const plugdnn_graph_step& step : plugdnn::graph::steps(compiled))
        kinds.append(kinds.empty() ? "" : " ").append(step.problem, std::strcspn(step.problem, ","));
    return kinds;
}

} // namespace graph_tests
