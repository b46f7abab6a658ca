// The times of a stream's executions.
#include <gtest/gtest.h>

#include <oneapi/dnnl/dnnl.hpp>

namespace {

using namespace dnnl;

TEST(Profiling, EachExecutionSinceTheResetHasItsTime) {
    const engine cpu(engine::kind::cpu, 0);
    stream profiled(cpu, stream::flags::in_order | stream::flags::profiling), ordinary(cpu);
    const memory::desc matrix({8, 8}, memory::data_type::f32, memory::format_tag::ab);
    memory from(matrix, cpu), to(matrix, cpu);
    const reorder copy(from, to);
    copy.execute(profiled, from, to);
    reset_profiling(profiled);
    for (const stream& on : {profiled, ordinary, profiled}) copy.execute(on, from, to);
    const std::vector<uint64_t> times = get_profiling_data(profiled, profiling_data_kind::time);
    ASSERT_EQ(times.size(), 2);
    EXPECT_GT(times[0], 0);
    EXPECT_THROW(get_profiling_data(profiled, profiling_data_kind::undef), error);
    EXPECT_THROW(reset_profiling(ordinary), error);
}

} // namespace
