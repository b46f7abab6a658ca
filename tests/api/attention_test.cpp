// Attention through its C++ and C API, and as text.
#include <array>
#include <cmath>
#include <plugdnn/attention.hpp>
#include <plugdnn/plugdnn.hpp>

#include "expectations.hpp"

namespace {

using namespace plugdnn;
using dnnl::memory;
using enum memory::data_type;

memory::desc plain(const memory::dims& shape, memory::data_type type = f32) {
    return {shape, type, memory::dims{}};
}

attention_desc grouped_heads() {
    return {plain({2, 6, 5, 8}), plain({2, 3, 7, 8}), plain({2, 3, 7, 4}), plain({2, 6, 5, 4})};
}

attention_forward::primitive_desc forward_of(const attention_desc& attention) {
    return {cpu(), dnnl::prop_kind::forward_training, attention};
}

TEST(AttentionApi, RunsBothPassesOnStackedInputs) {
    // Each of two tokens has its query, its key and its value side by side.
    std::array<float, 6> stacked{1, 0, 10, 1, std::log(3.F), 20}, gradients{};
    std::array<float, 2> results{}, statistics{}, ones{1, 1};
    const memory::desc slice({2, 1}, f32, memory::dims{3, 1}), column = plain({2, 1});
    const attention_desc attention{.queries = slice,
                                   .keys = slice,
                                   .values = slice,
                                   .dst = column,
                                   .scale = memory::desc::host_scalar(f32),
                                   .statistics = column,
                                   .flags = plugdnn_attention_causal};
    std::unordered_map<int, memory> arguments{{DNNL_ARG_DST, {column, cpu(), results.data()}},
                                              {PLUGDNN_ARG_STATISTICS, {column, cpu(), statistics.data()}},
                                              {DNNL_ARG_DIFF_DST, {column, cpu(), ones.data()}},
                                              {DNNL_ARG_SCALE, {attention.scale, 1.F}}};
    for (int role = 0; role < 3; ++role) {
        arguments[PLUGDNN_ARG_QUERIES + role] = {slice, cpu(), &stacked[role]};
        arguments[PLUGDNN_ARG_DIFF_QUERIES + role] = {slice, cpu(), &gradients[role]};
    }
    dnnl::stream stream(cpu());
    attention_forward(forward_of(attention)).execute(stream, arguments);
    EXPECT_NEAR(results[0], 10, 1e-5);
    EXPECT_NEAR(results[1], 17.5, 1e-5); // The weights are 1/4 and 3/4.
    EXPECT_NEAR(statistics[1], std::log(4), 1e-6);

    attention_backward({cpu(), attention, slice, slice, slice, column}).execute(stream, arguments);
    const std::array<double, 6> expected{0, -1.875, 1.25, 1.875 * std::log(3), 1.875, 0.75};
    for (size_t place = 0; place < expected.size(); ++place)
        EXPECT_NEAR(gradients[place], expected[place], 1e-4) << place;
}

TEST(AttentionApi, ADescriptorIsItsText) {
    attention_desc attention = grouped_heads();
    attention.mask = plain({2, 1, 1, 7}, u8);
    attention.lengths = plain({2, 1, 1, 1}, s32);
    attention.flags = plugdnn_attention_causal | plugdnn_attention_zero_empty_rows;
    attention.soft_cap = 30;
    attention.window = 4;
    const std::string text = to_text(forward_of(attention));
    EXPECT_EQ(text, canonical_problem(
                        "sdpa --dir=fwd_d --with-stats=false --mask=pad --mask-dt=u8 --with-lengths=true "
                        "--flags=CZ --cap=30 --window=4 b2h6kv3q5s7d8dv4"));
    EXPECT_EQ(canonical_problem(text), text);
}

TEST(AttentionApi, MistakesNameTheirCause) {
    const auto with = [](memory::desc attention_desc::*member, const memory::desc& desc) {
        attention_desc attention = grouped_heads();
        attention.*member = desc;
        return forward_of(attention);
    };
    EXPECT_INVALID("do not divide", with(&attention_desc::keys, plain({2, 4, 7, 8})));
    EXPECT_INVALID("keys has shape 2x3x7x9", with(&attention_desc::keys, plain({2, 3, 7, 9})));
    EXPECT_INVALID("values has shape", with(&attention_desc::values, plain({2, 3, 6, 4})));
    EXPECT_INVALID("values is missing", with(&attention_desc::values, {}));
    EXPECT_INVALID("mask has shape", with(&attention_desc::mask, plain({5, 7})));
    EXPECT_INVALID("mask must be", with(&attention_desc::mask, plain({1, 1, 5, 7}, s32)));
    EXPECT_INVALID("lengths must be s32", with(&attention_desc::lengths, plain({2, 1, 1, 1})));
    EXPECT_INVALID("expected one element", with(&attention_desc::scale, plain({2})));
    EXPECT_INVALID("window", canonical_problem("sdpa --window=-1 s8d8"));
    EXPECT_INVALID("soft cap", canonical_problem("sdpa --cap=-1 s8d8"));
    EXPECT_INVALID("statistics is missing", canonical_problem("sdpa --dir=bwd_dw --with-stats=false s8d8"));
    EXPECT_INVALID("need s and d", canonical_problem("sdpa h8"));
    EXPECT_UNSUPPORTED("scales of queries", canonical_problem("sdpa --attr-scales=src:0 s8d8"));

    dnnl_primitive_desc_t made = nullptr;
    const plugdnn_attention_desc unsized{};
    for (const plugdnn_attention_desc* attention : {&unsized, static_cast<decltype(&unsized)>(nullptr)})
        EXPECT_EQ(plugdnn_attention_forward_primitive_desc_create(&made, cpu().get(), dnnl_forward_inference,
                                                                  attention, nullptr),
                  dnnl_invalid_arguments);
}

} // namespace
