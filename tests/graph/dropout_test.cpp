// The Dropout op, which is an eltwise with the attribute.
#include <algorithm>

#include "graph/model.hpp"

using namespace graph_tests;

namespace {

std::vector<Value> add_dropout(Model& model, const Value& source, const std::vector<Type>& types) {
    const Value seed = model.input({1}, {7}, Type::s64), offset = model.input({1}, {3}, Type::s64);
    return model.add_op(Kind::Dropout, {source, seed, offset, model.host_scalar(0.75F)}, {}, types);
}

} // namespace

TEST(DropoutOp, IsKeptAmongItsNeighboursAndGivesItsMask) {
    Model alone, between;
    const std::vector<Value> outputs =
        add_dropout(alone, alone.input({40, 50}, Floats(2000, 1)), {Type::f32, Type::u8});
    alone.run();
    Floats expected = alone.read(outputs[1]);
    EXPECT_NEAR(double(std::ranges::count(expected, 1.F)), 500, 80);
    for (float& value : expected) value *= 4;
    EXPECT_EQ(alone.read(outputs[0]), expected);

    const Value ones = between.add(Kind::Abs, {between.input({40, 50}, Floats(2000, -1))});
    EXPECT_EQ(between.result(between.add(Kind::ReLU, add_dropout(between, ones, {Type::f32}))), expected);
}
