#include <oneapi/dnnl/dnnl_debug.h>

#include <numeric>

#include "expectations.hpp"

using namespace dnnl;

namespace {

std::vector<float> counting(size_t count) {
    std::vector<float> values(count);
    std::iota(values.begin(), values.end(), 0.F);
    return values;
}

TEST(MemoryDesc, EveryTagMakesTheLayoutThatItSpells) {
    for (int value = dnnl_a; value < dnnl_format_tag_last; ++value) {
        const std::string name = dnnl_fmt_tag2str(dnnl_format_tag_t(value));
        const size_t rank = std::min(name.find_first_of("0123456789"), name.size());
        const Desc desc(Dims(rank, 3), Type::s8, Tag(value));
        std::string blocks;
        const Dims sizes = desc.get_inner_blks(), axes = desc.get_inner_idxs(), strides = desc.get_strides();
        for (size_t block = 0; block < sizes.size(); ++block)
            blocks += std::to_string(sizes[block]) + char('a' + axes[block]);
        ASSERT_EQ(blocks, name.substr(rank));
        const auto stride_at = [&](size_t place) { return strides.at(std::tolower(name[place]) - 'a'); };
        for (size_t place = 1; place < rank; ++place)
            ASSERT_GE(stride_at(place - 1), stride_at(place)) << name;
    }
}

TEST(MemoryDesc, BlockedLayoutsArePaddedWithZeros) {
    const Desc blocked({1, 3, 1, 2}, Type::f32, Tag::nChw4c);
    EXPECT_EQ(blocked.get_padded_dims(), (Dims{1, 4, 1, 2}));
    EXPECT_EQ(blocked.get_size(), 32U);
    EXPECT_EQ(reordered(counting(6), plain({1, 3, 1, 2}), blocked),
              (std::vector<float>{0, 2, 4, 0, 1, 3, 5, 0}));
}

TEST(MemoryDesc, SubmemoryViewsPartOfItsParent) {
    const Desc part = plain({3, 4}).submemory_desc({2, 2}, {1, 1});
    EXPECT_EQ(part.get_submemory_offset(), 5);
    EXPECT_EQ(reordered(counting(12), part, plain({2, 2})), (std::vector<float>{5, 6, 9, 10}));
    EXPECT_INVALID("", plain({3, 4}).submemory_desc({2, 2}, {2, 1}));
    EXPECT_INVALID("too few", plain({3, 4}).submemory_desc({2}, {1}));
}

TEST(MemoryDesc, ReshapeAndPermuteKeepTheBytes) {
    EXPECT_EQ(plain({2, 3, 4}).reshape({6, 1, 4}), plain({6, 1, 4}));
    EXPECT_EQ(Desc({2, 16, 3, 5}, Type::f32, Tag::nChw8c).reshape({2, 16, 15}),
              Desc({2, 16, 15}, Type::f32, Tag::nCw8c));
    EXPECT_EQ(plain({2, 3, 4}).permute_axes({2, 0, 1}), Desc({3, 4, 2}, Type::f32, Tag::cab));
    EXPECT_FALSE(Desc({2, 3}, Type::f32, Tag::ba).reshape({6}, true));
    EXPECT_INVALID("", plain({2, 3}).reshape({7}));
    EXPECT_INVALID("", plain({2, 3}).permute_axes({0, 0}));
}

TEST(MemoryDesc, BlobsRestoreTheDescriptor) {
    for (const Desc& desc : {Desc(), any({4, 5}), Desc({2, 5, 3, 3}, Type::bf16, Tag::OIhw8i16o2i),
                             plain({4, 4}).submemory_desc({2, 2}, {1, 2}), Desc::host_scalar(Type::s32)})
        EXPECT_EQ(Desc(desc.get_blob()), desc);
    EXPECT_INVALID("too short", Desc(std::vector<uint8_t>(3)).get());
    EXPECT_INVALID("", Desc(std::vector<uint8_t>(plain({2}).get_blob().size(), 0xff)).get());
}

TEST(MemoryDesc, ImpossibleOnesAreErrors) {
    constexpr memory::dim huge = memory::dim{1} << 40;
    EXPECT_INVALID("too many elements", plain({huge, huge}));
    EXPECT_INVALID("negative", plain({2, -3}));
    EXPECT_INVALID("13", plain(Dims(13, 1)));
    EXPECT_INVALID("does not fit", Desc({2, 3}, Type::f32, Tag::nchw));
    EXPECT_INVALID("overlap", Desc({4, 4}, Type::f32, Dims{2, 1}));
}

TEST(MemoryDesc, TheZeroDescriptorHasNothing) {
    const Desc zero;
    EXPECT_TRUE(zero.is_zero());
    EXPECT_EQ(zero.get_size(), 0U);
    EXPECT_EQ(zero.get_dims(), Dims{});
    EXPECT_EQ(any({2, 2}).get_strides(), Dims{});
}

TEST(MemoryPrimitiveDesc, BindsADescriptorToAnEngine) {
    const Desc blocked({1, 3, 2, 2}, Type::f32, Tag::nChw8c);
    const memory::primitive_desc bound(blocked, cpu()), empty;
    EXPECT_EQ(bound.desc(), blocked);
    EXPECT_EQ(bound.get_size(), 128U);
    EXPECT_TRUE(bound.get_engine() == cpu());
    EXPECT_TRUE(bound != memory::primitive_desc(plain({1, 3, 2, 2}), cpu()));
    EXPECT_TRUE(bound != empty && empty == memory::primitive_desc());
    EXPECT_EQ(empty.get_size(), 0U);
    EXPECT_TRUE(memory(bound).get_primitive_desc() == bound);
    std::array<float, 32> buffer{};
    EXPECT_EQ(memory(bound, buffer.data()).get_data_handle(), buffer.data());
    EXPECT_INVALID("engine", memory{empty}.get());
}

TEST(Memory, MapsAndSwapsItsBuffer) {
    const memory tensor(plain({4}), cpu());
    auto* mapped = tensor.map_data<float>();
    EXPECT_EQ(mapped, tensor.get_data_handle());
    tensor.unmap_data(mapped);
    std::array<float, 4> own{};
    tensor.set_data_handle(own.data());
    EXPECT_EQ(tensor.get_data_handle(), own.data());
    EXPECT_INVALID("", memory(any({4}), cpu()));
}

TEST(Memory, AHostScalarKeepsItsValue) {
    const memory scalar(Desc::host_scalar(Type::f32), 2.5F);
    EXPECT_EQ(scalar.get_host_scalar_value<float>(), 2.5F);
    scalar.set_host_scalar_value(4.F);
    EXPECT_EQ(scalar.get_host_scalar_value<float>(), 4.F);
    EXPECT_INVALID("size", scalar.get_host_scalar_value<double>());
}

} // namespace
