// What the graph layer itself costs: compiling a model for a new length, a step, and a huge graph.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>
#include <plugdnn/graph.hpp>

namespace {

using namespace dnnl::graph;
using Dims = logical_tensor::dims;
using Kind = op::kind;
constexpr auto f32 = logical_tensor::data_type::f32;
constexpr auto strided = logical_tensor::layout_type::strided;

double seconds_of(const std::function<void()>& work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double median(std::vector<double> samples) {
    std::ranges::sort(samples);
    return samples[samples.size() / 2];
}

// A graph whose first input is its data, and whose others are constant.
class Builder {
public:
    const engine cpu{engine::kind::cpu, 0};
    const logical_tensor data{0, f32};

    logical_tensor weights(const Dims& dims) {
        const logical_tensor described(next_id_++, f32, dims, strided,
                                       logical_tensor::property_type::constant);
        const tensor& made = inputs_.emplace_back(described, cpu);
        std::fill_n(static_cast<float*>(made.get_data_handle()), described.get_mem_size() / sizeof(float),
                    0.01F);
        ports_.push_back(described);
        return described;
    }

    logical_tensor add(
        Kind kind, const std::vector<logical_tensor>& inputs,
        const std::function<void(op&)>& configure = [](op&) {}) {
        const logical_tensor result(next_id_++, f32, strided);
        op added(next_id_++, kind, inputs, {result});
        configure(added);
        graph_.add_op(added);
        return result;
    }

    void finish() {
        graph_.finalize();
        partition_ = graph_.get_partitions().at(0);
    }

    void compile(const Dims& dims) {
        ports_[0] = {0, f32, dims, strided};
        compiled_.push_back(partition_.compile(ports_, partition_.get_output_ports(), cpu));
    }

    // Executes the last compilation.
    std::function<void()> call() {
        inputs_[0] = tensor(ports_[0], cpu);
        std::fill_n(static_cast<float*>(inputs_[0].get_data_handle()),
                    ports_[0].get_mem_size() / sizeof(float), 0.5F);
        const std::vector outputs{
            tensor(compiled_.back().query_logical_tensor(partition_.get_output_ports()[0].get_id()), cpu)};
        return [this, outputs, on = stream(cpu)] { compiled_.back().execute(on, inputs_, outputs); };
    }

    size_t steps() const { return plugdnn::graph::steps(compiled_.back()).size(); }

private:
    graph graph_{engine::kind::cpu};
    partition partition_;
    std::vector<compiled_partition> compiled_;
    std::vector<logical_tensor> ports_{data};
    std::vector<tensor> inputs_{tensor()};
    size_t next_id_ = 1;
};

logical_tensor encoder_layer(Builder& model, const logical_tensor& x) {
    constexpr int64_t width = 768, heads = 12;
    const auto linear = [&](const logical_tensor& source, int64_t from, int64_t to) {
        return model.add(Kind::MatMul, {source, model.weights({to, from}), model.weights({to})},
                         [](op& it) { it.set_attr(op::attr::transpose_b, true); });
    };
    const auto reshape = [&](const logical_tensor& source, const Dims& shape) {
        return model.add(Kind::StaticReshape, {source}, [&](op& it) {
            it.set_attr(op::attr::shape, shape).set_attr(op::attr::special_zero, true);
        });
    };
    const auto swap_heads = [&](const logical_tensor& source) {
        return model.add(Kind::StaticTranspose, {source}, [](op& it) {
            it.set_attr(op::attr::order, Dims{0, 2, 1, 3});
        });
    };
    const auto add_and_normalize = [&](const logical_tensor& a, const logical_tensor& b) {
        return model.add(Kind::LayerNorm,
                         {model.add(Kind::Add, {a, b}), model.weights({width}), model.weights({width})},
                         [](op& it) { it.set_attr(op::attr::keep_stats, false); });
    };
    const auto project = [&] { return swap_heads(reshape(linear(x, width, width), {0, 0, heads, -1})); };
    auto y = model.add(Kind::MatMul, {project(), project()},
                       [](op& it) { it.set_attr(op::attr::transpose_b, true); });
    y = model.add(Kind::SoftMax, {model.add(Kind::Multiply, {y, model.weights({1})})},
                  [](op& it) { it.set_attr(op::attr::axis, int64_t{-1}); });
    y = reshape(swap_heads(model.add(Kind::MatMul, {y, project()})), {0, 0, width});
    y = add_and_normalize(linear(y, width, width), x);
    return add_and_normalize(linear(model.add(Kind::GELU, {linear(y, width, 4 * width)}), 4 * width, width),
                             y);
}

void time_new_lengths() {
    Builder bert;
    logical_tensor x = bert.data;
    for (int layer = 0; layer < 12; ++layer) x = encoder_layer(bert, x);
    bert.finish();
    bert.compile({1, 64, 768});
    const double packing = seconds_of(bert.call());
    std::vector<double> compilations, extras;
    for (const int64_t length : {9, 17, 23, 40, 51, 77, 100}) {
        compilations.push_back(seconds_of([&] { bert.compile({1, length, 768}); }));
        const auto call = bert.call();
        const double first = seconds_of(call);
        extras.push_back(first - seconds_of(call));
    }
    std::printf("a 12-layer BERT, %zu steps: the first call, which packs the weights, takes %.0f ms\n",
                bert.steps(), packing * 1e3);
    std::printf(
        "  a new length compiles in %.2f ms (worst %.2f), and its first call takes %.2f ms more than its "
        "second\n",
        median(compilations) * 1e3, std::ranges::max(compilations) * 1e3, median(extras) * 1e3);
}

// Softmax takes no softmax as a post-op, so each op is a step.
void time_chain(int ops) {
    Builder chain;
    const double building = seconds_of([&] {
        logical_tensor x = chain.data;
        for (int link = 0; link < ops; ++link) x = chain.add(Kind::SoftMax, {x});
        chain.finish();
    });
    const double compiling = seconds_of([&] { chain.compile({1, 16}); });
    std::vector<double> calls(15);
    const auto call = chain.call();
    for (double& seconds : calls) seconds = seconds_of(call);
    std::printf(
        "a chain of %6d softmaxes of 16: %.1f us an op to build, %.1f us to compile, %.0f ns a step with its "
        "kernel\n",
        ops, building / ops * 1e6, compiling / ops * 1e6, median(calls) / double(chain.steps()) * 1e9);
}

} // namespace

int main() try {
    set_constant_tensor_cache(1);
    time_new_lengths();
    for (const int ops : {1000, 10000, 100000}) time_chain(ops);
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
