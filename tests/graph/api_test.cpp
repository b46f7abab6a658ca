// Partitions, ports, memory and the caller's mistakes.
#include <atomic>
#include <cstdlib>
#include <thread>

#include "graph/model.hpp"

using namespace graph_tests;
using namespace std::string_literals;

namespace {

Value described(size_t id, const Dims& dims) { return {id, Type::f32, dims, Layout::strided}; }

std::vector<size_t> op_counts(const std::vector<dg::partition>& partitions) {
    std::vector<size_t> counts;
    counts.reserve(partitions.size());
    for (const dg::partition& partition : partitions)
        counts.push_back(partition.is_supported() ? partition.get_ops_num() : 0);
    return counts;
}

Value two_layers(Model& model, const Value& x) {
    const Value hidden = model.add(Kind::Tanh, {model.add(Kind::MatMul, {x, model.constant({64, 96})})});
    return model.add(Kind::MatMul, {hidden, model.constant({96, 8})});
}

// The constant tensor cache, for the length of a test.
struct ConstantCache {
    explicit ConstantCache(size_t megabytes) {
        dg::set_constant_tensor_cache_capacity(dnnl::engine::kind::cpu, megabytes);
    }
    ~ConstantCache() { dnnl_graph_set_constant_tensor_cache(0); }
};

} // namespace

TEST(Partitions, GoAroundWhatIsNotSupported) {
    Model model;
    const Value first = model.add(Kind::ReLU, {model.input({4, 4})});
    const Value weights =
        model.add(Kind::StaticTranspose, {model.input({4, 4})}, {{Attr::order, Dims{1, 0}}});
    const Value foreign = model.add_op(Kind::Wildcard, {first}, {}, {Type::f32}, "custom").front();
    model.add(Kind::Add, {model.add(Kind::MatMul, {foreign, weights}), first});
    EXPECT_EQ(op_counts(model.partitions()), (std::vector<size_t>{1, 0, 3}));
    EXPECT_NE(plugdnn::graph::refusal(model.partitions()[1]).find("custom"), std::string::npos);
    EXPECT_EQ(model.partitions()[0].get_output_ports().at(0).get_id(), first.get_id());
    EXPECT_EQ(model.partitions()[2].get_input_ports().size(), 3U);
}

TEST(Partitions, TheDebugPolicyGivesOneForEachOpWithTheSameResult) {
    Model whole, apart;
    const Value result = two_layers(apart, apart.input({3, 64}));
    EXPECT_EQ(op_counts(apart.partitions(dg::partition::policy::debug)), (std::vector<size_t>{1, 1, 1}));
    EXPECT_TRUE(agree(apart.result(result), whole.result(two_layers(whole, whole.input({3, 64})))));
}

TEST(Partitions, AnOpThatWeCannotRunIsUnsupported) {
    Model model;
    model.add(Kind::Interpolate, {model.input({1, 2, 2, 1})},
              {{Attr::mode, "linear"s}, {Attr::coordinate_transformation_mode, "align_corners"s}});
    EXPECT_NE(plugdnn::graph::refusal(model.partitions().at(0)).find("align_corners"), std::string::npos);
    EXPECT_TRUE(fails_with(dnnl_invalid_arguments, "not supported", [&] { model.run(); }));
}

TEST(Partitions, AChainOf100000OpsNeedsNoDeepStack) {
    Model model;
    Value value = model.input({2}, {0, 1});
    const Value one = model.input({1}, {1});
    for (int link = 0; link < 100000; ++link) value = model.add(Kind::Add, {value, one});
    EXPECT_EQ(model.result(value), (Floats{100000, 100001}));
}

TEST(Mistakes, ACycleNamesAnOpOnIt) {
    dg::graph graph(dnnl::engine::kind::cpu);
    graph.add_op(dg::op(0, Kind::ReLU, {described(2, {2})}, {described(3, {2})}, "after"));
    graph.add_op(dg::op(1, Kind::ReLU, {described(2, {2})}, {described(1, {2})}, "loop"));
    graph.add_op(dg::op(2, Kind::ReLU, {described(1, {2})}, {described(2, {2})}, "loop"));
    EXPECT_TRUE(fails_with(dnnl_invalid_graph, "\"loop\") is part of a cycle", [&] { graph.finalize(); }));
}

TEST(Mistakes, AnOpIsCheckedWhenItIsAdded) {
    Model model;
    const Value x = model.input({2, 3});
    EXPECT_TRUE(fails_with(dnnl_invalid_graph_op, "(MatMul) is missing an input",
                           [&] { model.add(Kind::MatMul, {x}); }));
    EXPECT_TRUE(fails_with(dnnl_invalid_graph_op, "(Clamp) needs the attribute `min`",
                           [&] { model.add(Kind::Clamp, {x}); }));
    EXPECT_TRUE(fails_with(dnnl_invalid_arguments, "`axis` holds s64, not f32", [&] {
        model.add(Kind::SoftMax, {x}, {{Attr::axis, 1.F}});
    }));
}

TEST(Mistakes, ShapesAndPortsAreCheckedWhenItIsCompiled) {
    const Value a = described(0, {2, 3}), b = described(1, {3, 4}), c = described(2, {2, 4});
    const dg::partition partition(dg::op(7, Kind::MatMul, {a, b}, {c}, "query"), dnnl::engine::kind::cpu);
    const auto compiling = [&](const std::vector<Value>& inputs, const std::vector<Value>& outputs) {
        return [=] { partition.compile(inputs, outputs, test_engine()); };
    };
    EXPECT_TRUE(fails_with(dnnl_invalid_shape,
                           "op 7 (MatMul \"query\"): shape 2x3 cannot be multiplied by 5x4",
                           compiling({a, described(1, {5, 4})}, {c})));
    EXPECT_TRUE(fails_with(dnnl_invalid_shape, "\"query\"): tensor 2 has shape 2x4, but is declared as 2x5",
                           compiling({a, b}, {described(2, {2, 5})})));
    EXPECT_TRUE(fails_with(dnnl_invalid_arguments, "\"query\") reads tensor 1, which is missing",
                           compiling({a}, {c})));
    EXPECT_TRUE(
        fails_with(dnnl_invalid_arguments, "tensor 2 is missing from the outputs", compiling({a, b}, {})));
    EXPECT_TRUE(fails_with(dnnl_invalid_arguments, "shape of tensor 0 is unknown",
                           compiling({described(0, {-1, 3}), b}, {c})));
}

TEST(Mistakes, TensorsAreCheckedBeforeAnythingRuns) {
    Model model;
    const Value x = model.input({8});
    const Value result = model.add(Kind::ReLU, {x});
    const Floats before = model.result(result);
    model.inputs[0] = dg::tensor(described(x.get_id(), {4}), test_engine());
    EXPECT_TRUE(fails_with(dnnl_invalid_arguments, "has 16 bytes, and the partition was compiled for 32",
                           [&] { model.rerun(); }));
    model.inputs.clear();
    EXPECT_TRUE(fails_with(dnnl_invalid_arguments, "compiled for 1 inputs", [&] { model.rerun(); }));
    EXPECT_EQ(model.read(result), before);
}

TEST(Ports, HaveAnyStrides) {
    const Value a(0, Type::f32, {2, 2}, Dims{0, 1}), b(1, Type::f32, {2, 2}, Dims{1, 3}),
        sum(2, Type::f32, {2, 2}, Dims{4, 2});
    const auto compiled = dg::partition(dg::op(0, Kind::Add, {a, b}, {sum}), dnnl::engine::kind::cpu)
                              .compile({a, b}, {sum}, test_engine());
    Floats left{1, 2}, right{10, 20, 0, 30, 40, 0}, result(8, -1);
    compiled.execute(dnnl::stream(test_engine()),
                     {{b, test_engine(), right.data()}, {a, test_engine(), left.data()}},
                     {{sum, test_engine(), result.data()}});
    EXPECT_EQ(result, (Floats{11, -1, 32, -1, 21, -1, 42, -1}));
}

TEST(Ports, ATensorWithTheProgramsBufferNeedsNoSizes) {
    const Value x = described(0, {-1, 2}), open(1, Type::f32, Layout::any);
    const auto compiled = dg::partition(dg::op(0, Kind::Abs, {x}, {open}), dnnl::engine::kind::cpu)
                              .compile({described(0, {2, 2})}, {open}, test_engine());
    Floats source{1, -2, 3, -4}, result(4);
    compiled.execute(dnnl::stream(test_engine()), {{x, test_engine(), source.data()}},
                     {{open, test_engine(), result.data()}});
    EXPECT_EQ(result, (Floats{1, 2, 3, 4}));
    EXPECT_TRUE(fails_with(dnnl_invalid_arguments, "the shape of tensor 0 is unknown",
                           [&] { dg::tensor(x, test_engine()); }));
}

TEST(Ports, AnOpenLayoutIsTheProducersOwn) {
    const Value x = described(0, {2, 3}), open(1, Type::f32, Layout::any);
    const Value transposed(0, Type::f32, {2, 3}, Dims{1, 2});
    const dg::partition partition(dg::op(0, Kind::Exp, {x}, {open}), dnnl::engine::kind::cpu);
    const auto compiled = partition.compile({transposed}, {open}, test_engine());
    EXPECT_EQ(compiled.query_logical_tensor(1).get_strides(), (Dims{1, 2}));
    EXPECT_EQ(compiled.get_inplace_ports(), (std::vector{std::pair<size_t, size_t>{0, 1}}));
}

TEST(Ports, MayBeEmpty) {
    Model model;
    const Value result = two_layers(model, model.input({0, 64}));
    model.run();
    EXPECT_EQ(model.dims_of(result), (Dims{0, 8}));
    Model sums;
    EXPECT_EQ(sums.result(sums.add(Kind::MatMul, {sums.input({1, 0}), sums.input({0, 2})})), (Floats{0, 0}));
}

TEST(Memory, TemporariesComeFromTheScratchpadOrTheAllocator) {
    static int allocations = 0, live = 0;
    const dg::allocator counting([](size_t size, size_t) { return ++allocations, ++live, std::malloc(size); },
                                 [](void* memory) { --live, std::free(memory); });
    const dnnl::engine engine = dg::make_engine_with_allocator(dnnl::engine::kind::cpu, 0, counting);
    Model model;
    const Value result = two_layers(model, model.input({3, 64}));
    const Floats expected = model.result(result);
    const dg::partition& partition = model.partitions().at(0);
    const auto compiled =
        partition.compile(partition.get_input_ports(), partition.get_output_ports(), engine);

    compiled.execute(dnnl::stream(engine), model.inputs, model.outputs);
    EXPECT_EQ(std::pair(allocations, live), std::pair(1, 0));
    const Value needed = compiled.get_scratchpad_logical_tensor();
    std::vector<char> scratchpad(needed.get_mem_size() + 1);
    compiled.execute(dnnl::stream(engine), model.inputs, model.outputs, {needed, engine, &scratchpad[1]});
    EXPECT_EQ(allocations, 1);
    EXPECT_EQ(model.read(result), expected);
}

// Writing to a constant breaks the promise, which shows whether it was read again.
TEST(Constants, ArePackedOnceForEverySize) {
    const ConstantCache cache(64);
    Model model;
    const Value x = model.input({1, 64}, Floats(64, 1)),
                weights = model.input({96, 64}, Floats(96 * 64, 1), Type::f32, Property::constant);
    const Value result = model.add(Kind::MatMul, {x, weights}, {{Attr::transpose_b, true}});
    EXPECT_EQ(model.result(result), Floats(96, 64));
    model.write(weights, Floats(96 * 64, 2));
    model.replace(x, {200, 64}, Floats(200 * 64, 1));
    EXPECT_EQ(model.result(result), Floats(200 * 96, 64));

    const dg::tensor old_weights = model.tensors.at(weights.get_id());
    model.replace(weights, {96, 64}, Floats(96 * 64, 3));
    EXPECT_EQ(model.result(result), Floats(200 * 96, 192));
}

TEST(Constants, AConvolutionKeepsOnePackingAtOtherSizes) {
    const plugdnn::graph::store store;
    Model model({.store = store.get(), .allow_winograd = 1});
    const Value x = model.input({1, 28, 28, 64}), weights = model.constant({3, 3, 64, 64});
    const Dims ones{1, 1};
    const Value result = model.add(
        Kind::Convolution, {x, weights},
        {{Attr::strides, ones}, {Attr::dilations, ones}, {Attr::pads_begin, ones}, {Attr::pads_end, ones}});
    model.run();
    const dg::compiled_partition first = model.compiled;
    model.write(weights, Floats(9 * 64 * 64, 0));
    for (const int64_t side : {7, 16, 50}) {
        model.replace(x, {2, side, side, 64}, seeded(2 * side * side * 64, 1));
        EXPECT_NE(model.result(result).front(), 0) << "packed again for " << side;
    }
}

TEST(Constants, AreReadAgainUnlessTheCacheHasRoom) {
    for (const size_t megabytes : {0, 1}) {
        const ConstantCache cache(megabytes);
        Model model;
        const Value weights = model.input({600, 512}, Floats(600 * 512, 1), Type::f32, Property::constant);
        const Value result = model.add(Kind::MatMul, {model.input({1, 512}, Floats(512, 1)), weights},
                                       {{Attr::transpose_b, true}});
        EXPECT_EQ(model.result(result), Floats(600, 512));
        model.write(weights, Floats(600 * 512, 2));
        EXPECT_EQ(model.result(result), Floats(600, 1024));
    }
}

TEST(Threads, ShareACompiledPartition) {
    const ConstantCache cache(64);
    Model model;
    const Value result = two_layers(model, model.input({3, 64}));
    const Floats expected = model.result(result);
    const ConstantCache emptied(65);
    std::atomic<int> right = 0;
    std::vector<std::jthread> threads(6);
    for (std::jthread& thread : threads) {
        thread = std::jthread([&] {
            Floats actual(expected.size());
            for (int round = 0; round < 50; ++round) {
                model.compiled.execute(
                    dnnl::stream(test_engine()), model.inputs,
                    {{model.outputs[0].get_logical_tensor(), test_engine(), actual.data()}});
                right += bool(agree(actual, expected));
            }
        });
    }
    threads.clear();
    EXPECT_EQ(right, 300);
}

TEST(Selection, AppliesWithinAGraph) {
    Model model({.backends = "matmul=cpu_ref;*"});
    model.add(Kind::SoftMax, {model.add(Kind::MatMul, {model.input({3, 4}), model.input({4, 5})})});
    model.run();
    std::ostringstream listing;
    plugdnn::graph::print_steps(listing, model.compiled);
    EXPECT_TRUE(listing.str().starts_with("MatMul\tcpu_ref:naive\tmatmul,")) << listing.str();
    EXPECT_NE(listing.str().find("\nSoftMax\tcpu_"), std::string::npos);
}
