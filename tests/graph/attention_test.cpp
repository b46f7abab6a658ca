// Attention is found in each of its spellings, and gives what the ops give one by one.
#include <functional>

#include "graph/model.hpp"

using namespace graph_tests;
using namespace std::string_literals;

namespace {

constexpr int64_t queries = 5, keys = 9, depth = 8;
constexpr float infinity = HUGE_VALF;

Attributes along(int64_t axis) { return {{Attr::axis, axis}}; }

using Masking = std::function<Value(Model&, Value scores)>;

struct Spelling {
    Masking masking = [](Model&, Value scores) { return scores; };
    Dims query_batch{2, 3}, key_batch{2, 3};
    Type type = Type::f32;
    std::string mode = "none";
    bool has_statistics = false;
};

Dims shape(Dims batch, int64_t rows, int64_t columns) {
    batch.insert(batch.end(), {rows, columns});
    return batch;
}

std::vector<Value> build(Model& model, const Spelling& spelling) {
    const Value q = model.input(shape(spelling.query_batch, queries, depth), spelling.type);
    const Value k = model.input(shape(spelling.key_batch, keys, depth), spelling.type);
    const Value v = model.input(shape(spelling.key_batch, keys, depth + 2), spelling.type);
    const Value scores =
        spelling.masking(model, model.add(Kind::MatMul, {q, k}, {{Attr::transpose_b, true}}));
    std::vector<Type> types{spelling.type};
    if (spelling.has_statistics) types.push_back(Type::f32);
    std::vector<Value> results = model.add_op(
        Kind::SoftMax, {scores}, {{Attr::axis, int64_t{-1}}, {Attr::mode, spelling.mode}}, types);
    results.front() = model.add(Kind::MatMul, {results.front(), v}, {}, spelling.type);
    return results;
}

// Returns the fused model's first result.
Floats expect_fused(const Spelling& spelling) {
    Model fused, plain({.disabled_passes = ~0U});
    const std::vector<Value> results = build(fused, spelling);
    build(plain, spelling);
    fused.run();
    plain.run();
    EXPECT_EQ(fused.partitions().size(), 1U);
    EXPECT_TRUE(fused.steps().find("attention") != std::string::npos &&
                fused.steps().find("matmul") == std::string::npos)
        << fused.steps();
    EXPECT_EQ(plain.steps().find("attention"), std::string::npos);
    for (const Value& result : results)
        EXPECT_TRUE(agree(fused.read(result), plain.read(result), spelling.type == Type::f32 ? 1e-5 : 2e-2));
    return fused.read(results.front());
}

Value causal(Model& model, Value scores, const Value& filler, const std::vector<Value>& lengths = {}) {
    Value row = model.add(Kind::GenIndex, {scores}, along(-2), Type::s32);
    if (!lengths.empty())
        row = model.add(Kind::Subtract, {model.add(Kind::Add, {row, lengths[0]}, {}, Type::s32), lengths[1]},
                        {}, Type::s32);
    const Value seen =
        model.add(Kind::GreaterEqual, {row, model.add(Kind::GenIndex, {scores}, along(-1), Type::s32)}, {},
                  Type::boolean);
    return model.add(Kind::Select, {seen, scores, filler});
}

struct Gradients {
    Dims key_batch{2, 2, 1};
    Type type = Type::f32;
    bool scales_alike = true, of_mask = false;
};

// The backward pass as ops, after a forward pass that is fused or not with it.
std::vector<Value> build(Model& model, const Gradients& wanted) {
    const Dims batch{2, 2, 3};
    const Type type = wanted.type;
    const Value q = model.input(shape(batch, queries, depth), type),
                k = model.input(shape(wanted.key_batch, keys, depth), type),
                v = model.input(shape(wanted.key_batch, keys, depth + 2), type),
                diff_result = model.input(shape(batch, queries, depth + 2), type),
                mask = model.input({2, 1, 1, 1, keys}, type), scale = model.input({1}, {3});
    const Value product = model.add(Kind::MatMul, {q, k}, {{Attr::transpose_b, true}});
    const Value scores = model.add(Kind::Add, {model.add(Kind::Divide, {product, scale}), mask});
    const auto softmax = model.add_op(Kind::SoftMax, {scores}, along(-1), {type, Type::f32});
    const Value result = model.add(Kind::MatMul, {softmax[0], v}, {}, type);

    const auto sum = [&](const Value& value, int64_t axis, Type to) {
        return model.add(Kind::ReduceSum, {value}, {{Attr::axes, Dims{axis}}, {Attr::keep_dims, true}}, to);
    };
    const auto narrow = [&](const Value& value) {
        return type == Type::f32 ? value : model.add(Kind::TypeCast, {value}, {}, type);
    };
    const auto turned_product = [&](const Value& turned, const Value& factor) {
        const Value each = model.add(Kind::MatMul, {turned, factor}, {{Attr::transpose_a, true}}, type);
        return wanted.key_batch == batch ? each : sum(each, 2, type);
    };
    const Value weights = model.add(Kind::Exp, {model.add(Kind::Subtract, {scores, softmax[1]})});
    const Value diff_weights = model.add(Kind::MatMul, {diff_result, v}, {{Attr::transpose_b, true}});
    const Value mean = sum(model.add(Kind::Multiply, {result, diff_result}), 4, Type::f32);
    const Value diff_scores =
        model.add(Kind::Multiply, {weights, model.add(Kind::Subtract, {diff_weights, mean})});
    if (wanted.of_mask) model.keep(diff_scores);
    const Value diff_product =
        narrow(model.add(wanted.scales_alike ? Kind::Divide : Kind::Multiply, {diff_scores, scale}));
    return {model.add(Kind::MatMul, {diff_product, k}, {}, type), turned_product(diff_product, q),
            turned_product(narrow(weights), diff_result)};
}

// Whether no product is left, once the gradients are found to be right.
bool fuses(const Gradients& wanted) {
    Model fused, plain({.disabled_passes = ~0U});
    const std::vector<Value> results = build(fused, wanted);
    build(plain, wanted);
    fused.run();
    plain.run();
    for (const Value& result : results)
        EXPECT_TRUE(agree(fused.read(result), plain.read(result), wanted.type == Type::f32 ? 1e-5 : 2e-2));
    return fused.steps().find("matmul") == std::string::npos;
}

Value padding(Model& model, Type type) {
    return model.input({2, 1, 1, keys}, seeded(2 * keys, 5, 0.2, 1), type);
}

} // namespace

TEST(Attention, Plain) { expect_fused({}); }

TEST(Attention, ScaledByAProductOrAQuotient) {
    expect_fused({[](Model& model, Value scores) {
        return model.add(Kind::Multiply, {model.input({1}, {0.3F}), scores});
    }});
    expect_fused({[](Model& model, Value scores) {
        return model.add(Kind::Divide, {scores, model.host_scalar(3)});
    }});
}

TEST(Attention, WithAnAddedMask) {
    for (const Type type : {Type::f32, Type::bf16})
        expect_fused({.masking =
                          [&](Model& model, Value scores) {
                              return model.add(Kind::Add, {scores, padding(model, type)});
                          },
                      .type = type});
    expect_fused({[](Model& model, Value scores) {
        return model.add(Kind::Add, {model.input({2, 3, queries, keys}), scores});
    }});
}

TEST(Attention, WithABooleanMaskOfEitherSense) {
    for (const bool shows : {true, false}) {
        expect_fused({.masking =
                          [&](Model& model, Value scores) {
                              const Value filler = model.input({1}, {-infinity});
                              return model.add(Kind::Select,
                                               {padding(model, Type::boolean), shows ? scores : filler,
                                                shows ? filler : scores});
                          },
                      .mode = "inf_as_zero"});
    }
}

TEST(Attention, CausalInEitherCorner) {
    expect_fused(
        {[](Model& model, Value scores) { return causal(model, scores, model.input({1}, {-infinity})); }});
    expect_fused({[](Model& model, Value scores) {
        return causal(model, scores, model.host_scalar(-infinity),
                      {model.host_scalar(keys, Type::s32), model.host_scalar(queries, Type::s32)});
    }});
}

// These scalars are data, so they are known only when the fused program has been compiled.
TEST(Attention, OtherScalarsThanTheUsualOnesStillCount) {
    expect_fused(
        {[](Model& model, Value scores) { return causal(model, scores, model.input({1}, {0.5F})); }});
    expect_fused({[](Model& model, Value scores) {
        return causal(model, scores, model.host_scalar(-infinity),
                      {model.host_scalar(keys - 2, Type::s32), model.host_scalar(queries, Type::s32)});
    }});
}

TEST(Attention, WithGroupedHeads) {
    expect_fused({.query_batch = {2, 2, 3}, .key_batch = {2, 2, 1}});
    expect_fused({.query_batch = {2, 4}, .key_batch = {2, 1}});
    expect_fused({.query_batch = {1}, .key_batch = {3}});
    expect_fused({.query_batch = {}, .key_batch = {}});
}

TEST(Attention, WithStatistics) { expect_fused({.has_statistics = true}); }

TEST(Attention, WithASoftCap) {
    expect_fused({[](Model& model, Value scores) {
        const auto times = [&](Value x, float factor) {
            return model.add(
                plugdnn::graph::kind::Eltwise, {x},
                {{plugdnn::graph::attr::algorithm, int64_t{dnnl_eltwise_linear}}, {Attr::alpha, factor}});
        };
        return times(model.add(Kind::Tanh, {times(scores, 0.8F)}), 1.5F);
    }});
}

TEST(Attention, AFullyMaskedRowFollowsTheMode) {
    const Masking hide = [](Model& model, Value scores) {
        return model.add(Kind::Add, {scores, model.input({1}, {-infinity})});
    };
    EXPECT_TRUE(std::isnan(expect_fused({hide}).front()));
    EXPECT_EQ(expect_fused({.masking = hide, .mode = "inf_as_zero"}).front(), 0);
}

TEST(Attention, ReadsCompressedKeysAndValuesInPlace) {
    const auto build_compressed = [](Model& model) {
        const auto compressed = [&](const Dims& dims, const Dims& groups) {
            const Value data = model.input(dims, seeded(volume(dims), 1, -8, 7), Type::s4);
            return model.add(Kind::DynamicDequantize,
                             {data, model.input(groups, seeded(volume(groups), 2, 0.05, 0.2))},
                             {{Attr::qtype, "per_group"s}});
        };
        const Value scores =
            model.add(Kind::MatMul, {model.input({2, queries, 32}), compressed({2, 32, 10}, {2, 2, 10})});
        return model.add(Kind::MatMul, {model.add(Kind::SoftMax, {scores}, along(-1)),
                                        compressed({2, 10, 32}, {2, 10, 2})});
    };
    Model fused, plain({.disabled_passes = ~0U});
    EXPECT_TRUE(agree(fused.result(build_compressed(fused)), plain.result(build_compressed(plain))));
    EXPECT_EQ(fused.steps().substr(fused.steps().rfind(' ') + 1), "attention");
    EXPECT_NE(std::string(plugdnn::graph::steps(fused.compiled).back().problem).find("s4"),
              std::string::npos);
}

TEST(Attention, BackwardAsOps) {
    EXPECT_TRUE(fuses({}));
    EXPECT_TRUE(fuses({.key_batch = {2, 2, 3}}));
    EXPECT_TRUE(fuses({.type = Type::bf16}));
    EXPECT_FALSE(fuses({.scales_alike = false}));
    EXPECT_FALSE(fuses({.of_mask = true}));
}
