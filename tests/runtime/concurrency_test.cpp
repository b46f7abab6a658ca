// Many callers, changing shapes, and the caller's own state.
#include <gtest/gtest.h>
#include <malloc.h>
#include <xmmintrin.h>

#include <atomic>
#include <plugdnn/plugdnn.hpp>
#include <thread>

#include "harness/trial.hpp"
#include "support/new_process.hpp"
#include "support/process.hpp"

namespace plugdnn {
namespace {

using testing::sanitized;

const dnnl::engine engine(dnnl::engine::kind::cpu, 0);

void on_threads(int count, const std::function<void(int)>& work) {
    std::vector<std::jthread> threads;
    threads.reserve(count);
    for (int thread = 0; thread < count; ++thread) threads.emplace_back(work, thread);
}

// A different shape for each number, with constants that make new code for some of them.
std::string changing_problem(int number) {
    const auto size = [&](int period) { return std::to_string(1 + number / 6 % period); };
    switch (number % 6) {
        case 0: return "matmul " + size(37) + "x" + size(41) + ":" + size(41) + "x" + size(43);
        case 1:
            return "conv mb1ic" + size(11) + "ih" + size(13) + "iw" + size(17) + "oc" + size(19) +
                   "kh3ph1kw3pw1";
        case 2: return "eltwise --alg=elu --alpha=" + size(100000) + " " + size(29) + "x" + size(31);
        case 3: return "softmax --axis=1 " + size(23) + "x" + size(47) + "x" + size(16);
        case 4: return "reorder --stag=abc --dtag=acb " + size(17) + "x" + size(37) + "x" + size(29);
        default: return "lnorm " + size(59) + "x" + std::to_string(8 + number / 6 % 283);
    }
}

TEST(Concurrency, ASoakOfChangingShapesIsRightAndItsMemoryIsFlat) {
    constexpr int shapes = sanitized ? 1200 : 100'000;
    std::atomic<int> next = 0;
    const auto soak_until = [&](int end) {
        on_threads(8, [&](int) {
            for (int number = next++; number < end; number = next++) {
                const std::string problem = changing_problem(number);
                const auto difference = compare(harness::Trial(from_text(engine, problem, "cpu_ref")).run(),
                                                harness::Trial(from_text(engine, problem)).run());
                ASSERT_TRUE(difference.agrees) << problem << ": " << difference.explanation;
            }
        });
        malloc_trim(0);
        return testing::resident_megabytes();
    };
    const size_t once_full = soak_until(shapes / 2);
    const size_t at_end = soak_until(shapes);
    // A sanitizer holds on to freed memory.
    EXPECT_TRUE(sanitized || at_end <= once_full + 8) << once_full << " MB grew to " << at_end;
}

TEST(Concurrency, CallersShareTheWorkersAndGetTheSameBits) {
    for (const char* problem :
         {"matmul 96x300:300x200", "matmul 8x20000:20000x8", "conv --dir=BWD_W mb4ic24ih14oc24kh3ph1",
          "bnorm --dir=FWD_D mb8ic32ih20", "reduction --alg=sum 600x300:1x300"}) {
        const dnnl::primitive_desc descriptor = from_text(engine, problem);
        const harness::Result alone = harness::Trial(descriptor).run();
        on_threads(4, [&](int) {
            harness::Trial trial(descriptor);
            for (int call = 0; call < 5; ++call) ASSERT_EQ(compare(alone, trial.run()).error, 0) << problem;
        });
    }
}

TEST(Concurrency, ThreadsWalkOneRankedListAtOnce) {
    for (int rows = 1; rows < 20; ++rows) {
        on_threads(4, [&](int) {
            dnnl::primitive_desc descriptor = from_text(engine, "matmul " + std::to_string(rows) + "x9:9x11");
            do {
                const dnnl::primitive primitive(descriptor);
            } while (descriptor.next_impl());
            EXPECT_STREQ(descriptor.impl_info_str(), "cpu_ref:naive");
        });
    }
}

TEST(FloatingPoint, TheCallersControlStateIsLeftAsFound) {
    constexpr unsigned status_flags = 0x3F;
    const unsigned original = _mm_getcsr();
    const unsigned unusual = (original & ~status_flags) | _MM_FLUSH_ZERO_ON | _MM_ROUND_TOWARD_ZERO;
    for (const char* problem : {"matmul --dt=u8:s8:u8 64x300:300x200", "eltwise --alg=exp 300x300",
                                "softmax 300x300", "rnn --alg=VANILLA_LSTM t3mb4sic32"}) {
        for (const dnnl::primitive_desc& descriptor : harness::ranked_list(engine, problem)) {
            harness::Trial trial(descriptor);
            _mm_setcsr(unusual);
            trial.execute();
            const unsigned found = _mm_getcsr();
            _mm_setcsr(original);
            EXPECT_EQ(found & ~status_flags, unusual) << descriptor.impl_info_str() << " on " << problem;
        }
    }
}

TEST(OpenMp, TheApplicationsThreadsAreUsedInsideAndOutsideItsRegionsAndAfterFork) {
    EXPECT_EQ(testing::run_program({PROGRAMS "/openmp_client"}).out, "3 3 5\n");
}

} // namespace
} // namespace plugdnn
