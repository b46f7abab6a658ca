// Each pass leaves the steps that it should, with the results of the ops one by one.
#include <functional>

#include "graph/model.hpp"

using namespace graph_tests;
using namespace std::string_literals;

namespace {

using Build = std::function<Value(Model&)>;

void expect_steps(const std::string& steps, const Build& build, double tolerance = 1e-5) {
    const plugdnn::graph::store store;
    Model fused({.store = store.get()}), plain({.disabled_passes = ~0U});
    EXPECT_TRUE(agree(fused.result(build(fused)), plain.result(build(plain)), tolerance));
    // A device may choose other layouts, and so other copies.
    if (test_engine().get_kind() == dnnl::engine::kind::cpu) {
        EXPECT_EQ(fused.steps(), steps);
    }
}

Value convolve(Model& model, const Value& source, const Value& weights, int64_t padding) {
    const Dims pads(2, padding);
    return model.add(Kind::Convolution, {source, weights},
                     {{Attr::strides, Dims{1, 1}},
                      {Attr::dilations, Dims{1, 1}},
                      {Attr::pads_begin, pads},
                      {Attr::pads_end, pads}});
}

Value normalize(Model& model, const Value& source, int64_t channels) {
    const Value variance =
        model.input({channels}, seeded(channels, 3, 0.5, 2), Type::f32, Property::constant);
    return model.add(Kind::BatchNormInference,
                     {source, model.constant({channels}), model.constant({channels}),
                      model.constant({channels}), variance},
                     {{Attr::epsilon, 1e-3F}});
}

Value linear(Model& model, const Value& source, int64_t from, int64_t to) {
    return model.add(Kind::Add,
                     {model.add(Kind::MatMul, {source, model.constant({from, to})}), model.constant({to})});
}

Value heads(Model& model, const Value& rows) {
    const Value split = model.add(Kind::StaticReshape, {rows},
                                  {{Attr::shape, Dims{0, 0, 4, -1}}, {Attr::special_zero, true}});
    return model.add(Kind::StaticTranspose, {split}, {{Attr::order, Dims{0, 2, 1, 3}}});
}

} // namespace

TEST(Fusion, AResidualBlockIsItsConvolutions) {
    expect_steps("convolution convolution", [](Model& model) {
        const Value x = model.input({2, 9, 9, 32});
        Value y = model.add(Kind::ReLU,
                            {normalize(model, convolve(model, x, model.constant({3, 3, 32, 64}), 1), 64)});
        y = normalize(model, convolve(model, y, model.constant({1, 1, 64, 32}), 0), 32);
        return model.add(Kind::ReLU, {model.add(Kind::Add, {x, y})});
    });
}

// The norm takes away nearly all of each sum, which would leave little but the error of weights rounded
// again.
TEST(Fusion, ABatchNormRoundsNoNarrowWeights) {
    const plugdnn::graph::store store;
    Model model({.store = store.get()});
    const auto constant = [&](const Dims& dims, float value, Type type = Type::f32) {
        return model.input(dims, Floats(volume(dims), value), type, Property::constant);
    };
    const Value sums = convolve(model, model.input({1, 2, 2, 64}, Floats(256, 1), Type::bf16),
                                constant({1, 1, 64, 16}, 1, Type::bf16), 0);
    const Value result =
        model.add(Kind::BatchNormInference,
                  {sums, constant({16}, 1), constant({16}, 0), constant({16}, 61), constant({16}, 9)},
                  {{Attr::epsilon, 1e-6F}});
    EXPECT_TRUE(agree(model.result(result), Floats(64, 1), 1e-4));
}

TEST(Fusion, AnEncoderLayerCopiesNothing) {
    expect_steps(
        "matmul attention matmul layer_normalization matmul matmul",
        [](Model& model) {
            const Value x = model.input({2, 7, 32});
            const Value q = heads(model, linear(model, x, 32, 32)),
                        k = heads(model, linear(model, x, 32, 32)),
                        v = heads(model, linear(model, x, 32, 32));
            const Value scores = model.add(Kind::MatMul, {q, k}, {{Attr::transpose_b, true}});
            Value y =
                model.add(Kind::MatMul, {model.add(Kind::SoftMax, {scores}, {{Attr::axis, int64_t{-1}}}), v});
            y = model.add(Kind::StaticTranspose, {y}, {{Attr::order, Dims{0, 2, 1, 3}}});
            y = model.add(Kind::StaticReshape, {y},
                          {{Attr::shape, Dims{2, 7, 32}}, {Attr::special_zero, false}});
            y = model.add(Kind::Add, {linear(model, y, 32, 32), x});
            y = model.add(Kind::LayerNorm, {y, model.constant({32}), model.constant({32})},
                          {{Attr::keep_stats, false}});
            return model.add(Kind::Add,
                             {linear(model, model.add(Kind::GELU, {linear(model, y, 32, 64)}), 64, 32), y});
        },
        1e-4);
}

TEST(Fusion, AGatedBlockMultipliesInAnEpilogue) {
    expect_steps("matmul matmul matmul", [](Model& model) {
        const Value x = model.input({5, 32});
        const Value gate = model.add(Kind::MatMul, {x, model.constant({32, 48})}),
                    up = model.add(Kind::MatMul, {x, model.constant({32, 48})});
        const Value swish = model.add(Kind::Multiply, {gate, model.add(Kind::Sigmoid, {gate})});
        return model.add(Kind::MatMul, {model.add(Kind::Multiply, {swish, up}), model.constant({48, 32})});
    });
}

TEST(Fusion, RowsThatASliceDropsAreNotComputed) {
    for (const auto& [batch, range] : {std::pair<int64_t, Dims>{3, {6, 1, 1}}, {1, {1, 3, 2}}}) {
        const Build build = [&batch = batch, &range = range](Model& model) {
            const Value x = model.input({batch, 7, 32});
            Value y = model.add(Kind::Add, {linear(model, x, 32, 32), x});
            const Value normal = model.add(Kind::LayerNorm, {y, model.constant({32}), model.constant({32})},
                                           {{Attr::keep_stats, false}});
            y = model.add(Kind::Add, {linear(model, model.add(Kind::Tanh, {normal}), 32, 32), y});
            return model.add(plugdnn::graph::kind::Slice, {y},
                             {{Attr::axis, int64_t{1}}, {plugdnn::graph::attr::integers, range}});
        };
        Model narrow, whole({.disabled_passes = ~0U});
        EXPECT_TRUE(agree(narrow.result(build(narrow)), whole.result(build(whole))));
        for (const plugdnn_graph_step& step : plugdnn::graph::steps(narrow.compiled))
            EXPECT_NE(std::string(step.problem).find(",3x32"), std::string::npos) << step.problem;
    }
}

TEST(Fusion, QuantizedPairsJoinTheirProduct) {
    expect_steps(
        "convolution",
        [](Model& model) {
            const Value x = model.input({1, 6, 6, 32}, seeded(6 * 6 * 32, 1, 0, 255), Type::u8);
            const Value w =
                model.input({3, 3, 32, 32}, seeded(9 * 32 * 32, 2, -127, 127), Type::s8, Property::constant);
            const Value source =
                model.add(Kind::Dequantize, {x}, {{Attr::scales, Floats{0.02F}}, {Attr::zps, Dims{100}}});
            const Value weights = model.add(Kind::Dequantize, {w},
                                            {{Attr::scales, seeded(32, 3, 0.001, 0.002)},
                                             {Attr::qtype, "per_channel"s},
                                             {Attr::axis, int64_t{3}}});
            const Value y = model.add(Kind::ReLU, {convolve(model, source, weights, 1)});
            return model.add(Kind::Quantize, {y}, {{Attr::scales, Floats{0.03F}}, {Attr::zps, Dims{5}}},
                             Type::u8);
        },
        1. / 200); // One step, where a tie rounds the other way.
}

TEST(Fusion, NarrowWeightsAreReadAsTheyAre) {
    expect_steps("matmul", [](Model& model) {
        const Value w = model.input({16, 64}, seeded(16 * 64, 2, 0, 15), Type::u4, Property::constant);
        const Value zero_points = model.input({16, 2}, seeded(32, 3, 6, 9), Type::u8, Property::constant);
        const Value weights = model.add(Kind::DynamicDequantize, {w, model.constant({16, 2}), zero_points},
                                        {{Attr::qtype, "per_group"s}});
        return model.add(Kind::MatMul, {model.input({3, 64}), weights}, {{Attr::transpose_b, true}});
    });
}

TEST(Fusion, ACastThatWasAskedForStillRounds) {
    Model model;
    const Value sum = model.add(Kind::Add, {model.input({2}, {1e5F, 1}), model.input({2}, {0, 1e-4F})});
    const Value back = model.add(Kind::TypeCast, {model.add(Kind::TypeCast, {sum}, {}, Type::f16)});
    EXPECT_EQ(model.result(model.add(Kind::Abs, {back})), (Floats{HUGE_VALF, 1}));
}

TEST(Fusion, QuantizedWeightsKeepTheProductClose) {
    for (const auto& [type, tolerance] : {std::pair{dnnl_s8, 0.01}, std::pair{dnnl_s4, 0.15}}) {
        const plugdnn::graph::store store;
        Model narrow({.store = store.get(), .weights = type}), exact;
        const auto build = [](Model& model) {
            Floats values = seeded(40 * 256, 1);
            std::fill_n(values.begin(), 256, 0); // Groups with no scale.
            const Value weights = model.input({40, 256}, values, Type::f32, Property::constant);
            return model.add(Kind::MatMul, {model.input({3, 256}), weights}, {{Attr::transpose_b, true}});
        };
        EXPECT_TRUE(agree(narrow.result(build(narrow)), exact.result(build(exact)), tolerance));
        EXPECT_NE(std::string(plugdnn::graph::steps(narrow.compiled).back().problem)
                      .find(type == dnnl_s8 ? "wei:s8" : "wei:s4"),
                  std::string::npos);
    }
}
