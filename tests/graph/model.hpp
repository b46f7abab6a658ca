// A graph with its data, through the public API alone: add inputs and ops, and run all of its partitions.
#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <oneapi/dnnl/dnnl.hpp>
#include <plugdnn/graph.hpp>
#include <string>
#include <variant>
#include <vector>

#include "support/failure.hpp"

namespace graph_tests {

namespace dg = dnnl::graph;
using Dims = dg::logical_tensor::dims;
using Value = dg::logical_tensor;
using Type = Value::data_type;
using Layout = Value::layout_type;
using Property = Value::property_type;
using Kind = dg::op::kind;
using Attr = dg::op::attr;
using Floats = std::vector<float>;
using Attribute = std::pair<Attr, std::variant<int64_t, float, bool, std::string, Dims, Floats>>;
using Attributes = std::vector<Attribute>;

// The gpu engine if GRAPH_TESTS_ON_GPU is set.
const dnnl::engine& test_engine();

int64_t volume(const Dims& dims);
// The same for a seed on every machine.
Floats seeded(size_t count, uint64_t seed, float low = -1, float high = 1);

// The largest difference is within `tolerance` of the largest finite magnitude, and the rest is equal.
testing::AssertionResult agree(const Floats& actual, const Floats& expected, double tolerance = 1e-5);

class Model {
public:
    explicit Model(const plugdnn_graph_options& options = {});

    Value input(const Dims& dims, const Floats& values, Type type = Type::f32,
                Property property = Property::variable);
    Value input(const Dims& dims, Type type = Type::f32) {
        return input(dims, seeded(volume(dims), next_id_), type);
    }
    Value constant(const Dims& dims, Type type = Type::f32) {
        return input(dims, seeded(volume(dims), next_id_), type, Property::constant);
    }
    Value host_scalar(float value, Type type = Type::f32);

    // The outputs have no shapes until they are inferred.
    std::vector<Value> add_op(Kind kind, const std::vector<Value>& inputs, const Attributes& attributes,
                              const std::vector<Type>& types, const std::string& name = "");
    Value add(Kind kind, const std::vector<Value>& inputs, const Attributes& attributes = {},
              Type type = Type::f32) {
        return add_op(kind, inputs, attributes, {type}).front();
    }
    // Makes an output of a value that other ops read too.
    void keep(const Value& value) { add_op(Kind::End, {value}, {}, {}); }

    const std::vector<dg::partition>& partitions(
        dg::partition::policy policy = dg::partition::policy::fusion);
    // Compiles each partition for the inputs as they are now, and executes it.
    void run(const std::vector<int64_t>& parameters = {});
    // Executes the last partition again.
    void rerun();

    // In row-major order.
    Floats read(const Value& value) const;
    Floats result(const Value& value) {
        run();
        return read(value);
    }
    void write(const Value& value, const Floats& values);
    // Gives an input another shape, and new data.
    void replace(const Value& value, const Dims& dims, const Floats& values);
    Dims dims_of(const Value& value) const {
        return tensors.at(value.get_id()).get_logical_tensor().get_dims();
    }

    // Of the last partition: the primitive of each step, joined by spaces.
    std::string steps() const;

    dg::graph graph;
    dg::compiled_partition compiled;
    std::map<size_t, dg::tensor> tensors;
    std::vector<dg::tensor> inputs, outputs;

private:
    std::vector<dg::partition> partitions_;
    size_t next_id_ = 0;
};

} // namespace graph_tests
