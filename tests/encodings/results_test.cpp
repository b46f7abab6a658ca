// What every implementation makes of sparse, packed and grouped tensors, and of indices that are wrong.
#include <oneapi/dnnl/dnnl_threadpool.h>

#include "check/guarded_buffers.hpp"
#include "support/agreement.hpp"
#include "support/failure.hpp"
#include "support/worked_example.hpp"

namespace plugdnn::testing {
namespace {

using harness::Trial;

constexpr int src = DNNL_ARG_SRC, weights = DNNL_ARG_WEIGHTS, dst = DNNL_ARG_DST;

// The matrix [1 0 2; 0 0 0; 0 3 0], whose 3 is stored as 1 + 2.
ValuesByArgument sparse_matrix(const std::string& encoding, int id) {
    const std::vector<double> values{1, 2, 1, 2}, columns{0, 2, 1, 1};
    if (encoding == "csr") return {{id, values}, {id + 1, columns}, {id + 2, {0, 2, 2, 4}}};
    return {{id, values}, {id + 1, {0, 0, 2, 2}}, {id + 2, columns}};
}

ValuesByArgument with(ValuesByArgument inputs, int id, std::vector<double> values) {
    inputs[id] = std::move(values);
    return inputs;
}

// Of every implementation, between guard pages.
void expect_refusal(const std::string& problem, const std::function<void(const Trial&)>& spoil,
                    const std::string& cause) {
    const auto implementations = implementations_of(problem);
    EXPECT_GT(implementations.size(), 0U);
    for (const harness::Descriptor& implementation : implementations) {
        check::GuardedBuffers buffers(check::Guard::after);
        Trial trial(implementation,
                    {.allocate = std::bind_front(&check::GuardedBuffers::allocate, &buffers)});
        spoil(trial);
        EXPECT_TRUE(fails_with(dnnl_invalid_arguments, cause, [&] { trial.execute(); }))
            << implementation.impl_info_str() << ": " << problem;
    }
}

template <class Number = int32_t>
auto setting(int id, Dim place, Number value) {
    return [=](const Trial& trial) { trial.arguments().at(id).map_data<Number>()[place] = value; };
}

TEST(Sparse, OnlyStoredEntriesAreMultiplied) {
    for (const std::string encoding : {"csr", "coo"}) {
        expect_values("matmul --encoding=" + encoding + "+0.55:: 3x3:3x2",
                      with(sparse_matrix(encoding, src), weights, {1, 2, 3, INFINITY, 5, 6}),
                      {{dst, {11, 14, 0, 0, 9, INFINITY}}});
        expect_values("matmul --encoding=:" + encoding + "+0.55: 2x3:3x3",
                      with(sparse_matrix(encoding, weights), src, {1, NAN, 3, 4, 5, 6}),
                      {{dst, {1, 9, 2, 4, 18, 8}}});
        expect_values("reorder --encoding=" + encoding + "+0.55: 3x3", sparse_matrix(encoding, src),
                      {{dst, {1, 0, 2, 0, 0, 0, 0, 3, 0}}});
    }
}

TEST(Sparse, AReorderWritesTheUsualBuffers) {
    for (const auto& [encoding, first, second] :
         {std::tuple{"csr", std::vector{0, 2, 1, 2}, std::vector{0, 2, 2, 3}},
          {"coo", {0, 0, 2, 2}, {0, 2, 1, 2}}}) {
        for (const auto& implementation :
             implementations_of(std::string("reorder --encoding=:") + encoding + "+0.55 3x3")) {
            Trial trial(implementation);
            std::ranges::copy(std::array<float, 9>{1, 0, 2, 0, 0, 0, 0, 3, 0},
                              trial.arguments().at(src).map_data<float>());
            trial.execute();
            const dnnl::memory& result = trial.arguments().at(dst);
            EXPECT_TRUE(std::ranges::equal(std::span(result.map_data<float>(0), 4), std::array{1, 2, 3, 0}));
            EXPECT_TRUE(std::ranges::equal(std::span(result.map_data<int>(1), 4), first));
            EXPECT_TRUE(std::ranges::equal(std::span(result.map_data<int>(2), 4), second));
        }
    }
}

TEST(Sparse, TooManyNonzerosAreAnError) {
    for (const std::string encoding : {"csr", "coo", "packed"})
        expect_refusal(
            "reorder --dt=s8 --encoding=:" + encoding + "+0.5 4x5",
            [](const Trial& trial) { std::fill_n(trial.arguments().at(src).map_data<int8_t>(), 20, 1); },
            "20 elements that are not zero, and its descriptor has room for 10");
}

// The larger matrix is checked by several threads.
TEST(Sparse, IndicesOutOfRangeAreAnError) {
    for (const int side : {10, 600}) {
        const std::string square = std::to_string(side) + "x" + std::to_string(side);
        const int entries = side * side / 2;
        for (const int id : {src, weights}) {
            const auto problem = [&](const std::string& encoding) {
                const std::string encodings = id == src ? encoding + "+0.5:: " : ":" + encoding + "+0.5: ";
                return ("matmul --encoding=" + encodings).append(square).append(":").append(square);
            };
            for (const int wrong : {-1, side, INT32_MAX, INT32_MIN}) {
                expect_refusal(problem("csr"), setting(id + 1, entries - 1, wrong), "column index");
                expect_refusal(problem("coo"), setting(id + 2, 0, wrong), "column index 0");
                expect_refusal(problem("coo"), setting(id + 1, entries / 2, wrong), "row index");
            }
            expect_refusal(problem("coo"), setting(id + 1, entries / 2, 0), "row index");
            for (const int row : {0, side / 2, side / 2 + 1, side})
                for (const int wrong : {-1, entries + 1})
                    expect_refusal(problem("csr"), setting(id + 2, row, wrong), "row pointer");
        }
    }
    expect_refusal("reorder --encoding=csr+0.5: 10x10", setting(src + 1, 3, 10),
                   "column index 3 of the sparse matrix is 10, and must be from 0 to 9");
}

TEST(Packed, WeightsGiveWhatTheDenseOnesDo) {
    expect_values("matmul --dt=u8:s8:s32 --encoding=:packed+0.5: 1x2:2x3",
                  {{src, {2, 10}}, {weights, {1, 0, -3, 0, 0, 4}}}, {{dst, {2, 0, 34}}});
}

TEST(Packed, DamageIsAnError) {
    for (const auto& [problem, id] :
         {std::pair{"matmul --dt=u8:s8:s32 --encoding=:packed: 3x64:64x48", weights},
          {"reorder --dt=s8 --encoding=packed: 64x48", src}}) {
        for (const int64_t start : {int64_t{-1}, int64_t{300}, INT64_MAX})
            expect_refusal(problem, setting(id + 1, 1, start), "damaged");
        expect_refusal(problem, setting(id + 2, 47, int64_t{-1}), "damaged");
    }
}

TEST(Grouped, EachGroupHasItsOwnWeightsBiasAndFactor) {
    expect_values(
        "matmul --grouped=0:3 --bia-dt=f32 --attr-scales=src:1+wei:5 --attr-post-ops=mul:f32:0 4x2:3x2x1",
        {{src, {1, 2, 3, 4, 5, 6, 7, 8}},
         {src + 1, {1, 1, 4}},
         {dst + 1, {1, 1, 4}},
         {weights, {1, 10, NAN, NAN, 2, 0}},
         {scales_of(src), {1, 1, 2, 1}},
         {scales_of(weights), {1, NAN, 0.5}},
         {DNNL_ARG_BIAS, {100, NAN, 200}},
         {post_op_argument(0, DNNL_ARG_SRC_1), {1, NAN, -1}}},
        {{dst, {121, -203, -210, -207}}});
}

TEST(Grouped, RowsAfterTheLastGroupAreLeftAlone) {
    expect_values("matmul --grouped=0:2 --attr-post-ops=sum 3x1:2x1x1",
                  {{src, {1}}, {weights, {2, 3}}, {dst, {10}}, {src + 1, {1, 2}}, {dst + 1, {1, 2}}},
                  {{dst, {12, 13, 10}}});
}

TEST(Grouped, AnEmptyGroupOfTheDepthGivesZeros) {
    for (const std::string type : {"f32", "bf16"})
        expect_values("matmul --grouped=1:3 --dt=" + type + " 2x3:3x1",
                      {{src, {1, 2, 3, 4, 5, 6}},
                       {weights, {1, 10, 2}},
                       {src + 1, {2, 2, 3}},
                       {weights + 1, {2, 2, 3}}},
                      {{dst, {21, 54, 0, 0, 6, 12}}});
}

TEST(Grouped, WrongOffsetsAreAnError) {
    for (const auto& [problem, other] :
         {std::pair{"matmul --grouped=0:4 20x8:4x8x8", dst}, {"matmul --grouped=1:4 8x20:20x8", weights}}) {
        for (const int wrong : {-1, 21, INT32_MAX})
            for (const int group : {0, 3})
                expect_refusal(problem, setting(src + 1, group, wrong), "and must be from");
        expect_refusal(problem, setting(src + 1, 3, 0), "offset 3 of src is 0");
        expect_refusal(problem, setting(other + 1, 3, 19), "is 19");
    }
}

// Sizes at which cpu_jit copies strips, sorts in parts, expands block by block, and gives groups to workers.
TEST(Encodings, LargeProblemsAgreeAtAnyThreadCount) {
    int own_threads = 0;
    dnnl_threadpool_interop_get_max_concurrency(&own_threads);
    for (const int threads : {1, 2, 7}) {
        dnnl_threadpool_interop_set_max_concurrency(threads);
        harness::expect_all_agree(
            "cpu_jit", {{"matmul"},
                        {"--encoding=coo+0.9:: --attr-post-ops=gelu_erf+sum 300x1500:1500x150",
                         "--encoding=csr+0.99:: --wtag=ba 4x5000:5000x20",
                         "--encoding=:csr+0.8: --dt=f16 70x700:700x300",
                         "--encoding=:coo+0.8: --bia-dt=f32 1x700:700x300",
                         ("--encoding=:packed+0.7: --dt=u8:s8:f32 --attr-scales=wei:per_oc --bia-dt=f32 "
                          "2x3x3000:2x3000x330"),
                         "--grouped=0:40 --attr-post-ops=mul:f32:3:grouped+sum 1500x40:40x40x70",
                         "--grouped=0:2 3000x20:2x20x30", "--grouped=1:3 --dt=bf16 40x2500:2500x50"}});
    }
    dnnl_threadpool_interop_set_max_concurrency(own_threads);
}

} // namespace
} // namespace plugdnn::testing
