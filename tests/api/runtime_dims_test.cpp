// Sizes that are known only at execution.
#include <gtest/gtest.h>

#include <oneapi/dnnl/dnnl.hpp>

namespace {

using namespace dnnl;
using Tag = memory::format_tag;

constexpr memory::dim unknown = DNNL_RUNTIME_DIM_VAL;
constexpr auto f32 = memory::data_type::f32;

const engine cpu(engine::kind::cpu, 0);

memory over(std::vector<float>& values, const memory::dims& shape, Tag tag) {
    return {{shape, f32, tag}, cpu, values.data()};
}

TEST(RuntimeDims, NoMemoryIsReportedForAnExample) {
    post_ops sum;
    sum.append_sum();
    primitive_attr attributes;
    attributes.set_post_ops(sum);
    const memory::dims shape(4, unknown);
    const reorder::primitive_desc descriptor(cpu, {shape, f32, Tag::abcd}, cpu, {shape, f32, Tag::acdb},
                                             attributes);
    EXPECT_EQ(descriptor.query_s64(query::memory_consumption_s64), 0);
}

TEST(RuntimeDims, AllTwelveMayBeUnknown) {
    const memory::dims open(12, unknown), shape{1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 3};
    const reorder transpose({cpu, {open, f32, Tag::abcdefghijkl}, cpu, {open, f32, Tag::abcdefghijlk}});
    std::vector<float> from{1, 2, 3, 4, 5, 6}, to(6);
    transpose.execute(stream(cpu), {{DNNL_ARG_FROM, over(from, shape, Tag::abcdefghijkl)},
                                    {DNNL_ARG_TO, over(to, shape, Tag::abcdefghijlk)}});
    EXPECT_EQ(to, (std::vector<float>{1, 4, 2, 5, 3, 6}));
}

TEST(RuntimeDims, ScalesMayComeInGroupsOfAnySize) {
    for (const memory::dim group : {96, 512}) {
        primitive_attr attributes;
        attributes.set_fpmath_mode(fpmath_mode::strict, true);
        attributes.set_scales(DNNL_ARG_WEIGHTS, 3, {group, 1});
        const auto s8 = memory::data_type::s8;
        const matmul product({cpu,
                              {{1, unknown}, f32, Tag::ab},
                              {{unknown, 1}, s8, Tag::ab},
                              {{1, 1}, f32, Tag::ab},
                              attributes});
        std::vector<float> source(2 * group, 1), scales{2, 3}, result(1);
        std::vector<int8_t> weights(2 * group, 1);
        product.execute(stream(cpu),
                        {{DNNL_ARG_SRC, over(source, {1, 2 * group}, Tag::ab)},
                         {DNNL_ARG_WEIGHTS, memory({{2 * group, 1}, s8, Tag::ab}, cpu, weights.data())},
                         {DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS, over(scales, {2}, Tag::a)},
                         {DNNL_ARG_DST, over(result, {1, 1}, Tag::ab)}});
        EXPECT_EQ(result[0], 5 * group);
    }
}

TEST(RuntimeDims, ALayoutMayHaveBlocks) {
    const memory::dims open{unknown, unknown, 2}, shape{1, 3, 2};
    const memory::desc blocked(open, f32, Tag::aBc4b);
    EXPECT_EQ(blocked.get_strides(), (memory::dims{unknown, 8, 4}));
    EXPECT_EQ(blocked.get_padded_dims(), open);
    std::vector<float> from{1, 2, 3, 4, 5, 6}, to(8, -1);
    reorder({cpu, {open, f32, Tag::abc}, cpu, blocked})
        .execute(stream(cpu),
                 {{DNNL_ARG_FROM, over(from, shape, Tag::abc)}, {DNNL_ARG_TO, over(to, shape, Tag::aBc4b)}});
    EXPECT_EQ(to, (std::vector<float>{1, 3, 5, 0, 2, 4, 6, 0}));
}

} // namespace
