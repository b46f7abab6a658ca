// Sparse, packed and grouped memory through the API: descriptors, buffers, refusals and text.
#include <gtest/gtest.h>

#include <plugdnn/plugdnn.hpp>

#include "support/failure.hpp"

namespace {

using dnnl::memory;
using plugdnn::canonical_problem;
using Desc = memory::desc;
using enum memory::data_type;
using Encoding = memory::sparse_encoding;

const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);

std::vector<size_t> sizes_of(const Desc& desc) {
    std::vector<size_t> sizes(desc.get_num_handles());
    for (size_t index = 0; index < sizes.size(); ++index) sizes[index] = desc.get_size(int(index));
    return sizes;
}

TEST(Encodings, DescriptorsAnswerQueriesForEachBuffer) {
    const Desc csr = Desc::csr({4, 6}, f16, 5, s8, s32), coo = Desc::coo({4, 6}, f32, 5, s32);
    const Desc grouped = Desc::grouped({9, 6}, bf16, 0, 3);
    EXPECT_EQ(sizes_of(csr), (std::vector<size_t>{10, 5, 20}));
    EXPECT_EQ(sizes_of(coo), (std::vector<size_t>{20, 20, 20}));
    EXPECT_EQ(sizes_of(grouped), (std::vector<size_t>{108, 12}));
    EXPECT_EQ(sizes_of(Desc::packed({64, 32}, s8, 100)), (std::vector<size_t>{100, 16, 256}));
    EXPECT_EQ(csr.get_size(3), 0U);
    EXPECT_EQ(csr.get_format_kind(), memory::format_kind::sparse);
    EXPECT_EQ(csr.get_dims(), (memory::dims{4, 6}));
    EXPECT_EQ(csr.get_nnz(), 5);
    EXPECT_EQ(csr.get_data_type(0), f16);
    EXPECT_EQ(csr.get_data_type(1), s8);
    EXPECT_EQ(csr.get_data_type(2), s32);
    EXPECT_EQ(coo.get_sparse_encoding(), Encoding::coo);
    EXPECT_EQ(grouped.get_sparse_encoding(), Encoding::grouped);
    EXPECT_TRUE(csr.get_strides().empty());
}

TEST(Encodings, DescriptorsDifferInEachPartAndSurviveBlobs) {
    const std::vector<Desc> all{Desc::csr({4, 6}, s8, 5, s32, s32), Desc::csr({4, 6}, s8, 6, s32, s32),
                                Desc::csr({4, 6}, s8, 5, s32, s8),  Desc::coo({4, 6}, s8, 5, s32),
                                Desc::packed({4, 6}, s8, 5),        Desc::grouped({4, 6}, s8, 0, 5),
                                Desc::grouped({4, 6}, s8, 1, 5),    Desc({4, 6}, s8, memory::format_tag::ab)};
    for (const Desc& one : all)
        for (const Desc& other : all) EXPECT_EQ(Desc(one.get_blob()) == other, &one == &other);
}

TEST(Encodings, ImpossibleDescriptorsAreErrors) {
    EXPECT_TRUE(fails_with(dnnl_invalid_arguments, "-1 nonzeros", [] { Desc::coo({4, 6}, f32, -1, s32); }));
    EXPECT_TRUE(fails_with(dnnl_invalid_arguments, "integers", [] { Desc::coo({4, 6}, f32, 1, f32); }));
    EXPECT_TRUE(fails_with(dnnl_invalid_arguments, "0 groups", [] { Desc::grouped({4, 6}, f32, 0, 0); }));
    EXPECT_TRUE(fails_with(dnnl_invalid_arguments, "outside", [] { Desc::grouped({4, 6}, f32, 2, 1); }));
    EXPECT_TRUE(fails_with(dnnl_unimplemented, "two dimensions", [] { Desc::coo({2, 4, 6}, f32, 1, s32); }));
    EXPECT_TRUE(fails_with(dnnl_unimplemented, "views", [] {
        Desc::coo({4, 6}, f32, 1, s32).reshape({24});
    }));
}

TEST(Encodings, AMemoryHasAHandleForEachBuffer) {
    const Desc desc = Desc::csr({4, 6}, f32, 5, s32, s32);
    std::array<int32_t, 5> indices{}, other{};
    const memory allocated(desc, cpu),
        mixed(desc, cpu, {DNNL_MEMORY_ALLOCATE, indices.data(), DNNL_MEMORY_NONE});
    for (int index = 0; index < 3; ++index) {
        EXPECT_NE(allocated.get_data_handle(index), nullptr);
        EXPECT_EQ(allocated.map_data(index), allocated.get_data_handle(index));
        allocated.unmap_data(allocated.get_data_handle(index), index);
    }
    EXPECT_EQ(mixed.get_data_handle(1), indices.data());
    EXPECT_EQ(mixed.get_data_handle(2), nullptr);
    mixed.set_data_handle(other.data(), 2);
    EXPECT_EQ(mixed.get_data_handle(2), other.data());
    EXPECT_TRUE(fails_with(dnnl_invalid_arguments, "no buffer 3", [&] { mixed.get_data_handle(3); }));
    EXPECT_TRUE(fails_with(dnnl_invalid_arguments, "3 buffers, not 2", [&] {
        memory(desc, cpu, std::vector<void*>{other.data(), indices.data()});
    }));
}

TEST(Encodings, ACallChecksEveryBuffer) {
    const Desc sparse = Desc::csr({4, 6}, f32, 5, s32, s32), dense({6, 6}, f32, memory::format_tag::ab);
    const dnnl::matmul::primitive_desc desc(cpu, sparse, dense, {{4, 6}, f32, memory::format_tag::ab});
    EXPECT_EQ(desc.src_desc(), sparse);
    EXPECT_TRUE(desc.src_desc(1).is_zero());
    const auto fails_on = [&](const memory& source, const char* cause) {
        return fails_with(dnnl_invalid_arguments, cause, [&] {
            dnnl::matmul(desc).execute(
                dnnl::stream(cpu),
                {{DNNL_ARG_SRC, source}, {DNNL_ARG_WEIGHTS, {dense, cpu}}, {DNNL_ARG_DST, {dense, cpu}}});
        });
    };
    EXPECT_TRUE(fails_on({dense, cpu}, "encoding"));
    EXPECT_TRUE(fails_on({Desc::csr({3, 6}, f32, 5, s32, s32), cpu}, "16 bytes in buffer 2"));
    EXPECT_TRUE(fails_on({sparse, cpu, {DNNL_MEMORY_ALLOCATE, nullptr, nullptr}}, "no buffer 1"));
}

TEST(Encodings, OtherUsesAreRefusedWithTheirCause) {
    for (const auto& [problem, cause] : std::initializer_list<std::pair<const char*, const char*>>{
             {"eltwise --encoding=csr: 4x6", "does not take CSR or COO"},
             {"reorder --encoding=csr:coo 4x6", "one side must be dense"},
             {"matmul --encoding=csr:coo: 4x6:6x8", "only one"},
             {"matmul --encoding=::csr 4x6:6x8", "dst must be dense"},
             {"matmul --encoding=csr:: --attr-scales=wei:0 4x6:6x8", "scales"},
             {"matmul --encoding=csr:: 3000000000x6:6x8", "too large"},
             {"matmul --grouped=1:2 --attr-post-ops=relu 4x6:6x8", "eltwise"},
             {"matmul --grouped=0:2 4x6:2x6x*", "run-time"}})
        EXPECT_TRUE(fails_with(dnnl_unimplemented, cause, [text = problem] { canonical_problem(text); }))
            << problem;
    for (const char* problem : {"matmul --grouped=0:2 4x6:3x6x8", "matmul --grouped=0:2:1+2 4x6:2x6x8",
                                "matmul --encoding=csr+1.5:: 4x6:6x8", "matmul --encoding=crs:: 4x6:6x8"})
        EXPECT_TRUE(fails_with(dnnl_invalid_arguments, "", [&] { canonical_problem(problem); })) << problem;
}

TEST(Encodings, TheShortFormIsBenchdnnsAndTheLineOneDnns) {
    for (const auto& [text, line] : std::initializer_list<std::pair<const char*, std::string>>{
             {"matmul --encoding=csr+0.99:: --wtag=ab --dtag=ab 4x1000:1000x8",
              "matmul,,undef,src:f32::sparse:csr::f0_nnz40 wei:f32::blocked:ab::f0 dst:f32::blocked:ab::f0,,,"
              "4x1000:1000x8"},
             {"reorder,,undef,src:f32::blocked:ab::f0 dst:s8::sparse:packed::f0,,,10x20",
              "reorder,,undef,src:f32::blocked:ab::f0 dst:s8::sparse:packed::f0_nnz20,,,10x20"},
             {"matmul --grouped=0:3:2+0+6:6 --wtag=acb --bia-dt=f32 --attr-scales=wei:per_oc "
              "--attr-post-ops=mul:f32:0+mul:f32:3:grouped 8x4:3x4x5",
              "matmul,,undef,src:f32::sparse:grouped:0:3::f0 wei:f32::blocked:acb::f0 "
              "bia:f32::blocked:ab::f0_mask3 dst:f32::sparse:grouped:0:3::f0,attr-scales:wei:5:f32 "
              "attr-post-ops:binary_mul:f32:0+binary_mul:f32:3:grouped,,8x4:3x4x5"},
             {"matmul --grouped=1:3 --dtag=abc 4x8:8x5",
              "matmul,,undef,src:f32::sparse:grouped:1:3::f0 wei:f32::sparse:grouped:0:3::f0 "
              "dst:f32::blocked:abc::f0,,,4x8:8x5"}}) {
        EXPECT_EQ(canonical_problem(text), line);
        EXPECT_EQ(canonical_problem(line), line);
    }
}

} // namespace
