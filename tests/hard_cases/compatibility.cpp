// Corners of the API in which programs written for oneDNN rely on its answers.
#include <gtest/gtest.h>

#include <oneapi/dnnl/dnnl.hpp>

namespace {

using dnnl::memory;
using Tag = memory::format_tag;
constexpr auto f32 = memory::data_type::f32;

TEST(Compatibility, ASubmemoryIsNoLargerThanItsParent) {
    const memory::desc parent({4, 16}, f32, Tag::ab);
    EXPECT_EQ(parent.submemory_desc({4, 3}, {0, 2}).get_size(), parent.get_size());
}

TEST(Compatibility, RmsNormalizationDescribesAMean) {
    const memory::desc data({4, 16}, f32, Tag::ab);
    const dnnl::layer_normalization_forward::primitive_desc desc(
        dnnl::engine(dnnl::engine::kind::cpu, 0), dnnl::prop_kind::forward_training, data, data, 1e-5F,
        dnnl::normalization_flags::rms_norm);
    EXPECT_EQ(desc.mean_desc().get_dims(), memory::dims{4});
}

TEST(Compatibility, RunTimeRowsMeetAPostOpOfFixedShape) {
    const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
    const memory::desc open({DNNL_RUNTIME_DIM_VAL, 1}, f32, Tag::ab), column({3, 1}, f32, Tag::ab),
        one({1, 1}, f32, Tag::ab);
    dnnl::post_ops steps;
    steps.append_binary(dnnl::algorithm::binary_add, column);
    dnnl::primitive_attr attributes;
    attributes.set_post_ops(steps);
    std::vector<float> source{1, 2, 3}, weight{10}, result(3);
    const memory values(column, engine, source.data());
    dnnl::matmul({engine, open, one, open, attributes})
        .execute(dnnl::stream(engine), {{DNNL_ARG_SRC, values},
                                        {DNNL_ARG_WEIGHTS, memory(one, engine, weight.data())},
                                        {DNNL_ARG_ATTR_MULTIPLE_POST_OP(0) | DNNL_ARG_SRC_1, values},
                                        {DNNL_ARG_DST, memory(column, engine, result.data())}});
    EXPECT_EQ(result, (std::vector<float>{11, 22, 33}));
}

} // namespace
