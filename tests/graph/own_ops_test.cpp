// The ops that plugdnn adds.
#include "graph/model.hpp"

using namespace graph_tests;
using namespace std::string_literals;
namespace own = plugdnn::graph::kind;
using plugdnn::graph::parameter;
using plugdnn::graph::attr::integers;

namespace {

const Floats six{0, 1, 2, 3, 4, 5};
const Attribute columns{Attr::axis, int64_t{1}};

} // namespace

TEST(OwnOps, SlicesAndBroadcastsFollowTheirParameters) {
    Model model;
    const Value part = model.add(own::Slice, {model.input({1, 6}, six)},
                                 {columns, {integers, Dims{parameter(0), 2, parameter(1)}}});
    const Value result = model.add(own::Broadcast, {part}, {{Attr::shape, Dims{parameter(1), 2}}});
    model.run({1, 2});
    EXPECT_EQ(model.read(result), (Floats{1, 3, 1, 3}));
    model.run({4, 1});
    EXPECT_EQ(model.read(result), (Floats{4, 5}));
    EXPECT_TRUE(fails_with(dnnl_invalid_shape, "do not fit an axis of 6", [&] { model.run({4, 2}); }));
    EXPECT_TRUE(fails_with(dnnl_invalid_shape, "needs parameter 1", [&] { model.run({4}); }));
}

TEST(OwnOps, ConstantsHaveOneValueOrAll) {
    Model model;
    const Value row = model.add(own::Constant, {}, {{Attr::shape, Dims{3}}, {integers, Dims{1, 2, 3}}});
    const Value all =
        model.add(own::Constant, {}, {{Attr::shape, Dims{2, 1}}, {plugdnn::graph::attr::reals, Floats{0.5}}});
    EXPECT_EQ(model.result(model.add(Kind::Add, {row, all})), (Floats{1.5, 2.5, 3.5, 1.5, 2.5, 3.5}));
}

TEST(OwnOps, GatherTakesAnyAxisAndEitherIndexType) {
    for (const Type type : {Type::s32, Type::s64}) {
        Model model;
        const Value table = model.input({2, 3}, six), indices = model.input({2, 2}, {1, 0, 1, 1}, type);
        const Value rows = model.add(own::Gather, {table, indices});
        const Value swapped = model.add(Kind::StaticTranspose, {indices}, {{Attr::order, Dims{1, 0}}}, type);
        const Value elements = model.add(own::Gather, {table, swapped}, {columns});
        EXPECT_EQ(model.result(rows), (Floats{3, 4, 5, 0, 1, 2, 3, 4, 5, 3, 4, 5}));
        EXPECT_EQ(model.read(elements), (Floats{1, 1, 0, 1, 4, 4, 3, 4}));
        for (const float outside : {2, -1}) {
            model.write(indices, {0, 0, outside, 0});
            EXPECT_TRUE(fails_with(dnnl_invalid_arguments, "(Gather): index " + std::to_string(int(outside)),
                                   [&] { model.rerun(); }));
        }
    }
}

TEST(OwnOps, ThreadsShareTheRowsOfALongGather) {
    constexpr int64_t count = 1001;
    Floats places, expected;
    for (int place = 0; place < count; ++place) {
        const int row = place % 7 % 2;
        places.push_back(float(row));
        expected.insert(expected.end(), six.begin() + 3 * row, six.begin() + 3 * row + 3);
    }
    Model model;
    const Value table = model.input({2, 3}, six), indices = model.input({count}, places, Type::s64);
    EXPECT_EQ(model.result(model.add(own::Gather, {table, indices})), expected);
}

TEST(OwnOps, ScatterWritesPiecesAndMayWorkInPlace) {
    Model model;
    const Value cache = model.input({1, 6}, six), starts = model.input({2}, {4, 1}, Type::s64);
    const Value result =
        model.add(own::Scatter, {cache, model.input({1, 4}, {10, 11, 12, 13}), starts}, {columns});
    const Floats expected{0, 12, 13, 3, 10, 11};
    EXPECT_EQ(model.result(result), expected);
    EXPECT_EQ(model.read(cache), six);

    ASSERT_EQ(model.compiled.get_inplace_ports(), (std::vector{std::pair{cache.get_id(), result.get_id()}}));
    model.outputs[0].set_data_handle(model.inputs[0].get_data_handle());
    model.rerun();
    EXPECT_EQ(model.read(cache), expected);

    model.write(starts, {0, 5});
    EXPECT_TRUE(fails_with(dnnl_invalid_arguments, "index 5 is out of range", [&] { model.rerun(); }));
    EXPECT_EQ(model.read(cache), expected);
}

TEST(OwnOps, RotaryTurnsEachPairOfHalves) {
    constexpr int heads = 3, tokens = 5, depth = 8;
    Model model;
    const Value x = model.input({1, heads, tokens, depth}), cos = model.input({tokens, depth}),
                sin = model.input({tokens, depth});
    const Floats actual = model.result(model.add(own::Rotary, {x, cos, sin}));
    const Floats data = model.read(x), cosines = model.read(cos), sines = model.read(sin);
    Floats expected(data.size());
    for (size_t at = 0; at < data.size(); ++at) {
        const float turned = at % depth < depth / 2 ? -data[at + depth / 2] : data[at - depth / 2];
        expected[at] = data[at] * cosines[at % sines.size()] + turned * sines[at % sines.size()];
    }
    EXPECT_TRUE(agree(actual, expected));
}

// With equal scores, each query gets the mean of the values that it sees.
TEST(OwnOps, AttentionAndItsGradient) {
    Model model;
    const Value q = model.input({1, 2, 1}, {0, 0}), k = model.input({1, 4, 1}),
                v = model.input({1, 4, 1}, {2, 4, 9, 100});
    const Value lengths = model.input({1}, {3}, Type::s32);
    const Attributes causal{{plugdnn::graph::attr::causal, "bottom_right"s}, {Attr::alpha, 1.F}};
    const auto forward = model.add_op(own::Attention, {q, k, v, lengths}, causal, {Type::f32, Type::f32});
    model.keep(forward[0]);
    const auto gradients = model.add_op(
        own::AttentionBackward, {model.input({1, 2, 1}, {2, 3}), forward[0], forward[1], q, k, v, lengths},
        causal, std::vector(3, Type::f32));
    EXPECT_TRUE(agree(model.result(forward[0]), {3, 5}));
    EXPECT_TRUE(agree(model.read(gradients[2]), {2, 2, 1, 0}));
}
