// What the library must survive in the process around it, and from a careless caller.
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <latch>
#include <thread>

#include "support/new_process.hpp"
#include "support/worked_example.hpp"

namespace plugdnn::testing {
namespace {

using namespace harness;
using dnnl::memory;

// One of each way to share work: free tasks, merged partial sums, and workers that wait for each other.
void expect_threaded_work() {
    expect_values("matmul 192x160:160x176", {{DNNL_ARG_SRC, {1}}, {DNNL_ARG_WEIGHTS, {1}}},
                  {{DNNL_ARG_DST, {160}}}, 0);
    expect_mapping("reduction 1x300000:1x1", {1}, {300'000});
    const auto networks = implementations_of("rnn --alg=vanilla_lstm t4mb8sic128");
    EXPECT_EQ(compare(Trial(networks.back()).run(), Trial(networks.front()).run()).explanation, "");
}

template <class Call>
dnnl_status_t status_of(const Call& call) {
    try {
        call();
    } catch (const dnnl::error& error) {
        return error.status;
    }
    return dnnl_success;
}

TEST(Process, OnePrimitiveServesSixThreads) {
    constexpr uint64_t threads = 6;
    const auto implementations = implementations_of("rnn --alg=vanilla_lstm l2t8mb5sic40");
    for (const Descriptor& implementation : implementations) {
        const dnnl::primitive shared(implementation);
        std::latch start(threads);
        const auto work = [&](uint64_t seed) {
            const Result expected = Trial(implementations.back(), {.seed = seed}).run();
            Trial trial(implementation, {.seed = seed, .primitive = shared});
            start.arrive_and_wait();
            for (int call = 0; call < 10; ++call)
                EXPECT_EQ(compare(expected, trial.run()).explanation, "") << implementation.impl_info_str();
        };
        std::array<std::jthread, threads> callers;
        for (uint64_t seed = 0; seed < threads; ++seed) callers[seed] = std::jthread(work, seed);
    }
}

TEST(Process, WorksWhereGeneratingCodeIsForbidden) {
    // Memory-deny-write-execute, from Linux 6.3.
    constexpr int set_policy = 65, get_policy = 66;
    if (prctl(get_policy, 0, 0, 0, 0) < 0) GTEST_SKIP() << "this kernel cannot forbid it";
    expect_in_new_process([] {
        ASSERT_EQ(prctl(set_policy, 1, 0, 0, 0), 0);
        expect_threaded_work();
    });
}

TEST(Process, WorksAfterFork) {
    expect_threaded_work();
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        expect_threaded_work();
        exit_with_verdict();
    }
    int status = -1;
    ASSERT_EQ(waitpid(child, &status, 0), child);
    EXPECT_EQ(status, 0);
}

TEST(Process, CachesAreBounded) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    GTEST_SKIP() << "a sanitizer keeps memory of its own";
#endif
    expect_in_new_process([] {
        const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
        for (int number = 0; number < 5000; ++number) {
            const std::string sizes = "ic" + std::to_string(3 + number % 50) + "oc" +
                                      std::to_string(1 + number % 97) + "ih" +
                                      std::to_string(3 + number / 50);
            const dnnl::primitive convolution(from_text(engine, "conv mb1kh3ph1" + sizes));
        }
        EXPECT_LT(resident_megabytes(), 100);
    });
}

TEST(Mistakes, TooSmallAMemoryIsRefused) {
    for (const Descriptor& implementation : implementations_of("eltwise --alg=exp 1048576")) {
        const dnnl::engine engine = implementation.get_engine();
        std::vector<float> values(16, 7);
        const memory small({{16}, memory::data_type::f32, memory::format_tag::a}, engine, values.data());
        const memory whole(implementation.src_desc(), engine);
        const auto run = [&](const memory& from, const memory& to) {
            return status_of([&] {
                dnnl::primitive(implementation)
                    .execute(dnnl::stream(engine), {{DNNL_ARG_SRC, from}, {DNNL_ARG_DST, to}});
            });
        };
        EXPECT_EQ(run(small, whole), dnnl_invalid_arguments);
        EXPECT_EQ(run(whole, small), dnnl_invalid_arguments);
        EXPECT_EQ(values, std::vector<float>(16, 7));
    }
}

TEST(Mistakes, ASizeThatOverflowsIsRefused) {
    constexpr Dim huge = Dim{1} << 40;
    EXPECT_EQ(status_of([] {
                  memory::desc({huge, huge}, memory::data_type::f32, memory::format_tag::ab);
              }),
              dnnl_invalid_arguments);
}

} // namespace
} // namespace plugdnn::testing
