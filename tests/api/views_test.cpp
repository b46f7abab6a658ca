// Parts and reshapes of blocked layouts, and statistics under another shape.
#include <gtest/gtest.h>

#include <numeric>
#include <oneapi/dnnl/dnnl.hpp>

namespace {

using namespace dnnl;
using Tag = memory::format_tag;
using Values = std::vector<float>;

constexpr auto f32 = memory::data_type::f32;
const engine cpu(engine::kind::cpu, 0);

memory::desc plain(const memory::dims& shape) { return {shape, f32, memory::dims{}}; }

void copy(const memory& from, const memory& to) { reorder(from, to).execute(stream(cpu), from, to); }

// Holds 0, 1, 2, ... in row-major order.
memory counting(const memory::dims& shape, Tag tag) {
    Values values(plain(shape).get_size() / sizeof(float));
    std::iota(values.begin(), values.end(), 0.0F);
    memory result({shape, f32, tag}, cpu);
    copy(memory(plain(shape), cpu, values.data()), result);
    return result;
}

Values read(const memory& owner, const memory::desc& view) {
    Values values(plain(view.get_dims()).get_size() / sizeof(float));
    copy(memory(view, cpu, owner.get_data_handle()), memory(plain(view.get_dims()), cpu, values.data()));
    return values;
}

TEST(Views, APartMayEndInsideABlockAndLeavesTheRestOfItAlone) {
    const memory whole = counting({1, 16, 2}, Tag::aBc8b);
    const memory::desc part = whole.get_desc().submemory_desc({1, 2, 2}, {0, 9, 0});
    EXPECT_EQ(read(whole, part), (Values{18, 19, 20, 21}));
    Values expected = read(whole, whole.get_desc()), written(4, -1);
    copy(memory(plain({1, 2, 2}), cpu, written.data()), memory(part, cpu, whole.get_data_handle()));
    std::fill_n(&expected[18], 4, -1);
    EXPECT_EQ(read(whole, whole.get_desc()), expected);
    EXPECT_FALSE(whole.get_desc().submemory_desc({1, 9, 2}, {0, 0, 0}, true));

    const memory weights = counting({16, 16, 1}, Tag::ABc8b8a);
    EXPECT_EQ(read(weights, weights.get_desc().submemory_desc({2, 2, 1}, {8, 8, 0})),
              (Values{136, 137, 152, 153}));
}

TEST(Views, APaddedAxisOfSizeOneMayMove) {
    for (const Tag tag : {Tag::aBcd8b, Tag::ABcd8b8a}) {
        const memory whole = counting({3, 1, 2, 1}, tag);
        for (const memory::dims& shape : {memory::dims{1, 3, 1, 1, 2}, {3, 2, 1}, {1, 3, 2}})
            EXPECT_EQ(read(whole, whole.get_desc().reshape(shape)), (Values{0, 1, 2, 3, 4, 5}));
        EXPECT_FALSE(whole.get_desc().reshape({3, 2}, true));
    }
}

TEST(Views, StatisticsMayHaveAnyShapeWithAValueForEachRow) {
    const memory source = counting({2, 2, 3}, Tag::abc), result(source.get_desc(), cpu);
    const auto describe = [&](const memory::dims& statistics) {
        return layer_normalization_forward::primitive_desc(
            cpu, prop_kind::forward_training, source.get_desc(), result.get_desc(), plain(statistics), 0, {});
    };
    for (const memory::dims& shape : {memory::dims{2, 2, 1}, {4, 1}, {4}}) {
        const auto descriptor = describe(shape);
        EXPECT_EQ(descriptor.mean_desc(), plain(shape));
        const memory mean(plain(shape), cpu), variance(plain(shape), cpu);
        primitive(descriptor)
            .execute(stream(cpu), {{DNNL_ARG_SRC, source},
                                   {DNNL_ARG_DST, result},
                                   {DNNL_ARG_MEAN, mean},
                                   {DNNL_ARG_VARIANCE, variance}});
        EXPECT_EQ(read(mean, plain(shape)), (Values{1, 4, 7, 10}));
    }
    EXPECT_THROW(describe({3, 1}), error);
}

} // namespace
