// Each of oneDNN's ops alone. A case's fingerprint is a weighted sum of all of its outputs, as oneDNN 3.13.4
// computes it from the same seeded inputs. For the eight cases that it refuses, PyTorch did.
#include "graph/model.hpp"

using namespace graph_tests;
using namespace std::string_literals;

namespace {

struct Input {
    Input(std::initializer_list<int64_t> sizes) : dims(sizes) {}
    Input(Dims sizes, float least, float most, Type of_type = Type::f32)
        : dims(std::move(sizes)), low(least), high(most), type(of_type) {}

    Dims dims;
    float low = -2, high = 2;
    Type type = Type::f32;
};

struct Case {
    Kind kind;
    std::vector<Input> inputs;
    Attributes attributes;
    Dims dims; // Of the first output.
    double fingerprint;
    std::vector<Type> types{Type::f32};
};

Input positive(Dims dims) { return {std::move(dims), 0.25, 2}; }

Attributes operator+(Attributes a, const Attributes& b) {
    a.insert(a.end(), b.begin(), b.end());
    return a;
}

Attributes window(const Dims& strides, const Dims& before, const Dims& after) {
    return {{Attr::strides, strides}, {Attr::pads_begin, before}, {Attr::pads_end, after}};
}

void check(const std::vector<Case>& cases) {
    for (const Case& each : cases) {
        SCOPED_TRACE(testing::Message() << "case " << &each - cases.data() << ", kind " << int(each.kind));
        Model model;
        std::vector<Value> inputs;
        inputs.reserve(each.inputs.size());
        for (const Input& input : each.inputs)
            inputs.push_back(model.input(
                input.dims, seeded(volume(input.dims), inputs.size(), input.low, input.high), input.type));
        const std::vector<Value> outputs = model.add_op(each.kind, inputs, each.attributes, each.types);
        model.run();
        double sum = 0, scale = 0;
        for (const Value& output : outputs) {
            const Floats values = model.read(output), weights = seeded(values.size(), 100 + output.get_id());
            for (size_t index = 0; index < values.size(); ++index) {
                sum += double(values[index]) * weights[index];
                scale += std::abs(values[index]);
            }
        }
        EXPECT_EQ(model.dims_of(outputs.front()), each.dims);
        EXPECT_NEAR(sum, each.fingerprint, 2e-6 * scale + 1e-6 * std::abs(sum));
    }
}

const Dims small{3, 7}, one{1, 1}, two{2, 2}, zero{0, 0};
const Attributes ncx{{Attr::data_format, "NCX"s}};
const Attributes from_source{{Attr::use_dst, false}};
const Attributes bounds{{Attr::min, -0.5F}, {Attr::max, 1.F}};
const Attributes line{{Attr::alpha, 0.3F}, {Attr::beta, 0.4F}};
const Attributes dense{{Attr::dilations, one}};
const Attributes oix = ncx + Attributes{{Attr::weights_format, "OIX"s}};
const Attributes iox = ncx + Attributes{{Attr::weights_format, "IOX"s}};
const Attributes epsilon{{Attr::epsilon, 0.01F}};
const std::vector<Type> three(3, Type::f32);

} // namespace

// clang-format off
TEST(Ops, Activations) {
    check({
        {Kind::Abs, {{3, 7}}, {}, small, -0.4751648},
        {Kind::Clamp, {{3, 7}}, bounds, small, 1.316163},
        {Kind::Elu, {{3, 7}}, {{Attr::alpha, 0.7F}}, small, 2.185508},
        {Kind::Exp, {{3, 7}}, {}, small, 5.016024},
        {Kind::GELU, {{3, 7}}, {}, small, 1.707576},
        {Kind::GELU, {{3, 7}}, {{Attr::mode, "gelu_tanh"s}}, small, 1.707701},
        {Kind::HardSigmoid, {{3, 7}}, line, small, 0.3321723},
        {Kind::HardSwish, {{3, 7}}, {}, small, 1.755896},
        {Kind::LeakyReLU, {{3, 7}}, {{Attr::alpha, 0.1F}}, small, 1.669515},
        {Kind::Log, {positive(small)}, {}, small, 1.539717},
        {Kind::Mish, {{3, 7}}, {}, small, 1.895287},
        {Kind::Pow, {positive(small)}, {{Attr::beta, 1.5F}}, small, 0.6967109},
        {Kind::Reciprocal, {positive(small)}, {}, small, -3.868854},
        {Kind::ReLU, {{3, 7}}, {}, small, 1.474544},
        {Kind::Round, {{3, 7}}, {}, small, 3.712528},
        {Kind::Sigmoid, {{3, 7}}, {}, small, -0.0292641},
        {Kind::SoftPlus, {{3, 7}}, {{Attr::beta, 2.F}}, small, 1.24556},
        {Kind::Sqrt, {positive(small)}, {}, small, -0.6894883},
        {Kind::Square, {{3, 7}}, {}, small, 0.2626211},
        {Kind::Tanh, {{3, 7}}, {}, small, 1.70133},
    });
}

TEST(Ops, ActivationsBackward) {
    check({
        {Kind::AbsBackward, {{3, 7}, {3, 7}}, {}, small, 5.924657},
        {Kind::ClampBackward, {{3, 7}, {3, 7}}, bounds, small, 0.06653916},
        {Kind::EluBackward, {{3, 7}, {3, 7}}, {{Attr::alpha, 0.7F}}, small, 1.917834},
        {Kind::EluBackward, {{3, 7}, {3, 7}}, from_source + Attributes{{Attr::alpha, 0.7F}}, small, 1.327991},
        {Kind::GELUBackward, {{3, 7}, {3, 7}}, {}, small, 1.825894},
        {Kind::HardSigmoidBackward, {{3, 7}, {3, 7}}, line, small, 0.0550865},
        {Kind::HardSwishBackward, {{3, 7}, {3, 7}}, {}, small, 1.038862},
        {Kind::MishBackward, {{3, 7}, {3, 7}}, {}, small, 1.475363},
        {Kind::ReLUBackward, {{3, 7}, {3, 7}}, {}, small, 2.89922},
        {Kind::SigmoidBackward, {{3, 7}, {3, 7}}, {}, small, 1.946326},
        {Kind::SigmoidBackward, {{3, 7}, {3, 7}}, from_source, small, -0.1014364},
        {Kind::SoftPlusBackward, {{3, 7}, {3, 7}}, {}, small, 0.6952534},
        {Kind::SqrtBackward, {positive(small), {3, 7}}, {}, small, -0.5978447},
        {Kind::TanhBackward, {{3, 7}, {3, 7}}, {}, small, -1.485801},
    });
}

TEST(Ops, Arithmetic) {
    check({
        {Kind::Add, {{2, 1, 7}, {3, 1}}, {}, {2, 3, 7}, 3.108166},
        {Kind::Subtract, {{7}, {3, 7}}, {}, small, -4.1309},
        {Kind::Multiply, {{3, 7}, {1}}, {}, small, 3.759626},
        {Kind::Divide, {{3, 7}, positive({7})}, {}, small, -7.613161},
        {Kind::Maximum, {{3, 7}, {3, 7}}, {}, small, -4.644424},
        {Kind::Minimum, {{3, 7}, {3, 1}}, {}, small, 5.740253},
        {Kind::SquaredDifference, {{3, 7}, {7}}, {}, small, -25.69686},
        {Kind::GreaterEqual, {{3, 7}, {7}}, {}, small, -2.545569, {Type::boolean}},
        {Kind::Select, {{{3, 1}, 0, 1, Type::boolean}, {7}, {3, 7}}, {}, small, 1.683357},
        {Kind::BiasAdd, {{2, 3, 4}, {4}}, {}, {2, 3, 4}, 0.3803304},
        {Kind::BiasAdd, {{2, 3, 4}, {3}}, ncx, {2, 3, 4}, 3.093807},
        {Kind::BiasAddBackward, {{2, 3, 4, 5}}, ncx, {3}, -0.09325764},
        {Kind::PReLU, {{2, 3, 4}, {3}}, ncx, {2, 3, 4}, -3.400075},
        {Kind::PReLU, {{2, 3, 4}, {4}}, ncx + Attributes{{Attr::per_channel_broadcast, false}}, {2, 3, 4}, -3.504135},
        {Kind::PReLUBackward, {{2, 3, 4}, {4}, {2, 3, 4}}, {}, {2, 3, 4}, -2.561235, {Type::f32, Type::f32}},
    });
}

TEST(Ops, Conversions) {
    const Attributes by_row{{Attr::qtype, "per_channel"s}, {Attr::axis, int64_t{0}}};
    const Input bytes{small, -100, 100, Type::s8};
    check({
        {Kind::TypeCast, {{3, 7}}, {}, small, 3.423848, {Type::bf16}},
        {Kind::Quantize, {{3, 7}}, {{Attr::scales, Floats{0.03F}}, {Attr::zps, Dims{40}}}, small, 40.17693, {Type::u8}},
        {Kind::Quantize, {{3, 7}}, by_row + Attributes{{Attr::scales, Floats{0.1F, 0.2F, 0.01F}}}, small, 128.1648, {Type::s8}},
        {Kind::Dequantize, {bytes}, {{Attr::scales, Floats{0.03F}}, {Attr::zps, Dims{4}}}, small, 5.277112},
        {Kind::DynamicQuantize, {{3, 7}, Input({3}, 0.01, 0.1)}, by_row, small, -180.3221, {Type::s8}},
        {Kind::DynamicDequantize, {bytes, positive({1}), Input({1}, 3, 9, Type::s32)}, {}, small, 31.21699},
    });
}

TEST(Ops, Movement) {
    check({
        {Kind::Concat, {{3, 2}, {3, 1}, {3, 4}}, {{Attr::axis, int64_t{-1}}}, small, -4.131578},
        {Kind::Reorder, {{3, 7}}, {}, small, 3.424253},
        {Kind::StaticReshape, {{3, 2, 4}}, {{Attr::shape, Dims{0, -1}}, {Attr::special_zero, true}}, {3, 8}, 3.126737},
        {Kind::StaticTranspose, {{3, 2, 4}}, {{Attr::order, Dims{-1, 0, 1}}}, {4, 3, 2}, 0.008653601},
        {Kind::GenIndex, {{3, 2, 4}}, {{Attr::axis, int64_t{-3}}}, {3, 2, 4}, -1.464271, {Type::s32}},
    });
}

TEST(Ops, Reductions) {
    const Attributes outer{{Attr::axes, Dims{0, -1}}}, kept{{Attr::axes, Dims{1}}, {Attr::keep_dims, true}};
    check({
        {Kind::ReduceL1, {{3, 2, 4}}, outer, {2}, -2.990333},
        {Kind::ReduceL2, {{3, 2, 4}}, kept, {3, 1, 4}, 2.820721},
        {Kind::ReduceMax, {{3, 2, 4}}, outer, {2}, -0.6095572},
        {Kind::ReduceMean, {{3, 2, 4}}, kept, {3, 1, 4}, 0.5414849},
        {Kind::ReduceMin, {{3, 2, 4}}, kept, {3, 1, 4}, -1.404945},
        {Kind::ReduceProd, {{3, 2, 4}}, kept, {3, 1, 4}, -3.384753},
        {Kind::ReduceSum, {{3, 2, 4}}, outer, {2}, -1.962034},
        {Kind::SoftMax, {{3, 2, 4}}, {}, {3, 2, 4}, 0.9731045},
        {Kind::SoftMax, {{3, 2, 4}}, {{Attr::axis, int64_t{-1}}, {Attr::mode, "inf_as_zero"s}}, {3, 2, 4}, -3.680115, {Type::f32, Type::f32}},
        {Kind::LogSoftmax, {{3, 2, 4}}, {}, {3, 2, 4}, 2.048222},
        {Kind::SoftMaxBackward, {{3, 2, 4}, {3, 2, 4}}, {}, {3, 2, 4}, 5.65594},
        {Kind::LogSoftmaxBackward, {{3, 2, 4}, {3, 2, 4}}, {}, {3, 2, 4}, -22.23241},
    });
}

TEST(Ops, Normalizations) {
    const Dims data{2, 4, 3, 6};
    const Attributes no_statistics{{Attr::keep_stats, false}};
    check({
        {Kind::BatchNormInference, {{2, 4, 3, 6}, {6}, {6}, {6}, positive({6})}, epsilon, data, 1.728991},
        {Kind::BatchNormForwardTraining, {{2, 4, 3, 6}, {4}, positive({4}), {4}, {4}}, ncx + epsilon + Attributes{{Attr::momentum, 0.3F}}, data, 3.722262, std::vector(5, Type::f32)},
        {Kind::BatchNormForwardTraining, {{2, 4, 3, 6}, {6}, positive({6})}, epsilon, data, 0.7221463, std::vector(5, Type::f32)},
        {Kind::BatchNormTrainingBackward, {{2, 4, 3, 6}, {2, 4, 3, 6}, {6}, positive({6}), {6}}, epsilon, data, 0.7366813, three},
        {Kind::LayerNorm, {{2, 4, 3, 6}, {6}, {6}}, {}, data, 7.778047, three},
        {Kind::LayerNorm, {{2, 4, 3, 6}}, no_statistics + Attributes{{Attr::use_affine, false}}, data, -4.917332},
        {Kind::LayerNorm, {{2, 4, 3, 6}, {3, 6}, {3, 6}}, no_statistics + Attributes{{Attr::begin_norm_axis, int64_t{2}}}, data, -1.603601},
        {Kind::LayerNormBackward, {{4, 3, 6}, {4, 3, 6}, {4, 3}, positive({4, 3}), {6}, {6}}, {}, {4, 3, 6}, 54.83546, three},
        {Kind::RMSNorm, {{2, 4, 3, 6}, {6}}, epsilon, data, 1.284209},
        {Kind::GroupNorm, {{2, 4, 3, 6}, {4}, {4}}, ncx + Attributes{{Attr::groups, int64_t{2}}}, data, -2.784517, three},
        {Kind::GroupNorm, {{2, 4, 3, 6}, {6}, {6}}, no_statistics + Attributes{{Attr::groups, int64_t{3}}}, data, 10.03549},
    });
}

TEST(Ops, MatMul) {
    check({
        {Kind::MatMul, {{3, 5}, {5, 7}, {7}}, {}, small, 0.8227881},
        {Kind::MatMul, {{2, 5, 3}, {7, 5}}, {{Attr::transpose_a, true}, {Attr::transpose_b, true}}, {2, 3, 7}, 1.971031},
        {Kind::MatMul, {{2, 1, 3, 5}, {4, 5, 7}}, {}, {2, 4, 3, 7}, 3.838405},
        {Kind::MatMul, {{2, 3, 5}, {5, 7}, {3, 7}}, {}, {2, 3, 7}, 12.45019},
        {Kind::MatMul, {{5}, {2, 5, 7}}, {}, {2, 7}, -2.089475},
        {Kind::MatMul, {{3, 5}, {5}}, {}, {3}, 0.7068725},
    });
}

TEST(Ops, Convolutions) {
    const Attributes strided = window(two, one, {0, 1}) + dense, groups{{Attr::groups, int64_t{2}}};
    const auto padded = [](const char* how) { return window(two, zero, zero) + dense + Attributes{{Attr::auto_pad, std::string(how)}}; };
    check({
        {Kind::Convolution, {{2, 7, 8, 4}, {3, 2, 4, 6}, {6}}, strided, {2, 3, 5, 6}, -39.56438},
        {Kind::Convolution, {{2, 7, 8, 4}, {3, 2, 2, 6}}, strided + groups, {2, 3, 5, 6}, 10.92738},
        {Kind::Convolution, {{2, 4, 9}, {6, 2, 3}}, window({1}, {2}, {2}) + oix + groups + Attributes{{Attr::dilations, Dims{2}}}, {2, 6, 9}, -0.03773889},
        {Kind::Convolution, {{1, 4, 8, 7}, {6, 4, 3, 2}}, padded("SAME_UPPER") + oix, {1, 6, 4, 4}, 8.327991},
        {Kind::Convolution, {{1, 4, 8, 7}, {6, 4, 3, 2}}, padded("SAME_LOWER") + oix, {1, 6, 4, 4}, -7.76294},
        {Kind::Convolution, {{1, 4, 8, 7}, {6, 4, 3, 2}}, padded("VALID") + oix, {1, 6, 3, 3}, 13.02694},
        {Kind::ConvolutionBackwardData, {{2, 3, 5, 6}, {3, 2, 2, 6}}, strided + groups + Attributes{{Attr::dst_shape, Dims{2, 7, 8, 4}}}, {2, 7, 8, 4}, -7.90163},
        {Kind::ConvolutionBackwardData, {{1, 6, 4, 4}, {6, 4, 3, 2}}, padded("SAME_UPPER") + oix + Attributes{{Attr::dst_shape, Dims{1, 4, 8, 7}}}, {1, 4, 8, 7}, 46.31828},
        {Kind::ConvolutionBackwardWeights, {{2, 7, 8, 4}, {2, 3, 5, 6}}, strided + groups + Attributes{{Attr::weights_shape, Dims{3, 2, 2, 6}}}, {3, 2, 2, 6}, -17.54362},
        {Kind::ConvTranspose, {{2, 3, 5, 4}, {3, 2, 6, 4}, {6}}, strided, {2, 6, 8, 6}, 6.034013},
        {Kind::ConvTranspose, {{2, 4, 3, 5}, {4, 3, 3, 2}}, strided + iox + groups + Attributes{{Attr::output_padding, Dims{1, 0}}}, {2, 6, 7, 8}, 50.76728},
        {Kind::ConvTranspose, {{1, 4, 3, 5}, {4, 3, 3, 3}}, padded("SAME_UPPER") + iox, {1, 3, 6, 10}, 33.94079},
        {Kind::ConvTransposeBackwardData, {{2, 6, 6, 8}, {4, 3, 3, 2}}, strided + iox + groups, {2, 4, 3, 5}, 7.697149},
        {Kind::ConvTransposeBackwardWeights, {{2, 4, 3, 5}, {2, 6, 6, 8}}, strided + iox + groups + Attributes{{Attr::weights_shape, Dims{4, 3, 3, 2}}}, {4, 3, 3, 2}, 8.060631},
    });
}

TEST(Ops, Windows) {
    const Attributes pool = window(two, one, one) + Attributes{{Attr::kernel, Dims{3, 3}}};
    const Attributes ceil{{Attr::rounding_type, "ceil"s}}, inside{{Attr::exclude_pad, true}}, whole{{Attr::exclude_pad, false}};
    check({
        {Kind::MaxPool, {{2, 8, 7, 3}}, pool, {2, 4, 4, 3}, -7.148929},
        {Kind::MaxPool, {{2, 3, 8, 7}}, pool + ncx + ceil, {2, 3, 5, 4}, -11.27396},
        {Kind::MaxPool, {{2, 3, 8, 7}}, pool + ncx + Attributes{{Attr::dilations, Dims{2, 1}}}, {2, 3, 3, 4}, -13.19883},
        {Kind::AvgPool, {{2, 8, 7, 3}}, pool + whole, {2, 4, 4, 3}, 2.217449},
        {Kind::AvgPool, {{2, 8, 7, 3}}, pool + inside + ceil, {2, 5, 4, 3}, 1.529863},
        {Kind::AvgPool, {{2, 8, 7, 3}}, pool + whole + ceil, {2, 5, 4, 3}, 1.149026},
        {Kind::MaxPoolBackward, {{2, 8, 7, 3}, {2, 4, 4, 3}}, pool, {2, 8, 7, 3}, -4.706686},
        {Kind::AvgPoolBackward, {{2, 4, 4, 3}}, pool + inside + Attributes{{Attr::src_shape, Dims{2, 8, 7, 3}}}, {2, 8, 7, 3}, 4.772399},
        {Kind::Interpolate, {{2, 3, 4, 5}}, {{Attr::mode, "nearest"s}, {Attr::scales, Floats{2, 1.5F}}}, {2, 6, 6, 5}, -8.26076},
        {Kind::Interpolate, {{2, 3, 4, 5}}, ncx + Attributes{{Attr::mode, "bilinear"s}, {Attr::sizes, Dims{7, 3}}}, {2, 3, 7, 3}, 7.672275},
        {Kind::InterpolateBackward, {{2, 3, 4, 5}, {2, 3, 7, 3}}, ncx + Attributes{{Attr::mode, "bilinear"s}, {Attr::sizes, Dims{7, 3}}}, {2, 3, 4, 5}, 4.74918},
    });
}
// clang-format on
