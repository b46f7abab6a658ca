// The cache, and objects that end in any order.
#include <gtest/gtest.h>

#include <plugdnn/plugdnn.hpp>

#include "harness/trial.hpp"
#include "support/process.hpp"

namespace plugdnn {
namespace {

using dnnl::memory;

const dnnl::engine engine(dnnl::engine::kind::cpu, 0); // Made during static initialization.

const void* plan_of(const dnnl::primitive_desc& descriptor) { return &*harness::problem_of(descriptor); }

TEST(Cache, AKnownProblemSharesItsPlanUntilItIsEvicted) {
    const int capacity = dnnl::get_primitive_cache_capacity();
    const dnnl::primitive_desc first = from_text(engine, "matmul 5x6:6x7");
    EXPECT_EQ(plan_of(from_text(engine, "matmul 5x6:6x7")), plan_of(first));
    EXPECT_NE(plan_of(from_text(engine, "matmul 5x6:6x7", "cpu_ref")), plan_of(first));

    dnnl::set_primitive_cache_capacity(16);
    for (int rows = 1; rows <= 500; ++rows) from_text(engine, "matmul " + std::to_string(rows) + "x3:3x2");
    const dnnl::primitive_desc again = from_text(engine, "matmul 5x6:6x7");
    EXPECT_NE(plan_of(again), plan_of(first));

    dnnl::set_primitive_cache_capacity(0);
    EXPECT_NE(plan_of(from_text(engine, "matmul 5x6:6x7")), plan_of(again));
    EXPECT_TRUE(compare(harness::Trial(again).run(), harness::Trial(first).run()).agrees);
    dnnl::set_primitive_cache_capacity(capacity);
}

TEST(Cache, WalkingOneDescriptorMovesNoOther) {
    dnnl::primitive_desc walked = from_text(engine, "matmul 3x4:4x5");
    const std::string best = walked.impl_info_str();
    const dnnl::primitive made_before(walked);
    while (walked.next_impl()) {
    }
    EXPECT_STREQ(walked.impl_info_str(), "cpu_ref:naive");
    EXPECT_EQ(from_text(engine, "matmul 3x4:4x5").impl_info_str(), best);
    const char* name = nullptr;
    dnnl_primitive_desc_query(made_before.get_primitive_desc(), dnnl_query_impl_info_str, 0,
                              static_cast<void*>(&name));
    EXPECT_EQ(name, best);
}

TEST(Lifetime, APrimitiveOutlivesAllThatMadeIt) {
    std::array<float, 2> values{-1, 2};
    dnnl::primitive relu;
    memory data;
    dnnl::stream stream;
    {
        const dnnl::engine own(dnnl::engine::kind::cpu, 0);
        const memory::desc desc({2}, memory::data_type::f32, memory::format_tag::a);
        relu = dnnl::eltwise_forward(
            {own, dnnl::prop_kind::forward_inference, dnnl::algorithm::eltwise_relu, desc, desc, 0.F});
        data = memory(desc, own, values.data());
        stream = dnnl::stream(own);
    }
    const int capacity = dnnl::get_primitive_cache_capacity();
    dnnl::set_primitive_cache_capacity(0);
    relu.execute(stream, {{DNNL_ARG_SRC, data}, {DNNL_ARG_DST, data}});
    EXPECT_EQ(values, (std::array<float, 2>{0, 2}));
    dnnl::set_primitive_cache_capacity(capacity);
}

TEST(Lifetime, TheLibraryCanBeClosedReopenedAndUsedAtExit) {
    const testing::Finished finished = testing::run_program({PROGRAMS "/lifetime", LIBRARY});
    EXPECT_EQ(finished.status, 0);
    EXPECT_EQ(finished.out, "256\n256\n256\n");
    EXPECT_EQ(finished.err, "");
}

TEST(Lifetime, AFailedAllocationIsOutOfMemory) {
    const memory::desc huge({memory::dim{1} << 50}, memory::data_type::f32, memory::format_tag::a);
    dnnl_memory_t made = nullptr;
    EXPECT_EQ(dnnl_memory_create(&made, huge.get(), engine.get(), DNNL_MEMORY_ALLOCATE), dnnl_out_of_memory);
    EXPECT_EQ(made, nullptr);
}

TEST(Lifetime, AnyAllocationMayFailWithNothingLeaked) {
    if (testing::sanitized) GTEST_SKIP() << "a sanitizer has its own allocator";
    for (const char* backend : {"cpu_jit", "cpu_ref"}) {
        for (const char* problem :
             {"conv --attr-post-ops=sum+relu mb1ic5ih6oc7kh3", "matmul --wtag=any 9x8:8x7", "lnorm 5x9",
              "rnn --dir=BWD_DW --alg=VANILLA_GRU t2mb2sic3"}) {
            const testing::Finished finished = testing::run_program(
                {PROGRAMS "/starved", problem}, {{"PLUGDNN_BACKENDS", backend}, {"OMP_NUM_THREADS", "1"}});
            EXPECT_EQ(finished.status, 0)
                << backend << " on " << problem << ": " << finished.out << finished.err;
        }
    }
}

} // namespace
} // namespace plugdnn
